import asyncio
import json
import os
import sys
from pathlib import Path

import pytest

from nodes.passages.source import SourceFailure
from state.research import Sent, Topic
from tests.support.outside import Outside, notes_server, quotes, write_tools

KEY = "orange-marmalade"
TOPIC = Topic(question="Who approves refunds?", kind="question")
SILENT = "import json, os, time; open(os.environ['NOTES_STARTED'], 'w').write(json.dumps({'pid': os.getpid()})); time.sleep(600)"


@pytest.fixture
def started(tmp_path):
    return tmp_path / "started.json"


def is_running(started):
    try:
        os.kill(json.loads(started.read_text())["pid"], 0)
    except ProcessLookupError:
        return False
    return True


def script(name, code, **env):
    return notes_server(name, **env) | {"args": ["-c", code]}


def test_without_a_model_only_the_reading_tool_is_asked_outside_the_repository(git_repo, started, monkeypatch):
    monkeypatch.chdir(git_repo.path)
    outside = Outside(
        repo=str(git_repo.path), tools=write_tools(git_repo.path, mcp=[notes_server(NOTES_STARTED=str(started))])
    )

    async def work(sources):
        again = await asyncio.create_task(outside.sources.open())
        assert [source.name for source in again] == list(sources) == ["notes:lookup"]
        return [
            await sources["notes:lookup"].search(TOPIC, query) for query in (TOPIC.question, "Where is the stapler?")
        ]

    found, missing = outside.use(work)

    assert (quotes(found), quotes(missing)) == (
        ["Refunds are approved by the duty manager within three working days."],
        [],
    )
    assert not Path(json.loads(started.read_text())["cwd"]).is_relative_to(git_repo.path)
    assert outside.http.sent == [Sent(host="MCP server notes", what="questions and tool arguments")]
    assert not is_running(started)


def test_errors_keys_and_a_server_that_dies(tmp_path, started):
    outside = Outside(
        with_model=True,
        allow_tools=["notes:erase", "notes:misbehave"],
        tools=write_tools(tmp_path, mcp=[notes_server(NOTES_STARTED=str(started), NOTES_KEY=KEY)]),
    )

    async def work(sources):
        async def outcome(how, size=0):
            try:
                return quotes(await sources["notes:misbehave"].call(TOPIC, {"how": how, "size": size}))
            except SourceFailure as failure:
                return str(failure)

        assert sources["notes:erase"].input_schema["properties"]["login"]["default"] == "[REDACTED]"
        return [
            await outcome("echo"),
            await outcome("error"),
            await outcome("flood", 11 * 2**20),
            await outcome("exit"),
            await outcome("echo"),
        ]

    assert outside.use(work) == [
        ["Signed in with [REDACTED] today."],
        "notes:misbehave failed: Signed in with [REDACTED] today.",
        "notes:misbehave sent more than the limit of 10 MiB",
        "notes:misbehave failed: Connection closed",
        "notes:misbehave failed: Connection closed",
    ]
    assert json.loads(started.read_text())["cwd"] == str(tmp_path)


def test_a_call_that_hangs_times_out_and_its_server_is_ended(tmp_path, started, monkeypatch):
    outside = Outside(with_model=True, tools=write_tools(tmp_path, mcp=[notes_server(NOTES_STARTED=str(started))]))

    async def work(sources):
        monkeypatch.setenv("BLUEPRINT_MCP_TIMEOUT", "0.2")
        await sources["notes:misbehave"].call(TOPIC, {"how": "hang", "size": 0})

    with pytest.raises(SourceFailure, match=r"notes:misbehave did not answer in 0\.2 s"):
        outside.use(work)
    assert not is_running(started)


def test_a_server_that_fails_to_start_costs_only_itself(tmp_path, capfd, caplog):
    crash = "import os, sys; print('junk', os.environ['NOTES_KEY'], flush=True); sys.exit('bad login ' + os.environ['NOTES_KEY'])"
    servers = [
        notes_server("absent") | {"command": str(tmp_path / "nothing")},
        script("crash", crash, NOTES_KEY=KEY),
        notes_server(),
    ]
    outside = Outside(tools=write_tools(tmp_path, mcp=servers))

    assert list(outside.open()) == ["notes:lookup"]
    assert outside.sources.warnings == [
        f"MCP server absent failed: `{tmp_path}/nothing` could not be run (No such file or directory); it was left out",
        "MCP server crash failed: Connection closed; it last said: bad login [REDACTED]; it was left out",
    ]
    assert KEY not in "".join(capfd.readouterr()) + caplog.text


def test_a_server_that_never_greets_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setenv("BLUEPRINT_MCP_TIMEOUT", "0.2")
    outside = Outside(tools=write_tools(tmp_path, mcp=[script("mute", "import sys; sys.stdin.read()")]))

    assert outside.open() == {}
    assert outside.sources.warnings == [
        "MCP server mute did not answer in 0.2 s (the limit is BLUEPRINT_MCP_TIMEOUT); it was left out"
    ]


def test_closing_while_a_server_starts_ends_it(tmp_path, started):
    outside = Outside(tools=write_tools(tmp_path, mcp=[script("mute", SILENT, NOTES_STARTED=str(started))]))

    async def interrupt():
        opening = asyncio.create_task(outside.sources.open())
        while not (started.exists() and started.read_text()):
            await asyncio.sleep(0.02)
        opening.cancel()
        await outside.sources.close()

    asyncio.run(interrupt())

    assert not is_running(started)


@pytest.mark.parametrize("options", [{"offline": True}, {"sources": ["packages"]}])
def test_no_server_starts_unless_tools_are_allowed(tmp_path, started, options):
    server = {"name": "notes", "command": sys.executable, "args": ["-c", f"open({str(started)!r}, 'w')"]}

    assert Outside(tools=write_tools(tmp_path, mcp=[server]), **options).open() == {}
    assert not started.exists()


def test_a_model_is_not_offered_a_tool_that_is_not_marked_as_reading(tmp_path, started):
    outside = Outside(with_model=True, tools=write_tools(tmp_path, mcp=[notes_server(NOTES_STARTED=str(started))]))

    assert "notes:erase" not in outside.open()
    assert "notes:erase" in outside.sources.not_covered[0]


def test_a_server_is_not_taken_from_the_repositorys_folder_on_path(git_repo, tmp_path, monkeypatch):
    git_repo.commit({"bin/notes": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (git_repo.path / "bin/notes").chmod(0o755)
    monkeypatch.setenv("PATH", f"{git_repo.path}/bin{os.pathsep}{os.environ['PATH']}")
    tools = write_tools(tmp_path, mcp=[notes_server() | {"command": "notes"}])

    async def names(sources):
        return list(sources)

    assert Outside(repo=str(git_repo.path), tools=tools).use(names) == []
    assert not (tmp_path / "ran").exists()
