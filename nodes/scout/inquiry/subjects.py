"""What a question is about, as something that lines of a file can match."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from configs.data_files import DATA
from configs.reading import parse_toml
from nodes.common.evidence.quoting import lines_holding
from nodes.common.masking import mask
from nodes.common.words import mentions, root_of, terms, words
from nodes.repository.indexed import IndexedRepository
from nodes.scout.budget import Budget
from nodes.scout.inquiry.question import Question

_LINE_LIMIT = 2000
_ALL_LINES = 1_000_000
_CALLED = re.compile(r"@?[\w$]++(?>(?:\.|::|->)[\w$]++)*+!?(?=\()|@[\w.]++")


@dataclass(frozen=True)
class Subject:
    label: str
    paths: list[str]
    """The files that may hold it."""

    literal: str = ""
    phrases: tuple[str, ...] = ()
    marker: re.Pattern[str] | None = None

    def lines(self, text: str) -> Iterator[tuple[int, str]]:
        if self.marker:
            numbered = enumerate(text.split("\n"), 1)
            return ((number, line) for number, line in numbered if self.marker.search(line, 0, _LINE_LIMIT))
        if self.literal:
            whole = re.compile(rf"(?<!\w(?=\w)){re.escape(self.literal)}(?!(?<=\w)\w)")
            return (found for found in lines_holding(text, self.literal, _ALL_LINES) if whole.search(found[1]))
        return self._lines_with_phrases(text)

    def shape(self, line: str) -> str:
        """What examples have in common if they follow one convention: the marker, or the call that is made."""
        if self.marker:
            return mask(found[0].strip()) if (found := self.marker.search(line, 0, _LINE_LIMIT)) else ""
        calls = _CALLED.findall(line[:_LINE_LIMIT])
        return next((call for call in calls if any(mentions(call, p) for p in self.phrases or [self.literal])), "")

    def command(self, scope: list[str]) -> str | None:
        arguments = ["-e", self.literal, "--", *scope] if scope else ["-e", self.literal]
        return f"git grep -nwF --untracked {shlex.join(arguments)}" if self.literal else None

    def _lines_with_phrases(self, text: str) -> Iterator[tuple[int, str]]:
        anchor = max((root_of(word) for phrase in self.phrases for word in words(phrase)), key=len, default="")
        numbers = [number for number, _ in lines_holding(text.lower(), anchor, _ALL_LINES)] if anchor else []
        lines = text.split("\n") if numbers else []
        for number in numbers:
            if all(mentions(lines[number - 1][:_LINE_LIMIT], phrase) for phrase in self.phrases):
                yield number, lines[number - 1]


def subjects_of(
    question: Question, repository: IndexedRepository, budget: Budget, wider: bool = False
) -> Iterator[Subject]:
    """Ways to look for what was asked, strictest first. Each is searched for only when it is reached."""
    if wider:
        yield from _wider(question, repository, budget)
        return
    for name in question.names:
        paths = budget.search(repository, name) if terms(name) else repository.paths
        yield Subject(f"`{name}`", paths, literal=name)
    if question.names or not question.words:
        return
    if known := _known(question.words, repository, budget):
        yield known
    phrase = " ".join(question.words)
    yield Subject(f'a form of "{phrase}"', budget.search(repository, phrase), phrases=(phrase,))
    if len(question.words) > 1:
        shared = set.intersection(*(set(budget.search(repository, word)) for word in question.words))
        yield Subject(
            "a form of " + " and of ".join(f'"{word}"' for word in question.words),
            sorted(shared),
            phrases=(*question.words,),
        )


def _wider(question: Question, repository: IndexedRepository, budget: Budget) -> Iterator[Subject]:
    """Names in any style, then pairs of words, then single ones; the rarest first."""
    for name in question.names:
        yield Subject(f'a form of "{" ".join(words(name))}"', budget.search(repository, name), phrases=(name,))
    plain = [] if question.names else question.words
    for length in range(min(len(plain) - 1, 2), 0, -1):
        phrases = [" ".join(plain[start : start + length]) for start in range(len(plain) - length + 1)]
        for phrase in sorted(phrases, key=lambda phrase: len(budget.search(repository, phrase))):
            yield Subject(f'a form of "{phrase}"', budget.search(repository, phrase), phrases=(phrase,))


def _known(asked: list[str], repository: IndexedRepository, budget: Budget) -> Subject | None:
    """A kind of thing that the question ends with, in the files that hold its other words: "billing routes"."""
    stems = terms(" ".join(asked))
    for entry in _catalogue():
        for wanted in map(terms, entry["words"]):
            if stems[-len(wanted) :] == wanted or (stems[:-1] == wanted and stems[-1] in ("handl", "rais", "thrown")):
                others = asked[: -len(wanted)] if stems[-len(wanted) :] == wanted else []
                kind = entry.get("kind", "source")
                paths = budget.search(repository, " ".join(others)) if others else repository.paths
                fitting = [path for path in paths if kind in ("any", repository.index.kind_of(path))]
                label = entry["label"] + (f' in files that mention "{" ".join(others)}"' if others else "")
                is_searched = budget.take_search(label)
                return Subject(label, fitting if is_searched else [], marker=re.compile(entry["marker"]))
    return None


@cache
def _catalogue() -> list[dict[str, Any]]:
    path = DATA / "scout" / "subjects.toml"
    return list(parse_toml(path.read_text(encoding="utf-8"), path.name)["subject"])
