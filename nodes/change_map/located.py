"""Whether the request is about this repository at all."""

import math
import re
from collections import Counter, defaultdict

from nodes.common.words import stems_of
from nodes.ranking.entries import RankingResult
from nodes.ranking.model import Features, fitted_model
from nodes.ranking.query import Word, plain_stems
from nodes.repository.index.index import OFFSET_BITS, Field
from nodes.repository.indexed import IndexedRepository

# How much of a request's own wording the repository has, and how closely together.


_MOST_WORDS = 24
_MOST_PAIRS = 20
_FILES_SCANNED = 25
_PASSAGE_WORDS = 400
_AS_A_SYNONYM = 0.7


class RequestCoverage:
    def __init__(self, result: RankingResult, repository: IndexedRepository) -> None:
        self._result, self._index = result, repository.index
        own = [
            word
            for word in result.query.words.values()
            if not (word.suggested_by or word.is_hint) and word.stem not in plain_stems()
        ]
        self.words: list[Word] = sorted(own, key=lambda word: not word.in_title)[:_MOST_WORDS]
        self._terms = {term.word.stem: term for term in result.ranking.terms}
        files = len(self._index.by_kind["source"]) + 1
        self._weights = {word.stem: math.log(1 + files / (2 + self._count("code", word.stem))) for word in self.words}
        self._stands_for = {word.stem: [(word.stem, 1.0)] for word in self.words}
        for stem, term in self._terms.items():
            meant = [each for each in stems_of(term.word.suggested_by) if each in self._weights]
            if meant:
                self._stands_for[stem] = [(each, 1 if term.word.joined else _AS_A_SYNONYM) for each in meant]

    def absent(self) -> list[Word]:
        """The request's words that no file has, under any name."""
        known = {
            meant for stem, meanings in self._stands_for.items() if self._is_anywhere(stem) for meant, _ in meanings
        }
        return [word for word in self.words if word.stem not in known]

    def _best_passage(self) -> float:
        """Find the largest share of the request's weight that one passage of the code holds."""
        present = self._index.files
        hits: dict[int, list[tuple[int, str]]] = defaultdict(list)
        for stem in self._stands_for:
            for place in self._index.places("code", stem):
                hits[place >> OFFSET_BITS].append((place, stem))
        whole = {
            number: self._covered({stem for _, stem in found}) for number, found in hits.items() if number in present
        }
        best = 0.0
        for number in sorted(whole, key=lambda number: -whole[number])[:_FILES_SCANNED]:
            found, first, inside = sorted(hits[number]), 0, Counter[str]()
            for place, stem in found if whole[number] > best else ():
                inside[stem] += 1
                while found[first][0] <= place - _PASSAGE_WORDS:
                    inside[found[first][1]] -= 1
                    first += 1
                if inside[stem] == 1 and (coverage := self._covered(set(+inside))) > best:
                    best = coverage
        return best

    def belonging(self) -> Features:
        """Whether the request speaks this repository's language."""
        nouns = [word for word in self.words if word.is_noun] or self.words
        terms, files = self._result.ranking.terms, len(self._index.by_kind["source"]) + 1
        features = {
            "base": 1.0,
            "files": math.log(files) / 7,
            "words": math.log1p(len(self.words)) / 3,
            "absent": len(self.absent()) / (len(self.words) + 1),
            "lead": max(self._result.ranking.files.values(), default=0) ** 0.5,
            "weight": math.log1p(sum(term.weight for term in terms)) / 2,
            "best_topic": max((term.topicality for term in terms), default=0),
            "has_history": float(len(self._index.history.commits) > 50),
            "together": self._best_passage(),
            "pairs_in_code": self._pairs_in("code"),
            "pairs_in_messages": self._pairs_in("messages"),
        }
        fields: tuple[Field, ...] = ("code", "paths", "names", "messages")
        for field in fields:
            for label, said in {"words": self.words, "nouns": nouns}.items():
                counts = [self._count(field, word.stem) for word in said]
                features[f"{label}_in_{field}"] = sum(map(bool, counts)) / (len(counts) + 0.5)
                features[f"{label}_often_in_{field}"] = sum(map(math.log1p, counts)) / (len(counts) + 0.5) / 3
        return features

    def _covered(self, stems: set[str]) -> float:
        shares: dict[str, float] = {}
        for meant, share in (meaning for stem in stems for meaning in self._stands_for[stem]):
            shares[meant] = max(share, shares.get(meant, 0))
        return sum(self._weights[stem] * share for stem, share in shares.items()) / (sum(self._weights.values()) or 1)

    def _pairs_in(self, field: Field) -> float:
        pairs = [pair for pair in self._result.query.pairs if self._weights.keys() >= set(pair)][:_MOST_PAIRS]
        present = self._index.history.commits if field == "messages" else self._index.files
        return sum(not present.keys().isdisjoint(self._index.ids_with(field, pair)) for pair in pairs) / (
            len(pairs) + 1
        )

    def _count(self, field: Field, stem: str) -> int:
        return len(getattr(self._terms[stem], field).counts) if stem in self._terms else 0

    def _is_anywhere(self, stem: str) -> bool:
        fields: tuple[Field, ...] = ("code", "paths", "prose")
        return any(self._index.having(field, [stem]) for field in fields)


LOCATED = 0.3
"""The least chance. It is set so that few real requests are turned away; docs/figures.md has the figures."""

_FEWEST_WORDS = 4
"""With fewer, or in a small repository, one word that is found or missed would decide."""

_MOST_UNMATCHED = 4
_WRITTEN_WORD = re.compile(r"[^\s!-/:-@\[-^`{-~\u2000-\u206f\u3000-\u3004\u3008-\u303f\uff01-\uff0f\uff1a-\uff20]+")
"""A run of anything but spaces and punctuation. `\\w` would cut a Thai or Hindi word at each vowel mark."""


def is_located(coverage: RequestCoverage, result: RankingResult, repository: IndexedRepository) -> bool:
    mentions = result.ranking.mentions
    names_code = mentions.paths or any(frame.path for frame in mentions.frames)
    names_code = names_code or any(result.query.names[name] >= 1 for name in mentions.definitions)
    is_small = repository.is_small or len(coverage.words) < _FEWEST_WORDS
    return bool(names_code) or is_small or fitted_model("located").chance(coverage.belonging()) >= LOCATED


def unmatched_phrases(coverage: RequestCoverage, result: RankingResult) -> list[str]:
    """List the phrases of the request that no file has, as the request writes them.

    Words that stand side by side are one phrase. A script without spaces is indexed by pairs of characters, which need
    not be words, so there a whole run of characters is given, and only if the code has none of its pairs.
    """
    absent = {word.stem for word in coverage.absent()}
    searched = {word.stem for word in coverage.words}
    text, spans = result.query.text, list[tuple[int, int]]()
    for found in _WRITTEN_WORD.finditer(text):
        stems = searched.intersection(stems_of(found[0]))
        if stems and stems <= absent:
            follows = spans and text[spans[-1][1] : found.start()] == " "
            spans.append((spans.pop()[0] if follows else found.start(), found.end()))
    return list(dict.fromkeys(text[start:end] for start, end in spans))[:_MOST_UNMATCHED]
