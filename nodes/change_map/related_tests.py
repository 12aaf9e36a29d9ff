"""Find each file's tests: those that are named for it, or were changed with it in two commits or more."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from nodes.change_map.siblings import TracedSibling
from nodes.code.named_tests import NamedTests, is_test_case
from nodes.ranking.entries import RankingResult
from nodes.repository.index.history import changed_together
from nodes.repository.indexed import IndexedRepository
from state.ranked import FileEntry

MOST_PER_FILE = 3
_COMMITS, _BULK, _TERMS = 40, 25, 6
_NAMED, _NAMES_THE_SIBLING, _LEAST = 0.5, 0.25, 0.12
_MOST_IN_ALL = 6


def add_tests(
    entries: list[FileEntry], footprints: Sequence[TracedSibling], result: RankingResult, repository: IndexedRepository
) -> None:
    named = NamedTests(repository, [file.path for file in repository.index.by_kind["test"]])
    fits = [_fits(entry, named, repository) for entry in entries]
    bearing = _bearing(footprints, result, repository)
    totals = Counter[str]()
    for entry, own in zip(entries, fits, strict=True):
        totals.update({test: fit * (entry.score + 0.05) * (1 + 4 * bearing.get(test, 0)) for test, fit in own.items()})
    best = [test for test, _ in totals.most_common(_MOST_IN_ALL)]
    for entry, own in zip(entries, fits, strict=True):
        entry.tests = [test for test in best if own.get(test, 0) >= _LEAST][:MOST_PER_FILE]


def _fits(entry: FileEntry, named: NamedTests, repository: IndexedRepository) -> dict[str, float]:
    """How far each test belongs to the file."""
    commits = repository.history.commits_to(entry.path, latest=_COMMITS, max_files=_BULK)
    fits = {
        path: len(shared) / (len(commits) + 2)
        for path, shared in changed_together(commits).items()
        if len(shared) > 1 and is_test_case(path) and path in repository
    }
    return fits | {test: fits.get(test, 0) + _NAMED for test in named.tests_of(entry.path)}


def _bearing(
    footprints: Sequence[TracedSibling], result: RankingResult, repository: IndexedRepository
) -> dict[str, float]:
    """How far each test is about the request."""
    terms = result.ranking.terms[:_TERMS]
    bearing, whole = defaultdict[str, float](float), sum(term.weight for term in terms) or 1
    for term in terms:
        for file in repository.index.having("prose", [term.word.stem]) + repository.index.having(
            "paths", [term.word.stem]
        ):
            bearing[file.path] += term.weight / whole / 2
    for path in (path for footprint in footprints[:1] for path in footprint.sites):
        bearing[path] += _NAMES_THE_SIBLING
    return dict(bearing)
