"""HEAD's recent ancestors, kept in the index and told under the files' present names."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from nodes.common.masking import mask
from nodes.common.words import stemmed
from nodes.repository.git import Git, GitError
from nodes.repository.index.store import insert_rows, writing

# Reading commits from git: their messages, and the files that they changed, added and renamed.


MAX_FILES_PER_COMMIT = 80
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
        return len(self.changed) + len(self.added) > MAX_FILES_PER_COMMIT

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
    unpaired = {
        c.sha: c for c in commits if c.added and c.deleted and len(c.added) + len(c.deleted) <= MAX_FILES_PER_COMMIT
    }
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


COMMIT_LIMIT = 4000
_AGE_AT_HALF_WEIGHT = 300


class Commit(NamedTuple):
    id: int
    age: int
    """How many commits came after it."""

    sha: str
    time: int
    subject: str
    subject_length: int
    length: int
    changed: list[str]
    added: list[str]

    @property
    def recency(self) -> float:
        """A weight that is 1 for the latest commit, and falls with age."""
        return 1 / (1 + self.age / _AGE_AT_HALF_WEIGHT)


class History(NamedTuple):
    commits: dict[int, Commit]
    """By id, newest first. Merges are left out, and a sweeping commit has no files."""

    touching: dict[str, list[Commit]]
    """Each file's commits, newest first."""

    moved: dict[int, list[str]]
    """The files that a commit renamed, by its id."""

    def commits_to(self, path: str, *, latest: int | None = None, max_files: int | None = None) -> list[Commit]:
        """List a file's `latest` commits, newest first, without those that touched more than `max_files` files."""
        commits = self.touching.get(path, [])[:latest]
        return [each for each in commits if max_files is None or len(each.changed) + len(each.added) <= max_files]

    def activity(self, path: str) -> float:
        """Count a file's commits, each with the weight of its recency."""
        return sum(commit.recency for commit in self.touching.get(path, []))


def changed_together(commits: Iterable[Commit], *, with_added: bool = False) -> dict[str, list[Commit]]:
    """Map each file that the commits changed to those that changed it, in the order given.

    Given one file's commits, this says what changes together with it. That file is in the result too.
    `with_added` counts a commit that created a file as one that changed it.
    """
    together: dict[str, list[Commit]] = {}
    for commit in commits:
        for path in commit.changed + commit.added if with_added else commit.changed:
            together.setdefault(path, []).append(commit)
    return together


class Ancestry(NamedTuple):
    shas: list[str]
    unstored: list[LoggedCommit]


def stored_commits(database: sqlite3.Connection) -> set[str]:
    return {sha for (sha,) in database.execute("SELECT sha FROM commits")}


def read_ancestry(git: Git, head: str, stored: set[str], cut_off: set[str], timeout: float | None) -> Ancestry:
    """Touches no database, so that it can run in a thread while the files are read."""
    listed = git.run("rev-list", "--no-merges", f"--max-count={COMMIT_LIMIT}", head, "--", timeout=timeout)
    shas = [sha for sha in listed.decode().split() if sha not in cut_off]
    return Ancestry(shas, read_commits(git, [sha for sha in shas if sha not in stored], timeout))


def store_commits(database: sqlite3.Connection, commits: list[LoggedCommit]) -> None:
    if not commits:
        return
    with writing(database):
        known = stored_commits(database)  # Another process may have added some meanwhile.
        rows, messages = [], []
        for number, commit in enumerate((commit for commit in commits if commit.sha not in known), len(known) + 1):
            subject = commit.message.partition("\n")[0]
            stems = stemmed(commit.message)
            files = ([], []) if commit.is_sweeping else (commit.changed, list(commit.added))
            renamed = [path for pair in commit.renamed.items() for path in pair]
            lengths = stemmed(subject).count(" "), stems.count(" ")
            rows.append(
                (number, commit.sha, commit.time, subject.strip(), *lengths, *map("\0".join, (*files, renamed)))
            )
            messages.append((number, stems))
        insert_rows(database, "commits", rows)
        insert_rows(database, "messages (rowid, stems)", messages)


def load_history(database: sqlite3.Connection, shas: list[str]) -> History:
    rows = {row[1]: row for row in database.execute("SELECT * FROM commits")}
    history = History({}, {}, {})
    touching: dict[str, list[Commit]] = defaultdict(list)
    present: dict[str, str] = {}

    def present_names(paths: str) -> list[str]:
        return [present.get(path, path) for path in paths.split("\0")] if paths else []

    for age, row in enumerate(rows[sha] for sha in shas if sha in rows):
        number, sha, time, subject, subject_length, length, changed, added, renamed = row
        files = present_names(changed), present_names(added)
        history.commits[number] = commit = Commit(number, age, sha, time, subject, subject_length, length, *files)
        for path in commit.changed + commit.added:
            touching[path].append(commit)
        if renamed:
            history.moved[number] = present_names(renamed)[1::2]
            present |= dict(zip(renamed.split("\0")[::2], history.moved[number], strict=False))
    history.touching.update(touching)
    return history
