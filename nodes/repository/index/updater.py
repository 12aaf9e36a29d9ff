"""Keeping the index's database: bringing it up to date, and starting afresh when it is damaged."""

import multiprocessing
import os
import signal
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from nodes.common.evidence import Ledger
from nodes.repository.git import GitError
from nodes.repository.index import history, store
from nodes.repository.index.contents import Contents, DefinitionReader, refresh_contents
from nodes.repository.repository import Repository

# Where files and commits are read while the index is written.


_MOST_PROCESSES = 6


@contextmanager
def reading_pool(*, much_to_read: bool) -> Iterator[Executor]:
    """Processes if there is much to read and this one can be forked safely. Otherwise threads.

    A process that is spawned instead would run the caller's main module again, from the repository's folder.
    """
    pool: Executor = ThreadPoolExecutor(2)
    if much_to_read and sys.platform == "linux" and threading.active_count() == 1:
        processes = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)
        pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _live_with_the_parent)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _live_with_the_parent() -> None:
    """Ctrl-C is the parent's to handle. If the parent is killed, a pool's workers would wait for ever."""

    def end_with_it() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_it, daemon=True).start()


_PATIENCE = 600.0
_MANY_FILES = 1000
_T = TypeVar("_T")


class IndexUpdater:
    def __init__(
        self,
        repository: Repository,
        folder: Path,
        ledger: Ledger,
        definitions_in: DefinitionReader,
        deadline: float | None,
    ) -> None:
        self.repository, self.definitions_in = repository, definitions_in
        self.database = sqlite3.connect(":memory:")
        self.contents = Contents({}, 0)
        self.ancestors: list[str] = []
        self.rebuilds = 0
        self.on_change: Callable[[], None] = lambda: None
        self._folder, self._ledger, self._deadline = folder, ledger, deadline
        self._file: Path | None = None

    def open(self) -> None:
        try:
            self._open(store.current_file(self._folder))
        except (sqlite3.DatabaseError, OSError) as error:
            self._recover(error)

    def refresh(self) -> None:
        """Take in the files whose kind has changed since it was opened."""
        self.ask(self._update)

    def discard(self) -> None:
        """Make the next run build a new index. This one can still be asked."""
        if self._file:
            store.retire(self._file)

    def close(self) -> None:
        self.database.close()
        excess = self.contents.outdated_words - store.OUTDATED_WORDS_ALLOWED
        if self._file and excess > 2 * sum(file.length for file in self.contents.by_path.values()):
            store.retire(self._file)

    def ask(self, read: Callable[[sqlite3.Connection], _T]) -> _T:
        """Damage can lie in any page, so any query may be the first to meet it."""
        try:
            return read(self.database)
        except sqlite3.DatabaseError as error:
            self._recover(error)
            return read(self.database)

    def _recover(self, error: Exception) -> None:
        self.rebuilds += 1
        if self._file and (store.is_damage(error) or store.is_retired(self._file)):
            if store.is_damage(error) and not isinstance(error, store.UnusableIndex):
                self._ledger.warn(f"The index was damaged ({error}), and was rebuilt.")
            try:
                store.retire(self._file)
                return self._open(store.current_file(self._folder))
            except (sqlite3.DatabaseError, OSError) as second_error:
                error = second_error
        self._ledger.warn(f"The index cannot be kept in {self._folder} ({error}), so this run built its own in memory.")
        return self._open(None)

    def _open(self, file: Path | None) -> None:
        self.database.close()
        self._file = file
        self.database = store.connect(file, self._time_left() or _PATIENCE)
        self._update(self.database)

    def _update(self, database: sqlite3.Connection) -> None:
        repository, git, head = self.repository, self.repository.git, self.repository.head
        (indexed,) = database.execute("SELECT count(*) FROM files").fetchone()
        with reading_pool(much_to_read=len(repository.paths) - indexed > _MANY_FILES) as pool:
            log = None
            if git and head:
                stored = history.stored_commits(database)
                log = pool.submit(
                    history.read_ancestry, git, head, stored, repository.shallow_commits, self._time_left()
                )
            self.contents = refresh_contents(database, repository, self.definitions_in, pool, self._deadline)
            try:
                self.ancestors, unstored = log.result() if log else ([], [])
                history.store_commits(database, unstored)
            except GitError as error:
                self._ledger.record_not_covered(f"the history ({error})")
        self.on_change()

    def _time_left(self) -> float | None:
        return None if self._deadline is None else max(self._deadline - time.monotonic(), 0.05)
