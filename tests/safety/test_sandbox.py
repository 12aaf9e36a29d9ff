"""Blueprint in a process that may not `send()` on a socket pair, as in the sandboxes of some coding agents."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.graphs.test_mcp import program, talk
from tests.support.cli import PROGRAM, REQUEST, start, wait_until
from tests.support.model_server import ModelServer

ROOT = Path(__file__).parents[2]
HUNG_AFTER_SECONDS = 90
REFUSE_SEND = """
import socket

def send(self, *arguments):
    if self.family == socket.AF_UNIX:
        raise PermissionError(1, "Operation not permitted")
    return super(socket.socket, self).send(*arguments)

socket.socket.send = send
"""


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    """Every Python that the test starts has its `send()` refused."""
    folder = tmp_path / "sandbox"
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(REFUSE_SEND)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(folder), str(ROOT)]))


@pytest.fixture
def hanging_archive(archives, server):
    server.routes[archives["payclient"]] = lambda _: server.stopping.wait() and None
    return archives["payclient"]


def output_of(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=HUNG_AFTER_SECONDS)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_sandbox_refuses_send():
    sending = "import socket; left, right = socket.socketpair(); left.send(b'x')"
    assert b"PermissionError" in subprocess.run([sys.executable, "-c", sending], capture_output=True).stderr


def test_a_run_finishes_and_can_be_checked(shop):
    assert json.loads(output_of(*PROGRAM, REQUEST, "--offline", "--json", cwd=shop.path))["status"] == "complete"
    assert output_of(*PROGRAM, "check", cwd=shop.path).startswith("Still true")


def test_the_time_limit_holds(hanging_archive):
    question = ["ask", "How do I retry?", "--library", "pypi:payclient@1.2.0"]
    assert json.loads(output_of(*PROGRAM, *question, "--time-limit", "3", "--json"))["status"] == "partial"


def test_sigterm_stops_a_run_which_then_resumes(shop, server, hanging_archive):
    process = start(REQUEST, "--library", "pypi:payclient", "--run-id", "stopped", cwd=shop.path)
    try:
        wait_until(lambda: hanging_archive in server.paths)
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=HUNG_AFTER_SECONDS)
    finally:
        process.kill()

    assert process.returncode == 143
    assert json.loads(output_of(*PROGRAM, "resume", "--offline", "--json", cwd=shop.path))["run_id"] == "stopped"


def test_the_python_api_finishes(shop):
    script = (
        f"from graphs.blueprint import api; print(api.research({REQUEST!r}, options=api.Options(offline=True)).status)"
    )
    assert output_of(sys.executable, "-P", "-c", script, cwd=shop.path) == "complete\n"


def test_the_mcp_server_answers(shop):
    async def conversation(client):
        return await client.call_tool("scout", {"request": REQUEST}, read_timeout_seconds=HUNG_AFTER_SECONDS)

    assert talk(program(shop.path), conversation).structured_content["status"] == "complete"


def test_doctor_reaches_the_model(shop, start_server, monkeypatch):
    ModelServer(start_server()).use(monkeypatch)
    report = output_of(*PROGRAM, "doctor", "--sources", "tools", "--model", "ollama:stand-in", cwd=shop.path)
    assert "structured output works" in report


def test_no_module_starts_a_plain_asyncio_loop():
    plain_loop = re.compile(r"(?:asyncio|anyio)\.(?:run|Runner|new_event_loop)[(,]")
    modules = [path for package in ("graphs", "nodes", "state", "configs") for path in (ROOT / package).rglob("*.py")]
    assert [path.name for path in modules if plain_loop.search(path.read_text())] == ["event_loop.py"]
