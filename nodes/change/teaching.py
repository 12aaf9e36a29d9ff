"""The earlier commits that one would learn this change from."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice

from nodes.change.examples import Example
from nodes.ranking.entries import Search
from nodes.ranking.model import Features, fitted
from nodes.ranking.precedents import MOST, TIDIES
from nodes.ranking.signals.analogues import ADDS
from nodes.repository.kinds import RANKED_KINDS

_LEAST_CHANCE = 0.05
_LIKELY_FILES, _MOST_FILES = 12, 40


def teaching_commits(examples: Sequence[Example], chances: Mapping[str, float], search: Search) -> dict[int, float]:
    """Each commit's id with its chance. Those that added a followed sibling, or the latest of its like, are certain."""
    commits = search.index.history.commits
    certain = [each.added_by for each in examples if each.added_by]
    for example in examples:
        if example.footprint.group and example.footprint.group.has_own_files:
            certain += sorted(example.additions, key=lambda commit: commit.age)
    found = fitted("precedents").chances(commit_features(examples, chances, search))
    ranked = {commit.id: 1.0 for commit in certain}
    ranked |= {number: chance for number, chance in found.items() if chance >= _LEAST_CHANCE and number not in ranked}
    best = islice((number for number in ranked if not TIDIES.match(commits[number].subject)), MOST)
    return {number: ranked[number] for number in sorted(best, key=lambda number: commits[number].age)}


def commit_features(examples: Sequence[Example], chances: Mapping[str, float], search: Search) -> dict[int, Features]:
    history, ranking = search.index.history, search.ranking
    added: dict[int, float] = defaultdict(float)
    for example in examples:
        for commit in example.additions:
            added[commit.id] = 1
    near = [commit.id for path in islice(chances, _LIKELY_FILES) for commit in history.touching.get(path, [])]
    norm, total = math.hypot(*chances.values()) or 1, sum(chances.values()) or 1
    rows = {}
    for commit in (history.commits[number] for number in dict.fromkeys([*added, *ranking.patterns, *near])):
        if commit.subject and commit.changed and len(commit.changed) + len(commit.added) <= _MOST_FILES:
            paths = [path for path in commit.changed + commit.added if _is_code(path, search)]
            shared, size = sum(chances.get(path, 0) for path in paths), len(paths) or 1
            rows[commit.id] = {
                "base": 1.0,
                "cosine": shared / norm / math.sqrt(size),
                "covers": shared / total,
                "size": math.log(size) / 3,
                "message": ranking.messages.get(commit.id, 0),
                "pattern": ranking.patterns.get(commit.id, 0) ** 0.5,
                "added_a_sibling": min(added.get(commit.id, 0), 1) ** 0.5,
                "says_it_adds": float(bool(ADDS.search(commit.subject))),
            }
    return rows


def _is_code(path: str, search: Search) -> bool:
    """A file that is gone counts too, since the commit was that much about something else."""
    return path not in search.index.by_path or search.index.by_path[path].kind in RANKED_KINDS
