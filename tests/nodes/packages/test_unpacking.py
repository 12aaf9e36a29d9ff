import asyncio
import io
import json
import os
import stat
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from nodes.common.http import Http
from nodes.packages import archives
from nodes.packages.cache import UNPACKED, PackageCache, unpack_archive
from nodes.packages.library import ReleaseLoader
from nodes.packages.release import Coordinates
from nodes.packages.unpacking import may_be_unpacked
from nodes.packages.versions import ReleaseSpec
from nodes.passages.source import SourceFailure, SourceUnavailable
from nodes.repository.repository import Repository
from tests.support.package_index import tarball, zipped

KETTLE = Coordinates("npm", "kettle", "1.0.0")


def unpack(data, coordinates=KETTLE):
    return unpack_archive(coordinates, "npm test", UNPACKED, data)


def unpacked(ecosystem, root=None, offline=False, **options):
    async def load():
        http = Http(offline=offline)
        try:
            loader = ReleaseLoader(http, root and Repository(root), [""])
            return await loader.unpacked(ReleaseSpec(ecosystem, "kettle", "1.0.0"), **options)
        finally:
            await http.close()

    return asyncio.run(load())


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


@pytest.mark.parametrize(
    "path", ["../a.js", "a/../../b.js", "/tmp/a.js", "..\\a.js", "C:/a.js", "a/.. /b.js", "a\n.js"]
)
def test_no_path_that_leaves_the_folder_is_accepted(path):
    assert not may_be_unpacked(path)


def test_an_archive_yields_no_member_with_a_path_out_of_it():
    data = zipped({"index.js": "x", "../up.js": "x", "/absolute.js": "x"})

    assert [path for path, _, _ in archives.archive_files(data, "kettle")] == ["index.js"]


@pytest.mark.parametrize("pack", [tarball, zipped])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, pack):
    names = ["index.js", "../../../evil.js", f"{tmp_path}/evil.js", "a/../../evil.js", "..\\evil.js"]

    release = unpack(pack(dict.fromkeys(names, "x")))

    assert files_in(release.folder) == ["index.js"]
    assert list(tmp_path.rglob("*evil.js")) == []


