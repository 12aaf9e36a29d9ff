"""How much of the repository a model may still read: the scout's own budgets, spent by its tools."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodes.readers.citations import split_place
from nodes.readers.repository_tools import SEARCHES
from nodes.scout.inquiry.confidence import Progress, confidence, reason_to_stop
from state.conclusion import Conclusion, Lookup
from state.scout import ModelReading, ScoutReport

_TURNS = {"NEEDLE": 2, "PATTERN": 3, "BOUNDED": 4, "SURVEY": 4, "EXHAUSTIVE": 6}
"""Each turn is one hop further from what the scout found. The modes that follow code get two more."""

_SEARCHES = 15
_FILES = 20
_MAX_ROUNDS = 2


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


def reason_to_end(
    conclusion: Conclusion, report: ScoutReport, lookups: Sequence[Lookup], rounds: int, can_go_on: bool
) -> ModelReading | None:
    """Say why a model's conclusion ends its reading, or return None if it should go round again with wider terms."""
    is_question = report.search.is_question
    has_answer = bool(conclusion.claims if is_question else conclusion.files or conclusion.already_exists)
    answered = has_answer and not conclusion.questions
    found = len(conclusion.files or []) + len(conclusion.claims or [])
    progress = Progress(
        answered=answered,
        components=found,
        documented=bool(report.stack.dependencies),
        items=found,
        hops=len({lookup.turn for lookup in lookups}),
        blocked=any(rule.blocker for rule in report.rules),
        unblocked=answered and rounds > 1,
        critical_question=bool(conclusion.questions) or (is_question and not has_answer),
    )
    points, _ = confidence(report.mode, progress)
    reason = reason_to_stop(points, progress, can_go_on and rounds < _MAX_ROUNDS)
    return ModelReading(rounds=rounds, confidence=points / 100, reason=reason) if reason else None
