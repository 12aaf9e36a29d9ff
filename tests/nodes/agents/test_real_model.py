"""A real, very small model through a real Ollama. What it writes varies; what code makes of it must not."""

import pytest

from nodes.agents.models.probe import probe
from tests.support.cli import REQUEST, SHOP, readme
from tests.support.ollama import MODEL, ollama_server
from tests.support.running import run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def ollama_host():
    with ollama_server() as environment:
        yield environment["OLLAMA_HOST"]


@pytest.fixture(autouse=True)
def leading_to_ollama(home, ollama_host, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama_host)
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://{ollama_host}/v1")
    monkeypatch.setenv("BLUEPRINT_MODEL_TIMEOUT", "600")


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_structured_output_works_through_both_of_ollamas_apis(provider):
    assert "structured output works" in probe(f"{provider}:{MODEL}")


def test_a_whole_run(shop, archives, ollama_host):
    # Ollama answers one call at a time, so workers side by side would spend their time in its queue.
    shop.write(
        {".grid/config.json": '{"research": {"researcher": {"max_researchers_parallel": 1, "timeout_seconds": 600}}}'}
    )

    brief = run(REQUEST, shop, libraries=["payclient"], model=f"ollama:{MODEL}").model_dump()

    assert brief["status"] == "complete", brief["partial_because"]
    assert brief["review"]["verdict"] in ("approved", "stalled", "capped")
    assert "shop/refunds.py" in [file["path"] for file in brief["scout"]["files"]]
    usage = brief["research_metrics"]["model"]
    assert usage["calls"] >= 6
    assert usage["tokens_in"] > usage["tokens_out"] > 0
    assert ollama_host in [entry["host"] for entry in brief["coverage"]["sent"]]
    for item in brief["evidence"].values():
        source = {
            "file": SHOP.get(item.get("path")),
            "package": readme(item.get("package")),
            "commit": "Refund cancelled orders",
        }
        assert item["quote"] in source[item["kind"]]
    statements = [*brief["answer"], *(finding for result in brief["research"] for finding in result["findings"])]
    assert all(each["evidence"] and set(each["evidence"]) <= set(brief["evidence"]) for each in statements)
