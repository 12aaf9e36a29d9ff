"""Choose the precedents of a change: earlier commits that made the same kind of change.

A precedent that is close enough is shown as a checklist of the files to edit.
"""

import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice
from typing import NamedTuple

from nodes.common.evidence import EvidenceLog
from nodes.ranking.entries import RankingResult
from nodes.ranking.signals.similar_commits import adds_source, shape_of, shape_similarity
from nodes.repository.commit_subjects import is_tidy_up, mentions_addition
from nodes.repository.index.history import Commit
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import RANKED_KINDS, kind_of
from state.findings import CommitTitle, PrecedentMoved
from state.ranked import MIN_PRECEDENT_SCORE, Observation, Precedent

MAX_PRECEDENTS = 3
_MIN_AGREEMENT = 0.4  # Two precedents agree if their files are this similar.
_LISTED_FILES = 10
_MIN_SHA_LENGTH = 6
_MAX_TIMESTAMP = 2**33  # A commit may claim any date, even one that cannot be formatted.

# The least that counts: as one of a series of additions, as a similar change, and as a message on the same subject.
_MIN_SERIES_SCORE = 0.2
_MIN_COMMIT_SCORE = 0.15
_MIN_MESSAGE_MATCH = 0.4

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

    probabilities: Mapping[str, float]
    """The probability that the change edits each file, highest first."""

    has_sibling: bool
    added_a_sibling: Sequence[Commit]
    added_to_its_family: Sequence[Commit]
    """The commits that added a file of the same kind as the thing to copy, newest first."""


class Similarity(NamedTuple):
    """How closely a commit's files match the likely files, and whether it can serve as a checklist."""

    score: float
    is_checklist: bool


@dataclass
class Precedents:
    """The earlier commits that were chosen as examples of the change, and what they have in common."""

    commits: list[Commit] = field(default_factory=list)
    agreeing: list[Commit] = field(default_factory=list)
    """Those that share most of their files, if two or more do."""

    shared: list[str] = field(default_factory=list)
    """The files that all of them changed."""

    scores: dict[int, float] = field(default_factory=dict)
    checklists: list[Commit] = field(default_factory=list)
    """Those that the page shows."""

    @property
    def are_additions(self) -> bool:
        """Whether some precedents agree, and each of those added source files and is similar enough to trust."""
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
    candidates = [repository.history.commits[commit_id] for commit_id in by_files]
    candidates += _suggested_by_ranking(result, repository)
    first_by_subject: dict[str, Commit] = {}
    for commit in candidates:
        first_by_subject.setdefault(commit.subject, commit)
    unwanted = tuple(start.lower() for start in dropped if len(start) >= _MIN_SHA_LENGTH)
    offered = list(first_by_subject.values())[:MAX_PRECEDENTS]
    commits = [commit for commit in offered if not commit.sha.startswith(unwanted)]

    counts = Counter(path for commit in commits for path in commit.changed if path in repository)
    shared = [path for path, count in counts.items() if count == len(commits) > 1]
    return Precedents(
        commits=commits,
        agreeing=_agreeing_commits(commits),
        shared=_in_reading_order(shared),
        scores={
            commit.id: by_files[commit.id].score if commit.id in by_files else _score_by_words(commit, result)
            for commit in commits
        },
        checklists=[commit for commit in commits if commit.id in by_files and by_files[commit.id].is_checklist],
    )


def _suggested_by_ranking(result: RankingResult, repository: IndexedRepository) -> list[Commit]:
    """List the ranking's best commits that are relevant, and that score at least a quarter of the first of them."""
    scores = result.ranking.patterns if result.query.asks_for_feature else result.ranking.commits
    commits = [repository.history.commits[commit_id] for commit_id in scores]
    best = [commit for commit in commits if _is_relevant(commit, scores[commit.id], result)][:MAX_PRECEDENTS]
    return [commit for commit in best if scores[commit.id] >= scores[best[0].id] / 4]


def _agreeing_commits(commits: list[Commit]) -> list[Commit]:
    """Keep the commits that changed much the same files as another of them."""
    shapes = {commit.id: shape_of(commit.changed, commit.added) for commit in commits}
    similar_pairs = [
        (first, second)
        for first, second in combinations(commits, 2)
        if shape_similarity(shapes[first.id], shapes[second.id]) >= _MIN_AGREEMENT
    ]
    return [commit for commit in commits if any(commit in pair for pair in similar_pairs)]


def _similar_by_files(
    likely: LikelyChange, result: RankingResult, repository: IndexedRepository
) -> dict[int, Similarity]:
    """Pick up to three earlier commits whose files are most like those that the change will edit, by id and best first.

    Commits that added a sibling (the existing thing to copy) or a file of its kind come first. Without a sibling, the
    likely files are too uncertain for any commit to be called a checklist.
    """
    probabilities = likely.probabilities
    leading = [*likely.added_a_sibling, *likely.added_to_its_family]
    length = math.hypot(*probabilities.values()) or 1

    def overlap(commit: Commit) -> float:
        """Return the expected number of the commit's files that the change edits too."""
        return sum(probabilities.get(path, 0) for path in _code_files(commit, repository))

    def cosine(commit: Commit) -> float:
        """Return the cosine similarity between the commit's files and the files' probabilities of changing."""
        return overlap(commit) / length / math.sqrt(len(_code_files(commit, repository)) or 1)

    def is_checklist(commit: Commit) -> bool:
        """Tell whether the commit is similar enough for its files to be shown as a list of what to edit."""
        if commit in likely.added_a_sibling and cosine(commit) >= CHECKLIST_SIMILARITY_IF_IT_ADDED_THE_SIBLING:
            return True
        is_long_enough = len(_code_files(commit, repository)) >= MIN_CHECKLIST_FILES
        return likely.has_sibling and is_long_enough and cosine(commit) >= CHECKLIST_SIMILARITY

    similar = [
        commit for commit in _commits_to_compare(probabilities, result, repository) if cosine(commit) >= MIN_SIMILARITY
    ]
    similar.sort(key=lambda commit: -overlap(commit) * cosine(commit) * (2 if mentions_addition(commit.subject) else 1))
    commits = {commit.id: commit for commit in [*leading, *similar] if not is_tidy_up(commit.subject)}
    return {
        commit.id: Similarity(cosine(commit), is_checklist(commit))
        for commit in islice(commits.values(), MAX_PRECEDENTS)
    }


