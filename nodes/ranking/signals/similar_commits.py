"""Earlier commits that made the same kind of change, and the signals from the files that they changed."""

import math
from collections import defaultdict
from functools import lru_cache
from itertools import islice

from nodes.common.text_patterns import PROPER_NAME_IN_COMMIT
from nodes.common.words import stems_of
from nodes.ranking.model import Features, Signal, Signals, relative
from nodes.ranking.signals.history import files_of
from nodes.repository.commit_subjects import mentions_addition, mentions_fault, mentions_tidying
from nodes.repository.index.history import Commit
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import extension_of, is_migration, kind_of

MOST_FILES = 20
_BY_MESSAGE, _LEADERS, _PER_LEADER, _LATEST_ADDITIONS = 30, 12, 6, 12


def commit_features(
    opening: dict[str, float],
    matches: dict[int, float],
    request: Features,
    content: Signal,
    repository: IndexedRepository,
) -> dict[int, Features]:
    """The commits that may be precedents, by id and newest first."""
    commits = _candidates(opening, matches, repository)
    shapes = {commit.id: shape_of(commit.changed, commit.added) for commit in commits}
    rows = {
        commit.id: _features(commit, opening, matches, request, repository)
        | _novelty(commit, request, content, repository)
        | request
        for commit in commits
    }
    holders: dict[str, list[int]] = defaultdict(list)
    for number, shape in shapes.items():
        for part in sorted(shape):
            holders[part].append(number)
    for number, shape in shapes.items():
        shared: dict[int, int] = defaultdict(int)
        for other in (other for part in sorted(shape) for other in holders[part] if other != number):
            shared[other] += 1
        alike = {n: (count / (len(shape) + len(shapes[n]) - count)) ** 2 for n, count in shared.items() if count > 1}
        rows[number]["repeated"] = math.log1p(sum(alike.values()))
        rows[number]["repeated_match"] = math.log1p(sum(value * matches.get(n, 0) for n, value in alike.items()))
        rows[number]["repeated_addition"] = rows[number]["repeated"] * rows[number]["adds_source"]
        series = math.log1p(sum(value**0.5 * rows[n]["introduces_name"] for n, value in alike.items()))
        rows[number]["series"] = series * rows[number]["adds_source"]
        rows[number]["series_asked"] = series * rows[number]["introduces_name"] * request["request_names"]
    return rows


def analogue_signals(beliefs: dict[int, float], repository: IndexedRepository) -> Signals:
    votes: dict[str, float] = defaultdict(float)
    additions: dict[str, float] = defaultdict(float)
    instances: dict[str, float] = defaultdict(float)
    for number, belief in beliefs.items():
        commit = repository.history.commits[number]
        for path in files_of(commit, repository):
            if path in commit.added:
                instances[path] += belief
            else:
                votes[path] += belief
                additions[path] += belief * adds_source(commit)
    return {
        "precedent_votes": {path: vote**0.5 for path, vote in votes.items()},
        "addition_votes": {path: vote**0.5 for path, vote in additions.items()},
        "addition_share": relative(additions),
        "added_by_precedent": {path: vote**0.5 for path, vote in instances.items()},
    }


def pattern_signals(beliefs: dict[int, float], repository: IndexedRepository) -> Signals:
    """The same votes, from the model that looks for changes of several files."""
    votes = analogue_signals(beliefs, repository)
    return {"pattern_votes": votes["precedent_votes"], "pattern_addition_votes": votes["addition_votes"]}


def shape_of(changed: list[str], added: list[str]) -> set[str]:
    """What makes two changes alike: the source files that both edit, and the sorts of file that both add."""
    new = [path for path in added if _is_new_code(path)]
    sorts = {f"+{'/'.join(path.split('/')[:-1][:2])}/*.{extension_of(path)}" for path in new}
    return {path for path in changed if kind_of(path) == "source"} | sorts | ({"+"} if new else set())


def shape_similarity(first: set[str], second: set[str]) -> float:
    return len(first & second) / (len(first | second) or 1)


def adds_source(commit: Commit) -> bool:
    return bool(commit.added) and any(map(_is_new_code, commit.added))


@lru_cache(maxsize=8192)
def _is_new_code(path: str) -> bool:
    return kind_of(path) == "source" and not is_migration(path)


