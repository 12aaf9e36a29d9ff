"""The places where a project uses a release's names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from configs.word_lists import ordinary_stems
from nodes.code.imports import WHOLE_MODULE
from nodes.code.outline import outline_of
from nodes.common.evidence.quoting import lines_holding, numbered
from nodes.common.words import stem, words
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.repository.kinds import kind_of
from nodes.research.sources.packages.project import Imported, Project
from nodes.research.sources.packages.release import Release

_WORD = re.compile(r"[A-Za-z_]\w+")
_ARGUMENTS = 600


class Use(NamedTuple):
    path: str
    line: int


class Uses:
    def __init__(self, project: Project, release: Release) -> None:
        self._project, self._release = project, release
        self.imports: list[Imported] = project.imports_from(release)

    @cached_property
    def written(self) -> dict[str, list[str]]:
        """Each word of the project's code in this ecosystem, with its files."""
        written = defaultdict(list)
        repository, ecosystem = self._project.repository, self._release.coordinates.ecosystem
        for path in repository.paths if repository else ():
            if (
                repository
                and ecosystem_of(path) == ecosystem
                and repository.kind_of(path) not in ("vendored", "generated")
            ):
                for word in set(_WORD.findall(self._project.read(path))):
                    written[word].append(path)
        return dict(written)

    def through_namespaces(self, types: set[str]) -> Iterator[Imported]:
        """A Java or C# file that opens a whole namespace uses its types without importing each."""
        opened = {each.path: each for each in self.imports if each.name == WHOLE_MODULE}
        for name in sorted(types & self.written.keys()) if opened else ():
            for path in filter(opened.__contains__, self.written[name]):
                yield Imported(opened[path].module, name, name, path, opened[path].line)

    def of_imported(self, imports: Iterable[Imported]) -> list[Use]:
        """In each file the lines that use the name, or else its import."""
        found = []
        for each in imports:
            outline, name = (
                outline_of(each.path, self._project.read(each.path)),
                re.compile(rf"(?<![\w$.]){re.escape(each.local)}(?![\w$])"),
            )
            lines = [n for n, line in lines_holding(outline.text, each.local, 500) if name.search(line)]
            used = [line for line in lines if not outline.is_import(line) and not outline.is_comment(line)]
            found += [Use(each.path, line) for line in used or [each.line]]
        return _in_order(found)

    def of_member(self, name: str, *, is_function: bool) -> list[Use]:
        """Whose member it is cannot be told without types. So a common word counts only where the package is imported,
        and no name counts that the project declares as a function of its own."""
        importers = {each.path for each in self.imports}
        is_telling = len(words(name)) > 1 or (is_function and stem(name.lower()) not in ordinary_stems())
        paths = [path for path in self.written.get(name, []) if is_telling or path in importers]
        outlines = [outline_of(path, self._project.read(path)) for path in self.written.get(name, [])]
        if any(
            found.name == name and found.kind == "function" and found.path not in importers
            for each in outlines
            for found in each.definitions
        ):
            paths = [path for path in paths if path in importers]
        as_a_member = rf"(?:\.|::|->){name}\b" + (
            r"(?= ?[(<])" if is_function and self._release.coordinates.ecosystem != "gem" else ""
        )
        as_a_setting = (
            rf"|\bclass {name}\b" + (rf"|(?<![\w.]){name} ?(?:=(?!=)|:(?!:))" if is_telling else "")
            if not is_function
            else ""
        )
        return _in_order(
            self._matching(paths, re.compile((as_a_member if is_telling or is_function else "(?!)") + as_a_setting))
        )

    def of_option(self, imports: Iterable[Imported], option: str) -> list[Use]:
        """Where it is given by name to an imported function."""
        found = []
        for each in (each for each in imports if each.path in self.written.get(option, [])):
            given = re.compile(
                rf"(?<![\w.]){re.escape(each.local)}\((?>[^()]|\([^()]*\)){{0,{_ARGUMENTS}}}?\b{option}=(?!=)"
            )
            found += [
                Use(each.path, line + match[0].count("\n"))
                for line, match in numbered(given, self._project.read(each.path))
            ]
        return _in_order(found)

    def _matching(self, paths: list[str], pattern: re.Pattern[str]) -> Iterator[Use]:
        for path in paths:
            outline = outline_of(path, self._project.read(path))
            lines = (line for line, _ in numbered(pattern, outline.text))
            yield from (
                Use(path, line) for line in lines if not outline.is_comment(line) and not outline.is_import(line)
            )


def _in_order(uses: Iterable[Use]) -> list[Use]:
    return sorted(set(uses), key=lambda use: (kind_of(use.path) == "test", use))
