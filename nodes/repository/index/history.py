"""HEAD's recent ancestors, kept in the index and told under the files' present names."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from nodes.common.words import stemmed
from nodes.repository.git import Git
from nodes.repository.index.log import LoggedCommit, read_commits
from nodes.repository.index.store import insert_rows, writing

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
