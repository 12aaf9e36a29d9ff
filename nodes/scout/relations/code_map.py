"""Callers, callees and dependents."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from nodes.common.words import words
from nodes.repository.paths import nearest_first
from nodes.repository.symbols import definitions_in
from nodes.scout.reading.reader import Reader
from nodes.scout.relations.modules import endings_of, family_of
from nodes.scout.relations.named_tests import NamedTests
from nodes.scout.relations.outline import UNKNOWN, Outline, Symbol, Use, lines_naming, uses_in
from nodes.scout.relations.resolver import Resolver, module_name

_MANY, _COMMON = 12, 100


class Link(NamedTuple):
    """A place that uses a definition."""

    path: str
    line: int
    target: Symbol
    called: bool = True

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


class CodeMap:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.resolver = Resolver(reader)
        self._mentioning: dict[tuple[Symbol, bool], list[str]] = {}

    @cached_property
    def named_tests(self) -> NamedTests:
        return NamedTests(self.reader.repository, [file.path for file in self.reader.index.by_kind["test"]])

    def outline(self, path: str) -> Outline:
        return self.resolver.outline(path)

    def mentioning(self, symbol: Symbol, *, in_tests: bool = True) -> list[str]:
        """The other files that may use `symbol`, likeliest first."""
        if (symbol, in_tests) not in self._mentioning:
            self._mentioning[symbol, in_tests] = self._find_mentions(symbol, in_tests)
        return self._mentioning[symbol, in_tests]

    def _find_mentions(self, symbol: Symbol, in_tests: bool) -> list[str]:
        paths = self.reader.search_code(symbol.name, in_tests=in_tests)
        home = symbol.owner if symbol.owner not in (None, UNKNOWN) else module_name(symbol.path)
        knowing = set(self.reader.code_with(home or "", in_tests=in_tests)) if len(paths) > _MANY else set()
        if len(paths) > _COMMON and len(words(symbol.name)) == 1 and symbol.owner:
            paths = [path for path in paths if path in knowing]  # Elsewhere so common a word is not this method.
        endings = endings_of(family_of(symbol.path))
        paths = nearest_first([path for path in paths if path.endswith(endings) and path != symbol.path], symbol.path)
        return [path for path in paths if path in knowing] + [path for path in paths if path not in knowing]

    def callers(self, symbol: Symbol, paths: Iterable[str]) -> Iterator[Link]:
        """The first use of `symbol` in each of `paths` that has one. Files are read as the links are asked for."""
        for path in paths:
            links = self.uses_of(symbol, path)
            if first := next(links, None):
                yield first if first.called else next((link for link in links if link.called), first)

    def callees(self, symbol: Symbol, among: Iterable[str] | None = None) -> Iterator[Link]:
        """What the body of `symbol` uses of the repository's own definitions, in the order of its lines."""
        if among is None and not self.reader.budget.take_search(f"callees of {symbol.place}"):
            return
        allowed, tried, reached = None if among is None else list(among), set(), {symbol}
        outline = self.outline(symbol.path)
        own_lines = range(symbol.line, outline.last_line(symbol.line) + 1)
        for use in outline.uses_within(symbol):
            if (use.name, use.qualifier, use.called) in tried or len(use.name) < 3:
                continue
            tried.add((use.name, use.qualifier, use.called))
            target = self.resolver.resolve(symbol, use, allowed)
            is_own = target and target.path == symbol.path and (target.line in own_lines or target.name == symbol.owner)
            if target and target not in reached and not is_own:
                reached.add(target)
                yield Link(symbol.path, use.line, target, _is_call(symbol.path, use))

    def importing(self, path: str) -> list[str]:
        """The files that may import `path`, nearest first."""
        family = family_of(path)
        paths = [other for other in self.reader.search_code(module_name(path)) if family_of(other) == family]
        return nearest_first([other for other in paths if other != path], path)

    def uses_of(self, symbol: Symbol, path: str) -> Iterator[Link]:
        text = self.reader.skim(path)
        if symbol.name not in text:
            return
        names = [symbol.name]
        if f"{symbol.name} as " in text:
            bound = (item for found in self.resolver.imports_of(path) for item in found.bound.items())
            names += [local for local, name in bound if name == symbol.name != local]
        for name in names:
            for number, line in lines_naming(text, name):
                if _defines(path, line, symbol.name) or self._imports(path, line, number):
                    continue
                for use in uses_in(line, number):
                    if use.name == name and self.resolver.means(path, use, symbol):
                        yield Link(path, number, symbol, _is_call(path, use))

    def _imports(self, path: str, line: str, number: int) -> bool:
        """Whether the line is one of the names of an import that is spread over several."""
        if any(mark in line for mark in "(=.<["):
            return False
        return any(0 < number - found.line <= len(found.bound) for found in self.resolver.imports_of(path))


def _defines(path: str, line: str, name: str) -> bool:
    return any(found.name == name for found in definitions_in(path, line))


def _is_call(path: str, use: Use) -> bool:
    return use.called or (family_of(path) == "Ruby" and not use.name[0].isupper())
