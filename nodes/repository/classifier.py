"""The kind of each file of one repository. What the repository says counts for more than a folder's name."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from pathspec import GitIgnoreSpec

from nodes.repository.kinds import MANIFESTS, Kind, guess_for_folder, is_english, is_named_as_test, kind_in, language_of
from nodes.repository.listing import ignore_spec
from nodes.repository.paths import folder_prefix, prefixes_above

_MARKS: dict[str, Kind] = {"vendored": "vendored", "generated": "generated", "documentation": "doc"}
_MARK = re.compile(r"(?<!\S)([-!]?)linguist-(vendored|generated|documentation)(?:=(\w+))?(?!\S)")
_LOCALE = r"[a-z]{2}(?:[_-][A-Za-z]{2,4}){0,2}"
_NAMED_FOR_A_LOCALE = re.compile(
    rf"(.*?[/._-]|)({_LOCALE})((?:/[^/]+)?\.(?:json|ya?ml|toml|ini|properties|php|[jt]s|xml))"
)
_COMMON_LOCALES = frozenset({"en", "de", "fr", "es", "it", "pt", "ru", "zh", "ja", "ko", "nl", "pl", "tr", "sv", "ar"})
_FEWEST_LOCALES = 3
_LONE_CATALOGUE = re.compile(r"(?:^|/)(?:locales?|translations|i18n)/[a-z\d]{4,}\.(?:json|ya?ml)$")
_SIDE_PROJECT = re.compile(
    r"(?:^|/)(?:(?:[\w.]+[-_])?(?:examples?|samples?|demos?)|playgrounds?|sandbox(?:es)?|templates?(?:-[\w-]+)?"
    r"|starters?|stubs|bench(?:es|marks?)?|[\w-]+[-_]tests|tests?-[\w-]+|docs?(?:[-_]\w+)?|\.\w+)/",
    re.I,
)
_FIXTURE = re.compile(r"(?:^|/)(?:_*(?:test[-_]?)?fixtures?_*|test[-_]?data|__mocks__|[^/]*\{\{[^/]*)/", re.I)


class Classifier:
    def __init__(self, paths: Iterable[str], read: Callable[[str], str | None]) -> None:
        self._by_folder: dict[str, list[str]] = defaultdict(list)
        self._projects, self._attribute_files = {""}, []
        for path in paths:
            folder = folder_prefix(path)
            self._by_folder[folder].append(path)
            if path[len(folder) :] in MANIFESTS:
                self._projects.add(folder)
            elif path[len(folder) :] == ".gitattributes":
                self._attribute_files.append(path)
        self._read = read
        self._own: set[str] = set()
        self._guesses: dict[str, Kind | None] = {}
        if not any(self._holds_source(folder) for folder in self._by_folder):
            self.treat_as_product(
                self.folders_excluded_by_name()
            )  # In a repository of examples, the examples are the product.

    def kind_of(self, path: str) -> Kind:
        marked, cleared = self._marks_of(path) if self._marks else (None, [])
        if marked and path not in self._own:
            return marked
        guess = self._guess(folder_prefix(path))
        kind = kind_in(path, None if guess in cleared else guess)
        if kind == "translation" or (path in self._catalogues and kind in ("source", "config")):
            return "config" if is_english(path) or self._holds_all_languages(path) else "translation"
        return "source" if kind == "generated" and kind in cleared else kind

    def is_foreign(self, path: str) -> bool:
        """Whether the file is someone else's code, or part of a fixture."""
        kind = self.kind_of(path)
        return kind == "vendored" or (kind != "source" and bool(_FIXTURE.search(path)))

    def is_aside(self, path: str) -> bool:
        """Whether the file says nothing of how the product is built, as an example's manifest does not."""
        folder = folder_prefix(path)
        if self._guess(folder) not in (None, "generated") or self.is_foreign(path):
            return True
        side = _SIDE_PROJECT.search(folder)
        if not side or folder[: side.end()] in self._own:
            return False
        nearest_project = next(above for above in prefixes_above(path) if above in self._projects)
        return len(nearest_project) >= side.start() and self._has_main_code

    def folders_excluded_by_name(self) -> dict[str, Kind]:
        """The folders that only their own name sets aside, though they hold code that is mostly not named as tests."""
        code: dict[str, list[str]] = defaultdict(list)
        for folder, paths in self._by_folder.items():
            if self._guess(folder) in ("test", "example", "doc", "vendored"):
                top = next(above for above in reversed([folder, *prefixes_above(folder)]) if self._guess(above))
                code[top] += filter(language_of, paths)
        named_as_tests = {top: sum(map(is_named_as_test, paths)) for top, paths in code.items()}
        return {top: kind for top in code if 4 * named_as_tests[top] < len(code[top]) and (kind := self._guess(top))}

    def is_marked(self, path: str) -> bool:
        return bool(self._marks and self._marks_of(path)[0])

    def treat_as_product(self, places: Iterable[str]) -> None:
        """Each is a folder that its name sets aside, or a file that is marked."""
        self._own.update(places)
        self._guesses.clear()

    def _holds_all_languages(self, path: str) -> bool:
        return bool(_LONE_CATALOGUE.search(path)) and len(self._by_folder[folder_prefix(path)]) <= _FEWEST_LOCALES

    def _guess(self, folder: str) -> Kind | None:
        if folder not in self._guesses:
            self._guesses[folder] = guess_for_folder(folder, self._projects, self._own)
        return self._guesses[folder]

    def _holds_source(self, folder: str) -> bool:
        paths = self._by_folder[folder]
        return not self._guess(folder) and any(language_of(path) and kind_in(path, None) == "source" for path in paths)

    @cached_property
    def _has_main_code(self) -> bool:
        return any(self._holds_source(folder) and not _SIDE_PROJECT.search(folder) for folder in self._by_folder)

    def _marks_of(self, path: str) -> tuple[Kind | None, list[Kind]]:
        """The kind that .gitattributes gives the file, and the kinds that it denies."""
        verdicts: dict[Kind, bool] = {}
        for folder, kind, spec in self._marks:
            if path.startswith(folder) and (verdict := spec.check_file(path[len(folder) :]).include) is not None:
                verdicts[kind] = verdict
        return next((kind for kind in verdicts if verdicts[kind]), None), list(verdicts)

    @cached_property
    def _marks(self) -> list[tuple[str, Kind, GitIgnoreSpec]]:
        """The deeper file has the last word."""
        marks = []
        for path in sorted(self._attribute_files, key=len):
            patterns: dict[Kind, list[str]] = defaultdict(list)
            for line in (self._read(path) or "").split("\n"):
                for sign, mark, value in _MARK.findall(line) if not line.lstrip().startswith("#") else ():
                    patterns[_MARKS[mark]].append("!" * bool(sign or value == "false") + line.split()[0])
            marks += [(folder_prefix(path), kind, ignore_spec(lines)) for kind, lines in patterns.items()]
        return marks

    @cached_property
    def _catalogues(self) -> set[str]:
        """Files whose paths differ only in a language's code, whatever their folder is called."""
        groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for paths in self._by_folder.values():
            for match in filter(None, map(_NAMED_FOR_A_LOCALE.fullmatch, paths)):
                groups[match[1], match[3]][match[0]] = match[2][:2]
        translated = (group for group in groups.values() if len(_COMMON_LOCALES & {*group.values()}) >= _FEWEST_LOCALES)
        return {path for group in translated for path in group}
