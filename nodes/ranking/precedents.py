"""Earlier commits that made the same kind of change, what they share, and what has changed since."""

import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice

from nodes.ranking.entries import Search, quoted_subject
from nodes.ranking.signals.analogues import adds_source, likeness, shape_of
from nodes.repository.index.history import Commit
from nodes.repository.kinds import is_migration, kind_of
from state.change import BELIEVED
from state.evidence import Statement
from state.ranked import Precedent

MOST = 3
_AGREEMENT = 0.4
_LISTED, _SHORTEST_ID = 10, 6
_SERIES, _LIKELY, _SAME_WORDS = 0.2, 0.15, 0.4
"""The least that counts: as one of a series of additions, as a like change, and as a message on the same subject."""

_KIND_ORDER = ("source", "config", "generated", "test", "doc")
TIDIES = re.compile(
    r"(?>:\w+:|\W)*+(?:refactor(?:s|ed|ings?)?|(?:renam|remov|mov)(?:e[sd]?|ing)|clean(?:s|ed|ing|ups?)?"
    r"|simplif(?:y|ie[sd]|ying)|format(?:s|ted|ting)?|chores?|style)\b",
    re.I,
)
_REWORKS = re.compile(
    r"\b(?:refactor\w*|mov(?:e|ed|es|ing)|split|extract(?:s|ed|ing)?|rewrit(?:e|es|ing|ten)|rework\w*"
    r"|reorgani\w+|unif(?:y|ie[sd]|ying))\b",
    re.I,
)


@dataclass
class Precedents:
    commits: list[Commit] = field(default_factory=list)
    agreeing: list[Commit] = field(default_factory=list)
    """Those that share most of their files, if two or more do."""

    shared: list[str] = field(default_factory=list)
    scores: dict[int, float] = field(default_factory=dict)

    @property
    def are_additions(self) -> bool:
        return bool(self.agreeing) and all(
            adds_source(each) and self.scores[each.id] >= BELIEVED for each in self.agreeing
        )


def choose_precedents(search: Search, teaching: Mapping[int, float], dropped: Sequence[str]) -> Precedents:
    """The map's own commits, and then the likeliest that bear on the request in a way that one can see.

    None takes the place of one that a reader dropped.
    """
    history, ranking = search.index.history, search.ranking
    additions = [history.commits[number] for number in teaching]
    beliefs = ranking.patterns if search.query.asks_for_more else ranking.commits
    fitting = [commit for number in beliefs if _bears(commit := history.commits[number], beliefs[number], search)]
    by_words = [commit for commit in fitting[:MOST] if beliefs[commit.id] >= beliefs[fitting[0].id] / 4]
    distinct = {commit.subject: commit for commit in reversed([*additions, *by_words])}
    unwanted = tuple(start.lower() for start in dropped if len(start) >= _SHORTEST_ID)
    offered = [each for each in {c.id: c for c in [*additions, *by_words]}.values() if distinct[each.subject] is each]
    commits = [commit for commit in offered[:MOST] if not commit.sha.startswith(unwanted)]
    scores = {commit.id: teaching.get(commit.id) or _score_by_words(commit, search) for commit in commits}
    shapes = {commit.id: shape_of(commit.changed, commit.added) for commit in commits}
    alike = [pair for pair in combinations(commits, 2) if likeness(*(shapes[c.id] for c in pair)) >= _AGREEMENT]
    agreeing = [commit for commit in commits if any(commit in pair for pair in alike)]
    counts = Counter(path for commit in commits for path in commit.changed if path in search.repository)
    shared = [path for path, count in counts.items() if count == len(commits) > 1]
    return Precedents(commits, agreeing, _in_reading_order(shared), scores)


def _score_by_words(commit: Commit, search: Search) -> float:
    """A series of like additions is evidence, and words in common are much less."""
    in_a_series = search.ranking.commit_features[commit.id]["series_asked"] * search.query.asks_for_more
    return min(max(in_a_series, search.ranking.messages.get(commit.id, 0) ** 2 / 2), 1)


def as_values(precedents: Precedents, search: Search) -> list[Precedent]:
    return [
        Precedent(
            commit=commit.sha,
            subject=commit.subject,
            date=time.strftime("%Y-%m-%d", time.gmtime(min(max(commit.time, 0), 2**33))),
            files=_in_reading_order(commit.added + commit.changed),
            score=round(precedents.scores.get(commit.id, 1), 2),
            evidence=search.cite_commit(commit),
        )
        for commit in precedents.commits
    ]


def later_change(precedents: Precedents, search: Search) -> Statement | None:
    """A commit after all the precedents that moved or reworked their files."""
    if not precedents.are_additions:
        return None
    history, newest = search.index.history, min(commit.age for commit in precedents.agreeing)
    shared = {path for path in precedents.shared if kind_of(path) == "source"}
    added = {
        path for c in precedents.agreeing for path in c.added if kind_of(path) == "source" and not is_migration(path)
    }
    for commit in list(history.commits.values())[:newest]:
        moved = (shared | added).intersection(history.moved.get(commit.id, ()))
        reworked = added.intersection(commit.changed) if _REWORKS.search(commit.subject) else set()
        for verb, paths in (("moved", moved), ("reworked", reworked)):
            # A tidy-up across the whole project changes no pattern.
            if len(paths) > 1 and (verb == "moved" or shared.intersection(commit.changed)):
                later = quoted_subject(commit.sha, commit.subject)
                text = f"Since then {later} {verb} {len(paths)} of their files, such as `{min(paths)}`."
                return Statement(text=text, evidence=search.cite_commit(commit))
    return None


def _bears(commit: Commit, belief: float, search: Search) -> bool:
    ranking, touched = search.ranking, {*commit.changed, *commit.added}
    listed = list(islice(ranking.files, _LISTED))
    if not commit.subject or touched.isdisjoint(listed):
        return False
    if search.query.asks_for_more and TIDIES.match(commit.subject):
        return False
    if search.query.asks_for_more and ranking.commit_features[commit.id]["series_asked"] >= _SERIES:
        return True
    leading = [path for path in listed[:3] if ranking.files[path] >= ranking.files[listed[0]] / 2]
    if touched.isdisjoint(leading):
        return False
    is_alike = search.query.asks_for_more and belief >= _LIKELY and len(touched.intersection(listed)) > 2
    return is_alike or ranking.messages.get(commit.id, 0) >= _SAME_WORDS


def _in_reading_order(paths: list[str]) -> list[str]:
    return sorted(paths, key=lambda path: (*_KIND_ORDER, kind_of(path)).index(kind_of(path)))