def _commits_to_compare(
    probabilities: Mapping[str, float], result: RankingResult, repository: IndexedRepository
) -> list[Commit]:
    """List the ranking's candidate commits and those that touched the likeliest files, leaving out bulk changes."""
    history = repository.history
    near = [commit.id for path in islice(probabilities, TOP_FILES) for commit in history.touching.get(path, [])]
    commits = (history.commits[commit_id] for commit_id in dict.fromkeys([*result.ranking.patterns, *near]))
    return [
        commit
        for commit in commits
        if commit.subject and commit.changed and len(commit.changed + commit.added) <= MAX_COMMIT_FILES
    ]


def _code_files(commit: Commit, repository: IndexedRepository) -> list[str]:
    """List a commit's source and configuration. A file that is gone counts too, as a part that no longer applies."""
    files = repository.index.by_path
    return [path for path in commit.changed + commit.added if path not in files or files[path].kind in RANKED_KINDS]


def earlier_upgrades(commits: list[Commit]) -> Precedents:
    """Take a package's earlier upgrades as the precedents. One that changed no source is no checklist."""
    return Precedents(commits, checklists=[each for each in commits if "source" in map(kind_of, each.changed)])


def _score_by_words(commit: Commit, result: RankingResult) -> float:
    """Score, from 0 to 1, a commit that was not chosen by its files.

    Being one of a series of similar additions counts fully, and words in common with the request count much less.
    """
    in_a_series = result.ranking.commit_features[commit.id]["series_asked"] * result.query.asks_for_feature
    return min(max(in_a_series, result.ranking.messages.get(commit.id, 0) ** 2 / 2), 1)


def describe_precedents(precedents: Precedents, evidence_log: EvidenceLog) -> list[Precedent]:
    """Convert the chosen commits to the values that a brief stores, and cite each."""
    return [
        Precedent(
            commit=commit.sha,
            subject=commit.subject,
            date=time.strftime("%Y-%m-%d", time.gmtime(min(max(commit.time, 0), _MAX_TIMESTAMP))),
            files=_in_reading_order(commit.added + commit.changed),
            score=round(precedents.scores.get(commit.id, 1), 2),
            is_checklist=commit in precedents.checklists,
            evidence=evidence_log.cite_commit(commit.sha, commit.subject),
        )
        for commit in precedents.commits
    ]


def find_later_move(
    precedents: Precedents, repository: IndexedRepository, evidence_log: EvidenceLog
) -> Observation | None:
    """Name the latest commit that, as git sees it, renamed several files of the first checklist after it was made."""
    if not precedents.checklists:
        return None
    history, checklist = repository.history, precedents.checklists[0]
    for commit in islice(history.commits.values(), checklist.age):
        moved = {*checklist.changed, *checklist.added}.intersection(history.moved.get(commit.id, ()))
        if len(moved) > 1:
            later = CommitTitle(sha=commit.sha, subject=commit.subject)
            finding = PrecedentMoved(precedent=checklist.sha, moved_by=later, files=len(moved))
            return Observation(finding=finding, evidence=evidence_log.cite_commit(commit.sha, commit.subject))
    return None


def _is_relevant(commit: Commit, score: float, result: RankingResult) -> bool:
    """Tell whether an earlier commit is relevant enough to show as an example of the change.

    It must touch a listed file. It must also be one of a series of additions like the requested one, or else touch one
    of the best files and resemble the request in its files or its message.
    """
    ranking, touched = result.ranking, {*commit.changed, *commit.added}
    listed = list(islice(ranking.files, _LISTED_FILES))
    if not commit.subject or touched.isdisjoint(listed):
        return False
    if result.query.asks_for_feature and is_tidy_up(commit.subject):
        return False
    if result.query.asks_for_feature and ranking.commit_features[commit.id]["series_asked"] >= _MIN_SERIES_SCORE:
        return True
    best_files = [path for path in listed[:3] if ranking.files[path] >= ranking.files[listed[0]] / 2]
    if touched.isdisjoint(best_files):
        return False
    is_alike = result.query.asks_for_feature and score >= _MIN_COMMIT_SCORE and len(touched.intersection(listed)) > 2
    return is_alike or ranking.messages.get(commit.id, 0) >= _MIN_MESSAGE_MATCH


def _in_reading_order(paths: list[str]) -> list[str]:
    """Sort paths by kind: source, configuration, generated files, tests, documents, and then the rest."""
    return sorted(paths, key=lambda path: (*_KIND_ORDER, kind_of(path)).index(kind_of(path)))
