"""Making untrusted text safe to print: it stays text in Markdown, JSON, YAML and the terminal."""

import json
import re
from typing import Any

from nodes.common.wording import CONTROL, one_line, printable

# `code`, or `` code with a ` in it ``.
CODE_SPAN = re.compile(r"(?<!`)(?:`` |`)((?<=`` )(?:[^`]|`(?!`))+?(?= ``(?!`))|(?<=`)[^`]+(?=`(?!`)))(?: ``|`)")
_MARKUP = re.compile(r"[\\`*]|<(?=\S)|(?<=\])[(\[:]|&(?=#?\w+;)|(?<!\w)_|~(?=~)")
_BLOCK_START = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=#{1,6}(?: |$)|>|[-+](?: |$)|[-=]{2,} *$))")


def inline(text: str) -> str:
    """One line of Markdown in which only `code spans` have an effect."""
    pieces = CODE_SPAN.split(one_line(text))
    escaped = (code(piece) if odd % 2 else _MARKUP.sub(r"\\\g<0>", piece) for odd, piece in enumerate(pieces))
    return _BLOCK_START.sub(r"\g<0>\\", "".join(escaped))


def cell(text: str) -> str:
    """`inline`, for a table."""
    return re.sub(r"\\*\|", r"\\|", inline(text))


def code(text: str) -> str:
    line = re.sub("`{2,}", "'", one_line(text)) or " "
    return f"`` {line} ``" if "`" in line else f"`{line}`"


def fenced(text: str) -> str:
    """A code block whose fence is longer than any inside it."""
    fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", text)), default=0))
    return f"{fence}\n{printable(text)}\n{fence}"


def json_text(data: Any) -> str:
    text = json.dumps(data, indent=2, ensure_ascii=False)
    return CONTROL.sub(lambda match: json.dumps(match[0])[1:-1].replace("\x7f", "\\u007f"), text) + "\n"


def yaml_text(data: Any) -> str:
    import yaml

    as_json = json.dumps(data, ensure_ascii=False)
    # Where a character would hide or reorder text, all that is not ASCII is written as an escape.
    return yaml.safe_dump(json.loads(as_json), sort_keys=False, allow_unicode=not CONTROL.search(as_json), width=120)
