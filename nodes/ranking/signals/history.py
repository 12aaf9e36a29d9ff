"""Signals from history: what earlier commits with the same words changed, and what is being worked on."""

import math
from collections import defaultdict
from itertools import islice

from nodes.ranking.model import Features, Signals, relative
from nodes.ranking.query import Query
from nodes.ranking.signals.text import pair_scores
from nodes.ranking.terms import Term
from nodes.repository.commit_subjects import mentions_fix
from nodes.repository.index.contents import IndexedFile
from nodes.repository.index.history import Commit, History
from nodes.repository.index.index import OFFSET_BITS
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import extension_of

_VOTERS = 60
_RECENT = 300
_NEW_FILE = {"last_change": 1.0, "last_change_days": 1.0, "youth": 1.0, "just_changed": 0.5, "precedent_votes": 0.5}
"""Work that is not committed yet is the latest there is, though no commit can vouch for it."""

_DAY = 86_400


def message_matches(query: Query, terms: list[Term], history: History) -> dict[int, float]:
    """How well each commit's message fits the request, from 0 to 1, best first. The subject counts most."""
    scores: dict[int, float] = defaultdict(float)
    for term in terms:
        weight = term.topicality * math.log(1 + len(history.commits) / (len(term.messages.counts) + 0.5))
        previous = None
        for place in term.messages.places:
            if (number := place >> OFFSET_BITS) != previous:
                commit, previous = history.commits[number], number
                if place - (number << OFFSET_BITS) < commit.subject_length:
                    scores[number] += weight / (0.8 + commit.subject_length / 40)
                else:
                    scores[number] += weight / (1.3 + commit.length / 80)
    for number, score in pair_scores(query, terms, lambda term: term.messages, len(history.commits)).items():
        scores[number] += score / (2 + history.commits[number].length / 40)
    best = max(scores.values(), default=1)
    return {n: scores[n] / best for n in sorted(scores, key=lambda n: (-scores[n], history.commits[n].age))}


def history_signals(terms: list[Term], matches: dict[int, float], repository: IndexedRepository) -> Signals:
    votes: dict[str, float] = defaultdict(float)
    fresh: dict[str, float] = defaultdict(float)
    best: dict[str, float] = defaultdict(float)
    born: dict[str, float] = {}
    for number, match in list(matches.items())[:_VOTERS]:
        commit = repository.history.commits[number]
        paths = files_of(commit, repository)
        for path in paths:
            vote = match**2 / len(paths) ** 0.5
            votes[path] += vote
            fresh[path] += vote / (1 + commit.age / 30)
            best[path] = max(best[path], vote)
        born |= {path: match / len(paths) ** 0.25 for path in commit.added if path in repository.ranked_by_path}
    return {
        "commit_votes": relative(votes),
        "recent_commit_votes": relative(fresh),
        "best_commit": best,
        "first_commit": born,
        "last_commit_words": {
            path: matches.get(commit.id, 0)
            for commit in reversed(list(islice(repository.history.commits.values(), _RECENT)))
            for path in commit.changed + commit.added
        },
        "commit_share": relative(
            {path: vote / (3 + len(repository.history.touching[path])) for path, vote in votes.items()}
        ),
        "commit_words": relative(_words_in_messages(terms, repository)),
    } | _activity(repository)


def age_features(file: IndexedFile, history: History) -> Features:
    path, commits = file.path, history.touching.get(file.path)
    if not commits and history.commits and file.is_uncommitted:
        return _NEW_FILE
    if not commits:
        return {"never_changed": float(bool(history.commits))}
    now = next(iter(history.commits.values())).time
    return {
        "last_change": 1 - math.log1p(commits[0].age) / 8,
        "last_change_days": 1 - math.log1p(max(now - commits[0].time, 0) / _DAY) / 8,
        "youth": 1 - math.log1p(commits[-1].age) / 8 if path in commits[-1].added else 0,
        "changes": math.log1p(len(commits)) / 5,
        "fixes": math.log1p(sum(mentions_fix(commit.subject) for commit in commits[:200])) / 4,
        "changes_alone": math.log1p(sum(1 / (len(c.changed) + len(c.added)) for c in commits)) / 4,
    }


def momentum(repository: IndexedRepository) -> float:
    """How often, in this project, a commit goes on with a file of the few commits before it."""
    recent = [
        set(paths)
        for commit in islice(repository.history.commits.values(), 150)
        if (paths := files_of(commit, repository))
    ]
    return sum(any(paths & earlier for earlier in recent[n + 1 : n + 4]) for n, paths in enumerate(recent)) / (
        len(recent) + 5
    )


def files_of(commit: Commit, repository: IndexedRepository) -> list[str]:
    return [path for path in commit.changed + commit.added if path in repository.ranked_by_path]


def _words_in_messages(terms: list[Term], repository: IndexedRepository) -> dict[str, float]:
    """Each file's commit messages, taken as one text."""
    scores: dict[str, float] = defaultdict(float)
    for term in terms[:20]:
        counts: dict[str, float] = defaultdict(float)
        for commit in sorted(map(repository.history.commits.__getitem__, term.messages.counts), key=lambda c: c.age)[
            :300
        ]:
            paths = files_of(commit, repository)
            for path in paths:
                counts[path] += 1 / len(paths) ** 0.5
        weight = term.topicality * repository.rarity(len(counts))
        for path, count in counts.items():
            scores[path] += weight * count / (count + 0.7 + len(repository.history.touching[path]) / 50)
    return scores


def _activity(repository: IndexedRepository) -> Signals:
    heat: dict[int, dict[str, float]] = {span: defaultdict(float) for span in (4, 30, 250)}
    additions: dict[str, float] = defaultdict(float)
    folders: dict[str, float] = defaultdict(float)
    extensions: dict[str, float] = defaultdict(float)
    for commit in list(repository.history.commits.values())[: 4 * _RECENT]:
        if not (paths := files_of(commit, repository)):
            continue
        for span, signal in heat.items():
            if commit.age < 6 * span:
                warmth = math.exp(-commit.age / span) / len(paths) ** 0.5
                for path in paths:
                    signal[path] += warmth
        if any(path in repository.ranked_by_path for path in commit.added):
            for path in paths:
                additions[path] += math.exp(-commit.age / 400) / len(paths) ** 0.5
    for path, warmth in heat[30].items():
        folders[path.rpartition("/")[0]] += warmth
    for path, warmth in heat[250].items():
        extensions[extension_of(path)] += warmth
    folder_heat, extension_heat = relative(folders), relative(extensions)
    return {
        "just_changed": {path: min(value, 1.5) for path, value in heat[4].items()},
        "lately_changed": {path: math.log1p(value) for path, value in heat[30].items()},
        "often_changed": {path: math.log1p(value) / 2 for path, value in heat[250].items()},
        "changed_with_additions": {path: math.log1p(value) / 2 for path, value in additions.items()},
        "busy_folder": {path: folder_heat.get(path.rpartition("/")[0], 0) for path in repository.ranked_by_path},
        "busy_language": {path: extension_heat.get(extension_of(path), 0) ** 0.5 for path in repository.ranked_by_path},
    }
