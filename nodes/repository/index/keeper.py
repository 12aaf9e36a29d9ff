"""Keeping the index: bringing it up to date, and starting afresh when it is damaged."""

import sqlite3
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from nodes.common.background import Background
from nodes.common.evidence.ledger import Ledger
from nodes.common.wording import listed
from nodes.repository.git import Git, GitError
from nodes.repository.index import history, store
from nodes.repository.index.contents import UNREADABLE, refresh_contents
from nodes.repository.index.history import Ancestry
from nodes.repository.index.view import PATIENCE, View
from nodes.repository.repository import Repository

_MOST_READINGS = 10
"""Reading the postponed documents this often takes about as long as indexing them, which is then done."""

_T = TypeVar("_T")


class Keeper(View):
    def __init__(
        self, repository: Repository, folder: Path, ledger: Ledger, deadline: float | None, may_postpone: bool
    ) -> None:
        super().__init__(repository, deadline)
        self._folder, self._ledger, self._may_postpone = folder, ledger, may_postpone

    def open(self) -> None:
        try:
            self._refresh(store.current_file(self._folder))
        except (sqlite3.DatabaseError, OSError) as error:
            self._recover(error)
        self._report_gaps()

    def ask(self, read: Callable[[sqlite3.Connection], _T]) -> _T:
        """Damage can lie in any page, so any query may be the first to meet it."""
        try:
            return read(self.database)
        except sqlite3.DatabaseError as error:
            self._recover(error)
            return read(self.database)

    def catch_up(self) -> None:
        """Index the postponed documents. They get new ids."""
        self._may_postpone = False
        self.open()

    def _recover(self, error: Exception) -> None:
        self.rebuilds += 1
        if self.file and (store.is_damage(error) or store.is_retired(self.file)):
            cause = "had another format" if isinstance(error, store.OtherFormat) else f"was damaged ({error})"
            if store.is_damage(error):
                self._ledger.warn(f"The index {cause}, and was rebuilt.")
            try:
                store.retire(self.file)
                return self._refresh(store.current_file(self._folder))
            except (sqlite3.DatabaseError, OSError) as second_error:
                error = second_error
        self._ledger.warn(f"The index cannot be kept in {self._folder} ({error}), so this run built its own in memory.")
        return self._refresh(None)

    def _refresh(self, file: Path | None) -> None:
        self.database.close()
        self.file = file
        self.database = database = store.connect(file, self.time_left() or PATIENCE)
        git, head, key = self.repository.git, self.repository.head, self.head
        reading = None
        if git and head and not history.is_stored(database, key):
            reading = Background(partial(self._read_ancestry, git, head, history.stored_commits(database)))

        def store_history_if_read() -> None:
            nonlocal reading
            if reading and reading.is_done:
                if ancestry := reading.result():
                    history.store_ancestry(database, key, ancestry)
                reading = None

        (readings,) = database.execute("SELECT count(*) FROM readings").fetchone()
        may_postpone = bool(file) and self._may_postpone and readings < _MOST_READINGS
        self.contents = refresh_contents(
            database, self.repository, self.deadline, store_history_if_read, may_postpone=may_postpone
        )
        if reading:
            reading.result()  # Git is not waited for with the lock held.
            with store.writing(database):
                store_history_if_read()
        excess = self.contents.outdated_words - store.OUTDATED_WORDS_ALLOWED
        if file and excess > 0 and excess > 2 * sum(each.length for each in self.contents.by_path.values()):
            store.retire(file)
        self.on_change()

    def _read_ancestry(self, git: Git, head: str, stored: set[str]) -> Ancestry | None:
        try:
            return history.read_ancestry(git, head, stored, self.time_left())
        except GitError as error:
            self._ledger.leave_out(f"the history ({error})")
            return None

    def _report_gaps(self) -> None:
        problems = [file for file in self.contents.by_path.values() if file.problem]
        for file in [file for file in problems if file.problem.startswith(UNREADABLE)][:5]:
            self._ledger.warn(f"{file.path}: {file.problem}")
        if large := [file.path for file in problems if "larger" in file.problem and file.kind != "other"]:
            self._ledger.leave_out(f"the content of {listed(large, 3)} (over the limit of 1 MiB)")
        if self.timed_out:
            unread = len(self.repository.listing.blobs) - len(self.contents.by_path)
            self._ledger.leave_out(f"{unread:,} files that the index did not reach in time (the next run goes on)")
