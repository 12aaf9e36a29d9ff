"""Who calls, uses, extends and imports what, across the repository."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from nodes.code.named_tests import NamedTests
from nodes.code.outline import Outline
from nodes.code.references import WHOLE_MODULE, Reference
from nodes.code.resolver import NameResolver, Origin, extensions_of_family, language_family, module_name
from nodes.code.strings import KeyKind, StringKey
from nodes.common.words import stems_of, words
from nodes.repository.indexed import IndexedRepository
from nodes.repository.paths import nearest_first, stem_of
from state.code import UNNAMED, Definition

_MANY, _COMMON = 12, 100
_RENAMING_FAMILIES = ("JavaScript", "Python", "Rust")
_DEFAULT_EXPORT = frozenset(["default", "exports"])
_FILES_TRIED_FOR_A_NAME = 30


class DefinitionUse(NamedTuple):
    """A place that uses a definition."""

    path: str
    line: int
    target: Definition
    called: bool = True

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


class CodeMap:
    def __init__(
        self, repository: IndexedRepository, skim: Callable[[str], str], may_search: Callable[[str], bool]
    ) -> None:
        """`skim` gives a file's unmasked text and `may_search` allows a search, so the caller can keep a budget."""
        self.repository = repository
        self.skim = skim
        self.may_search = may_search
        self.resolver = NameResolver(repository, skim)
        self._mentioning: dict[tuple[Definition, bool], list[str]] = {}
        self._renamed: dict[Definition, set[str]] = {}

    @cached_property
    def named_tests(self) -> NamedTests:
        return NamedTests(self.repository, [file.path for file in self.repository.index.by_kind["test"]])

    def outline(self, path: str) -> Outline:
        return self.resolver.outline(path)

    def files_mentioning(self, symbol: Definition, *, in_tests: bool = True) -> list[str]:
        """The other files that may use `symbol`, likeliest first."""
        if (symbol, in_tests) not in self._mentioning:
            self._mentioning[symbol, in_tests] = self._find_mentions(symbol, in_tests)
        return self._mentioning[symbol, in_tests]

    def callers(self, symbol: Definition, paths: Iterable[str]) -> Iterator[DefinitionUse]:
        """The first use of `symbol` in each of `paths` that has one. Files are read as the links are asked for."""
        for path in paths:
            links = self.uses_of(symbol, path)
            if first := next(links, None):
                yield first if first.called else next((link for link in links if link.called), first)

    def callees(self, symbol: Definition, among: Iterable[str] | None = None) -> Iterator[DefinitionUse]:
        """What the body of `symbol` uses of the repository's own definitions, in the order of its lines."""
        if among is None and not self.may_search(f"callees of {symbol.place}"):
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
                yield DefinitionUse(symbol.path, use.line, target, _is_call(symbol.path, use))

    def subtypes(self, symbol: Definition) -> Iterator[DefinitionUse]:
        """The types that extend, implement or mix in `symbol`. Each link's target is the heir."""
        for path in [symbol.path, *self.files_mentioning(symbol)[:_COMMON]]:
            outline, lines = self.outline(path), {link.line for link in self.uses_of(symbol, path)}
            for base in outline.bases if lines else ():
                if base.name == symbol.name and base.line in lines and (heir := outline.named(base.heir, base.line)):
                    yield DefinitionUse(path, base.line, heir, called=False)

    def importing(self, path: str) -> list[str]:
        """The files that may import `path`, nearest first."""
        family = language_family(path)
        paths = [other for other in self._search(module_name(path)) if language_family(other) == family]
        return nearest_first([other for other in paths if other != path], path)

    def including(self, template: str) -> Iterator[tuple[str, StringKey]]:
        """The files that render, include or extend a template, each with the key that names it."""
        for path, key in self.keys_with(stem_of(template).lstrip("_"), "template"):
            if path != template and _names_template(key.text, template):
                yield path, key

    def keys_with(self, text: str, kind: KeyKind) -> Iterator[tuple[str, StringKey]]:
        """The routes, names of templates or ids of messages that hold `text`."""
        for path in self._search(text)[:_COMMON]:
            yield from ((path, key) for key in self.outline(path).keys if key.kind == kind and text in key.text)

    def uses_of(self, symbol: Definition, path: str) -> Iterator[DefinitionUse]:
        """Each use of `symbol` in the file, under its own name and then under any that an export gives it."""
        outline, names = self.outline(path), []
        if symbol.name in outline.text:
            bound = (item for found in outline.imports for item in found.bound.items())
            names = list(dict.fromkeys([symbol.name, *(local for local, name in bound if name == symbol.name)]))
        for name in names:
            for use in outline.references_to(name):
                if self.resolver.means(path, use, symbol):
                    yield DefinitionUse(path, use.line, symbol, _is_call(path, use))
        if path != symbol.path and (others := self._other_names(symbol)):
            for name in sorted(_local_names(outline, others).difference(names)):
                for use in outline.references_to(name):
                    if self.resolver.origin_of_use(path, use) == Origin(symbol.path, symbol.name):
                        yield DefinitionUse(path, use.line, symbol, _is_call(path, use))

    def _other_names(self, symbol: Definition) -> set[str]:
        """The names that exports give to a top-level definition, as in `export { roundCents as toCents }`."""
        if symbol.owner or language_family(symbol.path) not in _RENAMING_FAMILIES:
            return set()
        if symbol not in self._renamed:
            names = {new for new, old in self.outline(symbol.path).exported_as.items() if old == symbol.name}
            pending = sorted(names | {symbol.name})
            for name in pending:
                found = set(self._names_given_to(symbol, name)).difference(pending)
                pending += sorted(found)
            self._renamed[symbol] = set(pending) - {symbol.name}
        return self._renamed[symbol]

    def _names_given_to(self, symbol: Definition, name: str) -> Iterator[str]:
        """The names of `symbol` in the files that say `NAME as`."""
        paths = self.repository.index.code_with(f"{name} as")
        if name in _DEFAULT_EXPORT:
            paths = sorted(set(paths).intersection(self.repository.index.code_with(module_name(symbol.path))))
        for path in self._nearest_of_its_language(paths, symbol):
            if not re.search(rf"\b{re.escape(name)}\s+as\s", self.skim(path)):
                continue
            outline = self.outline(path)
            local = _local_names(outline, {name})
            for new in local | {new for new, old in outline.exported_as.items() if old in local}:
                if self.resolver.origin_of_export(path, new) == Origin(symbol.path, symbol.name):
                    yield new

    def _using_other_names(self, symbol: Definition, in_tests: bool, known: list[str]) -> list[str]:
        """The files that use `symbol` without its own name. A default export can be imported under any name."""
        found: dict[str, None] = {}
        for name in sorted(self._other_names(symbol)):
            paths = self._code_with(module_name(symbol.path) if name in _DEFAULT_EXPORT else name, in_tests)
            tried = self._nearest_of_its_language(sorted(set(paths).difference(known)), symbol)
            found |= dict.fromkeys(path for path in tried if any(self.uses_of(symbol, path)))
        return list(found)

    def _nearest_of_its_language(self, paths: list[str], symbol: Definition) -> list[str]:
        endings = extensions_of_family(language_family(symbol.path))
        others = [path for path in paths if path.endswith(endings) and path != symbol.path]
        return nearest_first(others, symbol.path)[:_FILES_TRIED_FOR_A_NAME]

    def _find_mentions(self, symbol: Definition, in_tests: bool) -> list[str]:
        if not self.may_search(symbol.name):
            return []
        paths = self._code_with(symbol.name, in_tests)
        home = symbol.owner if symbol.owner not in (None, UNNAMED) else module_name(symbol.path)
        knowing = set(self._code_with(home or "", in_tests)) if len(paths) > _MANY else set()
        if len(paths) > _COMMON and len(words(symbol.name)) == 1 and symbol.owner:
            paths = [path for path in paths if path in knowing]  # Elsewhere so common a word is not this method.
        endings = extensions_of_family(language_family(symbol.path))
        paths = nearest_first([path for path in paths if path.endswith(endings) and path != symbol.path], symbol.path)
        return self._using_other_names(symbol, in_tests, paths) + sorted(paths, key=lambda path: path not in knowing)

    def _search(self, phrase: str) -> list[str]:
        return self._code_with(phrase, in_tests=True) if self.may_search(phrase) else []

    def _code_with(self, phrase: str, in_tests: bool) -> list[str]:
        index = self.repository.index
        return index.code_with(phrase) if in_tests else sorted(f.path for f in index.having("code", stems_of(phrase)))


def _local_names(outline: Outline, exported: set[str]) -> set[str]:
    """The names under which a file may use what is exported under one of these."""
    names = exported - _DEFAULT_EXPORT
    for found in outline.imports:
        names |= {local for local, name in found.bound.items() if name in exported}
        if exported & _DEFAULT_EXPORT:
            names |= found.defaults | {local for local, name in found.bound.items() if name == WHOLE_MODULE}
    return names


def _is_call(path: str, use: Reference) -> bool:
    return use.is_call or (language_family(path) == "Ruby" and not use.name[0].isupper())


def _names_template(key: str, template: str) -> bool:
    """Frameworks leave out the folder of templates, the extension or a partial's underscore, or write dots."""
    folder, slash, _ = template.rpartition("/")
    bare = f"/{folder}{slash}{stem_of(template).lstrip('_')}"
    return f"/{template}".endswith(f"/{key.lstrip('./@')}") or bare.endswith(f"/{key.replace('.', '/').lstrip('/')}")
