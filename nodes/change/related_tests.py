"""Find each file's tests: those that are named for it, or were changed with it in two commits or more."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from nodes.change.footprints import Footprint
from nodes.change.terrain import Terrain
from nodes.code.named_tests import NamedTests, is_test_case
from nodes.ranking.entries import Search
from state.ranked import FileEntry

MOST_PER_FILE = 3
_COMMITS, _BULK, _TERMS = 40, 25, 6
_NAMED, _NAMES_THE_SIBLING, _LEAST = 0.5, 0.25, 0.12
_MOST_IN_ALL = 6


def add_tests(entries: list[FileEntry], footprints: Sequence[Footprint], search: Search, terrain: Terrain) -> None:
    named = NamedTests(terrain.repository, [file.path for file in terrain.index.by_kind["test"]])
    fits = [_fits(entry, named, terrain) for entry in entries]
    bearing = _bearing(footprints, search, terrain)
    totals = Counter[str]()
    for entry, own in zip(entries, fits, strict=True):
        totals.update({test: fit * (entry.score + 0.05) * (1 + 4 * bearing.get(test, 0)) for test, fit in own.items()})
    best = [test for test, _ in totals.most_common(_MOST_IN_ALL)]
    for entry, own in zip(entries, fits, strict=True):
        entry.tests = [test for test in best if own.get(test, 0) >= _LEAST][:MOST_PER_FILE]


def _fits(entry: FileEntry, named: NamedTests, terrain: Terrain) -> dict[str, float]:
    """How far each test belongs to the file."""
    commits = [
        each for each in terrain.index.history.touching.get(entry.path, [])[:_COMMITS] if len(each.changed) <= _BULK
    ]
    together = Counter(
        path for commit in commits for path in commit.changed if is_test_case(path) and path in terrain.repository
    )
    fits = {test: count / (len(commits) + 2) for test, count in together.items() if count > 1}
    return fits | {test: fits.get(test, 0) + _NAMED for test in named.tests_of(entry.path)}


def _bearing(footprints: Sequence[Footprint], search: Search, terrain: Terrain) -> dict[str, float]:
    """How far each test is about the request."""
    terms = search.ranking.terms[:_TERMS]
    bearing, whole = defaultdict[str, float](float), sum(term.weight for term in terms) or 1
    for term in terms:
        for file in terrain.index.having("prose", [term.word.stem]) + terrain.index.having("paths", [term.word.stem]):
            bearing[file.path] += term.weight / whole / 2
    for path in (path for footprint in footprints[:1] for path in footprint.sites):
        bearing[path] += _NAMES_THE_SIBLING
    return dict(bearing)
