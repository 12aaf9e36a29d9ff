import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from configs.user_files import user_cache_folder
from nodes.code.checkers.checker import CheckFailed
from nodes.code.checkers.typescript import VERSION
from nodes.packages.typescript_compiler import cached_compiler, compiler_package, fetch_compiler
from tests.support.typescript import fetch, publish_compiler, with_registry


def test_the_compiler_is_fetched_once_and_the_request_is_recorded(index, typescript_archive):
    publish_compiler(index, typescript_archive)

    async def fetch_and_list_what_was_sent(http, registry):
        await fetch_compiler(http, registry)
        return [sent.what for sent in http.sent]

    assert "a request for the TypeScript compiler" in with_registry(fetch_and_list_what_was_sent)
    assert with_registry(fetch_and_list_what_was_sent) == []


def test_runs_at_the_same_time_get_the_same_whole_compiler(index, typescript_archive, typescript_program):
    publish_compiler(index, typescript_archive)

    with ThreadPoolExecutor() as pool:
        [program] = set(pool.map(fetch, [False, False, False]))

    assert program == cached_compiler()
    assert sorted(os.listdir(program.parent)) == sorted(os.listdir(typescript_program.parent))


def test_an_archive_with_another_hash_is_refused(index):
    index.publish_npm(compiler_package(), VERSION, {"lib/tsc": "#!/bin/sh\n"})

    with pytest.raises(CheckFailed, match="does not have the pinned hash"):
        fetch()

    assert not (user_cache_folder() / "typescript").exists()


def test_another_program_in_the_cache_is_replaced(index, typescript_archive, typescript_program):
    publish_compiler(index, typescript_archive)
    fetch().write_text("#!/bin/sh\n")

    assert fetch().stat().st_size == typescript_program.stat().st_size


def test_nothing_is_asked_for_offline(index):
    with pytest.raises(CheckFailed, match="is not cached, and the run is offline"):
        fetch(offline=True)

    assert index.server.received == []


def test_the_cached_compiler_is_used_offline(cached_typescript, typescript_program):
    assert fetch(offline=True).samefile(typescript_program)
