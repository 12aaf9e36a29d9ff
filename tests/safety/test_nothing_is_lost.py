"""The user's own files, and other tools', stay whole and visible."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.support.cli import REQUEST, blueprint
from tests.support.running import resume, run


def test_a_run_named_like_another_tools_note_leaves_the_note(shop):
    shop.write({".grid/research/auth.md": "theirs"})

    run(REQUEST, shop, offline=True, run_id="auth")

    assert (shop.path / ".grid/research/auth.md").read_text() == "theirs"
    assert shop.git("status", "--porcelain", "--untracked-files=all") == "?? .grid/research/auth.md"
    assert REQUEST in blueprint("show", "auth", cwd=shop.path).stdout


def test_a_state_folder_among_the_users_files_hides_none_of_them(shop):
    shop.write({"research/plan.md": "mine", "runs/monday.csv": "mine", "scout/.gitignore": "mine\n"})

    assert blueprint(REQUEST, "--offline", "--state-dir", ".", cwd=shop.path).returncode == 0

    untracked = shop.git("status", "--porcelain", "--untracked-files=all")
    assert all(f"?? {path}" in untracked for path in ("research/plan.md", "runs/monday.csv", "scout/.gitignore"))
    assert (shop.path / "scout/.gitignore").read_text() == "mine\n"


def test_a_private_file_stays_private(shop, tmp_path):
    (out := tmp_path / "brief.md").touch(mode=0o600)

    blueprint("scout", REQUEST, "--out", out, cwd=shop.path)

    assert (REQUEST in out.read_text(), out.stat().st_mode & 0o777) == (True, 0o600)


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["skill", "levels"], "write ./levels"),
        (["check", "the", "login", "flow"], "blueprint run -- 'check the login flow'"),
        (["- add paging"], "blueprint run -- '- add paging'"),
    ],
)
def test_a_request_that_reads_as_a_command_gets_a_hint_and_writes_nothing(shop, words, hint):
    done = blueprint(*words, cwd=shop.path)

    assert (done.returncode, shop.git("status", "--porcelain", "--ignored")) == (2, "")
    assert hint in done.stderr


def test_a_closed_stdout_is_named(shop):
    done = blueprint("scout", REQUEST, cwd=shop.path, preexec_fn=lambda: os.close(1))
    assert (done.returncode, "stdout is closed" in done.stderr) == (2, True)


def test_a_finished_run_keeps_its_brief_and_its_last_state_alone(shop, archives):
    brief = run(REQUEST, shop, libraries=["payclient"], run_id="done")

    with closing(sqlite3.connect(shop.path / ".grid/runs/done.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM checkpoints").fetchone() == (1,)
    assert resume("done", shop) == brief
