"""The commits that added a family's members."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from nodes.change.families import Group, Member
from nodes.change.terrain import Terrain
from nodes.ranking.precedents import TIDIES
from nodes.repository.git import GitError
from nodes.repository.index.history import Commit

_COMMITS_READ, _MOST_AT_ONCE, _MOST_FILES, _SECONDS = 80, 4, 40, 10
_COMMIT_HEADER = re.compile(r"^([0-9a-f]{40,64})\n", re.M)


def additions_to(group: Group, terrain: Terrain) -> dict[int, list[Member]]:
    """By the commit's id, the members that it added. A first import, a move or a bulk change is no example."""
    added: dict[int, list[Member]] = defaultdict(list)
    for member, commit in _own_files(group, terrain) if group.has_own_files else _lines(group, terrain):
        if len(commit.changed) + len(commit.added) <= _MOST_FILES and not TIDIES.match(commit.subject):
            added[commit.id].append(member)
    return {number: members for number, members in added.items() if len(members) <= _MOST_AT_ONCE}


def commit_that_added(member: Member, terrain: Terrain) -> Commit | None:
    """For one member, however long ago."""
    git, head, commits = (
        terrain.repository.git,
        terrain.repository.head,
        terrain.index.history.touching.get(member.path, []),
    )
    if not git or not head:
        return None
    with suppress(GitError):
        oldest = git.text("log", f"-S{member.name}", "--format=%H", head, "--", member.path, timeout=_SECONDS).split()[
            -1:
        ]
        for commit in commits:
            if [commit.sha] == oldest and commit.changed and len(commit.changed + commit.added) <= _MOST_FILES:
                diff = git.text("diff-tree", "-p", "-U0", f"-S{member.name}", commit.sha, timeout=_SECONDS)
                was_moved = any(
                    line[:1] == "-" and line[:3] != "---" and member.name in line for line in diff.split("\n")
                )
                return None if was_moved else commit
    return None


def _own_files(group: Group, terrain: Terrain) -> Iterator[tuple[Member, Commit]]:
    """A member with a folder is as old as its oldest file, since the others may have been split off later."""
    history = terrain.index.history
    for member in group.members:
        paths = terrain.files_under(f"{group.folder}{member.name}/") if group.kind == "folders" else [member.path]
        firsts = (commit for path in paths for commit in history.touching.get(path, []) if path in commit.added)
        first = max(firsts, key=lambda commit: commit.age, default=None)
        if first and (first.changed or first.age < len(history.commits) - 1):
            yield member, first


def _lines(group: Group, terrain: Terrain) -> Iterator[tuple[Member, Commit]]:
    """A commit added a member if it added the start of the member's line, and removed no line with its name."""
    path = group.members[0].path
    lines = terrain.text(path).split("\n")
    openings = {member: "".join(lines[member.line - 1].partition(member.name)[:2]).strip() for member in group.members}
    oldest = {}
    for commit, added, removed in _diffs(path, terrain):
        for member, opening in openings.items():
            if (
                member.name in added
                and member.name not in removed
                and re.search(rf"{_start(group)}{re.escape(opening)}(?!\w)", added, re.M)
            ):
                oldest[member] = commit
    yield from oldest.items()


def _start(group: Group) -> str:
    return r"^\+\s*" if group.kind == "members" else ""


def _diffs(path: str, terrain: Terrain) -> Iterator[tuple[Commit, str, str]]:
    """The file's latest commits, newest first, each with the lines that it added and removed."""
    git, touching = terrain.repository.git, terrain.index.history.touching.get(path, [])
    commits = {commit.sha: commit for commit in touching[:_COMMITS_READ] if path in commit.changed}
    if not git or not commits:
        return
    try:
        shas = "".join(f"{sha}\n" for sha in commits).encode()
        output = git.run(
            "diff-tree", "--stdin", "-p", "-U0", "--diff-filter=M", "--", path, stdin=shas, timeout=_SECONDS
        )
    except GitError:  # A partial clone lacks the file's past.
        return
    _, *parts = _COMMIT_HEADER.split(output.decode("utf-8", "replace"))
    for sha, diff in zip(parts[::2], parts[1::2], strict=True):
        changed = diff.partition("\n@@")[2].split("\n")
        added, removed = ("\n".join(line for line in changed if line.startswith(sign)) for sign in "+-")
        yield commits[sha], added, removed
