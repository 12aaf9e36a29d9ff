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
from nodes.repository.index.history import Commit
from nodes.repository.kinds import RANKED_KINDS

_LEAST_CHANCE = 0.1
_LIKELY_FILES, _MOST_FILES = 12, 40


def teaching_commits(examples: Sequence[Example], chances: Mapping[str, float], search: Search) -> list[Commit]:
    """Those that added a given sibling or the latest of its like, and then the likeliest. Newest first."""
    commits = search.index.history.commits
    given = [each.added_by for each in examples if each.is_followed and each.added_by]
    found = fitted("precedents").chances(commit_features(examples, chances, search))
    likely = [commits[number] for number, chance in islice(found.items(), 2 * MOST) if chance >= _LEAST_CHANCE]
    of_a_family = [
        each for each in examples if each.is_followed and each.footprint.group and each.footprint.group.has_own_files
    ]
    given += sorted((commit for each in of_a_family for commit in each.additions), key=lambda commit: commit.age)
    distinct = {commit.subject: commit for commit in [*given, *likely] if not TIDIES.match(commit.subject)}
    return sorted(islice(distinct.values(), MOST), key=lambda commit: commit.age)


def commit_features(examples: Sequence[Example], chances: Mapping[str, float], search: Search) -> dict[int, Features]:
    history, ranking = search.index.history, search.ranking
    added: dict[int, float] = defaultdict(float)
    for example in examples:
        for commit in example.additions:
            added[commit.id] += example.belief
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
