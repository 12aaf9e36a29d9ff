"""Who calls, uses, extends and imports what, across the repository."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from nodes.code.modules import endings_of, family_of
from nodes.code.named_tests import NamedTests
from nodes.code.outline import Outline
from nodes.code.references import Reference
from nodes.code.resolver import Resolver, module_name
from nodes.code.sources import Sources
from nodes.code.strings import Key, KeyKind
from nodes.common.words import stems_of, words
from nodes.repository.paths import nearest_first, stem_of
from state.code import UNNAMED, Definition

_MANY, _COMMON = 12, 100


class Link(NamedTuple):
    """A place that uses a definition."""

    path: str
    line: int
    target: Definition
    called: bool = True

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


class CodeMap:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.resolver = Resolver(sources)
        self._mentioning: dict[tuple[Definition, bool], list[str]] = {}

    @cached_property
    def named_tests(self) -> NamedTests:
        return NamedTests(self.sources.repository, [file.path for file in self.sources.index.by_kind["test"]])

    def outline(self, path: str) -> Outline:
        return self.resolver.outline(path)

    def mentioning(self, symbol: Definition, *, in_tests: bool = True) -> list[str]:
        """The other files that may use `symbol`, likeliest first."""
        if (symbol, in_tests) not in self._mentioning:
            self._mentioning[symbol, in_tests] = self._find_mentions(symbol, in_tests)
        return self._mentioning[symbol, in_tests]

    def callers(self, symbol: Definition, paths: Iterable[str]) -> Iterator[Link]:
        """The first use of `symbol` in each of `paths` that has one. Files are read as the links are asked for."""
        for path in paths:
            links = self.uses_of(symbol, path)
            if first := next(links, None):
                yield first if first.called else next((link for link in links if link.called), first)

    def callees(self, symbol: Definition, among: Iterable[str] | None = None) -> Iterator[Link]:
        """What the body of `symbol` uses of the repository's own definitions, in the order of its lines."""
        if among is None and not self.sources.may_search(f"callees of {symbol.place}"):
            return
        allowed, tried, reached = None if among is None else list(among), set(), {symbol}
        own_lines = range(symbol.line, symbol.last_line + 1)
        for use in self.outline(symbol.path).references(symbol.line, symbol.last_line):
            if (use.name, use.receiver, use.access) in tried or len(use.name) < 3 or use.access == "write":
                continue
            tried.add((use.name, use.receiver, use.access))
            target = self.resolver.resolve(symbol, use, allowed)
            if not target or target in reached or not target.is_major:
                continue
            if target.path != symbol.path or not (target.line in own_lines or target.name == symbol.owner):
                reached.add(target)
                yield Link(symbol.path, use.line, target, _is_call(symbol.path, use))

    def heirs(self, symbol: Definition) -> Iterator[Link]:
        """The types that extend, implement or mix in `symbol`. Each link's target is the heir."""
        for path in [symbol.path, *self.mentioning(symbol)[:_COMMON]]:
            outline, lines = self.outline(path), {link.line for link in self.uses_of(symbol, path)}
            for base in outline.bases if lines else ():
                if base.name == symbol.name and base.line in lines and (heir := outline.named(base.heir, base.line)):
                    yield Link(path, base.line, heir, called=False)

    def importing(self, path: str) -> list[str]:
        """The files that may import `path`, nearest first."""
        family = family_of(path)
        paths = [other for other in self._search(module_name(path)) if family_of(other) == family]
        return nearest_first([other for other in paths if other != path], path)

    def including(self, template: str) -> Iterator[tuple[str, Key]]:
        """The files that render, include or extend a template, each with the key that names it."""
        for path, key in self.keys_with(stem_of(template).lstrip("_"), "template"):
            if path != template and _names_template(key.text, template):
                yield path, key

    def keys_with(self, text: str, kind: KeyKind) -> Iterator[tuple[str, Key]]:
        """The routes, names of templates or ids of messages that hold `text`."""
        for path in self._search(text)[:_COMMON]:
            yield from ((path, key) for key in self.outline(path).keys if key.kind == kind and text in key.text)

    def uses_of(self, symbol: Definition, path: str) -> Iterator[Link]:
        outline = self.outline(path)
        if symbol.name not in outline.text:
            return
        bound = (item for found in outline.imports for item in found.bound.items())
        for name in dict.fromkeys([symbol.name, *(local for local, name in bound if name == symbol.name)]):
            for use in outline.references_to(name):
                if self.resolver.means(path, use, symbol):
                    yield Link(path, use.line, symbol, _is_call(path, use))

    def _find_mentions(self, symbol: Definition, in_tests: bool) -> list[str]:
        paths = self._code_with(symbol.name, in_tests) if self.sources.may_search(symbol.name) else []
        home = symbol.owner if symbol.owner not in (None, UNNAMED) else module_name(symbol.path)
        knowing = set(self._code_with(home or "", in_tests)) if len(paths) > _MANY else set()
        if len(paths) > _COMMON and len(words(symbol.name)) == 1 and symbol.owner:
            paths = [path for path in paths if path in knowing]  # Elsewhere so common a word is not this method.
        endings = endings_of(family_of(symbol.path))
        paths = nearest_first([path for path in paths if path.endswith(endings) and path != symbol.path], symbol.path)
        return [path for path in paths if path in knowing] + [path for path in paths if path not in knowing]

    def _search(self, phrase: str) -> list[str]:
        return self._code_with(phrase, in_tests=True) if self.sources.may_search(phrase) else []

    def _code_with(self, phrase: str, in_tests: bool) -> list[str]:
        index = self.sources.index
        return index.code_with(phrase) if in_tests else sorted(f.path for f in index.having("code", stems_of(phrase)))


def _is_call(path: str, use: Reference) -> bool:
    return use.is_call or (family_of(path) == "Ruby" and not use.name[0].isupper())


def _names_template(key: str, template: str) -> bool:
    """Frameworks leave out the folder of templates, the extension or a partial's underscore, or write dots."""
    folder, slash, _ = template.rpartition("/")
    bare = f"/{folder}{slash}{stem_of(template).lstrip('_')}"
    return f"/{template}".endswith(f"/{key.lstrip('./@')}") or bare.endswith(f"/{key.replace('.', '/').lstrip('/')}")
