"""The ranking, in three rounds: files by their own signals, earlier commits by those files, and files again by both."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from nodes.ranking.lines import Spots
from nodes.ranking.model import Features, Signals, fitted_model, strongest
from nodes.ranking.query import Query
from nodes.ranking.signals.history import age_features, history_signals, message_matches, momentum
from nodes.ranking.signals.mentions import Mentions, find_mentions, mention_signals
from nodes.ranking.signals.properties import file_features, request_features
from nodes.ranking.signals.related_files import kinship_signals, tie_signals
from nodes.ranking.signals.similar_commits import analogue_signals, commit_features, pattern_signals
from nodes.ranking.signals.text import odds_signals, text_signals
from nodes.ranking.terms import Term, weigh_terms
from nodes.repository.indexed import IndexedRepository

FINALISTS = 50
_NOMINATIONS = {
    "content": 30,
    "content_repeats": 20,
    "content_title": 20,
    "best_passage": 20,
    "best_lines": 10,
    "content_odds": 15,
    "repeat_odds": 20,
    "title_odds": 10,
    "definition_odds": 10,
    "name_in_title": 8,
    "word_pairs": 10,
    "exact_phrases": 10,
    "definition_words": 20,
    "path_words": 20,
    "name_whole": 8,
    "commit_votes": 20,
    "commit_words": 20,
    "recent_commit_votes": 10,
    "just_changed": 10,
    "lately_changed": 15,
    "often_changed": 20,
    "path_named": 10,
    "module_named": 10,
    "trace_depth": 15,
    "defines_title_name": 10,
    "defines_stressed": 10,
    "defines_title_word": 5,
}
_LATE_NOMINATIONS = {
    "precedent_votes": 15,
    "addition_votes": 12,
    "changes_with_leaders": 12,
    "uses_leaders": 6,
    "pattern_votes": 15,
}
"""How many files each signal may put forward, for the opening round and for the final one."""


@dataclass(frozen=True)
class Ranking:
    files: dict[str, float]
    """Each finalist's share of the belief, largest first, as are the commits'."""

    commits: dict[int, float]
    patterns: dict[int, float]
    """The same commits, if the change is taken to be one of several files."""

    messages: dict[int, float]
    """How well each commit's message fits the request, best first."""

    terms: list[Term]
    mentions: Mentions
    spots: Spots
    opening_features: dict[str, Features]
    commit_features: dict[int, Features]
    features: dict[str, Features]


def rank(query: Query, repository: IndexedRepository, shortlist: Sequence[str] = ()) -> Ranking:
    history = repository.history
    terms = weigh_terms(query, repository)
    mentions, matches = find_mentions(query, repository), message_matches(query, terms, history)
    request = request_features(query, terms) | {"request_momentum": momentum(repository)}
    signals = text_signals(query, terms, repository) | history_signals(terms, matches, repository)
    signals |= mention_signals(query, mentions) | odds_signals(terms, repository)

    @cache
    def of_the_file(path: str) -> Features:
        return (
            file_features(repository.ranked_by_path[path], query)
            | age_features(repository.ranked_by_path[path], history)
            | request
        )

    def described(paths: Iterable[str]) -> dict[str, Features]:
        return {
            path: _row(path, signals) | of_the_file(path) for path in sorted(repository.ranked_by_path.keys() & paths)
        }

    opening_rows = described([*_nominated(signals, _NOMINATIONS), *shortlist])
    has_history = len(history.commits) > 1
    opening = fitted_model("opening" if has_history else "no_history").shares(opening_rows)
    commit_rows = commit_features(opening, matches, request, signals["content"], repository)
    commits, patterns = fitted_model("commits").shares(commit_rows), fitted_model("patterns").shares(commit_rows)

    signals |= tie_signals(opening, repository) | analogue_signals(commits, repository)
    signals |= pattern_signals(patterns, repository)
    rows = described([*islice(opening, FINALISTS), *_nominated(signals, _LATE_NOMINATIONS), *shortlist])
    kinship = kinship_signals(rows, opening, repository)
    doubt = -sum(belief * math.log(belief) for belief in opening.values() if belief) / 4
    for path, row in rows.items():
        row |= _row(path, kinship) | {"request_doubt": doubt}
    files = fitted_model("final").shares(rows) if has_history else opening
    return Ranking(
        files,
        commits,
        patterns,
        matches,
        terms,
        mentions,
        Spots(terms, repository),
        opening_rows,
        commit_rows,
        rows,
    )


def _nominated(signals: Signals, quotas: dict[str, int]) -> list[str]:
    return [path for name, quota in quotas.items() for path in strongest(signals.get(name, {}), quota)]


def _row(path: str, signals: Signals) -> Features:
    return {name: value for name, signal in signals.items() if (value := signal.get(path))}
