import json
import shutil
import socket
import sys

from graphs.blueprint.cli.integrations import STUDIO_ENVIRONMENT
from tests.support.cli import LIBRARIES, PROGRAM, REQUEST, blueprint, brief_of, lasting
from tests.support.hosting import PROJECT, free_port, serving


def test_langgraph_dev_gives_the_brief_of_the_command_line(shop, archives, tmp_path, monkeypatch, home):
    folder, port = tmp_path / "checkout", free_port()
    shutil.copytree(PROJECT / "graphs/blueprint/hosted", folder / "graphs/blueprint/hosted")
    shutil.copy(PROJECT / "langgraph.json", folder)
    monkeypatch.setenv("LANGGRAPH_CLI_NO_ANALYTICS", "1")
    command = [sys.executable, "-P", "-m", "langgraph_cli", "dev", "--no-browser", "--no-reload", "--port", port]
    run = {
        "assistant_id": "blueprint",
        "input": {"request": REQUEST, "repo": str(shop.path)},
        "context": {"libraries": LIBRARIES[1::2]},
    }

    with serving(command, port, tmp_path / "log", cwd=folder) as client:
        thread = client.post("/threads", json={}).json()["thread_id"]
        first = client.post(f"/threads/{thread}/runs/wait", json=run).json()
        again = client.post(f"/threads/{thread}/runs/wait", json=run).json()

    assert "brief" in first, first
    assert blueprint("show", first["brief"]["run_id"], cwd=shop.path).stdout == first["markdown"]
    assert [(topic["status"], topic["cached"]) for topic in first["brief"]["research"][:3]] == [("answered", False)] * 3
    assert [topic["cached"] for topic in again["brief"]["research"][:3]] == [True] * 3
    assert "Blocking call" not in (tmp_path / "log").read_text()
    shutil.rmtree(shop.path / ".grid")
    shutil.rmtree(home / ".cache")
    assert lasting(first["brief"]) == lasting(brief_of(REQUEST, *LIBRARIES, cwd=shop.path))


def test_studio_starts_in_one_step_from_a_folder_of_its_own(shop, archives, tmp_path, home):
    shop.commit({".langgraph_api/.langgraph_ops.pckl": "not a pickle", "json.py": "raise SystemExit('shadowed')\n"})
    port = free_port()
    run = {"assistant_id": "blueprint", "input": {"request": REQUEST}, "stream_mode": "updates"}

    with serving([*PROGRAM, "studio", "--no-browser", "--port", port], port, tmp_path / "log", cwd=shop.path) as client:
        assistant = client.post("/assistants/search", json={}).json()[0]["assistant_id"]
        schemas = client.get(f"/assistants/{assistant}/schemas").json()
        stream = client.post("/runs/stream", json=run, headers={"Origin": "https://smith.langchain.com"})
        from_another_site = client.post("/runs/wait", json=run, headers={"Origin": "https://example.com"})
        mistaken = client.post("/runs/wait", json=run | {"input": {"request": REQUEST, "repo": "nowhere"}}).json()

    assert list(schemas["input_schema"]["properties"]) == ["request", "repo"]
    assert schemas["input_schema"]["required"] == ["request"]
    settings = schemas["context_schema"]["properties"]
    assert {"offline", "decided", "model"} <= set(settings)
    assert [name for name, field in settings.items() if not field.get("description")] == []
    events = [json.loads(line[6:]) for line in stream.text.splitlines() if line.startswith("data: ")][1:]
    updates = {step: update for event in events for step, update in event.items()}
    assert [step for step, update in updates.items() if not update["step_summary"]] == []
    assert updates["scout"]["step_summary"].endswith("first: shop/refunds.py")
    assert updates["report"]["markdown"].startswith(f"# {REQUEST}\n")
    assert stream.headers["access-control-allow-origin"] == "https://smith.langchain.com"
    assert from_another_site.status_code == 403
    assert mistaken["__error__"]["message"] == f"the folder {shop.path}/nowhere does not exist"
    assert shop.git("status", "--porcelain") == ""
    assert (home / f".local/state/blueprint/studio/{port}/.langgraph_api").is_dir()


def test_a_port_in_use_is_refused_in_one_line(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = blueprint("studio", "--no-browser", "--port", port, cwd=shop.path, process=True)

    assert done.returncode == 2
    assert done.stderr == f"blueprint: port {port} cannot be used (Address already in use); choose one with --port\n"


def test_langgraph_json_is_as_private_as_the_command():
    assert json.loads((PROJECT / "langgraph.json").read_text())["env"] == STUDIO_ENVIRONMENT
