"""Bringing the index's files up to date with the work tree."""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

from configs.reading import Unread
from nodes.common.words import stemmed
from nodes.repository.files import Files
from nodes.repository.index.documents import DefinitionReader, Document, IndexedFile, read_document
from nodes.repository.index.store import insert_rows, writing
from nodes.repository.kinds import RANKED_KINDS, Kind
from nodes.repository.repository import Repository

_BATCH = 100
_Rows = dict[str, list[tuple[object, ...]]]


class Contents(NamedTuple):
    by_path: dict[str, IndexedFile]
    """The present version of each file that was reached, in the order of their paths."""

    outdated_words: int


class _Wanted(NamedTuple):
    version: str
    kind: Kind


def refresh_contents(
    database: sqlite3.Connection,
    repository: Repository,
    definitions_in: DefinitionReader,
    pool: Executor,
    deadline: float | None,
) -> Contents:
    wanted = {
        path: _Wanted(blob or _stamp(repository, path), repository.kind_of(path))
        for path, blob in repository.listing.blobs.items()
    }
    contents = _stored(database, repository, wanted)
    if len(contents.by_path) < len(wanted):
        with writing(database):
            contents = _stored(database, repository, wanted)  # Another process may have done the work meanwhile.
            missing = {path: each for path, each in wanted.items() if path not in contents.by_path}
            for batch in _read(repository, missing, definitions_in, pool, deadline):
                contents.by_path.update(_add(database, batch, missing, repository.listing.taken_at))
    return contents._replace(by_path={path: contents.by_path[path] for path in wanted if path in contents.by_path})


def _stored(database: sqlite3.Connection, repository: Repository, wanted: dict[str, _Wanted]) -> Contents:
    by_path, outdated = {}, 0
    for file in map(IndexedFile._make, database.execute("SELECT * FROM files")):
        if wanted.get(file.path) != (file.version, file.listed_kind):
            outdated += file.length if file.path in wanted else 0
        elif not (file.unread == Unread.UNREADABLE and os.access(repository.root / file.path, os.R_OK)):
            by_path[file.path] = file
    return Contents(by_path, outdated)


def _read(
    repository: Repository,
    missing: dict[str, _Wanted],
    definitions_in: DefinitionReader,
    pool: Executor,
    deadline: float | None,
) -> Iterator[list[Document]]:
    """The files that are ranked come first, in case the time runs out."""
    files = sorted(((path, each.kind) for path, each in missing.items()), key=lambda file: file[1] not in RANKED_KINDS)
    batches = [files[start : start + _BATCH] for start in range(0, len(files), _BATCH)]
    if not repository.is_work_tree:  # One git process serves a snapshot's files, one at a time.
        return map(partial(_read_batch, repository, definitions_in, deadline), batches)
    return pool.map(partial(_read_batch, Files(repository.root), definitions_in, deadline), batches)


def _read_batch(
    files: Files, definitions_in: DefinitionReader, deadline: float | None, batch: list[tuple[str, Kind]]
) -> list[Document]:
    in_time = (file for file in batch if deadline is None or time.monotonic() < deadline)
    return [read_document(files, path, kind, definitions_in) for path, kind in in_time]


def _add(
    database: sqlite3.Connection, documents: list[Document], wanted: dict[str, _Wanted], listed_at: float
) -> dict[str, IndexedFile]:
    (last_id,) = database.execute("SELECT coalesce(max(id), 0) FROM files").fetchone()
    rows: _Rows = defaultdict(list)
    added = {}
    for number, document in enumerate(documents, last_id + 1):
        listed = wanted[document.path]
        if listed_at < document.changed_at <= time.time():  # It must not be remembered under the listed version.
            listed = listed._replace(version="unsettled")
        added[document.path] = _add_rows(rows, number, document, listed)
    for target, own in rows.items():
        insert_rows(database, target, own)
    return added


def _add_rows(rows: _Rows, number: int, document: Document, listed: _Wanted) -> IndexedFile:
    names, is_ranked = document.name_stems, document.kind in RANKED_KINDS
    lengths = document.stems.count(" "), names.count(" ")
    file = IndexedFile(number, document.path, *listed, document.kind, document.unread, *lengths, document.is_unparsed)
    rows["files"].append(file)
    rows["paths (rowid, stems)"].append((number, stemmed(document.path)))
    rows[f"{'code' if is_ranked else 'prose'} (rowid, stems)"].append((number, document.stems))
    rows["names (rowid, stems)"].append((number, names if is_ranked else ""))
    rows["definitions"] += [
        (number, d.name, d.line, d.kind, d.owner, d.first_line, d.last_line, d.is_test) for d in document.definitions
    ]
    return file


def _stamp(repository: Repository, path: str) -> str:
    try:
        status = os.stat(f"{repository.root}/{path}")
    except OSError:
        return "gone"
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
