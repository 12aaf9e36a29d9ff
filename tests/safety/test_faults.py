"""Each fault of the index, a page or a tool gives a partial brief that names it, and `resume` completes it."""

import json

import pytest

from nodes.common.http import Http
from tests.support.cli import REQUEST, publish_shop_libraries
from tests.support.faults import FAULTS, faults
from tests.support.running import resume, run, statuses


def impatient(monkeypatch, fault):
    defaults = Http.__init__.__kwdefaults__
    monkeypatch.setitem(defaults, "backoff", 0)
    monkeypatch.setitem(defaults, "timeout", 0.3 if fault in ("hang", "drip") else 30)
    return defaults


def assert_partial_then_fixed(shop, cause, fix):
    broken = run(REQUEST, shop, libraries=["payclient"])
    assert (broken.status, statuses(broken), broken.scout.files[0].path) == (
        "partial",
        {"payclient": "failed"},
        "shop/refunds.py",
    )
    assert cause in broken.partial_because[0]

    fix()

    resumed = resume(repo=shop)
    assert (resumed.status, statuses(resumed), resumed.warnings) == ("complete", {"payclient": "answered"}, [])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_reply(shop, archives, server, monkeypatch, fault):
    route = "/simple/payclient/" if fault == "drip" else archives["payclient"]
    sound = server.routes[route]
    server.routes[route], cause = faults(server)[fault]
    defaults = impatient(monkeypatch, fault)

    assert_partial_then_fixed(shop, cause, lambda: (server.routes.update({route: sound}), defaults.update(timeout=30)))


def test_a_refused_connection(shop, server, monkeypatch):
    assert_partial_then_fixed(shop, "could not be reached", lambda: publish_shop_libraries(server, monkeypatch))


def test_a_wrong_hash(shop, archives, server):
    route = archives["payclient"]
    sound, server.routes[route] = server.routes[route], server.routes[archives["jobqueue"]]
    assert_partial_then_fixed(shop, "hash", lambda: server.routes.update({route: sound}))


@pytest.mark.parametrize("fault", [*FAULTS, "refused"])
@pytest.mark.parametrize("source", ["page", "tool"])
def test_a_faulty_page_or_tool(server, start_server, tmp_path, monkeypatch, source, fault):
    question, url = "How long does a refund take?", f"{server.url}/refunds"
    tool = {
        "name": "help",
        "description": "Refund help",
        "endpoint": url,
        "method": "GET",
        "parameters": {"q": {"type": "string", "required": True}},
    }
    (tmp_path / "tools.json").write_text(json.dumps({"tools": {"http": [tool], "mcp": []}}))
    server.routes["/refunds"], cause = faults(server).get(fault, (None, "could not be reached"))
    if fault == "refused":
        server.stop()
    defaults = impatient(monkeypatch, fault)

    if source == "page":
        broken = run(f"{question} See {url}", ask=True, sources=["docs"])
    else:
        broken = run(question, ask=True, tools=str(tmp_path / "tools.json"))
    assert broken.status == "partial" and cause in broken.partial_because[0]

    defaults["timeout"] = 30
    recovered_server = start_server(server.port) if fault == "refused" else server
    recovered_server.routes["/refunds"] = (
        "<main><h1>How long a refund takes</h1><p>A refund takes five days, however long ago you paid.</p></main>"
    )
    resumed = resume(broken.run_id)
    assert (resumed.status, resumed.research[0].status) == ("complete", "answered")


def test_an_mcp_server_that_does_not_start(shop, archives, tmp_path):
    server = {
        "name": "notes",
        "description": "Notes",
        "transport": "stdio",
        "command": str(tmp_path / "absent"),
        "args": [],
        "env": {},
    }
    (tmp_path / "tools.json").write_text(json.dumps({"tools": {"http": [], "mcp": [server]}}))

    broken = run(REQUEST, shop, libraries=["payclient"], tools=str(tmp_path / "tools.json"))
    assert (broken.status, statuses(broken), broken.research_metrics.cache.entries_cached) == (
        "partial",
        {"payclient": "answered"},
        0,
    )
    assert "MCP server notes failed" in broken.partial_because[0]

    (tmp_path / "tools.json").write_text('{"tools": {"http": [], "mcp": []}}')
    resumed = resume(repo=shop)
    assert (resumed.status, [visit.step for visit in resumed.research_metrics.steps].count("research")) == (
        "complete",
        1,
    )
