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

Outcome = TypeVar("Outcome")
migrations = Migrations("cache")


@migrations()
def create_entries(database: Database) -> None:
    columns = {"key": str, "content": str, "size": int, "created": float, "used": float}
    database.table("entries").create(columns, pk="key")


class CachedTopic(BaseModel):
    result: TopicResult
    evidence: dict[str, Evidence]
    warnings: list[str] = []
    seal: str = ""

    def content_to_sign(self, key: str) -> str:
        return key + self.model_dump_json(exclude={"seal"})


@dataclass(frozen=True)
class CacheEntry:
    topic: CachedTopic
    age_seconds: int
    size: int


class ResearchCache:
    def __init__(
        self,
        folder: Path,
        settings: CacheSettings,
        warn: Callable[[str], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.path = folder / "findings.sqlite"
        self.settings, self.warn, self.clock = settings, warn, clock

    def get(self, key: str) -> CacheEntry | None:
        def work(database: Database) -> CacheEntry | None:
            database.execute("UPDATE entries SET used = ? WHERE key = ?", [self.clock(), key])
            return next(iter(self._entries(database, key)), None)

        return self._use(work)

    def put(self, topics: Mapping[str, CachedTopic]) -> int:
        """Store each under its key, and give the number of entries that had to go."""

        def work(database: Database) -> int:
            for key, topic in topics.items():
                sealed = topic.model_copy(update={"seal": sign(topic.content_to_sign(key))})
                content, now = sealed.model_dump_json(), self.clock()
                database.execute("DELETE FROM entries WHERE key = ?", [key])
                if (size := len(content.encode())) <= self.settings.max_size_mb * MIB:
                    database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", [key, content, size, now, now])
            return self._evict(database)

        return self._use(work)

    def entries(self) -> list[CacheEntry]:
        """Those that have not expired, newest first."""
        return self._use(self._entries)

    def clear(self) -> int:
        return self._use(lambda database: database.execute("DELETE FROM entries").rowcount)

    def _entries(self, database: Database, key: str | None = None) -> list[CacheEntry]:
        rows = database.execute(
            "SELECT content, created, size FROM entries WHERE created > ? AND key = coalesce(?, key) "
            "ORDER BY created DESC, rowid DESC",
            [self._expiry(), key],
        )
        return [
            CacheEntry(CachedTopic.model_validate_json(content), max(0, int(self.clock() - created)), size)
            for content, created, size in rows
        ]

    def _expiry(self) -> float:
        return self.clock() - self.settings.ttl_hours * 3600

    def _evict(self, database: Database) -> int:
        evicted = database.execute("DELETE FROM entries WHERE created <= ?", [self._expiry()]).rowcount
        if order := {"lru": "used", "fifo": "created"}.get(self.settings.eviction_policy):
            surplus = f"SELECT key FROM entries ORDER BY {order} DESC, rowid DESC LIMIT -1 OFFSET ?"
            kept = min(self.settings.max_entries, 2**62)
            evicted += database.execute(f"DELETE FROM entries WHERE key IN ({surplus})", [kept]).rowcount
        running = "SELECT key, sum(size) OVER (ORDER BY created DESC, rowid DESC) AS total FROM entries"
        over = f"DELETE FROM entries WHERE key IN (SELECT key FROM ({running}) WHERE total > ?)"
        return evicted + database.execute(over, [self.settings.max_size_mb * MIB]).rowcount

    def _use(self, work: Callable[[Database], Outcome]) -> Outcome:
        def attempt() -> Outcome:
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
