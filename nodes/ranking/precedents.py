"""Choose the earlier commits that made the same kind of change. Say what they share, and what moved since."""

import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice
from typing import NamedTuple

from nodes.common.evidence import Ledger
from nodes.ranking.entries import RankingResult
from nodes.ranking.signals.similar_commits import adds_source, shape_of, shape_similarity
from nodes.repository.commit_subjects import is_tidy_up, mentions_addition
from nodes.repository.index.history import Commit
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import RANKED_KINDS, kind_of
from state.findings import CommitTitle, PrecedentMoved
from state.ranked import MIN_PRECEDENT_SCORE, Observation, Precedent

MOST = 3
_AGREEMENT = 0.4
_LISTED, _SHORTEST_ID = 10, 6
_SERIES, _LIKELY, _SAME_WORDS = 0.2, 0.15, 0.4
"""The least that counts: as one of a series of additions, as a like change, and as a message on the same subject."""

_KIND_ORDER = ("source", "config", "generated", "test", "doc")

TOP_FILES = 12  # The commits to this many of the likeliest files are compared.
MAX_COMMIT_FILES = 40
MIN_SIMILARITY = 0.15

# docs/figures.md says how often a commit that passes these is a real checklist.
CHECKLIST_SIMILARITY = 0.7
CHECKLIST_SIMILARITY_IF_IT_ADDED_THE_SIBLING = 0.5
MIN_CHECKLIST_FILES = 3


class LikelyChange(NamedTuple):
    """What the change map expects of the change, for comparing earlier commits with it."""

    chances: Mapping[str, float]
    """The probability that the change edits each file, highest first."""

    has_sibling: bool
    added_a_sibling: Sequence[Commit]
    added_to_its_family: Sequence[Commit]
    """The commits that added a file of a sibling's family, newest first."""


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
            adds_source(each) and self.scores[each.id] >= MIN_PRECEDENT_SCORE for each in self.agreeing
        )


def choose_precedents(
    result: RankingResult,
    repository: IndexedRepository,
    likely: LikelyChange | None,
    dropped: Sequence[str],
    *,
    is_upgrade: bool,
) -> Precedents:
    """Choose up to three precedents: first those that changed the likely files, then those that the ranking suggests.

    None takes the place of one that an agent dropped.
    """
    by_files = _similar_by_files(likely, result, repository) if likely else {}
    if not by_files and (not result.is_grounded or is_upgrade):
        return Precedents()
    history, ranking = repository.history, result.ranking
    additions = [history.commits[number] for number in by_files]
    beliefs = ranking.patterns if result.query.asks_for_more else ranking.commits
    fitting = [commit for number in beliefs if _bears(commit := history.commits[number], beliefs[number], result)]
    by_words = [commit for commit in fitting[:MOST] if beliefs[commit.id] >= beliefs[fitting[0].id] / 4]
    distinct = {commit.subject: commit for commit in reversed([*additions, *by_words])}
    unwanted = tuple(start.lower() for start in dropped if len(start) >= _SHORTEST_ID)
    offered = [each for each in {c.id: c for c in [*additions, *by_words]}.values() if distinct[each.subject] is each]
    commits = [commit for commit in offered[:MOST] if not commit.sha.startswith(unwanted)]
    scores = {c.id: by_files[c.id].score if c.id in by_files else _score_by_words(c, result) for c in commits}
    checklists = [commit for commit in commits if commit.id in by_files and by_files[commit.id].is_checklist]
    shapes = {commit.id: shape_of(commit.changed, commit.added) for commit in commits}
    alike = [pair for pair in combinations(commits, 2) if shape_similarity(*(shapes[c.id] for c in pair)) >= _AGREEMENT]
    agreeing = [commit for commit in commits if any(commit in pair for pair in alike)]
    counts = Counter(path for commit in commits for path in commit.changed if path in repository)
    shared = [path for path, count in counts.items() if count == len(commits) > 1]
    return Precedents(commits, agreeing, _in_reading_order(shared), scores, checklists)


