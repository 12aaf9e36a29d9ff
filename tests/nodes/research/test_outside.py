from types import SimpleNamespace

import pytest

from nodes.research.documents import Quoter
from nodes.research.outside import sort_by_preference
from state.evidence import Evidence
from tests.support.outside import Outside, http_tool, write_json, write_tools

URL = "http://127.0.0.1:9/books"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["shelf"]),
        ({"web": True}, ["WebSearch", "WebFetch", "shelf", "advisories"]),
        (
            {"web": True, "preference": ["absent", "shelf", "WebFetch"]},
            ["shelf", "WebFetch", "WebSearch", "advisories"],
        ),
        ({"sources": ["docs"]}, ["WebFetch"]),
        ({"web": True, "offline": True}, []),
    ],
)
def test_the_allowed_sources_come_in_the_preferred_order(home, monkeypatch, options, expected):
    monkeypatch.setenv("SEARXNG_URL", "http://127.0.0.1:9")
    write_tools(home / ".config/blueprint", [http_tool(URL)])

    assert list(Outside(**options).open()) == expected


def test_mcp_names_and_exas_new_name_are_understood():
    sources = [SimpleNamespace(name=name) for name in ("WebSearch", "team notes:lookup", "exa:web_search_exa")]

    ordered = sort_by_preference(sources, ["mcp__exa__get_code_context_exa", "mcp__team_notes__lookup", "WebSearch"])

    assert [source.name for source in ordered] == ["exa:web_search_exa", "team notes:lookup", "WebSearch"]


def test_bob_bars_tools_wait_for_a_model_or_the_flag(home):
    path = write_tools(home / ".config/bob-bar", [http_tool(URL)])

    assert [list(outside.open()) for outside in (Outside(), Outside(with_model=True), Outside(tools=path))] == [
        [],
        ["shelf"],
        ["shelf"],
    ]


def test_a_repositorys_tools_are_not_read(git_repo, monkeypatch):
    for folder in (".", ".grid", ".config/bob-bar", ".config/blueprint"):
        write_tools(git_repo.path / folder, [http_tool(URL)])
    monkeypatch.chdir(git_repo.path)

    assert Outside(repo=str(git_repo.path), with_model=True).open() == {}


def test_search_says_what_would_set_it_up():
    outside = Outside(web=True)

    assert list(outside.open()) == ["WebFetch", "advisories"]
    assert outside.sources.not_covered == ["web search (set SEARXNG_URL, TAVILY_API_KEY, BRAVE_API_KEY or EXA_API_KEY)"]


def test_an_agents_unknown_tools_are_named(tmp_path):
    agents = write_json(
        tmp_path / "agents.json",
        {"agents": {"workers": [{"name": "Finder", "available_tools": ["shelf", "shelve", "WebSearch"]}]}},
    )
    outside = Outside(agents=agents, tools=write_tools(tmp_path, [http_tool(URL)]))

    outside.open()

    assert outside.sources.warnings == [f"{agents}: Finder lists unknown tools: shelve"]


def test_the_fingerprint_follows_the_sources_and_not_their_keys(tmp_path, monkeypatch):
    def fingerprint(url=URL, key="one", **options):
        monkeypatch.setenv("SHELF", key)
        return Outside(
            tools=write_tools(tmp_path, [http_tool(url, headers={"X-Id": "${SHELF}"})]), **options
        ).sources.fingerprint

    assert fingerprint() == fingerprint(key="two")
    assert len({fingerprint(), fingerprint(URL + "2"), fingerprint(web=True)}) == 3


def test_the_oldest_text_is_forgotten_first():
    quoter = Quoter(limit=10)
    old, new = (Evidence(kind="tool", tool="shelf", quote=quote) for quote in ("old", "new"))

    quoter.keep(old, "old text")
    quoter.keep(new, "new text")

    assert (quoter.text_at(old), quoter.text_at(new)) == (None, "new text")
