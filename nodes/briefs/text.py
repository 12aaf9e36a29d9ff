"""Making untrusted text safe to print: it stays text in Markdown, JSON, YAML and the terminal."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from nodes.common.wording import CONTROL, one_line, printable
from state.evidence import Evidence, Statement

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


# The parts of which a page is made.


READER = "Reader"
"""It opens a sentence of the calling agent or a model: its quote is verified, and its reading is not."""

_CITATIONS_PER_ITEM = 4


@dataclass
class Item:
    text: str
    """Plain prose with `code spans`, not yet escaped."""

    evidence: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.evidence = list(dict.fromkeys(self.evidence))[:_CITATIONS_PER_ITEM]

    def citations(self, evidence: Mapping[str, Evidence]) -> str:
        """List its evidence ids, each with its place in the repository unless the text already gives that."""
        marks = []
        for name in self.evidence:
            item = evidence.get(name)
            if item and item.is_local and (item.path or (item.commit or "")[:8]) not in self.text:
                marks.append(f"{name} {code(item.place)}")
            else:
                marks.append(name)
        return ", ".join(marks)


@dataclass
class Section:
    title: str
    items: list[Item]
    style: Literal["bullets", "numbered", "prose"] = "bullets"
    keep: int = 1
    """Its share of a crowded page, in items."""

    left_out: int = 0
    has_diagram: bool = False
    """Whether the HTML page draws the diagram of layers under it."""

    @property
    def heading(self) -> str:
        return self.title + (f" ({self.left_out} more in the JSON)" if self.left_out else "")

    @property
    def height(self) -> int:
        """Its lines in Markdown, with the blank one before it."""
        return 1 + bool(self.title) + (1 if self.style == "prose" else len(self.items))


def items_of(statements: Iterable[Statement | None]) -> list[Item]:
    return [Item(f"{READER}: " * each.by_reader + each.text, each.evidence) for each in statements if each]
