import gzip
import io
import tarfile

import pytest

from nodes.packages import archives
from nodes.packages.archives import read_archive
from nodes.passages.source import SourceFailure
from tests.support.package_index import tarball, zipped
from tests.support.package_source import README, search, topic


def test_reads_docs_and_source_but_not_tests_secrets_or_bundles():
    key = "AKIA" + "Q3EGRIJKLMNOPQR7"
    files = dict.fromkeys(
        [
            "tests/test_a.py",
            "docs/zh/guide.md",
            "README.ja.md",
            "LICENSE.md",
            "docs/conf.py",
            "docs/.env",
            "lib/typed.js",
        ],
        "text\n",
    )
    files |= {
        "README.md": f"key {key}\n",
        "lib/typed.d.ts": "x\n",
        "lib/plain.js": "y\n",
        "lib/packed.js": "z;" * 5000,
        "docs/logo.md": b"\0\1",
    }

    assert read_archive(tarball(files), "a 1") == (
        {"README.md": "key [REDACTED]\n", "lib/typed.d.ts": "x\n", "lib/plain.js": "y\n"},
        0,
    )


def test_links_and_paths_that_climb_are_passed_over():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name in ("package/../up.md", "package/docs/real.md"):
            member = tarfile.TarInfo(name)
            member.size = 2
            archive.addfile(member, io.BytesIO(b"hi"))
        link = tarfile.TarInfo("package/README.md")
        link.type, link.linkname = tarfile.SYMTYPE, "docs/real.md"
        archive.addfile(link)

    assert read_archive(buffer.getvalue(), "a 1")[0] == {"docs/real.md": "hi"}


@pytest.mark.parametrize("pack", [tarball, zipped])
@pytest.mark.parametrize(
    ("limit", "message"), [("MEMBER_LIMIT", "more than the limit of 2 members"), ("UNPACKED_LIMIT", "limit")]
)
def test_limits(monkeypatch, pack, limit, message):
    data = pack({f"docs/{number}.md": "text" for number in range(3)})
    monkeypatch.setattr(archives, limit, 2)

    with pytest.raises(SourceFailure, match=message):
        read_archive(data, "a 1")


def test_a_header_that_claims_to_be_huge_is_not_read():
    header = tarfile.TarInfo("package/x")
    header.type, header.size = tarfile.XHDTYPE, 2**32

    with pytest.raises(SourceFailure, match="header is larger than the limit"):
        read_archive(gzip.compress(header.tobuf() + bytes(2**23)), "a 1")


@pytest.mark.parametrize("data", [b"", b"PK broken", b"<html>", tarball({"README.md": README * 99})[:150]])
def test_a_damaged_archive_fails_with_its_name(data):
    with pytest.raises(SourceFailure, match="the archive of a 1 cannot be read"):
        read_archive(data, "a 1")


def test_an_archive_past_the_limit_is_not_downloaded(index, server):
    index.publish_pypi("kettle", "1.0.0", {"README.md": README})
    server.routes["/simple/kettle/"].body["files"][0]["size"] = 201 * 2**20

    with pytest.raises(SourceFailure, match="limit of 200 MiB"):
        search(topic())
    assert server.paths == ["/simple/kettle/"]


def test_docs_come_first_in_a_release_too_large_to_search_whole(index, monkeypatch):
    index.publish_pypi("kettle", "1.0.0", {"kettle.py": "x = 1\n" * 200, "README.md": README})
    monkeypatch.setattr(archives, "TEXT_LIMIT", 1000)

    reply = search(topic())

    assert reply.passages[0].evidence.path == "README.md"
    assert reply.warnings == ["kettle 1.0.0 is large: 1 of its files were not searched."]
