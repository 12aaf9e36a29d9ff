import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from nodes.packages import release
from nodes.packages.cache import PackageCache
from nodes.passages.source import SourceUnavailable
from tests.support.package_source import README, claims, search, topic


@pytest.fixture
def cached(index, server):
    index.publish_pypi("kettle", "1.0.0", {"README.md": README})
    reply = search(topic())
    server.received.clear()
    return reply


def test_a_cached_release_needs_no_index(cached, server):
    assert search(topic()) == search(topic(), offline=True) == cached
    assert server.received == []


def test_the_search_index_is_built_by_the_first_search_and_then_kept(index):
    index.publish_pypi("kettle", "1.0.0", {"README.md": README})

    def stored_index():
        (entry,) = PackageCache().folder.glob("*.passages")
        return release.Release.from_bytes(release.Coordinates("pypi", "kettle", "1.0.0"), entry.read_bytes()).index

    search(topic(purpose="upgrade"))
    assert stored_index() is None
    search(topic())
    assert {section.path for section in stored_index().sections} == {"README.md"}


def test_offline_with_nothing_cached_defers(cached):
    with pytest.raises(
        SourceUnavailable, match=r"kettle 2\.0\.0 is neither installed nor cached; run without --offline"
    ):
        search(topic(version="2.0.0"), offline=True)


def test_offline_an_open_version_is_the_newest_cached(cached):
    reply = search(topic(version=None, declared=">=1"), offline=True)

    assert (reply.version, reply.warnings) == ("1.0.0", ["Offline, so kettle 1.0.0 is only the newest in the cache."])


def test_another_index_does_not_share_the_entry(cached, start_server, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", start_server().url)

    with pytest.raises(SourceUnavailable):
        search(topic(), offline=True)


@pytest.mark.parametrize("damage", ["cut", "format"])
def test_a_damaged_or_foreign_passage_index_is_rebuilt_from_the_archive(cached, monkeypatch, damage):
    (entry,) = PackageCache().folder.glob("*.passages")
    if damage == "cut":
        entry.write_bytes(entry.read_bytes()[:50])
    else:
        monkeypatch.setattr(release, "FORMAT", 0)

    reply = search(topic(), offline=True)

    assert claims(reply) == claims(cached)
    assert reply.warnings == [
        "The cached passage index of kettle 1.0.0 was damaged or of another format, and is rebuilt."
    ]
    assert search(topic(), offline=True).warnings == []


def test_a_damaged_archive_is_downloaded_again(cached, server):
    for entry in PackageCache().folder.iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])

    assert claims(search(topic())) == claims(cached)
    assert len(server.received) == 2


def test_a_cache_that_cannot_be_written_costs_only_a_warning(index, home):
    index.publish_pypi("kettle", "1.0.0", {"README.md": README})
    (home / ".cache").write_text("a file")

    reply = search(topic())

    assert len(reply.passages) == 1
    assert "cannot be written" in reply.warnings[0]


def test_the_least_recently_used_go_first_and_abandoned_parts_are_swept(monkeypatch):
    monkeypatch.setenv("BLUEPRINT_PACKAGE_CACHE_MB", "1")
    shelf = PackageCache()
    entries = {version: shelf.entry("index", "kettle", version, "archive") for version in "123"}
    for age, entry in enumerate([entries["1"], entries["2"], shelf.folder / ".killed.partial"]):
        shelf.write(entry, bytes(400_000))
        os.utime(entry, (age, age))

    shelf.read(entries["1"])
    shelf.write(entries["3"], bytes(400_000))

    assert shelf.versions("index", "kettle") == {"1", "3"}
    assert shelf.usage() == (2, 800_000)


def _churn(seed):
    shelf, seen = PackageCache(), set()
    for turn in range(20):
        entry = shelf.entry("index", "kettle", str((seed + turn) % 5), "archive")
        shelf.write(entry, bytes([seed]) * 300_000)
        data = shelf.read(entry)
        seen |= {(len(data), len(set(data)))} if data else set()
    return seen


@pytest.mark.skipif(os.name == "nt", reason="needs fork")
def test_processes_that_write_and_evict_at_once_read_only_whole_entries(monkeypatch):
    monkeypatch.setenv("BLUEPRINT_PACKAGE_CACHE_MB", "1")

    with ProcessPoolExecutor(4, get_context("fork")) as pool:
        assert set().union(*pool.map(_churn, range(4))) == {(300_000, 1)}
    assert PackageCache().usage()[1] <= 2**20
