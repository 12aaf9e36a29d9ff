"""Rank the files for a request, in three rounds.

1. Files are scored by their own signals.

2. Earlier commits are scored by their messages, and by the top files that they changed.

3. Files are scored again, now also by those commits and by their ties to the top files.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from nodes.ranking.lines import BestLines
from nodes.ranking.model import Features, Signals, fitted_model, strongest
from nodes.ranking.query import Query
from nodes.ranking.signals.history import age_features, follow_up_rate, history_signals, message_matches
from nodes.ranking.signals.mentions import Mentions, find_mentions, mention_signals
from nodes.ranking.signals.properties import file_features, request_features
from nodes.ranking.signals.related_files import co_change_signals, resemblance_signals
from nodes.ranking.signals.similar_commits import commit_features, pattern_signals, precedent_signals
from nodes.ranking.signals.text import odds_signals, text_signals
from nodes.ranking.terms import Term, weigh_terms
from nodes.repository.indexed import IndexedRepository

_FILES_KEPT_FROM_FIRST_ROUND = 50

# How many of its best files each signal adds to a round's candidates.
_FIRST_ROUND_QUOTAS = {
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
_FINAL_ROUND_QUOTAS = {
    "precedent_votes": 15,
    "addition_votes": 12,
    "changes_with_top_files": 12,
    "uses_top_files": 6,
    "pattern_votes": 15,
}


@dataclass(frozen=True)
class Ranking:
    """The scores of files and commits for one request, and what they were computed from."""

    files: dict[str, float]
    """Each candidate file's score, highest first."""

    commits: dict[int, float]
    """Each candidate commit's score as an example of the change, by id and highest first."""

    patterns: dict[int, float]
    """The same commits, if the change is taken to be one of several files."""

    messages: dict[int, float]
    """How well each commit's message fits the request, best first."""

    terms: list[Term]
    mentions: Mentions
    best_lines: BestLines
    first_round_features: dict[str, Features]
    commit_features: dict[int, Features]
    features: dict[str, Features]
    """Each file's features in the final round."""


def rank(query: Query, repository: IndexedRepository, shortlist: Sequence[str] = ()) -> Ranking:
    """Score the files by how likely a request is to change them. Files in `shortlist` are always scored."""
    history = repository.history
    terms = weigh_terms(query, repository)
    mentions, message_scores = find_mentions(query, repository), message_matches(query, terms, history)
    about_request = request_features(query, terms) | {"request_momentum": follow_up_rate(repository)}
    signals = text_signals(query, terms, repository) | history_signals(terms, message_scores, repository)
    signals |= mention_signals(query, mentions) | odds_signals(terms, repository)

    @cache
    def fixed_features(path: str) -> Features:
        """Return a file's features that are the same in every round: its sort, its age in commits and the request's."""
        return (
            file_features(repository.ranked_by_path[path], query)
            | age_features(repository.ranked_by_path[path], history)
            | about_request
        )

    def features_by_file(paths: Iterable[str]) -> dict[str, Features]:
        """Return all the features known so far for each of these files that can be ranked."""
        return {
            path: _features_at(path, signals) | fixed_features(path)
            for path in sorted(repository.ranked_by_path.keys() & paths)
        }

    # Round 1: files, by their own signals.
    first_rows = features_by_file([*_candidate_files(signals, _FIRST_ROUND_QUOTAS), *shortlist])
    has_history = len(history.commits) > 1
    first_round = fitted_model("opening" if has_history else "no_history").shares(first_rows)

    # Round 2: earlier commits.
    commit_rows = commit_features(first_round, message_scores, about_request, signals["content"], repository)
    commits, patterns = fitted_model("commits").shares(commit_rows), fitted_model("patterns").shares(commit_rows)

    # Round 3: files again, with the signals that the first two rounds give.
    signals |= co_change_signals(first_round, repository) | precedent_signals(commits, repository)
    signals |= pattern_signals(patterns, repository)
    rows = features_by_file(
        [
            *islice(first_round, _FILES_KEPT_FROM_FIRST_ROUND),
            *_candidate_files(signals, _FINAL_ROUND_QUOTAS),
            *shortlist,
        ]
    )
    resemblance = resemblance_signals(rows, first_round, repository)
    entropy = -sum(score * math.log(score) for score in first_round.values() if score) / 4
    for path, row in rows.items():
        row |= _features_at(path, resemblance) | {"request_doubt": entropy}
    files = fitted_model("final").shares(rows) if has_history else first_round
    return Ranking(
        files=files,
        commits=commits,
        patterns=patterns,
        messages=message_scores,
        terms=terms,
        mentions=mentions,
        best_lines=BestLines(terms, repository),
        first_round_features=first_rows,
        commit_features=commit_rows,
        features=rows,
    )


def _candidate_files(signals: Signals, quotas: dict[str, int]) -> list[str]:
    """List the best files of each signal, up to that signal's quota."""
    return [path for name, quota in quotas.items() for path in strongest(signals.get(name, {}), quota)]


def _features_at(path: str, signals: Signals) -> Features:
    """Return one file's value of each signal, leaving out zeros."""
    return {name: value for name, signal in signals.items() if (value := signal.get(path))}
