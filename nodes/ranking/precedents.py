"""Earlier commits that made the same kind of change, what they share, and what has changed since."""

import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice
from typing import NamedTuple

from nodes.ranking.entries import Search, quoted_subject
from nodes.ranking.signals.analogues import adds_source, likeness, shape_of
from nodes.repository.index.history import Commit
from nodes.repository.kinds import kind_of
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


class Similarity(NamedTuple):
    score: float
    is_checklist: bool


@dataclass
class Precedents:
    commits: list[Commit] = field(default_factory=list)
    agreeing: list[Commit] = field(default_factory=list)
    """Those that share most of their files, if two or more do."""

    shared: list[str] = field(default_factory=list)
    scores: dict[int, float] = field(default_factory=dict)
    checklists: list[Commit] = field(default_factory=list)
    """Those that the page shows."""

    @property
    def are_additions(self) -> bool:
        return bool(self.agreeing) and all(
            adds_source(each) and self.scores[each.id] >= BELIEVED for each in self.agreeing
        )


def choose_precedents(search: Search, teaching: Mapping[int, Similarity], dropped: Sequence[str]) -> Precedents:
    """The map's own commits, and then the likeliest that bear on the request in a way that one can see.

    None takes the place of one that a reader dropped.
    """
    history, ranking = search.repository.history, search.ranking
    additions = [history.commits[number] for number in teaching]
    beliefs = ranking.patterns if search.query.asks_for_more else ranking.commits
    fitting = [commit for number in beliefs if _bears(commit := history.commits[number], beliefs[number], search)]
    by_words = [commit for commit in fitting[:MOST] if beliefs[commit.id] >= beliefs[fitting[0].id] / 4]
    distinct = {commit.subject: commit for commit in reversed([*additions, *by_words])}
    unwanted = tuple(start.lower() for start in dropped if len(start) >= _SHORTEST_ID)
    offered = [each for each in {c.id: c for c in [*additions, *by_words]}.values() if distinct[each.subject] is each]
    commits = [commit for commit in offered[:MOST] if not commit.sha.startswith(unwanted)]
    scores = {c.id: teaching[c.id].score if c.id in teaching else _score_by_words(c, search) for c in commits}
    checklists = [commit for commit in commits if commit.id in teaching and teaching[commit.id].is_checklist]
    shapes = {commit.id: shape_of(commit.changed, commit.added) for commit in commits}
    alike = [pair for pair in combinations(commits, 2) if likeness(*(shapes[c.id] for c in pair)) >= _AGREEMENT]
    agreeing = [commit for commit in commits if any(commit in pair for pair in alike)]
    counts = Counter(path for commit in commits for path in commit.changed if path in search.repository)
    shared = [path for path, count in counts.items() if count == len(commits) > 1]
    return Precedents(commits, agreeing, _in_reading_order(shared), scores, checklists)


def earlier_upgrades(commits: list[Commit]) -> Precedents:
    """Take a package's earlier upgrades as the precedents. One that changed no source is no checklist."""
    return Precedents(commits, checklists=[each for each in commits if "source" in map(kind_of, each.changed)])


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
            is_checklist=commit in precedents.checklists,
            evidence=search.cite_commit(commit),
        )
        for commit in precedents.commits
    ]


def later_change(precedents: Precedents, search: Search) -> Statement | None:
    """Name the latest commit that, as git sees it, renamed several files of the first checklist after it was made."""
    if not precedents.checklists:
        return None
    history, checklist = search.repository.history, precedents.checklists[0]
    for commit in islice(history.commits.values(), checklist.age):
        moved = {*checklist.changed, *checklist.added}.intersection(history.moved.get(commit.id, ()))
        if len(moved) > 1:
            later = quoted_subject(commit.sha, commit.subject)
            text = f"After `{checklist.sha[:8]}`, {later} moved {len(moved)} of its files."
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
