"""The places where a project uses a release's names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from configs.word_lists import ordinary_stems
from nodes.code.imports import WHOLE_MODULE
from nodes.code.outline import Outline, outline_of
from nodes.common.evidence.quoting import lines_holding, numbered
from nodes.common.words import stem, words
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.repository.kinds import kind_of
from nodes.research.sources.packages.project import Imported, Project
from nodes.research.sources.packages.release import Release
from state.code import Definition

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

    def import_lines(self) -> list[Use]:
        return _in_order(Use(each.path, each.line) for each in self.imports)

    def of_imported(self, imports: Iterable[Imported]) -> list[Use]:
        """In each file the lines that use the name, or else its import."""
        found = []
        for each in imports:
            outline, name = (
                self._outline(each.path),
                re.compile(rf"(?<![\w$.]){re.escape(each.local)}(?![\w$])"),
            )
            lines = [n for n, line in lines_holding(outline.text, each.local, 500) if name.search(line)]
            used = [line for line in lines if not outline.is_import(line) and not outline.is_comment(line)]
            found += [Use(each.path, line) for line in used or [each.line]]
        return _in_order(found)

    def of_member(self, name: str, owner: str | None, *, is_function: bool) -> list[Use]:
        """Whose member it is cannot be told without types. So a name of the project's own, or a common word, counts
        only where its owner is imported. One that no importer of the package uses is another library's."""
        holders, importers = self.written.get(name, []), {each.path for each in self.imports}
        near = {each.path for each in self.imports if each.name == owner} or importers
        defined = [each for path in holders for each in self._outline(path).definitions if each.name == name]
        is_own = any(each.kind == "function" and each.path not in importers for each in defined)
        is_telling = len(words(name)) > 1 or (is_function and stem(name.lower()) not in ordinary_stems())
        paths = [path for path in holders if (is_telling and not is_own) or path in near]
        call = r"(?= ?[(<])" if is_function and self._release.coordinates.ecosystem != "gem" else ""
        uses = [*self._matching(paths, rf"(?:\.|::|->){name}\b{call}")] if is_telling or is_function else []
        if not is_function:
            uses += self._as_a_setting(name, paths, defined, is_telling=is_telling)
        return _in_order(uses) if any(use.path in importers for use in uses) else []

    def _as_a_setting(self, name: str, paths: list[str], defined: list[Definition], *, is_telling: bool) -> list[Use]:
        """Python sets it in an inner class, and the other languages as a key."""
        if self._release.coordinates.ecosystem != "pypi":
            return [*self._matching(paths, rf"(?<![\w.]){name} ?(?:=(?!=)|:(?!:))")] if is_telling else []
        fields = [Use(each.path, each.line) for each in defined if each.kind == "field" and is_telling]
        return [*fields, *self._matching(self.written.get(name, []), rf"(?<=[ \t])class {name}\b")]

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

    def _matching(self, paths: list[str], pattern: str) -> Iterator[Use]:
        for outline in map(self._outline, paths):
            lines = (line for line, _ in numbered(re.compile(pattern), outline.text))
            yield from (
                Use(outline.path, line)
                for line in lines
                if not outline.is_comment(line) and not outline.is_import(line)
            )

    def _outline(self, path: str) -> Outline:
        return outline_of(path, self._project.read(path))


def _in_order(uses: Iterable[Use]) -> list[Use]:
    return sorted(set(uses), key=lambda use: (kind_of(use.path) == "test", use))
