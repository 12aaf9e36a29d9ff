"""Nothing is lost: damaged and newer stores, a full disk, a read-only repository, and many runs at once."""

import ctypes
import json
import os
import resource
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from functools import partial

import pytest

from configs.errors import BlueprintError
from state.stores.files import write_atomically
from tests.support.cli import LIBRARIES, REQUEST, blueprint, brief_of, lasting, start
from tests.support.running import resume, run, statuses


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


def test_a_damaged_index_and_cache_are_rebuilt_with_a_warning(shop, archives):
    sound = run(REQUEST, shop, libraries=["payclient"])
    stores = [
        path
        for folder in ("scout", "research_cache")
        for path in (shop.path / ".grid" / folder).iterdir()
        if path.read_bytes().startswith(b"SQLite")
    ]
    assert len(stores) >= 2
    for path in stores:
        path.write_bytes(b"garbage " * 1000)

    again = run(REQUEST, shop, libraries=["payclient"])

    assert (again.status, again.scout.files, statuses(again)) == (
        "complete",
        sound.scout.files,
        {"payclient": "answered"},
    )
    assert [("index" in warning, "rebuilt" in warning) for warning in again.warnings] == [(True, True), (False, True)]


def test_a_damaged_run_is_set_aside_and_the_others_stand(shop):
    for name in ("sound", "damaged"):
        run(REQUEST, shop, run_id=name, offline=True)
    (shop.path / ".grid/runs/damaged.sqlite").write_bytes(b"garbage " * 1000)

    listing = blueprint("runs", "--json", cwd=shop.path)

    assert [row["run_id"] for row in json.loads(listing.stdout)] == ["sound"]
    assert "was set aside as damaged.sqlite.damaged-" in listing.stderr
    assert [path.read_bytes()[:7] for path in (shop.path / ".grid/runs").glob("damaged.sqlite.damaged-*")] == [
        b"garbage"
    ]
    assert brief_of("show", "damaged", cwd=shop.path)["request"] == REQUEST


@pytest.mark.parametrize("damage", ["pages", "contents"])
def test_a_run_whose_checkpoints_are_damaged_starts_again_from_its_request(shop, damage):
    run(REQUEST, shop, run_id="torn", libraries=["payclient"])
    path = shop.path / ".grid/runs/torn.sqlite"
    if damage == "pages":
        with closing(sqlite3.connect(path)) as database:
            [page] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'checkpoints'").fetchone()
        with path.open("r+b") as file:
            file.seek((page - 1) * 4096)
            file.write(b"\xff" * 4096)
    else:
        execute(path, "UPDATE checkpoints SET checkpoint = x'c1c1c1'")

    brief = resume("torn", shop, offline=True)

    assert (brief.scout.files[0].path, brief.request) == ("shop/refunds.py", REQUEST)
    assert list(path.parent.glob("torn.sqlite.damaged-*"))


def test_a_run_of_a_newer_version_is_refused_and_left_whole(shop):
    run(REQUEST, shop, run_id="new", libraries=["payclient"])
    path = shop.path / ".grid/runs/new.sqlite"
    execute(path, "UPDATE run SET record = json_set(record, '$.graph_version', 99)")
    with pytest.raises(BlueprintError, match="stored by version 99 of the graph"):
        resume("new", shop)

    execute(path, "PRAGMA user_version = 99")
    before = path.read_bytes()
    done = blueprint("resume", "new", cwd=shop.path)
    assert (done.returncode, path.read_bytes()) == (1, before)
    assert "written by a newer Blueprint (format 99); upgrade to open it" in done.stderr


def test_a_full_disk_gives_a_clear_error_and_a_run_that_resumes(shop, archives):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    full = blueprint(
        REQUEST,
        *LIBRARIES,
        "--run-id",
        "full",
        cwd=shop.path,
        preexec_fn=small_disk,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )

    assert full.returncode == 1 and "Traceback" not in full.stderr
    assert "disk may be full" in full.stderr.splitlines()[-1] and full.stderr.endswith(
        "To go on: blueprint resume full\n"
    )
    assert set(statuses(resume("full", shop)).values()) == {"answered"}


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "home/brief.md", "old")
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "home/brief.md", "new")
    assert [(path.name, path.read_text()) for path in (tmp_path / "home").iterdir()] == [("brief.md", "old")]


