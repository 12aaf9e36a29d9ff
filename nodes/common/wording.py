"""Counts, lists and shortened text, as sentences give them."""

import re
from collections.abc import Sequence
from itertools import pairwise

_UNPRINTABLE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f"
CONTROL = re.compile(f"[{_UNPRINTABLE}]")


def printable(text: str) -> str:
    """Without terminal escapes and characters that hide or reorder text. Line ends and tabs stay."""
    return CONTROL.sub("\ufffd", text)


def one_line(text: str, limit: int | None = None) -> str:
    line = printable(" ".join(text.split()))
    if limit is None or len(line) <= limit:
        return line
    kept = line[:limit].rsplit(" ", 1)[0].rstrip(",;:")
    cuts_a_code_span = kept.count("`") % 2 and "`" in line[len(kept) :]
    return kept + ("…`" if cuts_a_code_span else "…")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listed(items: Sequence[str], limit: int | None = None) -> str:
    """As in "a, b and c", or past the limit "a, b and 3 more"."""
    shown = list(items[:limit])
    if left := len(items) - len(shown):
        shown.append(f"{left:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def listed_as_code(names: Sequence[str], limit: int) -> str:
    return listed([f"`{name}`" for name in names], limit)


# Cutting prose into sentences.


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
