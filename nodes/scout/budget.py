"""Searching and reading within the scout's budgets and its time."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from nodes.repository.indexed import IndexedRepository
from state.scout import Spending

_SPENT = {
    "max_searches": "the budget of searches is spent",
    "max_files_to_read": "the budget of files to read is spent",
    "max_depth": "the budget of hops is spent",
    "max_files_analyzed": "`scout.max_files_analyzed` is reached",
    "characters": "the budget of characters is spent",
    "chunks": "the budget of chunks is spent",
}


@dataclass
class Budget:
    """How many files and searches the scout may spend on one reading, and until when.

    Each `take` says whether one more is allowed, and a refusal is remembered as the reason for stopping.
    """

    deadline: float
    limits: dict[str, int] = field(default_factory=dict)
    max_files_analyzed: int = 1000
    searches: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    swept: set[str] = field(default_factory=set)
    depth: int = 0
    characters: int = 0
    spent: list[str] = field(default_factory=list)
    timed_out: bool = False
    trusted: Collection[str] = ()
    """Files that the caller has read already, which cost nothing to open."""

    _skimmed: dict[str, str] = field(default_factory=dict)
    _found: dict[str, list[str]] = field(default_factory=dict)

    def search(self, repository: IndexedRepository, phrase: str) -> list[str]:
        """Spend a search to find the files that contain a phrase. A refused search finds nothing."""
        if phrase not in self._found and self.take_search(phrase):
            self._found[phrase] = [path for path in repository.index.paths_with(phrase) if path in repository]
        return self._found.get(phrase, [])

    def read(self, repository: IndexedRepository, path: str) -> str:
        """Spend a file to read its masked text. A refused file is empty."""
        return repository.text(path) if self._may_open(path) else ""

    def skim(self, repository: IndexedRepository, path: str) -> str:
        """Spend a file to find lines in its unmasked text, which is quicker. None of it may reach a report."""
        if path not in self._skimmed and self._may_open(path):
            self._skimmed[path] = repository.unmasked_text(path)
        return self._skimmed.get(path, "")

    is_cut_reported: bool = False
    """Whether the list of what was not covered already says why work was refused."""

    def in_time(self) -> bool:
        self.timed_out = self.timed_out or time.monotonic() > self.deadline
        return not self.timed_out

    def take_search(self, query: str) -> bool:
        return self._take(query, self.searches, "max_searches")

    def take_file(self, path: str) -> bool:
        if path not in self.files and len(self.files) >= self.max_files_analyzed:
            return self.refuse("max_files_analyzed")
        return self._take(path, self.files, "max_files_to_read")

    def take_swept(self, path: str) -> bool:
        """A file that is only searched for lines is not read closely, so only the caller's own limit counts it."""
        allowed = self.take_file(path) if "max_files_to_read" in self.limits else self.in_time()
        self.swept.update([path] if allowed else [])
        return allowed

    def refuse(self, name: str) -> bool:
        if name not in self.spent:
            self.spent.append(name)
        return False

    @property
    def out_of_files(self) -> bool:
        return self.timed_out or "max_files_to_read" in self.spent or "max_files_analyzed" in self.spent

    @property
    def cut_short(self) -> str:
        """Why some work was refused; empty if none was."""
        return "the time ran out" if self.timed_out else " and ".join(_SPENT[name] for name in self.spent)

    def spending(self) -> Spending:
        return Spending(
            searches=len(self.searches),
            files_read=len(self.files | self.swept),
            depth_hops=self.depth,
            characters=self.characters,
            limits=self.limits,
            exhausted=bool(self.spent),
        )

    def _may_open(self, path: str) -> bool:
        return path in self.trusted or self.take_file(path)

    def _take(self, item: str, taken: set[str], name: str) -> bool:
        if item in taken:
            return True
        if name in self.limits and len(taken) >= self.limits[name]:
            return self.refuse(name)
        if self.in_time():
            taken.add(item)
        return item in taken
