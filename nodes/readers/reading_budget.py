"""How much of the repository a model may still read: the scout's own budgets, spent by its tools."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodes.readers.citations import split_place
from nodes.readers.repository_tools import SEARCHES
from state.conclusion import Lookup
from state.scout import ScoutReport

_TURNS = {"NEEDLE": 2, "PATTERN": 3, "BOUNDED": 4, "SURVEY": 4, "EXHAUSTIVE": 6}
"""Each turn is one hop further from what the scout found. The modes that follow code get two more."""

_SEARCHES, _FILES = 15, 20


@dataclass(frozen=True)
class ReadingBudget:
    turns: int
    searches: int
    files: int
    characters: int

    @classmethod
    def of(cls, report: ScoutReport, characters: int) -> "ReadingBudget":
        limits = report.search.budget.limits
        turns = _TURNS[report.strategy] + 2 * (report.mode in ("trace", "deep"))
        return cls(
            min(turns, limits.get("max_depth", turns)),
            limits.get("max_searches", _SEARCHES),
            limits.get("max_files_to_read", _FILES),
            characters,
        )

    def characters_left(self, done: Sequence[Lookup]) -> int:
        return max(self.characters - sum(len(lookup.result) for lookup in done), 0)

    def allows(self, tool: str, done: Sequence[Lookup], argument: str = "") -> bool:
        """A file that was opened may be read further."""
        opened = {split_place(lookup.argument)[0] for lookup in done if lookup.tool not in SEARCHES}
        if tool in SEARCHES:
            has_room = sum(lookup.tool in SEARCHES for lookup in done) < self.searches
        else:
            has_room = len(opened) < self.files or split_place(argument)[0] in opened
        return has_room and self.characters_left(done) > 0
