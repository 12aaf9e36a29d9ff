"""What every strategy and mode works with, and what it gives back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nodes.code.code_map import CodeMap
from nodes.common.evidence.ledger import Ledger
from nodes.repository.indexed import IndexedRepository
from nodes.scout.budget import Budget
from nodes.scout.folders import FolderOrder
from nodes.scout.inquiry.question import Question
from state.code import Definition
from state.findings import MatchKind
from state.ranked import FileEntry, Match, Observation
from state.scout import Hop


class ScoutContext(NamedTuple):
    """The arguments that every way of answering a question is given."""

    question: Question
    files: list[FileEntry]
    order: FolderOrder
    code: CodeMap
    repository: IndexedRepository
    budget: Budget
    ledger: Ledger

    def best_first(self, paths: list[str]) -> list[str]:
        ranks = {entry.path: place for place, entry in enumerate(self.files)}
        return sorted(paths, key=lambda path: (ranks.get(path, len(ranks)), -self.order.score_of(path), path))

    def source_first(self, paths: list[str]) -> list[str]:
        return sorted(self.best_first(paths), key=lambda path: self.repository.index.kind_of(path) != "source")


@dataclass
class Answer:
    stop_reason: str = ""
    answered: bool = False
    observations: list[Observation] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)
    matches_command: str | None = None

    noun: MatchKind = "matching line"
    """What each line in `matches` is."""

    places: list[Definition] = field(default_factory=list)
    """Definitions or files that the question names exactly; they lead the list of files."""

    starts: list[Definition] = field(default_factory=list)
    """Where a trace or an impact analysis begins."""

    hops: list[Hop] = field(default_factory=list)
