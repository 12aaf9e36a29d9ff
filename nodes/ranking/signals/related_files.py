"""Signals from a file's ties to the files that lead after the opening round."""

from collections import defaultdict
from collections.abc import Iterable

from nodes.common.words import stems_of
from nodes.ranking.model import Signals
from nodes.ranking.signals.history import files_of
from nodes.ranking.signals.text import name_of
from nodes.repository.index.history import changed_together
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import extension_of

LEADERS = 6
_COMMITS_PER_LEADER = 60


def tie_signals(opening: dict[str, float], repository: IndexedRepository) -> Signals:
    """These can bring in a file that shares no word with the request."""
    together: dict[str, float] = defaultdict(float)
    follows: dict[str, float] = defaultdict(float)
    users: dict[str, float] = defaultdict(float)
    for leader, belief in list(opening.items())[:LEADERS]:
        commits = repository.history.commits_to(leader, latest=_COMMITS_PER_LEADER)
        total = sum(commit.recency for commit in commits) + 0.5
        ranked_files = {commit.id: files_of(commit, repository) for commit in commits}
        for path, shared in changed_together(commits, with_added=True).items():
            if path == leader or path not in ranked_files[shared[0].id]:
                continue
            for commit in shared:
                size = 1 + len(ranked_files[commit.id]) / 10  # A large commit says less about each of its files.
                together[path] += belief * commit.recency / total / size
                follows[path] += belief / (2 + len(repository.history.touching[path])) / size
        holders = _files_naming(leader, repository)
        for number in holders:
            users[repository.ranked_by_id[number].path] += belief / len(holders) ** 0.5
    return {"changes_with_leaders": _roots(together), "follows_leaders": _roots(follows), "uses_leaders": _roots(users)}


def kinship_signals(paths: Iterable[str], opening: dict[str, float], repository: IndexedRepository) -> Signals:
    leaders = list(opening.items())[:LEADERS]
    stems = {leader: set(stems_of(name_of(leader))) for leader, _ in leaders}
    signals: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for path in paths:
        own, holders = set(stems_of(name_of(path))), _files_naming(path, repository)
        signals["widely_named"][path] = (len(holders) / len(repository.ranked_by_id)) ** 0.5
        for leader, belief in leaders:
            if leader != path:
                signals["beside_leaders"][path] += belief * (path.rpartition("/")[0] == leader.rpartition("/")[0])
                signals["named_like_leaders"][path] += (
                    belief * len(own & stems[leader]) / (len(own | stems[leader]) or 1)
                )
                signals["language_of_leaders"][path] += belief * (extension_of(path) == extension_of(leader))
                if repository.ranked_by_path[leader].id in holders:
                    signals["used_by_leaders"][path] += belief / len(holders) ** 0.5
    return {name: _roots(signal) for name, signal in signals.items()}


def _files_naming(path: str, repository: IndexedRepository) -> set[int]:
    return (repository.ranked_by_id.keys() & repository.index.ids_with("code", stems_of(name_of(path)))) - {
        repository.ranked_by_path[path].id
    }


def _roots(signal: dict[str, float]) -> dict[str, float]:
    return {path: value**0.5 for path, value in signal.items()}
