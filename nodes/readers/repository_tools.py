"""The read-only tools with which a model reads the repository. They see what the scout sees, masked."""

import re
from collections.abc import Callable
from itertools import islice

from nodes.change.footprints import Footprint
from nodes.change.given import find_given
from nodes.code.outline import outline_of
from nodes.common.evidence.ledger import Ledger
from nodes.common.wording import one_line
from nodes.common.words import mentions
from nodes.readers.citations import CitationChecker, Refused, split_place
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import RANKED_KINDS

SEARCHES = ("search", "references", "footprint")
"""The others open one file."""

_MOST_FILES, _LINES_PER_FILE, _MOST_LINES, _MOST_COMMITS, _LINE_LIMIT = 25, 3, 120, 10, 200
_LAST_LINE = re.compile(r"[-–](\d{1,9})$")


class RepositoryTools:
    """Each takes one text and gives one. Its docstring is what the model is told of it."""

    def __init__(self, repository: IndexedRepository, beliefs: dict[str, float]) -> None:
        self._repository, self._beliefs = repository, beliefs
        self._checker = CitationChecker(repository, {}, Ledger())

    def use(self, name: str, argument: str) -> str:
        try:
            return TOOLS[name](self, argument) or "Nothing was found."
        except Refused as refusal:
            return f"Refused: {refusal}"

    def search(self, words: str) -> str:
        """The lines where these words stand side by side, in any inflection or identifier style. It ignores
        punctuation, and shows three lines of a file at most."""
        paths, found = self._in_order(self._repository.index.paths_with(words)), []
        for path in paths[:_MOST_FILES]:
            lines = enumerate(self._repository.text(path).split("\n"), 1)
            holding = (number for number, line in lines if mentions(line[:1000], words))
            found += [self._shown(path, number) for number in islice(holding, _LINES_PER_FILE)]
        return "\n".join(found + [f"{len(paths) - _MOST_FILES} more files have it."] * (len(paths) > _MOST_FILES))

    def outline(self, path: str) -> str:
        """What a file defines, with lines. For a folder, its files."""
        folder = f"{self._checker.normal(path)}/".removeprefix("./")
        if inside := [*self._repository.folders_in(folder), *self._repository.files_in(folder)]:
            return "\n".join(sorted(inside)[:_MOST_LINES])
        found = self._repository.index.defined_in(self._checker.path(path))
        return "\n".join(f"{each.line}-{each.last_line} {each.kind} {each.label}" for each in found[:_MOST_LINES])

    def read(self, place: str) -> str:
        """Lines of a file, given as path:first-last. It shows 120 at most."""
        written, first = split_place(place)
        path, last = self._checker.path(written), _LAST_LINE.search(place.strip())
        self._checker.check_line(path, first := first or 1)
        lines = self._repository.text(path).split("\n")[first - 1 : int(last[1]) if last else None][:_MOST_LINES]
        return "\n".join(f"{number} {line[:_LINE_LIMIT]}" for number, line in enumerate(lines, first))

    def references(self, name: str) -> str:
        """Where exactly this name is defined, called, written and read."""
        name = name.strip("`() ").rpartition(".")[2]
        found = [f"defined at {each.place} as {each.label}" for each in self._repository.index.definitions(name)[:10]]
        for path in self._in_order(self._repository.index.code_with(name))[:_MOST_FILES]:
            uses = islice(outline_of(path, self._repository.text(path)).references_to(name), _LINES_PER_FILE)
            found += [f"{use.access} at {self._shown(path, use.line)}" for use in uses]
        return "\n".join(found)

    def footprint(self, name: str) -> str:
        """Every file where an existing thing stands, in any spelling: a name, Owner.name, or a path."""
        given = find_given(name, self._beliefs, self._repository)
        sites = Footprint(*given, self._repository).sites.values() if given else []
        return "\n".join(self._shown(site.path, site.line) for site in islice(sites, 2 * _MOST_FILES))

    def history(self, path: str) -> str:
        """A file's latest commits, each with the other files that it changed."""
        commits = self._repository.history.touching.get(self._checker.path(path), [])[:_MOST_COMMITS]
        return "\n".join(
            f"{c.sha[:8]} {one_line(c.subject, 100)}: {', '.join((c.added + c.changed)[:8])}" for c in commits
        )

    def _in_order(self, paths: list[str]) -> list[str]:
        kind_of = self._repository.index.kind_of
        return sorted(paths, key=lambda path: (kind_of(path) not in RANKED_KINDS, -self._beliefs.get(path, 0)))

    def _shown(self, path: str, line: int) -> str:
        return f"{path}:{line} {self._repository.line(path, line)[:_LINE_LIMIT]}"


TOOLS: dict[str, Callable[[RepositoryTools, str], str]] = {
    name: getattr(RepositoryTools, name) for name in ("search", "outline", "read", "references", "footprint", "history")
}
