import sqlite3
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from configs.settings import CacheSettings
from state.research import TopicResult
from state.stores.cache import CachedTopic, ResearchCache

KIB = 1024


class PackageCache:
    """A cache whose clock moves a second with each use."""

    def __init__(self, folder, **settings):
        self.now, self.warnings = 1_000_000, []
        self.cache = ResearchCache(folder, CacheSettings(**settings), self.warnings.append, lambda: self.now)

    def put(self, *keys, size=0):
        evicted = 0
        for key in keys:
            self.now += 1
            result = TopicResult(question=key, kind="docs", status="gap", cause="x" * size)
            evicted += self.cache.put({key: CachedTopic(result=result, evidence={})})
        return evicted

    def get(self, key):
        self.now += 1
        return self.cache.get(key)

    @property
    def keys(self):
        return "".join(sorted(entry.topic.result.question for entry in self.cache.entries()))


@pytest.mark.parametrize(("policy", "left", "evicted"), [("lru", "ac", 1), ("fifo", "bc", 1), ("ttl", "abc", 0)])
def test_each_policy_evicts_its_own_way(tmp_path, policy, left, evicted):
    shelf = PackageCache(tmp_path, max_entries=2, eviction_policy=policy)
    shelf.put("a", "b")
    shelf.get("a")
    assert (shelf.put("c"), shelf.keys) == (evicted, left)


@pytest.mark.parametrize("policy", ["lru", "fifo", "ttl"])
def test_the_size_cap_always_holds_oldest_first(tmp_path, policy):
    shelf = PackageCache(tmp_path, max_size_mb=1, eviction_policy=policy)
    shelf.put("a", "b", size=400 * KIB)
    shelf.get("a")
    shelf.put("c", size=400 * KIB)
    shelf.put("d", size=2000 * KIB)
    assert shelf.keys == "bc"


def test_an_entry_has_an_age_and_expires(tmp_path):
    shelf = PackageCache(tmp_path, ttl_hours=1)
    shelf.put("a")
    shelf.now += 3597
    assert shelf.get("a").age_seconds == 3598
    shelf.now += 1
    assert shelf.get("a") is None
    assert shelf.put("b") == 1


def test_a_damaged_or_newer_cache_is_rebuilt_with_a_warning(tmp_path):
    shelf = PackageCache(tmp_path)
    shelf.put("a")
    shelf.cache.path.write_bytes(b"not a database" * 100)
    shelf.put("b")
    connection = sqlite3.connect(shelf.cache.path)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    shelf.put("c")
    assert shelf.keys == "c"
    assert shelf.warnings == [
        "The research cache was damaged, so it was rebuilt.",
        "The research cache is from a newer Blueprint, so it was rebuilt.",
    ]


@given(
    policy=st.sampled_from(["lru", "fifo", "ttl"]),
    most=st.integers(1, 4),
    puts=st.lists(st.tuples(st.sampled_from("abcdef"), st.sampled_from([0, 300, 600])), min_size=1, max_size=6),
)
def test_the_caps_hold_and_the_newest_entry_stays(policy, most, puts):
    with tempfile.TemporaryDirectory() as folder:
        shelf = PackageCache(Path(folder), max_entries=most, max_size_mb=1, eviction_policy=policy)
        for key, size in puts:
            shelf.put(key, size=size * KIB)
        entries = shelf.cache.entries()
    assert sum(entry.size for entry in entries) <= KIB * KIB
    assert policy == "ttl" or len(entries) <= most
    assert entries[0].topic.result.question == puts[-1][0]
