"""Decide the kind of each file in one repository: source, test, documentation, vendored code and so on.

What the repository says in `.gitattributes` counts for more than a folder's name.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from pathspec import GitIgnoreSpec

from nodes.repository.kinds import MANIFESTS, Kind, guess_for_folder, is_english, is_named_as_test, kind_in, language_of
from nodes.repository.listing import ignore_spec
from nodes.repository.paths import folder_prefix, prefixes_above

_KIND_BY_ATTRIBUTE: dict[str, Kind] = {"vendored": "vendored", "generated": "generated", "documentation": "doc"}
_LINGUIST_ATTRIBUTE = re.compile(r"(?<!\S)([-!]?)linguist-(vendored|generated|documentation)(?:=(\w+))?(?!\S)")
_LOCALE = r"[a-z]{2}(?:[_-][A-Za-z]{2,4}){0,2}"
_NAMED_FOR_A_LOCALE = re.compile(
    rf"(.*?[/._-]|)({_LOCALE})((?:/[^/]+)?\.(?:json|ya?ml|toml|ini|properties|php|[jt]s|xml))"
)
_COMMON_LOCALES = frozenset({"en", "de", "fr", "es", "it", "pt", "ru", "zh", "ja", "ko", "nl", "pl", "tr", "sv", "ar"})
_MIN_LOCALES = 3  # So many files that differ only in a language code are translations.
_MAX_SHARE_OF_TESTS = 0.25
_LONE_TRANSLATION_FILE = re.compile(r"(?:^|/)(?:locales?|translations|i18n)/[a-z\d]{4,}\.(?:json|ya?ml)$")
_SIDE_PROJECT = re.compile(
    r"(?:^|/)(?:(?:[\w.]+[-_])?(?:examples?|samples?|demos?)|playgrounds?|sandbox(?:es)?|templates?(?:-[\w-]+)?"
    r"|starters?|stubs|bench(?:es|marks?)?|[\w-]+[-_]tests|tests?-[\w-]+|docs?(?:[-_]\w+)?|\.\w+)/",
    re.I,
)
_FIXTURE = re.compile(r"(?:^|/)(?:_*(?:test[-_]?)?fixtures?_*|test[-_]?data|__mocks__|[^/]*\{\{[^/]*)/", re.I)


class Classifier:
    """Gives each file its kind, from its path, the repository's layout and the `linguist-*` git attributes."""

    def __init__(self, paths: Iterable[str], read: Callable[[str], str | None]) -> None:
        self._by_folder: dict[str, list[str]] = defaultdict(list)
        self._projects = {""}  # The root, and each folder with a manifest.
        self._attribute_files: list[str] = []
        for path in paths:
            folder = folder_prefix(path)
            self._by_folder[folder].append(path)
            if path[len(folder) :] in MANIFESTS:
                self._projects.add(folder)
            elif path[len(folder) :] == ".gitattributes":
                self._attribute_files.append(path)
        self._read = read
        self._product_paths: set[str] = set()
        self._folder_kinds: dict[str, Kind | None] = {}
        if not any(self._contains_source(folder) for folder in self._by_folder):
            self.treat_as_product(
                self.folders_excluded_by_name()
            )  # In a repository of examples, the examples are the product.

    def kind_of(self, path: str) -> Kind:
        """Return a file's kind. A `linguist-*` git attribute overrides what its folder and name suggest."""
        declared, denied = self._kinds_from_attributes(path) if self._attribute_rules else (None, [])
        if declared and path not in self._product_paths:
            return declared
        folder_kind = self._folder_kind(folder_prefix(path))
        kind = kind_in(path, None if folder_kind in denied else folder_kind)
        if kind == "translation" or (path in self._translation_files and kind in ("source", "config")):
            # Developers edit the English messages themselves, and leave the other languages to translators.
            return "config" if is_english(path) or self._contains_all_languages(path) else "translation"
        return "source" if kind == "generated" and kind in denied else kind

    def is_foreign(self, path: str) -> bool:
        """Tell whether the file is someone else's code, or part of a test fixture."""
        kind = self.kind_of(path)
        return kind == "vendored" or (kind != "source" and bool(_FIXTURE.search(path)))

    def is_auxiliary(self, path: str) -> bool:
        """Tell whether the file is outside the product's own build, as the manifest of an example or a fixture is."""
        folder = folder_prefix(path)
        if self._folder_kind(folder) not in (None, "generated") or self.is_foreign(path):
            return True
        side_project = _SIDE_PROJECT.search(folder)
        if not side_project or folder[: side_project.end()] in self._product_paths:
            return False
        nearest_project = next(above for above in prefixes_above(path) if above in self._projects)
        return len(nearest_project) >= side_project.start() and self._has_main_code

    def folders_excluded_by_name(self) -> dict[str, Kind]:
        """Find the folders that count as tests, examples, docs or vendored code only because of their name.

        They may be part of the product after all, since they hold code and few of their files are named as tests.
        """
        code_files: dict[str, list[str]] = defaultdict(list)
        for folder, paths in self._by_folder.items():
            if self._folder_kind(folder) in ("test", "example", "doc", "vendored"):
                outermost = next(
                    above for above in reversed([folder, *prefixes_above(folder)]) if self._folder_kind(above)
                )
                code_files[outermost] += filter(language_of, paths)
        excluded = {}
        for folder, paths in code_files.items():
            kind = self._folder_kind(folder)
            if kind and sum(map(is_named_as_test, paths)) < _MAX_SHARE_OF_TESTS * len(paths):
                excluded[folder] = kind
        return excluded

    def is_marked(self, path: str) -> bool:
        """Tell whether `.gitattributes` marks the file as vendored, generated or documentation."""
        return bool(self._attribute_rules and self._kinds_from_attributes(path)[0])

    def treat_as_product(self, paths: Iterable[str]) -> None:
        """Count these folders and files as the product's own, whatever their name or git attributes say."""
        self._product_paths.update(paths)
        self._folder_kinds.clear()

    def _contains_all_languages(self, path: str) -> bool:
        """Tell whether one translation file has every language, as a lone `i18n/messages.json` does."""
        return bool(_LONE_TRANSLATION_FILE.search(path)) and len(self._by_folder[folder_prefix(path)]) <= _MIN_LOCALES

    def _folder_kind(self, folder: str) -> Kind | None:
        """Return the kind that a folder's path suggests for its files, or None for the product's own code."""
        if folder not in self._folder_kinds:
            self._folder_kinds[folder] = guess_for_folder(folder, self._projects, self._product_paths)
        return self._folder_kinds[folder]

    def _contains_source(self, folder: str) -> bool:
        """Tell whether the folder directly contains source code of the product."""
        paths = self._by_folder[folder]
        return not self._folder_kind(folder) and any(
            language_of(path) and kind_in(path, None) == "source" for path in paths
        )

    @cached_property
    def _has_main_code(self) -> bool:
        """Whether the repository has any source code outside its examples, demos and templates."""
        return any(self._contains_source(folder) and not _SIDE_PROJECT.search(folder) for folder in self._by_folder)

    def _kinds_from_attributes(self, path: str) -> tuple[Kind | None, list[Kind]]:
        """Return the kind that `.gitattributes` gives the file, and every kind that it sets or unsets for it."""
        verdicts: dict[Kind, bool] = {}
        for folder, kind, spec in self._attribute_rules:
            if path.startswith(folder) and (verdict := spec.check_file(path[len(folder) :]).include) is not None:
                verdicts[kind] = verdict
        return next((kind for kind in verdicts if verdicts[kind]), None), list(verdicts)

    @cached_property
    def _attribute_rules(self) -> list[tuple[str, Kind, GitIgnoreSpec]]:
        """The `linguist-*` rules of all `.gitattributes` files, each as its folder, a kind and its path patterns.

        Deeper files come later, so that they override the ones above.
        """
        rules = []
        for path in sorted(self._attribute_files, key=len):
            patterns: dict[Kind, list[str]] = defaultdict(list)
            for line in (self._read(path) or "").split("\n"):
                if line.lstrip().startswith("#"):
                    continue
                for sign, attribute, value in _LINGUIST_ATTRIBUTE.findall(line):
                    negation = "!" if sign or value == "false" else ""
                    patterns[_KIND_BY_ATTRIBUTE[attribute]].append(negation + line.split()[0])
            rules += [(folder_prefix(path), kind, ignore_spec(lines)) for kind, lines in patterns.items()]
        return rules

    @cached_property
    def _translation_files(self) -> set[str]:
        """The translation files: those whose paths differ only in a language code, whatever their folder is called."""
        groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for paths in self._by_folder.values():
            for match in filter(None, map(_NAMED_FOR_A_LOCALE.fullmatch, paths)):
                prefix, locale, suffix = match.groups()
                groups[prefix, suffix][match[0]] = locale[:2]
        translated = (group for group in groups.values() if len(_COMMON_LOCALES & {*group.values()}) >= _MIN_LOCALES)
        return {path for group in translated for path in group}
