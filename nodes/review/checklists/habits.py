"""What else the recent features in a file have changed, counted from the history."""

import re
from collections.abc import Container
from dataclasses import dataclass
from posixpath import commonpath, dirname

from nodes.repository.commit_subjects import is_feature
from nodes.repository.index.history import Commit, History, changed_together

RECENT_FEATURES = 12
LEAST_TIMES = 3
LEAST_SHARE = 0.5


@dataclass(frozen=True)
class Habit:
    """Of `total` features, `times` also changed `place`."""

    times: int
    total: int
    place: str
    latest: Commit


def companion(history: History, path: str, listed: list[str], pattern: str, present: Container[str]) -> Habit | None:
    """Find the file or folder, among those that fit `pattern`, that half of the recent features in `path` also changed.

    A commit counts as a feature by its subject. Nothing is returned for a file that the brief has `listed` already.
    """
    fits = re.compile(pattern, re.I).search
    features = [commit for commit in history.commits_to(path) if is_feature(commit.subject)][:RECENT_FEATURES]
    changes = [[file for file in each.changed + each.added if file in present and fits(file)] for each in features]
    needed = max(LEAST_TIMES, LEAST_SHARE * len(features))
    if sum(map(bool, changes)) < needed:
        return None
    together = changed_together(features, with_added=True)
    file = max((each for files in changes for each in files), key=lambda each: len(together[each]))
    times, latest = len(together[file]), together[file][0]
    is_alone = all(len(files) <= 1 for files in changes if file in files)
    folder = commonpath([dirname(each) for files in changes for each in files])
    if times >= needed and (is_alone or not folder):
        return None if file in listed else Habit(times, len(features), f"`{file}`", latest)
    touching = [commit for commit, files in zip(features, changes, strict=True) if files]
    return Habit(len(touching), len(features), f"files in `{folder}/`", touching[0]) if folder else None
