import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client

from graphs.blueprint import api
from graphs.blueprint.mcp_server import build_server
from tests.support.cli import blueprint, brief_of
from tests.support.package_index import PackageIndex, zipped

CHANGELOG = "# Changes\n\n## 2.0.0\n\n- `boil` takes Celsius.\n\n## 1.0.0\n\n- The first release.\n"
SOURCE = 'def boil(degrees):\n    """Heat it. ``` \x1b[2J"""\n'


@pytest.fixture
def project(git_repo, server, monkeypatch):
    index = PackageIndex(server).use(monkeypatch)
    for version in ("1.0.0", "2.0.0"):
        files = {"kettle.py": SOURCE, "CHANGELOG.md": CHANGELOG}
        index.publish_pypi("kettle", version, files, metadata="License: MIT\nRequires-Dist: water>=2")
    git_repo.commit({"requirements.txt": "kettle==1.0.0\n"})
    return git_repo


def test_the_projects_version_is_read(project):
    library = brief_of("library", "kettle", "boil", cwd=project.path)

    assert (library["package"], library["version"]) == ("kettle", "1.0.0")
    assert library["version_from"] == "the one that the project locks or pins for requirements.txt"
    assert Path(library["path"], "kettle.py").read_text() == SOURCE
    assert library["declaration"]["import_path"] == "kettle.boil"
    assert library["manifest"]["requires"] == {"water": ">=2"}
    assert [sent["what"] for sent in library["sent"]] == ["package names and versions"]
    assert sorted(path.name for path in project.path.iterdir()) == [".git", "requirements.txt"]


def test_a_second_call_sends_nothing(project):
    api.library("kettle", repo=project.path)

    assert api.library("kettle", repo=project.path).sent == []


def test_latest_gives_the_changelog_of_an_upgrade(project):
    library = api.library("kettle@latest", repo=project.path, since="1.0.0")

    assert [(entry.version, entry.text) for entry in library.changelog] == [("2.0.0", "- `boil` takes Celsius.")]


def test_an_unlocked_dependency_gets_the_newest_that_fits(project):
    project.write({"requirements.txt": "kettle<2\n"})

    assert api.library("kettle", repo=project.path).version == "1.0.0"


def test_it_works_outside_a_project(project, tmp_path):
    assert brief_of("library", "pypi:kettle", cwd=tmp_path)["version_from"] == "the newest in the index"


def test_a_quote_cannot_close_its_fence_or_control_the_terminal(project):
    page = blueprint("library", "kettle", "boil", cwd=project.path).stdout

    assert '````\ndef boil(degrees):\n    """Heat it. ``` \ufffd[2J"""\n````' in page


def test_a_private_name_is_not_sent(project, server):
    project.write({"requirements.txt": "kettle @ git+https://git.example/kettle.git\n"})

    assert "does not come from the package index" in blueprint("library", "kettle", cwd=project.path).stderr
    assert server.received == []


def test_nothing_is_fetched_if_the_settings_stop_outside_research(project, server):
    project.write({".grid/config.json": '{"research": {"researcher": {"enabled": false}}}'})

    assert "the settings allow no download" in blueprint("library", "kettle", cwd=project.path).stderr
    assert server.received == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pip:kettle"], "there is no ecosystem 'pip'"),
        (["../kettle"], "write it as [ECOSYSTEM:]NAME[@VERSION]"),
        (["kettle@9.0.0"], "the index has no release 9.0.0 of kettle; its newest is 2.0.0"),
        (["kettle", "how to boil"], "is not a symbol"),
        (["kettle", "--since", "May"], "--since takes a version"),
        (["kettle", "--since", "2.0.0"], "--since 2.0.0 is after kettle 1.0.0"),
        (["kettle", "--repo", "nowhere"], "does not exist"),
    ],
)
def test_bad_input_gets_a_clear_error(project, arguments, message):
    done = blueprint("library", *arguments, cwd=project.path)

    assert done.returncode == 2
    assert message in done.stderr


def test_an_ecosystem_is_not_guessed(project, server):
    project.write({"package.json": json.dumps({"dependencies": {"kettle": "1.0.0"}})})

    assert "write pypi:kettle or npm:kettle" in blueprint("library", "kettle", cwd=project.path).stderr
    assert "give its ecosystem" in blueprint("library", "teapot", cwd=project.path).stderr
    assert server.received == []


def test_a_source_jar_on_this_machine_is_read(tmp_path):
    jar = Path.home() / ".m2/repository/org/acme/kettle/1.0.0/kettle-1.0.0-sources.jar"
    jar.parent.mkdir(parents=True)
    jar.write_bytes(zipped({"META-INF/MANIFEST.MF": "", "org/acme/Pot.java": "package org.acme;\npublic class Pot {}"}))

    library = brief_of("library", "maven:org.acme:kettle@1.0.0", "Pot", "--offline", cwd=tmp_path)

    assert library["declaration"]["import_path"] == "org.acme.Pot"


def test_an_agent_gets_the_folder_and_the_declaration(project):
    async def call():
        async with Client(build_server(api.Options(repo=project.path))) as client:
            return await client.call_tool("library", {"package": "kettle", "symbol": "boil"})

    result = asyncio.run(call()).structured_content

    assert Path(result["path"], "CHANGELOG.md").read_text() == CHANGELOG
    assert "def boil(degrees):" in result["page"]


def test_it_imports_no_langgraph(project):
    script = (
        "import sys; from graphs.blueprint.cli.commands import run_command; run_command();"
        "print([name for name in sys.modules if name.startswith(('langgraph', 'langchain'))])"
    )
    command = [sys.executable, "-c", script, "library", "kettle", "boil", "--repo", project.path]

    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.endswith("\n[]\n")
