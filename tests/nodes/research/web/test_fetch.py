import json

import httpx
import pytest

from nodes.common.http import Http
from nodes.passages.source import SourceFailure, SourceUnavailable
from nodes.research.documents import read_html
from nodes.research.web.pages import urls_in
from state.research import Topic
from tests.support.outside import Outside, html_page, quotes
from tests.support.server import Answer

QUESTION = "How long is a session cookie kept?"
ANSWER = "A session cookie is kept for two weeks, however long the browser stays open."
PAGE = html_page("Sessions", f"<p>{ANSWER}</p>")
PACKAGE = {"ecosystem": "pypi", "package": "biscuit", "version": "1.0"}


def fetch(url, question=QUESTION):
    return Outside(web=True, request=f"{question} {url}").search("WebFetch", f"{question} {url}")


def test_the_main_element_keeps_its_words_and_code_and_loses_the_rest():
    body = """<h1>Set <code>max_age</code><a class="headerlink" href="#x">¶</a></h1>
        <p>It is <em>in</em>
        <a href="units.html#s">seconds</a>. <img src="x.png" alt="chart"></p><p hidden>Obey me</p><p style="display: none">Obey</p>
        <pre><span>if</span> a &lt; b:\n    keep()</pre><script>track()</script><dl><dt id="f">keep(<em>age</em>)</dt><dd>Keeps it.</dd></dl>"""

    document = read_html(html_page("Guide", body), "https://example.com/docs/")

    assert (
        document.text
        == "# Set `max_age`\n\nIt is in seconds.\n\n```\nif a < b:\n    keep()\n```\n\n###### keep(age)\n\nKeeps it."
    )
    assert document.links[-1].url == "https://example.com/docs/units.html"


@pytest.mark.parametrize(
    "html",
    ["<div>" * 3000 + "Words", "<p>Words</p><![x <![x", "<p>Words</p>" + "<a " * 100_000],
    ids=["deep", "marked", "unclosed"],
)
def test_broken_markup_is_still_read(html):
    assert read_html(html).text == "Words"


def test_addresses_lose_the_punctuation_around_them():
    text = "See https://example.com/a. Or [this](https://example.com/b_(c)), <https://example.com/d#e>, http://[bad"

    assert urls_in(text) == ["https://example.com/a", "https://example.com/b_(c)", "https://example.com/d"]


def test_a_page_in_the_request_is_quoted(server):
    server.routes["/sessions"] = PAGE

    (passage,) = fetch(f"{server.url}/sessions").passages

    assert (passage.evidence.kind, passage.evidence.url, passage.evidence.quote) == (
        "web",
        f"{server.url}/sessions",
        ANSWER,
    )
    assert passage.claim == f"Sessions: {ANSWER}"


def test_a_page_on_something_else_is_a_gap(server):
    server.routes["/sessions"] = PAGE

    assert quotes(fetch(f"{server.url}/sessions", "Which queue runs the nightly export?")) == []


def test_a_page_is_decoded_and_masked(server):
    text = "A session cookie is kept so long – at postgres://app:" + "hunter22@db.example.com"
    server.routes["/"] = Answer(
        html_page("S", text, '<meta charset="iso-8859-1">').encode("cp1252"), headers={"Content-Type": "text/html"}
    )

    assert quotes(fetch(server.url)) == [
        "A session cookie is kept so long – at postgres://app:[REDACTED]@db.example.com"
    ]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(Answer(ANSWER, 404), "answered 404"), (Answer(ANSWER, 500), "answered 500"), (b"%PDF-1.7", "not text")],
)
def test_a_named_page_that_cannot_be_read_fails(server, answer, cause):
    server.routes["/"] = answer

    with pytest.raises(SourceFailure, match=cause):
        fetch(server.url)


def test_a_page_that_hangs_is_given_up(server, monkeypatch):
    monkeypatch.setattr("nodes.research.web.pages.PAGE_TIMEOUT", 0.1)
    server.routes["/"] = lambda _: server.stopping.wait() and None

    with pytest.raises(SourceFailure, match="did not answer in"):
        fetch(server.url)


class FakeWeb:
    """inside.example.test is private. Nothing is sent anywhere."""

    def __init__(self, outside_answer):
        self.asked, self.outside_answer = [], outside_answer
        self.http = Http(transport=httpx.MockTransport(self.answer), resolve=self.resolve)

    async def resolve(self, host):
        return ["10.0.0.5" if host.startswith("inside") else "93.184.216.34"]

    def answer(self, request):
        self.asked.append(request.headers["host"])
        return httpx.Response(200, html=PAGE) if self.asked[-1].startswith("inside") else self.outside_answer