def _novelty(commit: Commit, request: Features, content: Signal, repository: IndexedRepository) -> Features:
    """A request for another one of a kind names a new thing, and so did each commit that added one before."""
    new = [path for path in commit.added if _is_new_code(path)]
    introduces = _introduces_name(commit, new, repository) if new or mentions_addition(commit.subject) else 0.0
    matched = max((content.get(path, 0) for path in new), default=0)
    return {
        "introduces_name": introduces,
        "both_name_a_thing": introduces * request["request_names"],
        "both_novel": introduces * request["request_novel_name"],
        "added_content": matched,
        "introduced_content": matched * introduces,
    }


def _introduces_name(commit: Commit, new: list[str], repository: IndexedRepository) -> float:
    in_paths = set(stems_of(" ".join(new)))
    proper = set(stems_of(" ".join(PROPER_NAME_IN_COMMIT.findall(commit.subject))))
    named = [stem for stem in dict.fromkeys(stems_of(commit.subject)) if stem in in_paths or stem in proper]
    introduces = 0.0
    for stem in named[:4]:
        if (sureness := 0.5 * (stem in in_paths) + 0.5 * (stem in proper)) > introduces:
            others = map(repository.history.commits.get, reversed(repository.index.ids_with("messages", [stem])))
            if not any(other and other.age > commit.age + 3 for other in others):
                introduces = sureness
    return introduces


def _candidates(opening: dict[str, float], matches: dict[int, float], repository: IndexedRepository) -> list[Commit]:
    found = [repository.history.commits[number] for number in islice(matches, _BY_MESSAGE)]
    found += islice(
        filter(adds_source, map(repository.history.commits.__getitem__, islice(matches, 300))), _LATEST_ADDITIONS
    )
    for leader in islice(opening, _LEADERS):
        commits = repository.history.touching.get(leader, [])
        found += commits[:2] + commits[-1:] + list(islice(filter(adds_source, commits), _PER_LEADER))
        found += sorted(commits, key=lambda commit: -matches.get(commit.id, 0))[:_PER_LEADER]
        found += sorted(commits, key=lambda c: -sum(opening.get(p, 0) for p in c.changed) / (4 + len(c.changed)))[:3]
    found += islice(filter(adds_source, repository.history.commits.values()), 2 * _LATEST_ADDITIONS)
    fitting = {c.age: c for c in found if c.changed and 0 < len(files_of(c, repository)) <= MOST_FILES}
    return [fitting[age] for age in sorted(fitting)]


def _features(
    commit: Commit,
    opening: dict[str, float],
    matches: dict[int, float],
    request: Features,
    repository: IndexedRepository,
) -> Features:
    changed = [path for path in commit.changed if kind_of(path) == "source"]
    beliefs = [opening.get(path, 0) for path in commit.changed]
    adds, says_add = adds_source(commit), mentions_addition(commit.subject)
    new = [path for path in commit.added if _is_new_code(path)]
    return {
        "message": matches.get(commit.id, 0),
        "overlap": sum(beliefs) ** 0.5,
        "overlap_per_file": (sum(beliefs) / (len(changed) + len(new) or 1)) ** 0.5,
        "overlap_wide": sum(belief**0.3 for belief in beliefs) / (len(changed) + 1),
        "overlap_best": max(beliefs, default=0) ** 0.5,
        "added_a_leader": sum(opening.get(path, 0) for path in commit.added) ** 0.5,
        "added_word": max((opening.get(path, 0) for path in new), default=0) ** 0.2,
        "adds_migration": float(any(map(is_migration, commit.added))),
        "one_file": float(len(changed) + len(new) == 1),
        "subject_length": min(commit.subject_length, 16) / 16,
        "adds_source": float(adds),
        "files_added": math.log1p(len(new)),
        "files_changed": math.log1p(len(changed)) / 2,
        "files_gone": sum(path not in repository.ranked_by_path for path in changed) / (len(changed) or 1),
        "age": math.log1p(commit.age) / 8,
        "says_add": float(says_add),
        "says_fix": float(mentions_fault(commit.subject)),
        "says_tidy": float(mentions_tidying(commit.subject)),
        "both_add": says_add * request["request_adds"],
        "adds_as_asked": adds * request["request_adds"],
        "adds_novelty": adds * request["request_novel_name"],
    }
