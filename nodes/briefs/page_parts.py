"""The parts of which a page is made."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from nodes.briefs.text import code
from state.evidence import Evidence, Statement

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
