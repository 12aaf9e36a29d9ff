"""Scoring folders, so that whatever a budget cuts off matters least."""

import time
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property

from nodes.common.words import terms
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import LANGUAGES
from state.scout import FolderScore

_BY_NAME = {
    name: score
    for score, names in {
        90: "src app",
        85: "lib api services",
        80: "components routes handlers models",
        75: "pages",
        60: "utils",
        55: "helpers",
        50: "config",
        40: "scripts",
        30: "test tests",
        25: "examples",
        20: "docs",
        10: "vendor",
        5: "dist build",
        0: "node_modules .git",
    }.items()
    for name in names.split()
}
_ANY_OTHER = 50
_RECENT_SECONDS = 7 * 86_400
_NOT_CODE = ("generated", "vendored", "translation", "config", "other")


def folder_score(folder: str, request_terms: Collection[str] = (), recent: bool = False) -> int:
    """The best known name counts, but a low one holds for all below it: `tests/models` is tests."""
    parts = folder.lower().split("/") if folder else []
    known = [_BY_NAME[part] for part in parts if part in _BY_NAME] or [_ANY_OTHER]
    base = min(known) if min(known) < _ANY_OTHER else max(known)
    if not base:
        return 0
    named = {term for term in terms(folder) if term in request_terms} if request_terms else ()
    return max(1, min(100, base + 20 * len(named) + 10 * recent - 2 * len(parts)))


class FolderOrder:
    """The files that hold code, by folder, in the order of reading."""

    def __init__(self, repository: IndexedRepository, request_terms: Iterable[str]) -> None:
        self._index, self._terms = repository.index, frozenset(request_terms)
        self._scores: dict[str, int] = {}
        self._depths: dict[str, int] = {}

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for file in self._index.files.values():
            if file.length and file.kind not in _NOT_CODE and file.path.rpartition(".")[2] in LANGUAGES:
                found.setdefault(file.path.rpartition("/")[0], []).append(file.path)
        return {folder: found[folder] for folder in sorted(found, key=lambda folder: (-self._score(folder), folder))}

    @cached_property
    def paths(self) -> list[str]:
        return [path for paths in self.folders.values() for path in paths]

    @cached_property
    def sources(self) -> list[str]:
        """Without tests, examples and docs."""
        return [path for path in self.paths if self._index.by_path[path].kind == "source"]

    def score_of(self, path: str) -> int:
        return self._score(path.rpartition("/")[0])

    def best(self, limit: int) -> list[FolderScore]:
        first = list(self.folders.items())[:limit]
        return [FolderScore(path=f"{name or '.'}/", score=self._score(name), files=len(paths)) for name, paths in first]

    def depth_of(self, folder: str) -> int:
        """A folder that only leads to one other, as in a Java package's path, is no level of its own."""
        if folder not in self._depths:
            depth, above = 0, folder
            while above:
                above = above.rpartition("/")[0]
                depth += above in self.folders or self._branches[above] > 1
            self._depths[folder] = depth
        return self._depths[folder]

    @cached_property
    def _branches(self) -> Counter[str]:
        seen: set[str] = set()
        for folder in self.folders:
            while folder and folder not in seen:
                seen.add(folder)
                folder = folder.rpartition("/")[0]
        return Counter(folder.rpartition("/")[0] for folder in seen)

    @cached_property
    def _recent(self) -> set[str]:
        since = time.time() - _RECENT_SECONDS
        return {
            path.rpartition("/")[0]
            for path, commits in self._index.history.touching.items()
            if commits[0].time >= since
        }

    @cached_property
    def _near_terms(self) -> set[str]:
        """Few folders have a term of the request, and the index finds those sooner than stemming all of them."""
        return {file.path.rpartition("/")[0] for term in self._terms for file in self._index.having("paths", [term])}

    def _score(self, folder: str) -> int:
        if folder not in self._scores:
            sought = self._terms if folder in self._near_terms else ()
            self._scores[folder] = folder_score(folder, sought, folder in self._recent)
        return self._scores[folder]


def across_folders(paths: Iterable[str], at_most: int | None = None) -> list[str]:
    """A file from each folder in turn. Where only `at_most` are wanted, from folders spread over all of them."""
    by_folder: dict[str, list[str]] = {}
    for path in paths:
        by_folder.setdefault(path.rpartition("/")[0], []).append(path)
    folders = list(by_folder.values())[:: max(len(by_folder) // at_most, 1) if at_most else 1]
    turns = sorted((turn, place, path) for place, own in enumerate(folders) for turn, path in enumerate(own))
    return [path for _, _, path in turns[:at_most]]


def top_folders(paths: Iterable[str], levels: int = 2) -> dict[str, list[str]]:
    """The paths under their first two folders, in the order given."""
    grouped: dict[str, list[str]] = {}
    for path in paths:
        grouped.setdefault("/".join(path.split("/")[:-1][:levels] or ["."]) + "/", []).append(path)
    return grouped