def test_no_link_or_device_is_written_and_nothing_is_executable(tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        kinds = {"lib": tarfile.SYMTYPE, "hard.js": tarfile.LNKTYPE, "pipe": tarfile.FIFOTYPE, "tty": tarfile.CHRTYPE}
        for name, kind in (kinds | {"lib/run.sh": tarfile.REGTYPE}).items():
            member = tarfile.TarInfo(f"package/{name}")
            member.type, member.linkname, member.mode = kind, str(outside), 0o4755
            archive.addfile(member)

    folder = unpack(buffer.getvalue()).folder

    assert files_in(folder) == ["lib/run.sh"]
    assert (folder / "lib/run.sh").stat().st_mode & 0o7111 == 0
    assert files_in(outside) == []


def test_a_link_in_a_zip_is_not_written():
    link = zipfile.ZipInfo("link.js")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16

    assert files_in(unpack(zipped({link: "index.js", "index.js": "x"})).folder) == ["index.js"]


def test_nothing_that_an_agent_would_obey_is_unpacked():
    names = ["AGENTS.md", "src/CLAUDE.md", "claude.local.md", ".claude/settings.json", ".cursorrules", "a/SKILL.md"]

    assert files_in(unpack(tarball(dict.fromkeys([*names, "agents.py"], "x"))).folder) == ["agents.py"]


def test_only_text_is_written_and_a_native_module_keeps_its_name():
    files = {"a.py": "x", "logo.png": b"\0\1\2" * 9, "fast.abi3.so": b"\0\1\2" * 9, "big.js": "x" * 5_000_000}

    release = unpack(tarball(files))

    assert files_in(release.folder) == ["a.py", "fast.abi3.so"]
    assert (release.folder / "fast.abi3.so").read_bytes() == b""
    assert release.too_large == ("big.js",)


def test_a_name_that_is_both_file_and_folder_or_too_long_is_skipped():
    assert files_in(unpack(tarball({"a": "x", "a/b.js": "x", "n" * 300: "x", "c.js": "x"})).folder) == ["a", "c.js"]


def test_an_archive_past_a_limit_leaves_nothing_behind(monkeypatch):
    monkeypatch.setattr(archives, "MEMBER_LIMIT", 2)

    with pytest.raises(SourceFailure, match="more than the limit of 2 members"):
        unpack(tarball({"a.js": "x", "b.js": "x", "c.js": "x"}))
    assert os.listdir(PackageCache().folder) == []


def test_runs_that_unpack_at_once_each_get_the_whole_folder():
    data = tarball({f"{number}.js": "x" for number in range(100)})

    with ThreadPoolExecutor(6) as threads:
        counts = list(threads.map(lambda _: len(files_in(unpack(data).folder)), range(6)))

    assert counts == [100] * 6
    assert len(os.listdir(PackageCache().folder)) == 1


def test_folders_are_counted_and_cleared():
    unpack(tarball({"a.js": "x" * 1000}))
    assert PackageCache().usage() == (1, 1000)

    PackageCache().clear()
    assert os.listdir(PackageCache().folder) == []


def test_past_the_size_limit_only_a_folder_that_is_not_in_use_is_evicted(monkeypatch):
    monkeypatch.setenv("BLUEPRINT_PACKAGE_CACHE_MB", "1")
    data = tarball({"a.js": "x" * 700_000})
    old, in_use = (unpack(data, Coordinates("npm", "kettle", version)).folder for version in "12")
    os.utime(old.parent, (0, 0))

    unpack(data)

    assert not old.exists()
    assert files_in(in_use) == ["a.js"]


def test_a_checker_gets_the_wheel_and_a_reader_the_source_archive(index):
    index.publish_pypi("kettle", "1.0.0", {"CHANGES.md": "x"})
    index.publish_pypi("kettle", "1.0.0", {"kettle-1.0.0.data/purelib/kettle.pyi": "x"}, wheel=True)

    assert files_in(unpacked("pypi").folder) == ["kettle-1.0.0.dist-info/METADATA", "kettle.pyi"]
    assert files_in(unpacked("pypi", with_docs=True).folder) == ["CHANGES.md", "PKG-INFO"]


def test_a_second_call_needs_no_index_and_a_damaged_folder_is_rebuilt(index, server):
    index.publish_npm("kettle", "1.0.0", {"index.js": "x"})
    with pytest.raises(SourceUnavailable):
        unpacked("npm", offline=True)
    folder = unpacked("npm").folder
    server.received.clear()
    (folder.parent / "summary.json").write_text("{")
    (folder / "index.js").unlink()

    assert files_in(unpacked("npm").folder) == ["index.js", "package.json"]
    assert server.received == []


def test_an_archive_with_another_hash_is_not_unpacked(index, server):
    server.routes[index.publish_npm("kettle", "1.0.0", {})] = tarball({"index.js": "other"})

    with pytest.raises(SourceFailure, match="does not have the hash"):
        unpacked("npm")


def test_an_installed_copy_is_copied_without_its_links_and_secrets(git_repo):
    git_repo.commit({"package.json": "{}", ".env": "TOKEN=1"})
    manifest = json.dumps({"name": "kettle", "version": "1.0.0"})
    copy = {"package.json": manifest, "index.js": 'const password = "hunter2-x9Qz71";', "tls.pem": "key"}
    git_repo.write({f"node_modules/kettle/{path}": text for path, text in copy.items()})
    (git_repo.path / "node_modules/kettle/settings.js").symlink_to("../../.env")

    folder = unpacked("npm", git_repo.path, offline=True).folder

    assert files_in(folder) == ["index.js", "package.json"]
    assert (folder / "index.js").read_text() == 'const password = "[REDACTED]";'
