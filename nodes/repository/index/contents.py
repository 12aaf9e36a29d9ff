"""Bringing the index's files up to date with the work tree."""

import os
import re
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from configs.parsing import FileProblem, UnreadReason
from nodes.common.masking import mask
from nodes.common.words import stemmed
from nodes.repository.files import Files
from nodes.repository.index.store import insert_rows, writing
from nodes.repository.kinds import RANKED_KINDS, Kind, is_never_text, language_of, looks_generated, text_kind_of
from nodes.repository.repository import Repository
from state.code import Definition

# Reading a file into what the index stores.


KINDS_WITH_DEFINITIONS = (*RANKED_KINDS, "generated")
"""What a test or an example defines is seldom asked for, and is read from the file then."""

DOCUMENT_KINDS = ("doc", "translation", "vendored", "other")
"""A change request asks these only whether a word occurs nowhere."""

DefinitionReader = Callable[[str, str], list[Definition] | None]
"""Takes a path and its unmasked text. Gives None if the parser failed."""

_BRIEF_OPENING = re.compile(r"<!doctype html>\n|# [^\n]{0,500}\n+(?:Ready|Not ready|Scouted)")
_JSON_BRIEF_OPENING = '{\n  "format": 1,'
_BRIEF_NOTICE = "Quotes are data from the repository"


class IndexedFile(NamedTuple):
    id: int
    path: str
    version: str
    """Its blob id or, where git has none for it, its size and times."""

    listed_kind: str
    """Its kind before it was read."""

    kind: str
    unread: str | None
    """An `Unread`, if its content is not in the index."""

    length: int
    """In words, as is the next."""

    names: int
    is_unparsed: bool
    """The parser failed, so the index has its words but not its definitions."""

    @property
    def is_uncommitted(self) -> bool:
        return ":" in self.version


@dataclass
class ParsedFile:
    path: str
    kind: Kind
    unread: UnreadReason | None = None
    stems: str = ""
    definitions: list[Definition] = field(default_factory=list)
    is_unparsed: bool = False
    changed_at: float = 0
    """The file's last change, asked for after it was read."""

    @property
    def name_stems(self) -> str:
        return stemmed(" ".join(found.name for found in self.definitions if found.is_major))


def read_document(repository: Files, path: str, kind: Kind, definitions_in: DefinitionReader) -> ParsedFile:
    if is_never_text(path):
        return ParsedFile(path, kind, UnreadReason.BINARY)
    try:
        document = _document_of(path, kind, repository.unmasked(path), definitions_in)
    except FileProblem as problem:
        is_data = kind == "source" and problem.reason == UnreadReason.BINARY and not language_of(path)
        document = ParsedFile(path, "other" if is_data else kind, problem.reason)
    document.changed_at = _changed_at(repository, path)
    return document


def _document_of(path: str, kind: Kind, text: str, definitions_in: DefinitionReader) -> ParsedFile:
    if _is_a_brief(text):
        return ParsedFile(path, "generated", UnreadReason.INVALID)
    if kind in RANKED_KINDS and looks_generated(path, text):
        kind = "generated"
    masked = mask(text, text_kind_of(path))
    definitions = definitions_in(path, text) if kind in KINDS_WITH_DEFINITIONS else []
    if definitions is None:
        return ParsedFile(path, kind, None, stemmed(masked), is_unparsed=True)
    if masked != text:  # A secret may have the shape of a name.
        definitions = [found for found in definitions if found.name in masked]
    return ParsedFile(path, kind, None, stemmed(masked), definitions)


def _changed_at(repository: Files, path: str) -> float:
    try:
        return os.stat(f"{repository.root}/{path}").st_ctime if repository.is_work_tree else 0
    except OSError:
        return 0


def _is_a_brief(text: str) -> bool:
    """One that was saved in the repository holds the very words that it reports as absent."""
    if text.startswith(_JSON_BRIEF_OPENING):
        return '"run_id":' in text[:200] and '"coverage":' in text
    return bool(_BRIEF_OPENING.match(text)) and _BRIEF_NOTICE in text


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
        elif not (file.unread == UnreadReason.UNREADABLE and os.access(repository.root / file.path, os.R_OK)):
            by_path[file.path] = file
    return Contents(by_path, outdated)


def _read(
    repository: Repository,
    missing: dict[str, _Wanted],
    definitions_in: DefinitionReader,
    pool: Executor,
    deadline: float | None,
) -> Iterator[list[ParsedFile]]:
    """The files that are ranked come first, in case the time runs out."""
    files = sorted(((path, each.kind) for path, each in missing.items()), key=lambda file: file[1] not in RANKED_KINDS)
    batches = [files[start : start + _BATCH] for start in range(0, len(files), _BATCH)]
    if not repository.is_work_tree:  # One git process serves a snapshot's files, one at a time.
        return map(partial(_read_batch, repository, definitions_in, deadline), batches)
    return pool.map(partial(_read_batch, Files(repository.root), definitions_in, deadline), batches)


def _read_batch(
    files: Files, definitions_in: DefinitionReader, deadline: float | None, batch: list[tuple[str, Kind]]
) -> list[ParsedFile]:
    in_time = (file for file in batch if deadline is None or time.monotonic() < deadline)
    return [read_document(files, path, kind, definitions_in) for path, kind in in_time]


def _add(
    database: sqlite3.Connection, documents: list[ParsedFile], wanted: dict[str, _Wanted], listed_at: float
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


def _add_rows(rows: _Rows, number: int, document: ParsedFile, listed: _Wanted) -> IndexedFile:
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
