"""The index's database.

Rows are only ever added, so a reader needs no lock beyond SQLite's own. A database that is damaged, of another
format or mostly out of date is never mended in place: the next generation takes over under a new name, while a
process that still reads the old one keeps its open file.
"""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from state.stores.signatures import sign

FORMAT = 9
"""Raise it whenever the schema, the tokens, the kinds, the symbols or the masks change what a file gives."""

OUTDATED_WORDS_ALLOWED = 2_000_000
_WORD_TABLES = ("code", "prose", "paths", "names", "messages")
_ROWS_PER_STATEMENT = 250
_NAME = re.compile(r"index-(\d{1,9})\.db")
_SCHEMA = [
    "CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT, version TEXT, listed_kind TEXT, kind TEXT, unread TEXT,"
    " length INTEGER, names INTEGER, is_unparsed INTEGER)",
    "CREATE TABLE definitions (file INTEGER, name TEXT, line INTEGER, kind TEXT, owner TEXT, first_line INTEGER,"
    " last_line INTEGER, is_test INTEGER)",
    "CREATE INDEX definitions_by_file ON definitions (file)",
    "CREATE INDEX definitions_by_name ON definitions (name)",
    "CREATE TABLE commits (id INTEGER PRIMARY KEY, sha TEXT, time INTEGER, subject TEXT,"
    " subject_length INTEGER, length INTEGER, changed TEXT, added TEXT, renamed TEXT)",
    *(
        f"CREATE VIRTUAL TABLE {table} USING fts5(stems, content='', columnsize=0, tokenize='ascii')"
        for table in _WORD_TABLES
    ),
    *(f"CREATE VIRTUAL TABLE {table}_places USING fts5vocab({table}, instance)" for table in _WORD_TABLES),
    "CREATE VIRTUAL TABLE code_words USING fts5vocab(code, row)",
    f"PRAGMA user_version = {FORMAT}",
]


class UnusableIndex(sqlite3.DatabaseError):
    """It is of an earlier format, or another user made it and it could say anything."""


def current_file(folder: Path) -> Path:
    generations = [int(match[1]) for file in folder.iterdir() if (match := _NAME.fullmatch(file.name))]
    return folder / f"index-{max(generations, default=1)}.db"


def is_retired(file: Path) -> bool:
    """Another process may have removed it while it was open, which SQLite reports as a fault of the disk."""
    with suppress(OSError):
        return current_file(file.parent) != file
    return False


def retire(file: Path) -> None:
    """Hand over to the next generation. Any number of processes may do so at once."""
    successor = file.with_name(f"index-{int(file.stem.partition('-')[2]) + 1}.db")
    with suppress(FileExistsError):
        successor.touch(exist_ok=False)
    with suppress(OSError):
        file.unlink()
        file.with_name(f"{file.name}-journal").unlink()


def connect(file: Path | None, patience: float) -> sqlite3.Connection:
    """Open the database, or one in memory. `patience` is how long to wait for another process, in seconds."""
    if file and file.is_symlink():
        raise sqlite3.DatabaseError("it is a symbolic link")
    database = sqlite3.connect(file or ":memory:", timeout=patience, isolation_level=None)
    owner = int(sign("index")[:7] or "0", 16)
    try:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("PRAGMA temp_store = MEMORY")
        if _format(database) == 0:
            with writing(database):
                for statement in _SCHEMA if _format(database) == 0 else []:
                    database.execute(statement)
                    database.execute(f"PRAGMA application_id = {owner}")
        if _format(database) < FORMAT or database.execute("PRAGMA application_id").fetchone()[0] != owner:
            raise UnusableIndex
        if _format(database) > FORMAT:
            raise sqlite3.DatabaseError("its format is not known")
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def writing(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def insert_rows(database: sqlite3.Connection, target: str, rows: Sequence[tuple[object, ...]]) -> None:
    """Many to a statement: other threads run throughout one, while `executemany` stops them at each row."""
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        part = rows[start : start + _ROWS_PER_STATEMENT]
        places = ",".join([f"({','.join('?' * len(part[0]))})"] * len(part))
        database.execute(f"INSERT INTO {target} VALUES {places}", [*chain.from_iterable(part)])


def is_damage(error: Exception) -> bool:
    """Whether a fresh database would help. It would not with a full disk, a lock or a folder that is read-only."""
    name = getattr(error, "sqlite_errorname", "")
    outside = ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_PERM")
    return not isinstance(error, OSError) and not name.startswith(outside)


def _format(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])
