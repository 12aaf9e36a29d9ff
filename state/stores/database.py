"""Connecting to one of Blueprint's SQLite stores, and migrating it to the present format."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlite_utils import Database, Migrations

from configs.errors import BlueprintError

BUSY_TIMEOUT_SECONDS = 60
_SQLITE_FILE_SUFFIXES = ("", "-wal", "-shm", "-journal")


class NewerStore(BlueprintError):
    """The store was written by a newer Blueprint, in a format that this one cannot read."""


class DamagedStore(BlueprintError):
    """The store's file is corrupt, or is not one of Blueprint's databases."""


@contextmanager
def open_store(path: Path, migrations: Migrations, version: int) -> Iterator[Database]:
    """Open an SQLite store, and migrate it first if its format is older than `version`.

    `version` is the format that `migrations` lead to. It is kept in the file as `user_version`.
    """
    try:
        with closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS)) as connection:
            database = Database(connection, execute_plugins=False)
            stored = database.execute("PRAGMA user_version").fetchone()[0]
            if stored > version:
                raise NewerStore(f"{path} was written by a newer Blueprint (format {stored}); upgrade to open it")
            if stored < version:
                # One transaction: of two processes that open an old store, the second finds the work done.
                database.execute("BEGIN IMMEDIATE")
                migrations.apply(database)
                database.execute(f"PRAGMA user_version = {version}")
                connection.commit()
            yield database
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            raise DamagedStore(f"{path} is damaged ({error})") from error
        raise


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """Whether the error means a corrupt file. A full disk, a lock or a lack of rights leave the store whole."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF  # The low byte is the primary code.
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def files_of(path: Path) -> list[Path]:
    """List the files that make up an SQLite database: the main one and its journals, where they exist."""
    files = [path.with_name(path.name + suffix) for suffix in _SQLITE_FILE_SUFFIXES]
    return [file for file in files if file.exists()]