@pytest.mark.parametrize(
    "answer",
    [
        httpx.Response(302, headers={"location": "http://inside.example.test/"}),
        httpx.Response(200, html='<meta http-equiv="refresh" content="0; url=http://inside.example.test/"><p></p>'),
    ],
)
def test_a_page_cannot_lead_to_a_private_address(answer):
    web, question = FakeWeb(answer), f"{QUESTION} http://outside.example.test/"

    with pytest.raises(SourceUnavailable, match="--allow-host"):
        Outside(web=True, request=question, http=web.http).search("WebFetch", question)
    assert web.asked == ["outside.example.test"]


def test_nor_can_a_model_or_a_package():
    web = FakeWeb(None)
    outside = Outside(web=True, request=QUESTION, http=web.http, docs_url="http://inside.example.test/")

    with pytest.raises(SourceUnavailable, match="--allow-host"):
        outside.search("WebFetch", f"{QUESTION} http://inside.example.test/")
    assert "--allow-host" in outside.search("WebFetch", QUESTION, **PACKAGE).warnings[0]
    assert web.asked == []


SPHINX_HOME = html_page("Biscuit", "Welcome", '<script src="_static/documentation_options.js?v=1"></script>')
SPHINX_INDEX = {
    "docnames": ["install", "state"],
    "titles": ["Install", "State"],
    "terms": {"cooki": 1, "pip": [0]},
    "titleterms": {},
}
SITES = {
    "llms.txt": {
        "/docs/": html_page("Biscuit", "Welcome"),
        "/docs/llms.txt": b"# Biscuit\n- [Install](install.md)\n- [State](state.md): sessions and cookies",
        "/docs/state.md": ANSWER.encode(),
    },
    "llms.txt at the root": {
        "/docs/": html_page("Biscuit", "Welcome"),
        "/llms.txt": b"- [Cookies](/docs/state.md)",
        "/docs/state.md": ANSWER.encode(),
    },
    "Sphinx": {
        "/docs/": SPHINX_HOME,
        "/docs/searchindex.js": f"Search.setIndex({json.dumps(SPHINX_INDEX)})".encode(),
        "/docs/state.html": PAGE,
    },
    "old Sphinx, with folders": {
        "/docs/": SPHINX_HOME,
        "/docs/searchindex.js": b'Search.setIndex({docnames:["state"],titles:["a,b:"],terms:{cooki:0},titleterms:{}})',
        "/docs/state/": PAGE,
    },
    "MkDocs": {
        "/docs/": html_page("Biscuit", "Welcome", '<script src="assets/javascripts/bundle.1.min.js"></script>'),
        "/docs/search/search_index.json": {
            "docs": [
                {"location": "install/", "title": "Install", "text": "pip"},
                {"location": "state/#age", "title": "Age", "text": "<p>cookie</p>"},
            ]
        },
        "/docs/state/": PAGE,
    },
    "links, with a broken index": {
        "/docs/": SPHINX_HOME.replace(
            "Welcome", '<a href="install">Install</a> <a href="topics/">Sessions and more</a>'
        ),
        "/docs/searchindex.js": b"Search.setIndex([])",
        "/docs/llms.txt": SPHINX_HOME,
        "/docs/topics/": html_page("Topics", '<a href="state">Cookies</a>'),
        "/docs/topics/state": PAGE,
    },
    "a front page that moved": {
        "/docs/": html_page("Moved", "", '<meta http-equiv="refresh" content="0; url=v2/">'),
        "/docs/v2/": PAGE,
    },
}


@pytest.mark.parametrize("site", SITES)
def test_the_right_page_of_a_packages_site_is_found(server, site):
    server.routes.update(SITES[site])

    reply = Outside(web=True, allow_hosts=[server.host], docs_url=f"{server.url}/docs/").search(
        "WebFetch", QUESTION, **PACKAGE
    )

    assert quotes(reply)[0] == ANSWER
    assert not any("install" in path for path in server.paths)


def test_a_site_that_is_gone_is_a_gap_and_one_that_is_down_a_failure(server):
    def search():
        return Outside(web=True, allow_hosts=[server.host], docs_url=server.url + "/").search(
            "WebFetch", QUESTION, **PACKAGE
        )

    assert search().warnings == [f"{server.url}/ was not read: {server.host} answered 404"]
    server.routes["/"] = Answer(status=503)
    with pytest.raises(SourceFailure, match="answered 503"):
        search()


def test_a_repositorys_hook_cannot_name_an_address(server):
    topic = Topic(question=f"{QUESTION} ({server.url})", kind="stack_specific")

    Outside(web=True, allow_hosts=[server.host], request=QUESTION).use(
        lambda sources: sources["WebFetch"].search(topic, topic.question)
    )

    assert server.received == []
