"""Searching and reading within the scout's budgets and its time."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from nodes.repository.indexed import IndexedRepository
from state.scout import BudgetUsage

_REASON_FOR_LIMIT = {
    "max_searches": "the budget of searches is spent",
    "max_files_to_read": "the budget of files to read is spent",
    "max_depth": "the budget of steps along calls and imports is spent",
    "max_files_analyzed": "`scout.max_files_analyzed` is reached",
    "characters": "the budget of characters is spent",
    "chunks": "the budget of chunks is spent",
}


@dataclass
class ScoutBudget:
    """How many files and searches the scout may spend on one reading, and until when.

    Each `take` says whether one more is allowed, and a refusal is remembered as the reason for stopping.
    """

    deadline: float
    limits: dict[str, int] = field(default_factory=dict)
    max_files_analyzed: int = 1000
    searches: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    swept: set[str] = field(default_factory=set)
    """Files that were only searched for matching lines."""

    depth: int = 0
    characters: int = 0
    spent: list[str] = field(default_factory=list)
    """The names of the limits that refused some work."""

    timed_out: bool = False
    trusted: Collection[str] = ()
    """Files that the caller has read already, which cost nothing to open."""

    is_cut_reported: bool = False
    """Whether the list of what was not covered already says why work was refused."""

    _skimmed: dict[str, str] = field(default_factory=dict)
    _search_results: dict[str, list[str]] = field(default_factory=dict)

    def search(self, repository: IndexedRepository, phrase: str) -> list[str]:
        """Spend a search to find the files that contain a phrase. A refused search finds nothing."""
        if phrase not in self._search_results and self.take_search(phrase):
            self._search_results[phrase] = [path for path in repository.index.paths_with(phrase) if path in repository]
        return self._search_results.get(phrase, [])

    def read(self, repository: IndexedRepository, path: str) -> str:
        """Spend a file to read its masked text. A refused file is empty."""
        return repository.text(path) if self._may_open(path) else ""

    def skim(self, repository: IndexedRepository, path: str) -> str:
        """Spend a file to find lines in its unmasked text, which is quicker. None of it may reach a report."""
        if path not in self._skimmed and self._may_open(path):
            self._skimmed[path] = repository.unmasked_text(path)
        return self._skimmed.get(path, "")

    def in_time(self) -> bool:
        """Tell whether the deadline is still ahead, and remember it if it has passed."""
        self.timed_out = self.timed_out or time.monotonic() > self.deadline
        return not self.timed_out

    def take_search(self, query: str) -> bool:
        """Count one search against the budget, and tell whether it may be made. A repeated one is free."""
        return self._take(query, self.searches, "max_searches")

    def take_file(self, path: str) -> bool:
        """Count one file against the budget, and tell whether it may be read. A repeated one is free."""
        if path not in self.files and len(self.files) >= self.max_files_analyzed:
            return self.refuse("max_files_analyzed")
        return self._take(path, self.files, "max_files_to_read")

    def take_swept(self, path: str) -> bool:
        """Tell whether a file may be searched for matching lines, and note that it was.

        That is cheaper than reading it closely, so it counts only against a limit that the caller set.
        """
        allowed = self.take_file(path) if "max_files_to_read" in self.limits else self.in_time()
        if allowed:
            self.swept.add(path)
        return allowed

    def refuse(self, name: str) -> bool:
        """Record that the limit with this name stopped some work. It returns False, for the caller to pass on."""
        if name not in self.spent:
            self.spent.append(name)
        return False

    @property
    def out_of_files(self) -> bool:
        """Whether no further file may be opened."""
        return self.timed_out or "max_files_to_read" in self.spent or "max_files_analyzed" in self.spent

    @property
    def cut_short(self) -> str:
        """Why some work was refused; empty if none was."""
        return "the time ran out" if self.timed_out else " and ".join(_REASON_FOR_LIMIT[name] for name in self.spent)

    def spending(self) -> BudgetUsage:
        """Summarise what was spent, for the report."""
        return BudgetUsage(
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
        """Add the item to `taken` if the named limit and the deadline allow it, and tell whether it is there."""
        if item in taken:
            return True
        if name in self.limits and len(taken) >= self.limits[name]:
            return self.refuse(name)
        if self.in_time():
            taken.add(item)
        return item in taken
