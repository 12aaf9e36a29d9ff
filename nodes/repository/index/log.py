"""Reading commits from git: their messages, and the files that they changed, added and renamed."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from nodes.common.masking import mask
from nodes.repository.git import Git, GitError

SWEEPING = 80
"""A commit that touches more files than this says nothing about any one of them."""

_MESSAGE_LIMIT = 1500
_ONLY_THESE = "--no-walk=unsorted"
_TRAILER = re.compile(r"^(?:[\w-]{1,30}-(?:by|id|to)|cc): .*$", re.I | re.M)
_LOG = ("log", "--stdin", "-z", "--raw", "--no-abbrev", "--root", "--no-notes")


@dataclass
class LoggedCommit:
    sha: str
    time: int
    message: str
    changed: list[str] = field(default_factory=list)
    added: dict[str, str] = field(default_factory=dict)
    """Path and blob id, as is the next."""

    deleted: dict[str, str] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    """Old path and new path."""

    @property
    def is_sweeping(self) -> bool:
        return len(self.changed) + len(self.added) > SWEEPING

    def rename(self, old: str, new: str) -> None:
        if old in self.deleted and new in self.added:
            if self.deleted.pop(old) != self.added.pop(new):
                self.changed.append(new)
            self.renamed[old] = new


def read_commits(git: Git, shas: list[str], timeout: float | None) -> list[LoggedCommit]:
    return _with_renames(git, _log(git, shas, timeout, _ONLY_THESE, "--no-renames"), timeout)


def _with_renames(git: Git, commits: list[LoggedCommit], timeout: float | None) -> list[LoggedCommit]:
    """They are paired by blob id and by name first: that is quick, and needs no file's content."""
    for commit in [commit for commit in commits if commit.added and commit.deleted]:
        _pair(commit, lambda _, blob: blob)
        _pair(commit, lambda path, _: "/".join(path.split("/")[-2:]))
        _pair(commit, lambda path, _: path.rpartition("/")[2])
        _pair(commit, lambda path, _: path.rpartition(".")[0] or path)
    unpaired = {c.sha: c for c in commits if c.added and c.deleted and len(c.added) + len(c.deleted) <= SWEEPING}
    with suppress(GitError):  # A partial clone lacks the content that this compares.
        for detected in _log(git, list(unpaired), timeout, _ONLY_THESE, "-M", "--diff-filter=R"):
            for old, new in detected.renamed.items():
                unpaired[detected.sha].rename(old, new)
    return commits


def _log(git: Git, shas: list[str], timeout: float | None, *flags: str) -> list[LoggedCommit]:
    if not shas:
        return []
    output = git.run(*_LOG, *flags, "--format=%H %ct %B", stdin="\n".join(shas).encode() + b"\n", timeout=timeout)
    commits: list[LoggedCommit] = []
    entries = iter(output.decode("utf-8", "replace").split("\0"))
    for entry in entries:
        if entry.startswith((":", "\n:")):
            commit, path = commits[-1], next(entries)
            if entry.endswith(" M"):
                commit.changed.append(path)
                continue
            *_, old_blob, new_blob, status = entry.split(" ")
            if status == "A":
                commit.added[path] = new_blob
            elif status == "D":
                commit.deleted[path] = old_blob
            elif status.startswith("R"):
                commit.renamed[path] = next(entries)
            else:
                commit.changed.append(path)
        elif entry:
            sha, time, message = entry.split(" ", 2)
            message = message[: 20 * _MESSAGE_LIMIT]
            message = mask(_TRAILER.sub("", message) if ": " in message else message)[:_MESSAGE_LIMIT].strip()
            commits.append(LoggedCommit(sha, int(time or 0), message))
    return commits


def _pair(commit: LoggedCommit, key: Callable[[str, str], str]) -> None:
    if not (commit.added and commit.deleted):
        return
    groups: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, files in enumerate((commit.deleted, commit.added)):
        for path, blob in files.items():
            groups[key(path, blob)][side].append(path)
    for old, new in groups.values():
        if len(old) == len(new) == 1:
            commit.rename(old[0], new[0])
