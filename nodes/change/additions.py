"""The commits that added a family's members."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from nodes.change.families import Group, Member
from nodes.code.outline import definitions_in
from nodes.common.spellings import is_named_in, mentions_of
from nodes.repository.commit_subjects import is_tidy_up
from nodes.repository.git import Git, GitError
from nodes.repository.index.history import Commit
from nodes.repository.indexed import IndexedRepository

_COMMITS_READ, _MOST_AT_ONCE, _MOST_FILES, _SECONDS = 80, 4, 40, 10
_COMMIT_HEADER = re.compile(r"^([0-9a-f]{40,64})\n", re.M)


def additions_to(group: Group, repository: IndexedRepository) -> dict[int, list[Member]]:
    """By the commit's id, the members that it added. A first import, a move or a bulk change is no example."""
    added: dict[int, list[Member]] = defaultdict(list)
    for member, commit in _own_files(group, repository) if group.has_own_files else _lines(group, repository):
        if len(commit.changed) + len(commit.added) <= _MOST_FILES and not is_tidy_up(commit.subject):
            added[commit.id].append(member)
    return {number: members for number, members in added.items() if len(members) <= _MOST_AT_ONCE}


def commit_that_added(member: Member, group: Group | None, repository: IndexedRepository) -> Commit | None:
    """Find the commit that added a member, if git shows that it did, and that it did not just move it."""
    git, head = repository.git, repository.head
    if not git or not head:
        return None
    with suppress(GitError):
        if group and group.has_own_files:
            commit = next((commit for each, commit in _own_files(group, repository) if each == member), None)
            if commit and is_named_in(member.name, "\n".join(_paths_before(commit, git))):
                return None
        else:
            commit = _first_to_name(member, head, git, repository)
        if commit and len(commit.changed + commit.added) <= _MOST_FILES and not _removes(commit, member.name, git):
            return commit
    return None


def _paths_before(commit: Commit, git: Git) -> list[str]:
    return git.names("ls-tree", "-r", "-z", "--name-only", f"{commit.sha}^")


def _first_to_name(member: Member, head: str, git: Git, repository: IndexedRepository) -> Commit | None:
    """Find the commit that put the name into the member's file, unless that was a longer name or a namesake."""
    shas = git.text("log", f"-S{member.name}", "--format=%H", head, "--", member.path, timeout=_SECONDS).split()
    touching = repository.history.touching.get(member.path, [])
    commit = next((each for each in touching if [each.sha] == shas[-1:] and each.changed), None)
    if not commit:
        return None
    text = git.text("cat-file", "blob", f"{commit.sha}:./{member.path}", timeout=_SECONDS)
    for now in repository.index.defined_in(member.path):
        if (now.name, now.line) == (member.name, member.line):
            then = definitions_in(member.path, text) or []
            return commit if any((each.owner, each.name) == (now.owner, now.name) for each in then) else None
    return commit if any(mention.is_whole for mention in mentions_of(member.name, text)) else None


def _removes(commit: Commit, name: str, git: Git) -> bool:
    """Tell whether the commit removed a line with the name, which was then there before it."""
    diff = git.text("diff-tree", "-p", "-U0", commit.sha, timeout=_SECONDS)
    removed = [line for line in diff.split("\n") if line.startswith("-") and not line.startswith("---")]
    return is_named_in(name, "\n".join(removed))


def _own_files(group: Group, repository: IndexedRepository) -> Iterator[tuple[Member, Commit]]:
    """A member with a folder is as old as its oldest file, since the others may have been split off later."""
    history = repository.history
    for member in group.members:
        paths = repository.files_under(f"{group.folder}{member.name}/") if group.kind == "folders" else [member.path]
        firsts = (commit for path in paths for commit in history.touching.get(path, []) if path in commit.added)
        first = max(firsts, key=lambda commit: commit.age, default=None)
        if first and (first.changed or first.age < len(history.commits) - 1):
            yield member, first


def _lines(group: Group, repository: IndexedRepository) -> Iterator[tuple[Member, Commit]]:
    """A commit added a member if it added the start of the member's line, and removed no line with its name."""
    path = group.members[0].path
    lines = repository.text(path).split("\n")
    openings = {member: "".join(lines[member.line - 1].partition(member.name)[:2]).strip() for member in group.members}
    oldest = {}
    for commit, added, removed in _diffs(path, repository):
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


def _diffs(path: str, repository: IndexedRepository) -> Iterator[tuple[Commit, str, str]]:
    """The file's latest commits, newest first, each with the lines that it added and removed."""
    git, touching = repository.git, repository.history.touching.get(path, [])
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
