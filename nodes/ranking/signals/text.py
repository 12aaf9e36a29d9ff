"""Signals from the request's words in a file's content, its definitions and its path."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import repeat
from operator import add, rshift

from nodes.common.words import stems_of
from nodes.ranking.model import Signals, relative
from nodes.ranking.query import Query
from nodes.ranking.terms import Occurrences, Term
from nodes.repository.index.index import OFFSET_BITS
from nodes.repository.indexed import IndexedRepository

Scores = dict[int, float]

_NAME, _LINES, _PASSAGE = 2, 4, 7
"""Stretches of 2**2, 2**4 and 2**7 words."""

_MOST_PAIRS = 60
_TERMS_FOR_STRETCHES = 24
_TOO_COMMON = 4000


def text_signals(query: Query, terms: list[Term], repository: IndexedRepository) -> Signals:
    lengths = {number: file.length for number, file in repository.ranked_by_id.items()}
    names = {number: file.names for number, file in repository.ranked_by_id.items()}
    title = [term for term in terms if term.word.in_title]
    scores = {
        "content": _bm25(terms, lambda term: term.code, lengths, 1.2, 0.75),
        "content_repeats": _bm25(terms, lambda term: term.code, lengths, 6, 0.3),
        "content_density": _bm25(terms, lambda term: term.code, lengths, 4, 1),
        "content_title": _bm25(title, lambda term: term.code, lengths, 2, 0.6),
        "content_coverage": _bm25(terms, lambda term: term.code, lengths, 0, 0),
        "content_home": _home(terms),
        "best_lines": _best_stretch(terms, lambda term: term.code, _LINES),
        "best_definition": _best_stretch(terms, lambda term: term.names, _NAME),
        "best_word": _best_word(terms, lambda term: term.code),
        "best_passage": _best_stretch(terms, lambda term: term.code, _PASSAGE),
        "word_pairs": pair_scores(query, terms, lambda term: term.code, len(lengths)),
        "exact_phrases": _phrases(query, repository),
        "definition_words": _bm25(terms, lambda term: term.names, names, 1.2, 0.4),
        "definition_title": _bm25(title, lambda term: term.names, names, 1.2, 0.4),
        "definition_pairs": pair_scores(query, terms, lambda term: term.names, len(lengths)),
        "path_pairs": pair_scores(query, terms, lambda term: term.paths, len(lengths)),
    }
    signals: Signals = {
        name: relative({repository.ranked_by_id[number].path: value for number, value in values.items()})
        for name, values in scores.items()
    }
    total = sum(term.weight for term in terms) or 1
    signals["request_covered"] = {
        repository.ranked_by_id[n].path: value / total for n, value in scores["content_coverage"].items()
    }
    return signals | _path_signals(query, terms, repository)


def _bm25(
    terms: Iterable[Term], field: Callable[[Term], Occurrences], lengths: Mapping[int, int], k: float, b: float
) -> Scores:
    mean = sum(lengths.values()) / max(len(lengths), 1) or 1
    fixed, slope = k * (1 - b), k * b / mean
    scores: Scores = defaultdict(float)
    for term in terms:
        weight = term.weight
        for number, count in field(term).counts.items():
            scores[number] += weight * count / (count + fixed + slope * lengths[number])
    return scores


def _home(terms: list[Term]) -> Scores:
    """A file that holds most of a word's occurrences is where that thing lives."""
    scores: Scores = defaultdict(float)
    for term in terms:
        unit = term.topicality / (len(term.code.places) + 2)
        for number, count in term.code.counts.items():
            scores[number] += unit * count
    return scores


def _best_word(terms: list[Term], field: Callable[[Term], Occurrences]) -> Scores:
    scores: Scores = {}
    for term in reversed(terms):
        scores |= dict.fromkeys(field(term).counts, term.weight)
    return scores


def _best_stretch(terms: list[Term], field: Callable[[Term], Occurrences], bits: int) -> Scores:
    """Most stretches hold one term, and for those the file's weightiest term can stand."""
    usable = [term for term in terms[:_TERMS_FOR_STRETCHES] if len(field(term).places) <= _TOO_COMMON]
    first: Scores = {}
    summed: Scores = {}
    for term in usable:
        weight, halves = term.weight, set(map(rshift, field(term).places, repeat(bits - 1)))
        stretches = halves.union(map(add, halves, repeat(1)))  # They overlap by half.
        shared = first.keys() & stretches
        summed |= {stretch: summed.get(stretch, first[stretch]) + weight for stretch in shared}
        first |= dict.fromkeys(stretches - shared, weight)
    best, shift = _best_word(usable, field), OFFSET_BITS - bits + 1
    for stretch, score in summed.items():
        if score > best.get(stretch >> shift, 0):
            best[stretch >> shift] = score
    return best


