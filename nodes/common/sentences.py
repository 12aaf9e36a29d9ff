"""Cutting prose into sentences."""

import re
from itertools import pairwise

_END = re.compile(
    r"`|[.!?](?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)(?<!\bvs\.)(?<!\.\.\.)[\"')]?\s+(?![a-z\s])|[。！？]\s*|\n\n+"
)


def sentences(text: str) -> list[str]:
    """No sentence ends inside `code`, or before a small letter."""
    cuts, in_code = [0], False
    for mark in _END.finditer(text):
        if mark[0] == "`":
            in_code = not in_code
        elif not in_code or mark[0].startswith("\n"):
            cuts.append(mark.end())
            in_code = False
    return [part for start, end in pairwise([*cuts, len(text)]) if (part := text[start:end].strip())] or [""]
