import httpx
import pytest

from nodes.common.http import Http
from nodes.passages.source import SourceFailure, SourceUnavailable
from tests.support.outside import Outside, html_page, quotes
from tests.support.server import Answer

QUESTION = "How should webhook signatures be compared?"
ANSWER = "Webhook signatures should be compared in constant time."
KEY = "orange-marmalade"
PATHS = {"SEARXNG": "/search", "TAVILY": "/search", "BRAVE": "/res/v1/web/search", "EXA": "/search"}


@pytest.fixture
def provider(start_server, monkeypatch):
    def set_up(name, answer):
        server = start_server()
        server.routes[PATHS[name]] = answer
        monkeypatch.setenv("SEARXNG_URL" if name == "SEARXNG" else f"BLUEPRINT_{name}_URL", server.url + "/")
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
        return server

    return set_up


@pytest.fixture
def page(server):
    server.routes["/guide"] = html_page("Guide", f"<p>{ANSWER}</p>")
    return f"{server.url}/guide"


def search(question=QUESTION, **topic):
    return Outside(web=True, allow_hosts=["127.0.0.1"]).search("WebSearch", question, **topic)


@pytest.mark.parametrize(
    ("name", "sent", "header"),
    [
        ("SEARXNG", {"q": QUESTION, "format": "json"}, {}),
        ("TAVILY", {"query": QUESTION, "max_results": 8, "search_depth": "basic"}, {"authorization": f"Bearer {KEY}"}),
        (
            "BRAVE",
            {"q": QUESTION, "count": "8", "result_filter": "web", "text_decorations": "false"},
            {"x-subscription-token": KEY},
        ),
        (
            "EXA",
            {"query": QUESTION, "numResults": 8, "contents": {"text": {"maxCharacters": 1200}}},
            {"x-api-key": KEY},
        ),
    ],
)
def test_each_provider_is_asked_in_its_own_way_and_the_page_is_quoted(provider, server, page, name, sent, header):
    results = {
        "results": [
            None,
            {"url": "javascript:x"},
            {"url": page, "content": "Webhook signatures are compared loosely."},
            {"url": page + "#again"},
        ]
    }
    stand_in = provider(name, {"web": results} if name == "BRAVE" else results)

    reply = search()

    (request,) = stand_in.received
    assert (request.query or request.json()) == sent
    assert header.items() <= request.headers.items()
    assert [(passage.evidence.url, passage.evidence.quote) for passage in reply.passages] == [(page, ANSWER)]
    assert server.paths == ["/guide"]
    assert KEY not in str(server.received[0].headers)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("BRAVE", {"type": "search", "query": {}}),
        ("TAVILY", {"results": []}),
        ("SEARXNG", {"results": [], "unresponsive_engines": []}),
    ],
)
def test_no_results_are_a_gap(provider, name, answer):
    provider(name, answer)

    assert quotes(search()) == []


@pytest.mark.parametrize(
    ("name", "answer", "cause"),
    [
        ("SEARXNG", Answer(status=403), "answered 403; add json to search.formats"),
        (
            "SEARXNG",
            {"results": [], "unresponsive_engines": [["wiki", "timeout"]]},
            "could not search: .*wiki.*timeout",
        ),
        ("TAVILY", Answer({"detail": {"error": KEY}}, 401), "answered 401; check TAVILY_API_KEY$"),
        ("TAVILY", Answer(status=432), "limit is used up"),
        ("BRAVE", {"error": {"code": "QUOTA"}}, "could not search: .*QUOTA"),
        ("TAVILY", {"hits": []}, "did not answer with search results"),
        ("EXA", ["odd"], "did not answer with search results"),
    ],
)
def test_a_failure_says_what_to_do(provider, name, answer, cause):
    provider(name, answer)

    with pytest.raises(SourceFailure, match=cause):
        search()


def test_the_next_provider_stands_in(provider, page):
    down = provider("SEARXNG", Answer(status=503))
    provider("EXA", {"results": [{"url": page}]})

    reply = search()

    assert (quotes(reply), reply.warnings) == ([ANSWER], [f"SearXNG: {down.host} answered 503"])


@pytest.mark.parametrize(
    ("question", "sent"),
    [
        ("word " * 80, ("word " * 50).strip()),
        ("abcdefghijklmnopqrs " * 30, ("abcdefghijklmnopqrs " * 20).strip()),
        ("!!g use :fr !important https://example.com/x", "g use fr important"),
    ],
)
def test_a_query_is_kept_within_limits_and_gives_no_orders(provider, question, sent):
    stand_in = provider("SEARXNG", {"results": []})

    search(question)

    assert stand_in.received[0].query["q"] == sent


def test_a_private_package_is_not_named_to_a_provider(provider):
    stand_in = provider("SEARXNG", {"results": []})

    with pytest.raises(SourceUnavailable):
        search(package="acme-billing", public=False)
    search(package="stripe")

    assert [request.query["q"] for request in stand_in.received] == [f"stripe {QUESTION}"]


def test_a_page_that_turns_us_away_leaves_the_providers_excerpt_marked_as_such(provider, server):
    server.routes["/guide"] = Answer(status=403)
    provider("TAVILY", {"results": [{"url": f"{server.url}/guide", "content": f"<b>{ANSWER}</b> {KEY}"}]})

    (passage,) = search().passages

    assert (passage.evidence.kind, passage.evidence.quote) == ("tool", f"{ANSWER} [REDACTED]")
    assert "the page itself was not read" in passage.claim


def test_results_that_are_all_down_are_no_gap(provider, server):
    server.routes["/guide"] = Answer(status=502)
    provider("SEARXNG", {"results": [{"url": f"{server.url}/guide"}]})

    with pytest.raises(SourceFailure, match="answered 502"):
        search()


def test_a_result_at_a_private_address_is_not_fetched(monkeypatch):
    monkeypatch.setenv("SEARXNG_URL", "http://search.example.test")
    asked = []

    def answer(request):
        asked.append(request.headers["host"])
        return httpx.Response(200, json={"results": [{"url": "http://inside.example.test/", "content": ANSWER}]})

    async def resolve(_):
        return ["10.0.0.5"]

    with pytest.raises(SourceUnavailable, match="--allow-host"):
        Outside(web=True, http=Http(transport=httpx.MockTransport(answer), resolve=resolve)).search(
            "WebSearch", QUESTION
        )
    assert asked == ["search.example.test"]


def test_an_address_that_is_none_is_named(monkeypatch):
    monkeypatch.setenv("SEARXNG_URL", "search.example.test")

    assert Outside(web=True).sources.warnings == [
        "SearXNG was left out: SEARXNG_URL should be an http:// or https:// address"
    ]


def test_a_page_must_name_the_topics_package(provider, server, page):
    server.routes["/other"] = html_page("Pay Kit", f"<p>{ANSWER} Always.</p>")
    provider("SEARXNG", {"results": [{"url": page}, {"url": f"{server.url}/other"}]})

    assert quotes(search(package="@acme/pay-kit")) == [f"{ANSWER} Always."]
