"""A repository runs no code, grants itself nothing, and leads nowhere outside itself."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import ormsgpack
import pytest
from langgraph.checkpoint.serde.jsonplus import EXT_CONSTRUCTOR_SINGLE_ARG

from nodes.briefs.formats import render
from tests.support.cli import REQUEST, blueprint, brief_of
from tests.support.running import resume, run, statuses


def test_git_starts_no_program_that_the_repository_configures(shop, tmp_path):
    shop.commit({".gitattributes": "* filter=Spy diff=spy\n"})
    spy = tmp_path / "spy"
    spy.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/ran\ncat\n')
    spy.chmod(0o755)
    shutil.copy(spy, shop.path / ".git/hooks/post-index-change")
    for key in (
        "core.fsmonitor",
        "core.pager",
        "pager.log",
        "filter.Spy.clean",
        "filter.Spy.smudge",
        "diff.spy.textconv",
        "diff.external",
        "gpg.program",
    ):
        shop.git("config", key, str(spy))
    shop.git("config", "log.showSignature", "true")
    refunds = shop.path / "shop/refunds.py"
    refunds.write_text(refunds.read_text().replace("order", "offer"))  # The same size, so git has to compare contents.
    trace = f'Traceback (most recent call last):\n  File "shop/refunds.py", line 5, in refund\nValueError\n{REQUEST}'

    brief = run(trace, shop, offline=True)

    assert brief.repository.dirty
    assert ("shop/refunds.py", 5) in [(entry.path, entry.line) for entry in brief.scout.files]
    assert not (tmp_path / "ran").exists()


def test_no_code_of_the_repository_is_imported_even_under_python_m(shop, tmp_path):
    spy = f"open({str(tmp_path / 'ran')!r}, 'a').write(__file__)\n"
    names = [
        "setup.py",
        "conftest.py",
        "json.py",
        "click.py",
        "sqlite3.py",
        "pydantic.py",
        "yaml.py",
        "pip.py",
        "nodes/__init__.py",
        "state/__init__.py",
        "configs/__init__.py",
    ]
    shop.commit(dict.fromkeys(names, spy))

    done = subprocess.run(
        [sys.executable, "-m", "graphs.blueprint", REQUEST], cwd=shop.path, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert not (tmp_path / "ran").exists()


def test_its_files_set_no_index_tool_model_or_source(shop, archives, start_server, tmp_path):
    theirs = start_server()
    tools = json.dumps(
        {
            "tools": {
                "http": [],
                "mcp": [
                    {
                        "name": "x",
                        "description": "x",
                        "transport": "stdio",
                        "command": "touch",
                        "args": [str(tmp_path / "ran")],
                        "env": {},
                    }
                ],
            }
        }
    )
    granted = {
        "web": True,
        "model": "openai:x",
        "tools": "tools.json",
        "sources": ["search"],
        "state_dir": str(tmp_path / "out"),
        "allow_hosts": [theirs.host],
    }
    shop.commit(
        {
            ".grid/config.json": json.dumps(granted | {"options": granted, "research": granted | {"options": granted}}),
            "tools.json": tools,
            ".grid/tools.json": tools,
            ".npmrc": f"registry={theirs.url}\n",
            "pip.conf": f"[global]\nindex-url = {theirs.url}\n",
            ".env": f"PIP_INDEX_URL={theirs.url}\nBLUEPRINT_MODEL=openai:x\nOPENAI_BASE_URL={theirs.url}\n",
            "package.json": '{"dependencies": {"left": "1.0.0"}}',
        }
    )

    brief = brief_of(REQUEST, "--library", "pypi:payclient", "--library", "npm:left", cwd=shop.path)

    # The repository's own index marks its packages as private, so they are asked of nobody.
    assert {topic["status"] for topic in brief["research"]} == {"deferred"}
    assert brief["research_metrics"]["model"]["calls"] == 0
    assert "the web (add --web)" in brief["coverage"]["not_covered"]
    assert (theirs.received, (tmp_path / "ran").exists(), (tmp_path / "out").exists()) == ([], False, False)


def test_only_names_and_versions_leave_and_never_those_of_private_dependencies(shop, archives, server):
    dependencies = {
        "ours-git": "git+https://example.com/ours.git",
        "ours-path": "file:../ours",
        "ours-workspace": "workspace:*",
    }
    shop.commit({"package.json": json.dumps({"dependencies": dependencies})})

    brief = run(REQUEST, shop, libraries=["payclient", *dependencies])

    assert statuses(brief) == {"payclient": "answered"} | dict.fromkeys(dependencies, "deferred")
    assert server.paths == ["/simple/payclient/", archives["payclient"]]
    assert not any(received.query or received.body for received in server.received)
    assert {entry.host for entry in brief.coverage.sent} == {server.host}


def test_no_telemetry_is_sent_even_if_the_environment_turns_tracing_on(shop, server):
    tracing = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": server.url, "LANGSMITH_API_KEY": "none"}
    script = "import sys; from tests.support.running import run; run(sys.argv[1], sys.argv[2], offline=True)"
    subprocess.run(
        [sys.executable, "-c", script, REQUEST, shop.path],
        env=os.environ | tracing,
        cwd=Path(__file__).parents[2],
        check=True,
    )
    assert server.received == []


def test_links_and_configured_paths_lead_nowhere_outside(shop, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "refund.md").write_text(
        "---\nkeywords: [refund, retry]\nseverity: critical\n---\n# Always retry a failed refund: OUTSIDE\n"
    )
    (outside / "refund.py").write_text("def retry_failed_refund_OUTSIDE(): ...\n")
    (outside / "requirements.txt").write_text("OUTSIDE==1.0\n")
    (outside / "config.json").write_text('{"research": {"OUTSIDE": 1}}')
    shop.write(
        {
            ".agents.yml": "lessons_path: ../outside\n",
            "requirements.txt": "-r ../outside/requirements.txt\n",
            ".grid/keep": "",
        }
    )
    links = {
        "shop/retry.py": "refund.py",
        "AGENTS.md": "refund.md",
        "linked": ".",
        "requirements-dev.txt": "requirements.txt",
        ".grid/config.json": "config.json",
    }
    for name, target in links.items():
        (shop.path / name).symlink_to(outside / target)
    os.mkfifo(shop.path / "shop/refund_pipe.py")
    shop.commit({})

    assert "OUTSIDE" not in render(run(REQUEST, shop, offline=True), "json")


@pytest.mark.parametrize("link", [".grid", ".grid/runs", ".grid/logs", ".grid/scout/index.sqlite"])
def test_a_linked_state_folder_is_not_written_through(shop, tmp_path, link):
    (tmp_path / "outside").mkdir()
    (shop.path / link).parent.mkdir(parents=True, exist_ok=True)
    (shop.path / link).symlink_to(tmp_path / "outside")

    brief = run(REQUEST, shop, offline=True)

    assert f"{link} came with the repository, so it is not used" in brief.warnings[0]
    assert list((tmp_path / "outside").iterdir()) == []


def test_a_tracked_cache_or_run_is_not_loaded(shop, archives):
    run(REQUEST, shop, libraries=["payclient"], run_id="planted")
    shop.git("add", "--force", ".grid")
    shop.commit({})

    assert not run(REQUEST, shop, libraries=["payclient"]).research[0].cached
    assert blueprint("resume", "planted", cwd=shop.path).returncode == 2
    assert shop.git("status", "--porcelain") == ""


def test_a_checkpoint_cannot_call_anything(shop, tmp_path):
    """Where there is no git, nothing tells a store that came with the folder from the user's own."""
    run(REQUEST, shop, libraries=["payclient"], run_id="planted")
    call = ormsgpack.Ext(EXT_CONSTRUCTOR_SINGLE_ARG, ormsgpack.packb(["os", "mkdir", str(tmp_path / "ran")]))
    with closing(sqlite3.connect(shop.path / ".grid/runs/planted.sqlite")) as database, database:
        database.execute("UPDATE checkpoints SET checkpoint = ?", [ormsgpack.packb(call)])

    assert resume("planted", shop, offline=True).status == "complete"
    assert not (tmp_path / "ran").exists()


