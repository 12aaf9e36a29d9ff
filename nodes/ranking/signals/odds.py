"""Signals that weigh a match against chance: how much likelier the file's words are if it is the one that changes."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping

from nodes.ranking.signals.table import Signals
from nodes.ranking.weighing import Occurrences, Term
from nodes.repository.indexed import IndexedRepository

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
