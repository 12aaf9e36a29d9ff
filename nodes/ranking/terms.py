"""Finding each word of the request in the index, and judging how much it says about where the change belongs."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import compress, repeat
from operator import rshift
from typing import NamedTuple

from nodes.common.words import stems_of
from nodes.ranking.model import Features, fitted_model
from nodes.ranking.query import Query, Word, plain_stems
from nodes.repository.index.index import OFFSET_BITS, Field
from nodes.repository.indexed import IndexedRepository

MOST_TERMS = 50
_MOST_WORDS_TRIED = 160


class Occurrences(NamedTuple):
    places: list[int]
    counts: Counter[int]
    """By the id of the file or commit."""


@dataclass
class Term:
    word: Word
    code: Occurrences
    paths: Occurrences
    names: Occurrences
    messages: Occurrences
    features: Features
    spread: float
    """The chance that a file holds it by accident, if files are drawn by their size."""

    rarity: float
    topicality: float
    """The chance that a file which changes holds it because of what the request is about."""

    @property
    def weight(self) -> float:
        return self.topicality * self.rarity


def weigh_terms(query: Query, repository: IndexedRepository) -> list[Term]:
    """The terms that occur somewhere, weightiest first."""
    terms: dict[str, Term] = {}
    sizes = {number: math.sqrt(file.length) for number, file in repository.ranked_by_id.items()}
    for word in sorted(_worth_finding(query, repository), key=lambda word: bool(word.suggested_by)):
        sources = [terms[stem] for stem in stems_of(word.suggested_by) if stem in terms]
        terms[word.stem] = _term(word, sources, sizes, query, repository)
    found = [term for term in terms.values() if term.code.counts or term.paths.counts or term.messages.counts]
    return sorted(found, key=lambda term: -term.weight)


def _worth_finding(query: Query, repository: IndexedRepository) -> list[Word]:
    if len(query.words) <= MOST_TERMS:
        return list(query.words.values())

    def prominence(word: Word) -> float:
        stress = (1 + math.log(word.count)) * (1 + 3 * word.in_title + word.in_name + word.in_prose)
        return stress * (0.4 if word.stem in plain_stems() else 1) / (1 + word.position / 100)

    tried = sorted(query.words.values(), key=lambda word: -prominence(word))[:_MOST_WORDS_TRIED]
    holders = {
        word.stem: len(repository.ranked_by_id.keys() & repository.index.ids_with("code", [word.stem]))
        for word in tried
    }
    present = [word for word in tried if holders[word.stem]]
    return sorted(present, key=lambda word: -prominence(word) * repository.rarity(holders[word.stem]))[:MOST_TERMS]


def _term(
    word: Word, sources: list[Term], sizes: dict[int, float], query: Query, repository: IndexedRepository
) -> Term:
    def find(field: Field) -> Occurrences:
        present = repository.history.commits if field == "messages" else repository.ranked_by_id
        places = repository.index.places(field, word.stem)
        ids = list(map(rshift, places, repeat(OFFSET_BITS)))
        kept = list(map(present.__contains__, ids))
        return Occurrences(list(compress(places, kept)), Counter(compress(ids, kept)))

    code, paths, names, messages = find("code"), find("paths"), find("names"), find("messages")
    spread = sum(map(sizes.__getitem__, code.counts)) / (sum(sizes.values()) or 1.0)
    holders = len(code.counts.keys() | paths.counts.keys())
    in_messages = (len(messages.counts) + 0.5) / (len(repository.history.commits) + 50)
    features = {
        "base": 1.0,
        "in_title": float(word.in_title),
        "in_prose": float(word.in_prose),
        "in_name": float(word.in_name),
        "capitalised": float(word.capitalised),
        "repeated": math.log(word.count),
        "late": math.log1p(word.position) / 3,
        "suggested": float(bool(word.suggested_by) and not word.joined),
        "joined": float(word.joined),
        "plain": float(word.stem in plain_stems()),
        "letters": min(len(word.stem), 10) / 10,
        "request_length": math.log1p(sum(not other.suggested_by for other in query.words.values())) / 3,
        "aside": float(word.is_aside),
        "noun": float(word.is_noun),
        "purpose": float(word.is_purpose),
        "has_code": float(any(sureness >= 1 for sureness in query.names.values())),
        "spread": math.log(spread + 0.002) / 3,
        "bursts": math.log((len(code.places) + 1) / (len(code.counts) + 1)),
        "in_a_path": float(bool(paths.counts)),
        "path_share": len(paths.counts) / (holders + 1),
        "in_a_definition": float(bool(names.counts)),
        "definition_share": len(names.counts) / (holders + 1),
        "in_messages": math.log(in_messages) / 3,
    }
    if word.suggested_by:
        features |= _suggestion_features(word, sources, query, bool(paths.counts or names.counts))
    topicality = 1 / (1 + math.exp(-fitted_model("terms").score(features)))
    return Term(word, code, paths, names, messages, features, spread, repository.rarity(holders), topicality)


def _suggestion_features(word: Word, sources: list[Term], query: Query, is_defined: bool) -> Features:
    """A suggestion is needed most where the code does not use the request's own word."""
    own = max((source.topicality for source in sources if source.code.counts), default=0)
    return {
        "joined_defined": float(word.joined and is_defined),
        "source_topicality": own,
        "source_defined": float(any(source.names.counts or source.paths.counts for source in sources)),
        "source_in_a_path": float(any(source.paths.counts for source in sources)),
        "source_plain": float(all(source.word.stem in plain_stems() for source in sources)),
        "source_is_phrase": float(" " in word.suggested_by),
        "source_suggests": math.log(sum(other.suggested_by == word.suggested_by for other in query.words.values())),
        "abbreviates": float(not word.joined and word.suggested_by.startswith(word.written)),
    }
