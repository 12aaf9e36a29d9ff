"""Bringing the index's files up to date with the work tree."""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple

from nodes.common.forking import usable_cores
from nodes.repository.files import Files
from nodes.repository.index.documents import Document, read_document
from nodes.repository.index.rows import IndexedFile, add_rows, rows_after
from nodes.repository.index.store import insert_rows, writing
from nodes.repository.index.tokens import Tokenizer
from nodes.repository.kinds import RANKED_KINDS, language_of
from nodes.repository.repository import Repository

UNREADABLE = "cannot be read"
FILES_PER_WORKER = 700
MOST_WORKERS = 6
_POSTPONED = "~"
"""It ends the version of a document whose words are not in the index yet."""

_FILES_BETWEEN_CALLS = 200
_SEGMENT_BYTES = 2_000_000


class Contents(NamedTuple):
    by_path: dict[str, IndexedFile]
    """The present version of each file that was reached, in the order of their paths."""

    outdated_words: int
    postponed: list[str]


def refresh_contents(
    database: sqlite3.Connection,
    repository: Repository,
    deadline: float | None,
    now_and_then: Callable[[], None],
    *,
    may_postpone: bool,
) -> Contents:
    """`now_and_then` may write too. What is written while the workers still read does not add to the time."""
    rows = rows_after(database, 0)  # Git may still be listing the files.
    blobs = repository.listing.blobs
    wanted = blobs | {path: _stamp(repository, path) for path, blob in blobs.items() if not blob}
    found: dict[str, IndexedFile | None] = dict.fromkeys(blobs)
    outdated = 0

    def take(rows: list[IndexedFile]) -> list[str]:
        """Note the rows that are up to date, and tell which files are still to be read."""
        nonlocal outdated
        ignored = _POSTPONED if may_postpone else ""
        for row in rows:
            _, path, version, _, problem, length, _ = row
            if wanted.get(path) != version.removesuffix(ignored):
                outdated += length if path in wanted else 0
            elif not (UNREADABLE in problem and os.access(repository.root / path, os.R_OK)):
                found[path] = row
        return [path for path, row in found.items() if row is None]

    if missing := take(rows):
        with writing(database):
            if others := rows_after(database, len(rows)):  # Another process did some work while this one waited.
                missing = take(others)
            missing.sort(key=lambda path: not language_of(path))
            is_large = len(missing) >= 2 * FILES_PER_WORKER
            writer = _Writer(database, len(rows) + len(others))
            with closing(_read_documents(repository, missing, is_large and may_postpone)) as documents:
                while (deadline is None or time.monotonic() < deadline) and (document := next(documents, None)):
                    # A file that was written since the listing must not be remembered under the listed version.
                    is_unsettled = repository.listing.taken_at < document.changed_at <= time.time()
                    found[document.path] = writer.add(document, "unsettled" if is_unsettled else wanted[document.path])
                    if writer.added % _FILES_BETWEEN_CALLS == 0:
                        now_and_then()
                    if writer.added == max(len(missing) * 2 // 3, FILES_PER_WORKER):
                        writer.flush()
            writer.flush()
    return contents_of({path: row for path, row in found.items() if row}, outdated)


def _read_documents(repository: Files, paths: list[str], may_postpone: bool) -> Generator[Document, None, None]:
    """Each path's document, roughly in order. What a worker fails to deliver is read here."""
    pending = dict.fromkeys(paths)
    workers = min(usable_cores(), MOST_WORKERS, len(paths) // FILES_PER_WORKER)
    if workers > 1 and repository.is_work_tree:
        from nodes.repository.index.workers import from_workers

        for document in from_workers(repository.root, paths, workers, may_postpone):
            del pending[document.path]
            yield document
    tokenizer = Tokenizer()
    for path in pending:
        yield read_document(repository, path, tokenizer, may_postpone)


class _Writer:
    """Gathers each table's rows until there are enough for a segment of a good size."""

    def __init__(self, database: sqlite3.Connection, last_id: int) -> None:
        self.added = 0
        self._database, self._last_id = database, last_id
        self._files: list[IndexedFile] = []
        self._rows: dict[str, list[tuple[int, str | bytes]]] = defaultdict(list)
        self._sizes: dict[str, int] = defaultdict(int)

    def add(self, document: Document, version: str | None) -> IndexedFile:
        self.added += 1
        number, kind = self._last_id + self.added, document.kind
        version = f"{version}{_POSTPONED * document.is_postponed}"
        row = IndexedFile(number, document.path, version, kind, document.problem, document.length, document.names)
        self._files.append(row)
        self._add_text("paths (rowid, stems)", number, document.path_stems)
        if document.stems:
            table = "code (rowid, stems)" if kind in RANKED_KINDS else "prose (rowid, stems)"
            self._add_text(table, number, document.stems)
        if document.symbols:
            self._add_text("symbols", number, document.symbols)
            self._add_text("names (rowid, stems)", number, document.symbol_stems)
        return row

    def flush(self) -> None:
        add_rows(self._database, self._files)
        self._files = []
        for target in list(self._rows):
            self._write(target)

    def _add_text(self, target: str, number: int, text: str | bytes) -> None:
        if text:
            self._rows[target].append((number, text))
            self._sizes[target] += len(text)
            if self._sizes[target] >= _SEGMENT_BYTES:
                self._write(target)

    def _write(self, target: str) -> None:
        insert_rows(self._database, target, self._rows.pop(target))
        self._sizes[target] = 0


def contents_of(by_path: dict[str, IndexedFile], outdated_words: int = 0) -> Contents:
    return Contents(by_path, outdated_words, [row.path for row in by_path.values() if row.version[-1:] == _POSTPONED])


def _stamp(repository: Repository, path: str) -> str:
    try:
        status = os.stat(f"{repository.root}/{path}")
    except OSError:
        return "gone"
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
