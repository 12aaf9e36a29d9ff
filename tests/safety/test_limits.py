"""Each limit refuses, in a process that may use little memory and little time."""

import gzip
import hashlib
import os
import resource
import subprocess
import tarfile

import pytest

from configs.errors import InputError
from configs.options import Options
from nodes.briefs.scout_brief import scout_alone
from tests.support.cli import PROGRAM, REQUEST, blueprint, brief_of

MIB = 1024 * 1024


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (700 * MIB, 700 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (40, 40))


def sparse(path, size):
    with path.open("wb") as file:
        file.write(b"refund = 1\n" * 1000)
        file.truncate(size)


def test_an_endless_request():
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        done = subprocess.run(
            [*PROGRAM, "scout", "-"], stdin=endless.stdout, capture_output=True, text=True, preexec_fn=capped
        )
        endless.kill()
    assert (done.returncode, done.stderr) == (
        2,
        "blueprint: the request is longer than 100,000 characters, the limit\n",
    )


def test_a_request_of_few_things_repeated_up_to_the_limit(shop):
    units = ["a", "a b ", "`", '"', "(", "/a", "a.", "password=", "http://", "\n", " ", "upgrade ", "-", "at a.b("]
    request = "refund " + " ".join((unit * 7000)[:7000] for unit in units)
    assert brief_of("-", "--offline", stdin=request, cwd=shop.path, preexec_fn=capped)["status"] == "complete"


@pytest.mark.parametrize(
    "files",
    [
        {"shop/padded.py": "password" + " " * 400_000 + "\ntoken" + "\t" * 400_000 + "\n"},
        {
            "package.json": '{"dependencies": {"left": "^1"}}',
            "pnpm-lock.yaml": "lockfileVersion: '9.0'\nimporters:\n" + (" " * 1990 + "a\n") * 3000,
        },
    ],
    ids=["after a secret's name", "in a lock file"],
)
def test_long_runs_of_blanks_are_read_once(shop, files):
    shop.write(files)
    brief = brief_of("scout", REQUEST, cwd=shop.path, preexec_fn=capped)
    assert (brief["status"], brief["scout"]["files"][0]["path"]) == ("complete", "shop/refunds.py")


@pytest.mark.slow
def test_too_many_files(shop):
    for folder in range(501):
        (shop.path / f"many/{folder}").mkdir(parents=True)
        (first := shop.path / f"many/{folder}/0").touch()
        for number in range(1, 1000):
            os.link(first, f"{first}{number}")

    done = blueprint("scout", REQUEST, cwd=shop.path, preexec_fn=capped)

    assert (done.returncode, done.stderr) == (
        2,
        "blueprint: the repository has more than 500,000 files, the limit; narrow it with --path\n",
    )
    assert (
        brief_of("scout", REQUEST, "--path", "shop", cwd=shop.path, preexec_fn=capped)["scout"]["files"][0]["path"]
        == "shop/refunds.py"
    )


def test_the_limit_on_files_counts_what_is_in_scope(shop, monkeypatch):
    monkeypatch.setattr("nodes.repository.repository.FILE_LIMIT", 4)
    with pytest.raises(InputError, match="more than 4 files, the limit; narrow it with --path"):
        scout_alone(REQUEST, Options(repo=str(shop.path)))
    assert scout_alone(REQUEST, Options(repo=str(shop.path), paths=["shop"])).scout.files[0].path == "shop/refunds.py"


def test_huge_and_expanding_files_cost_only_themselves(shop):
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(15))
    shop.write(
        {
            "package.json": '{"dependencies": {"left": "^1"}}',
            ".agents.yml": bomb,
            ".agents/lessons/deep.md": f"---\na: {'[' * 60}{']' * 60}\n---\n",
            ".grid/keep": "",
        }
    )
    for name in ("shop/refund_table.py", "package-lock.json", ".grid/config.json", ".agents/lessons/big.md"):
        sparse(shop.path / name, 4096 * MIB)

    brief = brief_of(REQUEST, cwd=shop.path, preexec_fn=capped)

    assert brief["scout"]["files"][0]["path"] == "shop/refunds.py"
    assert any("shop/refund_table.py" in entry and "1 MiB" in entry for entry in brief["coverage"]["not_covered"])
    for name, limit in {
        "package-lock.json": "50 MiB",
        "config.json": "1 MiB",
        "big.md": "1 MiB",
        "deep.md": "50 levels",
        ".agents.yml": "aliases",
    }.items():
        assert any(name in warning and limit in warning for warning in brief["warnings"]), name


def header(name, size=0):
    member = tarfile.TarInfo(f"top/{name}")
    member.size = size
    return member.tobuf()


def unpacks_past_the_limit():
    return gzip.compress(header("zeros", 2048 * MIB)) + gzip.compress(bytes(16 * MIB)) * 129


def has_too_many_members():
    return gzip.compress(b"".join(header(number) for number in range(100_001)) + bytes(1024), 1)


@pytest.mark.parametrize(("build", "limit"), [(unpacks_past_the_limit, "1 GiB"), (has_too_many_members, "100,000")])
def test_an_archive_past_a_limit_fails_its_topic(shop, archives, server, build, limit):
    archive = server.routes[archives["payclient"]] = build()
    server.routes["/simple/payclient/"].body["files"][0] |= {
        "hashes": {"sha256": hashlib.sha256(archive).hexdigest()},
        "size": len(archive),
    }

    brief = brief_of(REQUEST, "--library", "payclient", "--library", "jobqueue", cwd=shop.path, preexec_fn=capped)

    assert [topic["status"] for topic in brief["research"][:2]] == ["failed", "answered"]
    assert limit in brief["research"][0]["cause"]