def without_roots_powers():
    """Root ignores file modes unless it gives up the capabilities that let it."""
    if os.geteuid() == 0:
        capbset_drop, dac_override, dac_read_search = 24, 1, 2
        for capability in (dac_override, dac_read_search):
            ctypes.CDLL(None).prctl(capbset_drop, capability, 0, 0, 0)


def test_a_read_only_repository_keeps_its_state_in_the_users_folder(shop, home):
    shop.path.chmod(0o555)
    try:
        brief = brief_of(REQUEST, "--offline", cwd=shop.path, preexec_fn=without_roots_powers)
        shown = brief_of("show", cwd=shop.path, preexec_fn=without_roots_powers)
    finally:
        shop.path.chmod(0o755)
    assert (brief["status"], shown["run_id"]) == ("complete", brief["run_id"])
    assert not (shop.path / ".grid").exists()
    assert list((home / ".local/state/blueprint").glob("repo-*/runs/*.sqlite"))


@contextmanager
def read_only(repo):
    """Gives a function that runs a command in the repository, none of whose files can be written meanwhile."""
    subprocess.run(["chmod", "-R", "a-w", repo.path], check=True)
    try:
        yield partial(brief_of, cwd=repo.path, preexec_fn=without_roots_powers)
    finally:
        subprocess.run(["chmod", "-R", "u+w", repo.path], check=True)


def test_the_runs_of_a_repository_that_became_read_only_are_read(shop):
    run(REQUEST, shop, run_id="earlier", offline=True)

    with read_only(shop) as command:
        assert [row["run_id"] for row in command("runs")] == ["earlier"]
        assert command("show")["run_id"] == "earlier"
        assert command("check")["still_true"] is True
        assert command("runs", "prune", "--older-than", "0") == {"runs": [], "logs": 0}


def test_a_conclusion_in_a_read_only_repository_outlasts_its_being_read_only(shop):
    run(REQUEST, shop, run_id="earlier", offline=True)

    with read_only(shop) as command:
        concluded = command("conclude", stdin='{"files": [{"path": "shop/catalogue.py"}]}')

    assert concluded["scout"]["files"][0]["path"] == "shop/catalogue.py"
    assert brief_of("show", cwd=shop.path)["scout"]["files"][0]["path"] == "shop/catalogue.py"
    assert [row["run_id"] for row in brief_of("runs", cwd=shop.path)] == ["earlier"]
    assert brief_of("runs", "prune", "--older-than", "0", cwd=shop.path)["runs"] == ["earlier"]
    assert brief_of("runs", cwd=shop.path) == []


def test_an_unreadable_folder_gives_a_partial_brief(shop):
    shop.write({"vault/notes.py": "def refund(): ...\n"})
    (shop.path / "vault").chmod(0)
    try:
        brief = brief_of("scout", REQUEST, cwd=shop.path, preexec_fn=without_roots_powers)
    finally:
        (shop.path / "vault").chmod(0o755)
    assert (brief["status"], brief["scout"]["absences"]) == ("partial", [])
    assert "vault" in brief["scout"]["inspect_by_hand"][0]


def test_sixteen_runs_at_once_all_complete_first_index_included(shop, archives):
    processes = [start(REQUEST, *LIBRARIES, "--json", "--fresh", cwd=shop.path) for _ in range(16)]
    outputs = [process.communicate(timeout=900) for process in processes]

    assert [process.returncode for process in processes] == [0] * 16, outputs
    briefs = [lasting(json.loads(output)) | {"coverage": None} for output, _ in outputs]
    assert (briefs[0]["status"], briefs[0]["warnings"]) == ("complete", [])
    assert all(brief == briefs[0] for brief in briefs)
    assert len(brief_of("runs", cwd=shop.path)) == 16
    assert shop.git("status", "--porcelain") == ""
