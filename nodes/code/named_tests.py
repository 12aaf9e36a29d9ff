"""Finding a file's tests by their names."""

import re
from functools import cache, cached_property

from nodes.code.resolver import is_package_file, language_family
from nodes.common.evidence import lines_containing
from nodes.common.words import words
from nodes.repository.kinds import kind_of
from nodes.repository.paths import folder_prefix, stem_of
from nodes.repository.repository import Repository

_TEST_AFFIX = re.compile(r"^tests?_|[._-](?:tests?|spec|cy|e2e)$|(?<=[a-z0-9])(?:Tests?|Spec|IT)$")
_STRUCTURE = frozenset(
    {"src", "lib", "app", "main", "java", "kotlin", "test", "tests", "spec", "unit", "feature", "integration", ""}
)


def is_test_case(path: str) -> bool:
    """A file of tests, as against their helpers and fixtures."""
    name = path.rpartition("/")[2].rpartition(".")[0]
    is_named = name in ("test", "tests") or bool(_TEST_AFFIX.search(name))
    return kind_of(path) == "test" and (is_named or "/__tests__/" in f"/{path}" or path.endswith(".rs"))


class NamedTests:
    def __init__(self, repository: Repository, tests: list[str]) -> None:
        self._repository, self._tests = repository, tests
        self.tests_of = cache(self._tests_of)

    def _tests_of(self, path: str) -> list[str]:
        """Tests named for the file. Where several files share its name, each test goes to the one that it mirrors."""
        is_package = is_package_file(path)
        name = folder_prefix(path)[:-1].rpartition("/")[2] if is_package else stem_of(path)
        if not name or kind_of(path) == "test":
            return []
        namesakes = [other for other in self._repository.named(path.rpartition("/")[2]) if other != path]
        rivals = [] if is_package else [other for other in namesakes if kind_of(other) != "test"]
        fits = {
            test: _likeness(path, test)
            for test in self._named_for(name)
            if language_family(test) == language_family(path)
        }
        own = [test for test, fit in fits.items() if all(_likeness(rival, test) < fit for rival in rivals)]
        best = max((fits[test] for test in own), default=0)
        return sorted((test for test in own if fits[test] or not best), key=lambda test: (-fits[test], test))

    def tests_about(self, path: str, name: str) -> list[str]:
        """Tests named for one definition of the file, or else a Go package's only file of tests if it names it."""
        styles = dict.fromkeys([name, "_".join(words(name)), "-".join(words(name))])
        named = [
            test
            for style in styles
            for test in self._named_for(style)
            if language_family(test) == language_family(path)
        ]
        if near := [test for test in named if _likeness(path, test) or len(words(name)) > 1]:
            return sorted(near, key=lambda test: -_likeness(path, test))[:1]
        beside = self._holding(folder_prefix(path).lower()) if path.endswith(".go") and "/" in path else []
        package = [test for test in beside if test.endswith("_test.go") and folder_prefix(test) == folder_prefix(path)]
        return package if len(package) == 1 and name in (self._repository.read(package[0]) or "") else []

    def _holding(self, part: str) -> list[str]:
        return [self._tests[number - 1] for number, _ in lines_containing(self._listing, part, limit=2000)]

    def _named_for(self, name: str) -> list[str]:
        wanted, found = name.lower(), []
        for path in self._holding(wanted):
            folder, _, file = path.rpartition("/")
            if wanted not in file.lower() and not file.startswith(("test.", "tests.", "index.")):
                continue
            subject = _TEST_AFFIX.sub("", file.rpartition(".")[0]).lower()
            if subject in ("test", "tests", "index"):
                subject = _TEST_AFFIX.sub("", folder.rpartition("/")[2]).lower()
            if subject == wanted and is_test_case(path):
                found.append(path)
        return found

    @cached_property
    def _listing(self) -> str:
        """One string is searched far faster than thousands."""
        return "\0".join(self._tests).replace("\n", " ").replace("\0", "\n").lower()


def _likeness(path: str, test: str) -> float:
    if folder_prefix(path) == folder_prefix(test):
        return 2
    ours, theirs = _folder_words(path), _folder_words(test)
    return len(ours & theirs) / (len(ours | theirs) or 1)


def _folder_words(path: str) -> set[str]:
    return set(re.split(r"[/_.-]+", folder_prefix(path).lower())) - _STRUCTURE
