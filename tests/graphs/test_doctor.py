import json
import sqlite3

import pytest
from click.testing import CliRunner

from configs.options import Options
from configs.roster import RosterEntry, load_roster
from graphs.blueprint.cli.checks import doctor_command
from graphs.blueprint.doctor import check_folder, check_git, check_sqlite
from tests.support.model_server import ModelServer, sensible
from tests.support.outside import http_tool, notes_server, write_tools
from tests.support.package_index import PackageIndex
from tests.support.server import Answer


@pytest.fixture
def doctor(git_repo):
    def run(*flags):
        done = CliRunner().invoke(
            doctor_command,
            ["--repo", str(git_repo.path), "--json", *flags],
            standalone_mode=False,
            catch_exceptions=False,
        )
        return done.return_value, {
            check["name"]: (check["status"], check["detail"]) for check in json.loads(done.stdout)["checks"]
        }

    return run


def test_a_sound_set_up_passes_and_leaves_nothing_behind(doctor, git_repo, server, monkeypatch):
    index = PackageIndex(server).use(monkeypatch)
    index.publish_pypi("pip", "1.0", {"README.md": "pip"})
    index.publish_npm("semver", "1.0.0", {"README.md": "semver"})

    exit_code, checks = doctor()

    assert exit_code == 0
    assert [name for name, (status, _) in checks.items() if status == "ok"] == [
        "git",
        "SQLite",
        "state folder",
        "cache folder",
        "agents",
        "Python index",
        "npm registry",
    ]
    assert checks["web search"] == checks["advisories"] == ("off", "add --web")
    assert [path.name for path in git_repo.path.iterdir()] == [".git"]


def test_each_fault_says_what_to_do(doctor, server, tmp_path, monkeypatch):
    server.routes.update({"/search": Answer(status=403), "/v1/query": {}, "/books": {}, "/locked": Answer(status=401)})
    monkeypatch.setenv("SEARXNG_URL", server.url)
    monkeypatch.setenv("BLUEPRINT_OSV_URL", server.url)
    monkeypatch.setenv("BLUEPRINT_EMBEDDINGS", str(tmp_path))
    http = [http_tool(f"{server.url}/{name}", name) for name in ("books", "locked", "empty")]
    http += [
        http_tool(server.url + "/write", "write", method="POST"),
        http_tool(server.url, "keyless", headers={"X-Id": "${SHELF_KEY}"}),
    ]
    tools = write_tools(
        tmp_path, http, [notes_server(), notes_server("absent") | {"command": str(tmp_path / "nothing")}]
    )

    exit_code, checks = doctor("--sources", "tools", "--web", "--tools", tools, "--semantic")

    assert exit_code == 1
    assert [name for name, (status, _) in checks.items() if status == "failed"] == [
        "SearXNG",
        "tool keyless",
        "tool locked",
        "tool absent",
        "embeddings",
    ]
    assert "add json to search.formats" in checks["SearXNG"][1]
    assert "set SHELF_KEY" in checks["tool keyless"][1]
    assert checks["tool notes:lookup"] == checks["tool books"] == ("ok", "answers")
    assert "/write" not in server.paths


def test_offline_asks_nothing(doctor, server, tmp_path, monkeypatch):
    PackageIndex(server).use(monkeypatch)
    monkeypatch.setenv("SEARXNG_URL", server.url)
    monkeypatch.setenv("BLUEPRINT_OSV_URL", server.url)

    exit_code, _ = doctor("--offline", "--web", "--tools", write_tools(tmp_path, [http_tool(server.url)]))

    assert (exit_code, server.received) == (0, [])


def test_what_the_machine_lacks_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PATH", str(tmp_path))

    def without_fts5(_):
        raise sqlite3.OperationalError("no such module: fts5")

    monkeypatch.setattr(sqlite3, "connect", without_fts5)

    assert check_git(tmp_path) == ("warning", "git", "not found, so history is not read; install git")
    assert "lacks FTS5" in check_sqlite().detail
    assert (
        check_folder("state", tmp_path / "file/state", "move it").detail
        == f"{tmp_path}/file/state cannot be written (Not a directory); move it"
    )


def test_the_inventory_names_broken_tools_and_shows_no_secret(tmp_path):
    tools = write_tools(
        tmp_path,
        [http_tool("https://ada:" + "marmalade@example.com/x?k=toast"), {"name": "half"}],
        [{"name": "notes", "command": "notes-server", "args": ["toast"]}],
    )

    found = load_roster(Options(tools=tools))

    assert found.tools == [
        RosterEntry("shelf", "http", "GET example.com"),
        RosterEntry("notes", "mcp", "runs notes-server"),
        RosterEntry("half", "broken", "`endpoint` is missing"),
    ]
    assert found.agents[:2] == [
        RosterEntry("Lead", "lead", "no tools"),
        RosterEntry("Web Researcher", "worker", "every tool"),
    ]


def test_the_model_is_tried_and_a_missing_key_is_named(doctor, server, monkeypatch):
    ModelServer(server, sensible).use(monkeypatch)
    flags = ("--sources", "tools", "--model", "anthropic:stand-in")

    assert doctor(*flags)[1]["model"][0] == "ok"
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    exit_code, checks = doctor(*flags)

    assert (exit_code, checks["model"][0]) == (1, "failed")
    assert "ANTHROPIC_API_KEY" in checks["model"][1]