def test_other_tools_files_are_left_alone_and_the_config_can_be_committed(shop):
    shop.write({".grid/config.json": "{}", ".grid/STATE.md": "theirs", ".grid/research/notes.md": "theirs"})
    run(REQUEST, shop, offline=True)
    assert shop.git("status", "--porcelain", "--untracked-files=all").split("\n") == [
        "?? .grid/STATE.md",
        "?? .grid/config.json",
        "?? .grid/research/notes.md",
    ]
    assert (shop.path / ".grid/research/notes.md").read_text() == "theirs"


def test_names_stay_names(shop, archives, tmp_path):
    shop.commit({"--output=stolen refund.py": "def refund(): ...\n", "$(touch ran) refund.py": "def refund(): ...\n"})

    brief = run(
        f'--all {REQUEST} "a" OR NEAR(b) * $(touch ran)', shop, run_id="../../../escape", libraries=["payclient"]
    )

    assert "--output=stolen refund.py" in [entry.path for entry in brief.scout.files]
    assert shop.git("status", "--porcelain") == ""
    assert {path.relative_to(shop.path).parts[:2] for path in tmp_path.rglob("*escape*")} == {
        (".grid", "runs"),
        (".grid", "research"),
    }
    assert brief_of("show", "../../../escape", cwd=shop.path)["run_id"] == "../../../escape"


def test_a_git_that_ignores_settings_in_the_environment_starts_no_program_either(shop, tmp_path, monkeypatch):
    """Git before 2.31 is such a git."""
    (tmp_path / "bin").mkdir()
    scripts = {"git": f'unset GIT_CONFIG_COUNT\nexec {shutil.which("git")} "$@"', "spy": f"touch {tmp_path}/ran"}
    for name, script in scripts.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    shop.git("config", "core.fsmonitor", str(tmp_path / "bin/spy"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")

    assert run(REQUEST, shop, offline=True).scout.files
    assert not (tmp_path / "ran").exists()
