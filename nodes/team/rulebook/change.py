"""The request and its likely files, in the form in which rules are held against them."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from nodes.common.phrasing import Phrasing
from nodes.common.text_patterns import PROPER_NAME
from nodes.common.words import terms
from nodes.project.library_names import libraries_named
from nodes.repository.paths import count_below
from nodes.repository.repository import Repository
from nodes.team.vocabulary import distinctive_terms, vocabulary
from state.ranked import FileEntry
from state.request import Purpose, Request

LIKELY_FILES = 4

_READ = 4000


class Subject(NamedTuple):
    """An entry of `subjects` in rule_words.toml."""

    name: str
    hints: list[str]
    rule: str
    points: float
    best: str = ""
    request: Sequence[str] = ()
    when: str = ""

    def is_in(self, lowered: str) -> bool:
        return any(hint in lowered for hint in self.hints) and bool(re.compile(self.rule).search(lowered))

    def points_for(self, lowered: str) -> float:
        return self.points + 2 * bool(self.best and re.compile(self.best).search(lowered))


class Change:
    def __init__(self, request: Request, repository: Repository, files: list[FileEntry]) -> None:
        self.repository = repository
        self.title = request.plain_title
        self.proper_names = [name for name in PROPER_NAME.findall(self.title) if len(name) > 2]
        self.phrasing = Phrasing(self.title)
        self.terms = distinctive_terms(self.title)
        self.title_terms = set(terms(self.title))
        self.purpose = request.purpose
        self.is_question = request.asks_about_code
        self.all_terms = self.title_terms | set(terms(request.searched[:_READ]))
        self.wishes = request.wishes
        """The title, and the sentences of the body that ask for something."""

        named = [*request.paths, *request.names]
        ranked = (entry.path for entry in files[:LIKELY_FILES])
        self.paths = list(dict.fromkeys([*filter(repository.__contains__, named), *ranked]))
        symbols = (symbol for entry in files[:2] for symbol in entry.symbols[:2])
        self.symbols = {symbol for symbol in symbols if not (symbol.isalpha() and symbol.islower())}

    @cached_property
    def is_feature(self) -> bool:
        return not self.is_question and self.purpose in (Purpose.FEATURE, Purpose.ADJUSTMENT, Purpose.UPGRADE)

    @cached_property
    def added(self) -> set[str]:
        """What the request adds. "Add a field to the model" adds no model."""
        if not self.is_feature or not self.phrasing.has("add|new|create|implement|support|write"):
            return set()
        return set(terms(re.split(r" (?:to|for|in|on|that|which) ", self.title.replace("upport for", ""))[0]))

    @cached_property
    def central(self) -> set[str]:
        """The terms that are a product's name, or in the name of a likeliest file."""
        names = [*self.proper_names, *(path.rpartition("/")[2] for path in self.paths[:2])]
        return set(terms(" ".join(names)))

    @cached_property
    def subjects(self) -> list[Subject]:
        return list(filter(self._brings_up, (Subject(**entry) for entry in vocabulary()["subjects"])))

    @cached_property
    def clues(self) -> set[str]:
        """A line that holds none of these pieces of text cannot bear on the change, and is not read closely."""
        clues = {term.rstrip("i") for term in self.all_terms}
        clues.update(hint for subject in self.subjects for hint in subject.hints)
        for path in self.paths:
            *folders, name = path.lower().split("/")
            clues.update([name, *(f"{folder}/" for folder in folders)])
        return clues | {symbol.lower() for symbol in self.symbols}

    def is_small_folder(self, folder: str) -> bool:
        """A rule for a folder that holds most of the code is no closer to this change than to any other."""
        paths = self.repository.paths
        return count_below(paths, folder) <= max(len(paths) // 4, 12)

    def _brings_up(self, subject: Subject) -> bool:
        if self.is_question:
            return False
        if subject.when == "upgrade":
            return self.purpose == Purpose.UPGRADE
        return self.phrasing.has_any(subject.request) or (self.purpose == Purpose.FEATURE and self._names_new_library())

    def _names_new_library(self) -> bool:
        """Whether the title names a known library that the leading files do not mention."""
        known = " ".join(f"{path} {self.repository.read(path) or ''}" for path in self.paths[:2]).lower()
        return any(library.name.lower() not in known for library in libraries_named(self.title))
