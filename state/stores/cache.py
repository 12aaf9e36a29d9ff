"""The cache of reviewed findings. It can be thrown away at any time."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from pydantic import BaseModel, ValidationError
from sqlite_utils import Database, Migrations

from configs.parsing import MIB
from configs.settings import CacheSettings
from state.evidence import Evidence
from state.research import TopicResult
from state.stores.database import DamagedStore, NewerStore, files_of, open_store
from state.stores.signatures import sign

CACHE_FORMAT = 1
_SECONDS_PER_HOUR = 3600
_MAX_SQL_OFFSET = 2**62  # A larger setting would overflow SQLite's 64-bit integers.

Outcome = TypeVar("Outcome")
migrations = Migrations("cache")


@migrations()
def create_entries(database: Database) -> None:
    """Create the table of cache entries. This is the store's first migration."""
    columns = {"key": str, "content": str, "size": int, "created": float, "used": float}
    database.table("entries").create(columns, pk="key")


class CachedTopic(BaseModel):
    """A research topic's reviewed result and its quotes, as the cache stores them."""

    result: TopicResult
    evidence: dict[str, Evidence]
    warnings: list[str] = []
    seal: str = ""
    """The signature, which shows that this user's Blueprint wrote the entry."""

    def content_to_sign(self, key: str) -> str:
        """Return the text that the signature covers. It includes the key, so an entry cannot be moved."""
        return key + self.model_dump_json(exclude={"seal"})


@dataclass(frozen=True)
class CacheEntry:
    """A cached topic (one research question), with its age and its size in bytes."""

    topic: CachedTopic
    age_seconds: int
    size: int


class ResearchCache:
    """Keeps research results in an SQLite file, within limits on their age, number and total size."""

    def __init__(
        self,
        folder: Path,
        settings: CacheSettings,
        warn: Callable[[str], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.path = folder / "findings.sqlite"
        self.settings = settings
        self.warn = warn
        self.clock = clock

    def get(self, key: str) -> CacheEntry | None:
        """Return the entry under `key` and mark it as just used, or None if it is absent or expired."""

        def work(database: Database) -> CacheEntry | None:
            """Mark the entry as used, and read it."""
            database.execute("UPDATE entries SET used = ? WHERE key = ?", [self.clock(), key])
            return next(iter(self._unexpired_entries(database, key)), None)

        return self._run_transaction(work)

    def put(self, topics: Mapping[str, CachedTopic]) -> int:
        """Sign and store each topic (one research question) under its key, and return how many old entries were
        evicted.
        """

        def work(database: Database) -> int:
            """Replace each key's entry, unless the new one alone exceeds the size limit, and then evict."""
            for key, topic in topics.items():
                signed = topic.model_copy(update={"seal": sign(topic.content_to_sign(key))})
                content = signed.model_dump_json()
                now = self.clock()
                database.execute("DELETE FROM entries WHERE key = ?", [key])
                if (size := len(content.encode())) <= self.settings.max_size_mb * MIB:
                    database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", [key, content, size, now, now])
            return self._evict(database)

        return self._run_transaction(work)

    def entries(self) -> list[CacheEntry]:
        """Return the entries that have not expired, newest first."""
        return self._run_transaction(self._unexpired_entries)

    def clear(self) -> int:
        """Delete every entry, and return how many there were."""
        return self._run_transaction(lambda database: database.execute("DELETE FROM entries").rowcount)

    def _unexpired_entries(self, database: Database, key: str | None = None) -> list[CacheEntry]:
        """Read the unexpired entries, newest first: all of them, or only the one under `key`."""
        rows = database.execute(
            "SELECT content, created, size FROM entries WHERE created > ? AND key = coalesce(?, key) "
            "ORDER BY created DESC, rowid DESC",
            [self._expiry_cutoff(), key],
        )
        return [
            CacheEntry(CachedTopic.model_validate_json(content), max(0, int(self.clock() - created)), size)
            for content, created, size in rows
        ]

    def _expiry_cutoff(self) -> float:
        """Return the time at or before which an entry must have been created to be expired now."""
        return self.clock() - self.settings.ttl_hours * _SECONDS_PER_HOUR

    def _evict(self, database: Database) -> int:
        """Delete the expired entries, then those over the limits on count and size, and return how many."""
        evicted = database.execute("DELETE FROM entries WHERE created <= ?", [self._expiry_cutoff()]).rowcount
        if order_column := {"lru": "used", "fifo": "created"}.get(self.settings.eviction_policy):
            surplus = f"SELECT key FROM entries ORDER BY {order_column} DESC, rowid DESC LIMIT -1 OFFSET ?"
            kept = min(self.settings.max_entries, _MAX_SQL_OFFSET)
            evicted += database.execute(f"DELETE FROM entries WHERE key IN ({surplus})", [kept]).rowcount
        running_totals = "SELECT key, sum(size) OVER (ORDER BY created DESC, rowid DESC) AS total FROM entries"
        delete_over_size = f"DELETE FROM entries WHERE key IN (SELECT key FROM ({running_totals}) WHERE total > ?)"
        return evicted + database.execute(delete_over_size, [self.settings.max_size_mb * MIB]).rowcount

    def _run_transaction(self, work: Callable[[Database], Outcome]) -> Outcome:
        """Run `work` in one transaction under the cache's lock. An unreadable cache is deleted and rebuilt."""

        def attempt() -> Outcome:
            """Open the cache, and run `work` in one transaction."""
            with open_store(self.path, migrations, CACHE_FORMAT) as database, database.atomic():
                return work(database)

        with FileLock(self.path.with_suffix(".lock")):
            try:
                return attempt()
            except (DamagedStore, NewerStore, ValidationError) as error:
                cause = "is from a newer Blueprint" if isinstance(error, NewerStore) else "was damaged"
                self.warn(f"The research cache {cause}, so it was rebuilt.")
                for file in files_of(self.path):
                    file.unlink()
                return attempt()
