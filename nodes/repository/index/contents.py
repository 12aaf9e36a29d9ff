"""Bringing the index's files up to date with the work tree."""

import os
import sqlite3
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from configs.reading import Unread
from nodes.common.words import stemmed
from nodes.repository.index.documents import DefinitionReader, Document, IndexedFile, read_document
from nodes.repository.index.store import insert_rows, writing
from nodes.repository.kinds import RANKED_KINDS, Kind
from nodes.repository.repository import Repository

_BATCH = 250
_Rows = dict[str, list[tuple[object, ...]]]


class Contents(NamedTuple):
    by_path: dict[str, IndexedFile]
    """The present version of each file that was reached, in the order of their paths."""

    outdated_words: int


class _Wanted(NamedTuple):
    version: str
    kind: Kind


def refresh_contents(
    database: sqlite3.Connection, repository: Repository, definitions_in: DefinitionReader, deadline: float | None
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
            contents.by_path.update(_add(database, repository, missing, definitions_in, deadline))
    return contents._replace(by_path={path: contents.by_path[path] for path in wanted if path in contents.by_path})


def _stored(database: sqlite3.Connection, repository: Repository, wanted: dict[str, _Wanted]) -> Contents:
    by_path, outdated = {}, 0
    for file in map(IndexedFile._make, database.execute("SELECT * FROM files")):
        if wanted.get(file.path) != (file.version, file.listed_kind):
            outdated += file.length if file.path in wanted else 0
        elif not (file.unread == Unread.UNREADABLE and os.access(repository.root / file.path, os.R_OK)):
            by_path[file.path] = file
    return Contents(by_path, outdated)


def _add(
    database: sqlite3.Connection,
    repository: Repository,
    missing: dict[str, _Wanted],
    definitions_in: DefinitionReader,
    deadline: float | None,
) -> dict[str, IndexedFile]:
    """The files that are ranked come first, in case the time runs out. SQLite writes a batch while the next is read."""
    (last_id,) = database.execute("SELECT coalesce(max(id), 0) FROM files").fetchone()
    paths = sorted(missing, key=lambda path: missing[path].kind not in RANKED_KINDS)
    added: dict[str, IndexedFile] = {}
    with ThreadPoolExecutor(1) as writer:
        written = writer.submit(_write, database, {})
        for start in range(0, len(paths), _BATCH):
            rows: _Rows = defaultdict(list)
            for number, path in enumerate(paths[start : start + _BATCH], last_id + start + 1):
                if deadline is None or time.monotonic() < deadline:
                    document = read_document(repository, path, missing[path].kind, definitions_in)
                    # A file that was written since the listing must not be remembered under the listed version.
                    is_settled = not repository.listing.taken_at < document.changed_at <= time.time()
                    listed = missing[path] if is_settled else missing[path]._replace(version="unsettled")
                    added[path] = _add_rows(rows, number, document, listed)
            written.result()
            written = writer.submit(_write, database, rows)
        written.result()
    return added


def _add_rows(rows: _Rows, number: int, document: Document, listed: _Wanted) -> IndexedFile:
    names, is_ranked = document.name_stems, document.kind in RANKED_KINDS
    lengths = document.stems.count(" "), names.count(" ")
    file = IndexedFile(number, document.path, *listed, document.kind, document.unread, *lengths)
    rows["files"].append(file)
    rows["paths (rowid, stems)"].append((number, stemmed(document.path)))
    rows[f"{'code' if is_ranked else 'prose'} (rowid, stems)"].append((number, document.stems))
    rows["names (rowid, stems)"].append((number, names if is_ranked else ""))
    rows["definitions"] += [
        (number, d.name, d.line, d.kind, d.owner, d.first_line, d.last_line, d.is_test) for d in document.definitions
    ]
    return file


def _write(database: sqlite3.Connection, rows: _Rows) -> None:
    for target, own in rows.items():
        insert_rows(database, target, own)


def _stamp(repository: Repository, path: str) -> str:
    try:
        status = os.stat(f"{repository.root}/{path}")
    except OSError:
        return "gone"
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
