"""The parts of which a page is made."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from state.evidence import Statement

FILE_COLUMNS = ("file", "layer", "why")
READER = "Reader"
"""It opens a sentence of the calling agent or a model: its quote is verified, and its reading is not."""

_CITATIONS_PER_ITEM = 4


@dataclass
class Item:
    text: str
    """Plain prose with `code spans`, not yet escaped."""

    evidence: list[str] = field(default_factory=list)
    cells: tuple[str, ...] = ()
    """In a table, the cells that come before `text`."""

    def __post_init__(self) -> None:
        self.evidence = list(dict.fromkeys(self.evidence))[:_CITATIONS_PER_ITEM]


@dataclass
class Section:
    title: str
    items: list[Item]
    style: Literal["bullets", "numbered", "table", "prose"] = "bullets"
    keep: int = 1
    """Its share of a crowded page, in items."""

    notes: list[Item] = field(default_factory=list)
    """Lines that follow a table."""

    left_out: int = 0

    @property
    def heading(self) -> str:
        return self.title + (f" ({self.left_out} more in the JSON)" if self.left_out else "")

    @property
    def height(self) -> int:
        """Its lines in Markdown, with the blank one before it."""
        body = {"prose": 1, "table": len(self.items) + 2}.get(self.style, len(self.items))
        return 1 + bool(self.title) + body + bool(self.notes) + len(self.notes)


def items_of(statements: Iterable[Statement | None]) -> list[Item]:
    return [Item(f"{READER}: " * each.by_reader + each.text, each.evidence) for each in statements if each]