def _similar_by_files(
    likely: LikelyChange, result: RankingResult, repository: IndexedRepository
) -> dict[int, Similarity]:
    """Pick up to three commits, by id and best first. Those that added a sibling, or the latest of its family, lead.

    Without a sibling, the likely files are too uncertain for any commit to be called a checklist.
    """
    chances = likely.chances
    leading = [*likely.added_a_sibling, *likely.added_to_its_family]
    length = math.hypot(*chances.values()) or 1

    def overlap(commit: Commit) -> float:
        return sum(chances.get(path, 0) for path in _code_files(commit, repository))

    def cosine(commit: Commit) -> float:
        return overlap(commit) / length / math.sqrt(len(_code_files(commit, repository)) or 1)

    def is_checklist(commit: Commit) -> bool:
        if commit in likely.added_a_sibling and cosine(commit) >= CHECKLIST_SIMILARITY_IF_IT_ADDED_THE_SIBLING:
            return True
        is_long_enough = len(_code_files(commit, repository)) >= MIN_CHECKLIST_FILES
        return likely.has_sibling and is_long_enough and cosine(commit) >= CHECKLIST_SIMILARITY

    similar = [
        commit for commit in _commits_to_compare(chances, result, repository) if cosine(commit) >= MIN_SIMILARITY
    ]
    similar.sort(key=lambda commit: -overlap(commit) * cosine(commit) * (2 if mentions_addition(commit.subject) else 1))
    commits = {commit.id: commit for commit in [*leading, *similar] if not is_tidy_up(commit.subject)}
    return {commit.id: Similarity(cosine(commit), is_checklist(commit)) for commit in islice(commits.values(), MOST)}


def _commits_to_compare(
    chances: Mapping[str, float], result: RankingResult, repository: IndexedRepository
) -> list[Commit]:
    history = repository.history
    near = [commit.id for path in islice(chances, TOP_FILES) for commit in history.touching.get(path, [])]
    commits = (history.commits[number] for number in dict.fromkeys([*result.ranking.patterns, *near]))
    return [
        each for each in commits if each.subject and each.changed and len(each.changed + each.added) <= MAX_COMMIT_FILES
    ]


def _code_files(commit: Commit, repository: IndexedRepository) -> list[str]:
    """List a commit's source and configuration. A file that is gone counts too, as a part that no longer applies."""
    files = repository.index.by_path
    return [path for path in commit.changed + commit.added if path not in files or files[path].kind in RANKED_KINDS]


def earlier_upgrades(commits: list[Commit]) -> Precedents:
    """Take a package's earlier upgrades as the precedents. One that changed no source is no checklist."""
    return Precedents(commits, checklists=[each for each in commits if "source" in map(kind_of, each.changed)])


def _score_by_words(commit: Commit, result: RankingResult) -> float:
    """A series of like additions is evidence, and words in common are much less."""
    in_a_series = result.ranking.commit_features[commit.id]["series_asked"] * result.query.asks_for_more
    return min(max(in_a_series, result.ranking.messages.get(commit.id, 0) ** 2 / 2), 1)


def as_values(precedents: Precedents, ledger: Ledger) -> list[Precedent]:
    return [
        Precedent(
            commit=commit.sha,
            subject=commit.subject,
            date=time.strftime("%Y-%m-%d", time.gmtime(min(max(commit.time, 0), 2**33))),
            files=_in_reading_order(commit.added + commit.changed),
            score=round(precedents.scores.get(commit.id, 1), 2),
            is_checklist=commit in precedents.checklists,
            evidence=ledger.cite_commit(commit.sha, commit.subject),
        )
        for commit in precedents.commits
    ]


def later_change(precedents: Precedents, repository: IndexedRepository, ledger: Ledger) -> Observation | None:
    """Name the latest commit that, as git sees it, renamed several files of the first checklist after it was made."""
    if not precedents.checklists:
        return None
    history, checklist = repository.history, precedents.checklists[0]
    for commit in islice(history.commits.values(), checklist.age):
        moved = {*checklist.changed, *checklist.added}.intersection(history.moved.get(commit.id, ()))
        if len(moved) > 1:
            later = CommitTitle(sha=commit.sha, subject=commit.subject)
            finding = PrecedentMoved(precedent=checklist.sha, moved_by=later, files=len(moved))
            return Observation(finding=finding, evidence=ledger.cite_commit(commit.sha, commit.subject))
    return None


def _bears(commit: Commit, belief: float, result: RankingResult) -> bool:
    ranking, touched = result.ranking, {*commit.changed, *commit.added}
    listed = list(islice(ranking.files, _LISTED))
    if not commit.subject or touched.isdisjoint(listed):
        return False
    if result.query.asks_for_more and is_tidy_up(commit.subject):
        return False
    if result.query.asks_for_more and ranking.commit_features[commit.id]["series_asked"] >= _SERIES:
        return True
    leading = [path for path in listed[:3] if ranking.files[path] >= ranking.files[listed[0]] / 2]
    if touched.isdisjoint(leading):
        return False
    is_alike = result.query.asks_for_more and belief >= _LIKELY and len(touched.intersection(listed)) > 2
    return is_alike or ranking.messages.get(commit.id, 0) >= _SAME_WORDS


def _in_reading_order(paths: list[str]) -> list[str]:
    return sorted(paths, key=lambda path: (*_KIND_ORDER, kind_of(path)).index(kind_of(path)))
