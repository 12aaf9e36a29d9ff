"""Where in one file the request's words gather."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, count
from operator import add

from nodes.code.line_kinds import is_comment_line, is_preamble, looks_like_import
from nodes.common.words import is_unspaced, stems_of
from nodes.ranking.query import plain_stems
from nodes.ranking.terms import Term
from nodes.repository.indexed import IndexedRepository
from state.code import Definition

_TERMS_SOUGHT = 12
_HITS_PER_TERM = 150
_LINES_WEIGHED = 40
_LONGEST_WORD = 30
_REST_OF_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]+")


@dataclass
class Spot:
    line: int
    """The line that matters most."""

    terms: list[Term] = field(default_factory=list)
    """Those on that line."""

    inside: Definition | None = None
    named: list[Definition] = field(default_factory=list)
    """Definitions whose own names hold the request's words, best first. If there is any, `line` is the first's."""


class Spots(dict[str, Spot]):
    """Each file's spot, found when it is first asked for."""

    def __init__(self, terms: list[Term], repository: IndexedRepository) -> None:
        self._terms = [term for term in terms if term.word.stem not in plain_stems()] or terms
        self._repository, self._index = repository, repository.index
        self._wordings: dict[str, Wording] = {}

    def __missing__(self, path: str) -> Spot:
        self[path] = self.wording(path).spot()
        return self[path]

    def wording(self, path: str) -> "Wording":
        if path not in self._wordings:
            file, text = self._index.by_path[path], self._repository.read(path) or ""
            ranked = file.kind in ("source", "config")
            sought = [term for term in self._terms if not ranked or file.id in term.code.counts][:_TERMS_SOUGHT]
            self._wordings[path] = Wording(text, sought, self._index.symbols(path))
        return self._wordings[path]


class Wording:
    """The lines of one file that have the request's words."""

    def __init__(self, text: str, terms: list[Term], definitions: list[Definition]) -> None:
        self.lines = text.split("\n")
        self.definitions = [found for found in definitions if found.line <= len(self.lines)]
        self.starts = [found.line for found in self.definitions]
        self.on_line: dict[int, list[Term]] = defaultdict(list)
        self.worth: dict[str, float] = {}
        self.body_worth: dict[int, float] = defaultdict(float)
        lowered = text.lower()
        cased = text if len(lowered) == len(text) else lowered
        offsets = list(map(add, accumulate(map(len, cased.split("\n")), initial=0), count()))  # With the line ends.
        for term in terms:
            lines = {bisect_right(offsets, place) for place in self._places(term.word.stem, cased, lowered)}
            # A word that is all over the file does not tell its lines apart.
            self.worth[term.word.stem] = worth = term.weight / (1 + len(lines) / 15) ** 0.5
            for line in lines:
                self.on_line[line].append(term)
            for place in {bisect_right(self.starts, line) - 1 for line in lines} - {-1}:
                self.body_worth[place] += worth

    def spot(self) -> Spot:
        if not self.on_line:
            first = next((n for n, line in enumerate(self.lines, 1) if not is_preamble(line)), 1)
            return Spot(self.starts[0] if self.starts else first)
        return self.spot_at(max(self.line_worths, key=self.line_worths.__getitem__))

    @cached_property
    def line_worths(self) -> dict[int, float]:
        """Of the most promising lines."""
        rough = sorted(self.on_line, key=lambda line: (-self.own_worth(line) - self._worth_around(line), line))
        return {line: self._line_worth(line) for line in sorted({*rough[:_LINES_WEIGHED], *self._named_lines(rough)})}

    def spot_at(self, best: int) -> Spot:
        worths = self.line_worths
        holders = [found for found in self.definitions if found.line <= best <= found.last_line]
        inside = holders[-1] if holders else None
        if not inside or (name_worth := self._name_worth(inside)) < 0.25 * max(self.worth.values()):
            return Spot(best, self.on_line[best], inside)
        others = [d for d in self.definitions if d.line in worths and d.name != inside.name]
        others.sort(key=lambda other: -worths[other.line])
        named = [inside, *(other for other in others[:4] if self._name_worth(other) >= name_worth / 2)]
        return Spot(inside.line, self.on_line[best], inside, named)

    def _places(self, stem: str, cased: str, lowered: str) -> Iterator[int]:
        """Stemming a whole file is slow, so only the words that begin like the stem are looked at."""
        root = stem[:-1] if len(stem) > 3 and stem[-1] in "ie" else stem
        verdicts: dict[str, bool] = {}
        place = -1
        for _ in range(_HITS_PER_TERM):
            if (place := lowered.find(root, place + 1)) < 0:
                return
            if is_unspaced(stem):
                yield place
                continue
            follows_a_letter = place and cased[place - 1].isalpha() and not is_unspaced(cased[place - 1])
            if follows_a_letter and not cased[place].isupper():
                continue
            if word := _REST_OF_WORD.match(cased, place, place + _LONGEST_WORD):
                if word[0] not in verdicts:
                    verdicts[word[0]] = stem in stems_of(word[0])
                if verdicts[word[0]]:
                    yield place

    def _named_lines(self, lines: list[int]) -> list[int]:
        starts = set(self.starts)
        return [line for line in lines if line in starts][:_LINES_WEIGHED]

    def own_worth(self, line: int) -> float:
        return sum([self.worth[term.word.stem] for term in self.on_line[line]])

    def _worth_around(self, line: int) -> float:
        return 0.5 * self.body_worth[bisect_right(self.starts, line) - 1]

    def _name_worth(self, definition: Definition) -> float:
        stems = stems_of(definition.name)
        return sum(self.worth.get(stem, 0) for stem in dict.fromkeys(stems)) / (1 + len(stems) / 20)

    def _line_worth(self, line: int) -> float:
        place, content = bisect_right(self.starts, line) - 1, self.lines[line - 1]
        discount = 1.0
        if looks_like_import(content):
            discount = 0.1
        elif is_comment_line(content) or len(content) > 200:
            discount = 0.6
        name = self._name_worth(self.definitions[place]) if place >= 0 and self.starts[place] == line else 0
        return discount * self.own_worth(line) + 0.7 * name + self._worth_around(line)
