"""Choose the earlier commits that are most like the change, and say which of them can serve as its checklist."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice

from nodes.change.examples import Example
from nodes.ranking.entries import Search
from nodes.ranking.precedents import MOST, TIDIES, Similarity
from nodes.ranking.signals.analogues import ADDS
from nodes.repository.index.history import Commit
from nodes.repository.kinds import RANKED_KINDS

TOP_FILES = 12  # The commits to this many of the likeliest files are compared.
MAX_COMMIT_FILES = 40
MIN_SIMILARITY = 0.15

# docs/ranking.md says how often a commit that passes these is a real checklist.
CHECKLIST_SIMILARITY = 0.7
CHECKLIST_SIMILARITY_IF_IT_ADDED_THE_SIBLING = 0.5
MIN_CHECKLIST_FILES = 3


def teaching_commits(
    examples: Sequence[Example], chances: Mapping[str, float], search: Search
) -> dict[int, Similarity]:
    """Pick up to three commits, by id and best first. Those that added a sibling, or the latest of its family, lead.

    Without a sibling, the likely files are too uncertain for any commit to be called a checklist.
    """
    added_sibling = [each.added_by for each in examples if each.added_by]
    leading = list(added_sibling)
    for example in examples:
        if example.footprint.group and example.footprint.group.has_own_files:
            leading += sorted(example.additions, key=lambda commit: commit.age)
    length = math.hypot(*chances.values()) or 1

    def overlap(commit: Commit) -> float:
        return sum(chances.get(path, 0) for path in _code_files(commit, search))

    def cosine(commit: Commit) -> float:
        return overlap(commit) / length / math.sqrt(len(_code_files(commit, search)) or 1)

    def is_checklist(commit: Commit) -> bool:
        if commit in added_sibling and cosine(commit) >= CHECKLIST_SIMILARITY_IF_IT_ADDED_THE_SIBLING:
            return True
        is_long_enough = len(_code_files(commit, search)) >= MIN_CHECKLIST_FILES
        return bool(examples) and is_long_enough and cosine(commit) >= CHECKLIST_SIMILARITY

    similar = [commit for commit in _candidates(chances, search) if cosine(commit) >= MIN_SIMILARITY]
    similar.sort(key=lambda commit: -overlap(commit) * cosine(commit) * (2 if ADDS.search(commit.subject) else 1))
    commits = {commit.id: commit for commit in leading + similar if not TIDIES.match(commit.subject)}
    return {commit.id: Similarity(cosine(commit), is_checklist(commit)) for commit in islice(commits.values(), MOST)}


def _candidates(chances: Mapping[str, float], search: Search) -> list[Commit]:
    history = search.repository.history
    near = [commit.id for path in islice(chances, TOP_FILES) for commit in history.touching.get(path, [])]
    commits = (history.commits[number] for number in dict.fromkeys([*search.ranking.patterns, *near]))
    return [
        each for each in commits if each.subject and each.changed and len(each.changed + each.added) <= MAX_COMMIT_FILES
    ]


def _code_files(commit: Commit, search: Search) -> list[str]:
    """List a commit's source and configuration. A file that is gone counts too, as a part that no longer applies."""
    files = search.repository.index.by_path
    return [path for path in commit.changed + commit.added if path not in files or files[path].kind in RANKED_KINDS]