def pair_scores(query: Query, terms: list[Term], field: Callable[[Term], Occurrences], among: int) -> Scores:
    """Neighbours in the request that are neighbours in the file: in order with a word between at most, or swapped."""
    by_stem = {term.word.stem: term for term in terms}
    pairs = [(by_stem[a], by_stem[b]) for a, b in query.pairs if a != b and a in by_stem and b in by_stem]
    pairs.sort(key=lambda pair: -pair[0].weight * pair[1].weight)
    paired = {term.word.stem for pair in pairs[:_MOST_PAIRS] for term in pair}
    places = {stem: set(field(by_stem[stem]).places) for stem in paired}
    scores: Scores = defaultdict(float)
    for first, second in pairs[:_MOST_PAIRS]:
        (few, many), step = (places[first.word.stem], places[second.word.stem]), 1
        if len(few) > len(many):
            few, many, step = many, few, -1
        near = [p >> OFFSET_BITS for p in few if p + 1 in many or p - 1 in many or p + 2 * step in many]
        holders = set(near)
        weight = (first.topicality * second.topicality) ** 0.5 * math.log(1 + among / (len(holders) + 0.5))
        for number in holders:
            scores[number] += weight
    return scores


def _phrases(query: Query, repository: IndexedRepository) -> Scores:
    scores: Scores = defaultdict(float)
    for phrase in query.phrases:
        stems = stems_of(phrase)
        holders = repository.ranked_by_id.keys() & repository.index.ids_with("code", stems)
        for number in holders:
            scores[number] += min(len(stems), 4) * (2 if phrase in query.title else 1) / len(holders) ** 0.5
    return scores


def _path_signals(query: Query, terms: list[Term], repository: IndexedRepository) -> Signals:
    in_name: dict[str, float] = defaultdict(float)
    in_folder: dict[str, float] = defaultdict(float)
    covered: dict[str, float] = defaultdict(float)
    whole: dict[str, float] = defaultdict(float)
    name_stems: dict[str, set[str]] = {}
    for term in terms:
        weight = term.topicality * repository.rarity(len(term.paths.counts))
        for path in (repository.ranked_by_id[number].path for number in term.paths.counts):
            if path not in name_stems:
                name_stems[path] = set(stems_of(name_of(path)))
            if term.word.stem in name_stems[path]:
                in_name[path] += weight
                covered[path] += 1 / len(name_stems[path])
                whole[path] += term.topicality / len(name_stems[path])
            else:
                in_folder[path] += weight
    in_path = {path: in_name.get(path, 0) + in_folder.get(path, 0) for path in name_stems}
    title, text = (f" {' '.join(stems_of(said))} " for said in (query.title, query.text))
    phrases = {path: stems_of(name_of(path)) for path in in_name}
    spelt = {path: f" {' '.join(stems)} " for path, stems in phrases.items()}
    sizes = {path: min(len(stems), 3) / 2 for path, stems in phrases.items()}
    return {
        "name_in_title": {path: sizes[path] for path in spelt if spelt[path] in title},
        "name_first": {path: 1 / (1 + title.index(spelt[path]) / 25) for path in spelt if spelt[path] in title},
        "name_in_text": {path: sizes[path] * math.log1p(text.count(spelt[path])) / 2 for path in spelt},
        "path_words": relative(in_path),
        "name_words": relative(in_name),
        "folder_words": relative(in_folder),
        "name_covered": covered,
        "name_topicality": whole,
        "name_whole": relative({path: in_name[path] for path, share in covered.items() if share > 0.99}),
    }


def name_of(path: str) -> str:
    """What a file is called: its name with no extension, or its folder's where the name says nothing."""
    folder, _, file = path.rpartition("/")
    name = file.lstrip(".").partition(".")[0]
    return folder.rpartition("/")[2] or name if name in ("__init__", "index", "mod", "page", "route") else name


# Signals that weigh a match against chance: how much likelier the file's words are if it is the one that changes.


_RANGE = 8.0
"""A file that is this far behind the best, in log odds, is as good as unmatched."""


def odds_signals(terms: list[Term], repository: IndexedRepository) -> Signals:
    lengths = {number: file.length + 100 for number, file in repository.ranked_by_id.items()}
    names = {number: file.names + 10 for number, file in repository.ranked_by_id.items()}
    title = [term for term in terms if term.word.in_title]
    scores = {
        "content_odds": _log_odds(terms, lambda term: term.code, lengths, 0.0),
        "repeat_odds": _log_odds(terms, lambda term: term.code, lengths, 0.7),
        "title_odds": _log_odds(title, lambda term: term.code, lengths, 0.7),
        "definition_odds": _log_odds(terms, lambda term: term.names, names, 0.3),
        "path_odds": _log_odds(terms, lambda term: term.paths, dict.fromkeys(lengths, 1), 0.0),
    }
    signals: Signals = {}
    for name, odds in scores.items():
        best = max(odds.values(), default=0)
        span = _RANGE + best / 3
        floor = max(best - span, 0)
        signals[name] = {
            repository.ranked_by_id[n].path: (value - floor) / span for n, value in odds.items() if value > floor
        }
    return signals


def _log_odds(
    terms: list[Term], field: Callable[[Term], Occurrences], lengths: Mapping[int, int], repeats: float
) -> dict[int, float]:
    exposure = {number: length**0.6 for number, length in lengths.items()}
    total = sum(exposure.values())
    scores: dict[int, float] = defaultdict(float)
    for term in terms:
        counts = field(term).counts
        mass = sum([count**repeats for count in counts.values()]) if repeats else len(counts)
        odds = term.topicality / (1.05 - term.topicality) * total / (mass + 1)
        for number, count in counts.items():
            scores[number] += math.log1p(odds * count**repeats / exposure[number])
    return scores
