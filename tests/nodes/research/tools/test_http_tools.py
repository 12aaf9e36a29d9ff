import base64
import traceback
from urllib.parse import quote

import pytest

from nodes.passages.source import SourceFailure, SourceUnavailable
from state.research import Sent
from tests.support.outside import Outside, http_tool, quotes, write_tools
from tests.support.server import Answer

KEY = "orange/marmalade+toast"


@pytest.fixture
def shelf(server, tmp_path):
    def make(answer, path="/books", with_model=True, allow_tools=(), **fields):
        server.routes["/books"] = answer
        (tmp_path / "api_keys.toml").write_text(f'[keys]\nSHELF = "{KEY}"\nROWS = "12"\n')
        tools = write_tools(tmp_path, [http_tool(server.url + path, **fields)])
        return Outside(with_model=with_model, allow_tools=allow_tools, tools=tools)

    return make


def test_a_question_gets_the_records_that_bear_on_it(shelf, server):
    books = [
        {"title": "Knots", "note": "Sailing"},
        {"title": "Bees", "note": "A hive swarms in late spring.", "tags": ["a", "b"]},
    ]
    outside = shelf({"books": books}, with_model=False)

    reply = outside.search("shelf", "When does a hive swarm?")

    assert quotes(reply) == ["title: Bees\nnote: A hive swarms in late spring.\ntags: a, b"]
    assert (reply.passages[0].evidence.kind, reply.passages[0].evidence.tool) == ("tool", "shelf")
    assert server.received[0].query == {"q": "When does a hive swarm?"}
    assert outside.http.sent == [Sent(host=server.host, what="questions and arguments for shelf")]


@pytest.mark.parametrize(
    "answer", [lambda request: {"query": request.query["q"], "total": 0, "results": []}, {"title": "Knots"}, [], b""]
)
def test_an_echo_or_an_unrelated_reply_is_a_gap(shelf, answer):
    assert quotes(shelf(answer).search("shelf", "When does a hive swarm?")) == []


def test_a_model_sees_the_reply_though_it_shares_no_word_with_the_question(shelf):
    assert quotes(shelf({"now": {"celsius": 4.5, "rain": False}}).call("shelf", q="Oslo")) == [
        "now.celsius: 4.5\nnow.rain: false"
    ]


def test_path_values_are_escaped_defaults_forced_and_strangers_dropped(shelf, server):
    server.routes["/a%2Fb%3Fc%23/7/books"] = {"ok": 1}
    parameters = {
        "id": {"required": True},
        "id2": {},
        "rows": {"type": "number", "default": 4},
        "tags": {"type": "array"},
    }
    outside = shelf({}, "/:id/{id2}/books?v=2", parameters=parameters, path_params=["id", "id2"])

    assert list(outside.open()["shelf"].input_schema["properties"]) == ["id", "id2", "tags"]
    outside.call("shelf", id="a/b?c#", id2=7, rows=99, tags="x, y", admin=True)

    assert server.received[0].query == {"v": "2", "rows": "4", "tags": '["x","y"]'}


@pytest.mark.parametrize(("arguments", "cause"), [({"q": ".."}, "is part of the path"), ({}, "required parameter `q`")])
def test_bad_arguments_send_nothing(shelf, server, arguments, cause):
    with pytest.raises(SourceFailure, match=cause):
        shelf({}, "/books/{q}/x", path_params=["q"]).call("shelf", **arguments)
    assert server.received == []


@pytest.mark.parametrize("method", ["POST", "PUT", "patch"])
def test_values_are_converted_for_a_body(shelf, server, method):
    kinds = {"a": "NUMBER", "b": "bool", "c": "array", "d": "object", "e": "integer", "f": "number"}
    parameters = {name: {"type": kind} for name, kind in kinds.items()} | {
        "rows": {"type": "number", "default": "${ROWS}"}
    }

    outside = shelf({}, method=method, parameters=parameters, allow_tools=["shelf"])
    outside.call("shelf", a="1.5", b="Yes", c="[1]", d='{"x": 1}', e=3, f="NaN")

    assert (server.received[0].method, server.received[0].json()) == (
        method.upper(),
        {"a": 1.5, "b": True, "c": [1], "d": {"x": 1}, "e": "3", "f": "NaN", "rows": 12},
    )


def test_the_readme_dialect_works(server, tmp_path, monkeypatch):
    monkeypatch.setenv("WEATHER_KEY", KEY)
    server.routes["/no"] = {"sky": "clear"}
    tool = {
        "name": "weather",
        "url": server.url + "/{{land}}",
        "method": "GET",
        "parameters": {"q": "in {{city}}", "appid": "$WEATHER_KEY", "units": "metric"},
        "headers": {"X-Id": "token $WEATHER_KEY"},
    }

    reply = Outside(with_model=True, tools=write_tools(tmp_path, [tool])).call("weather", q="Oslo", land="no")

    assert quotes(reply) == ["sky: clear"]
    assert (server.received[0].query, server.received[0].headers["x-id"]) == (
        {"q": "in Oslo", "appid": KEY, "units": "metric"},
        f"token {KEY}",
    )


@pytest.mark.parametrize(
    ("answer", "fields", "expected"),
    [
        ({"page": {"books": [{"title": "Bees"}]}}, {"response_path": "page.books[0].title"}, "Bees"),
        ([{"title": "Bees"}], {"response_path": "[0].title"}, "Bees"),
        (
            Answer("Bées".encode("latin-1"), headers={"Content-Type": "text/plain; charset=iso-8859-1"}),
            {"response_format": "text"},
            "Bées",
        ),
        ("<html><script>x()</script><p>Bees <b>hum</b></p></html>", {"response_format": "text"}, "Bees hum"),
        (b'{"title": "half \\ud83d"}', {}, "title: half ?"),
    ],
)
def test_reply_formats(shelf, answer, fields, expected):
    assert quotes(shelf(answer, **fields).call("shelf", q="x")) == [expected]


@pytest.mark.parametrize(
    ("status", "fields"),
    [
        (404, {"acceptable_status": ["404"], "error_status": ["4xx"]}),
        (503, {"acceptable_status": "5XX"}),
        (403, {"error_status": [401]}),
        (404, {"expected_status": ["404"]}),
    ],
)
def test_an_error_body_is_never_evidence(shelf, status, fields):
    assert quotes(shelf(Answer({"error": "no such hive"}, status), **fields).call("shelf", q="hive")) == []


@pytest.mark.parametrize(
    ("answer", "fields", "cause"),
    [
        (Answer({}, 404), {}, "answered 404"),
        (Answer({}, 201), {"expected_status": ["200"]}, "answered 201"),
        (Answer({}, 429), {"error_status": ["5xx"]}, "answered 429"),
        ("<html>", {}, "did not answer with valid JSON"),
        ({"books": []}, {"response_path": "books[0].title"}, r"the reply has no `books\[0\]`"),
        (b"\0\1", {"response_format": "text"}, "not text"),
    ],
)
def test_failures_name_the_tool_and_the_cause(shelf, answer, fields, cause):
    with pytest.raises(SourceFailure, match=f"^shelf: .*{cause}"):
        shelf(answer, **fields).call("shelf", q="x")


@pytest.mark.parametrize(
    "fields",
    [
        {"headers": {"X-Id": "${SHELF}"}},
        {"headers": {"Authorization": f"Token {KEY}"}},
        {"parameters": {"id": {"default": "${SHELF}"}}},
    ],
)
def test_a_key_that_the_server_repeats_is_hidden(shelf, fields):
    echoes = {
        "said": f"Hello {KEY}, or {quote(KEY, safe='')}, or {base64.b64encode(KEY.encode()).decode().rstrip('=')}"
    }

    reply = shelf(echoes, **fields).call("shelf", q="x")

    assert quotes(reply) == ["said: Hello [REDACTED], or [REDACTED], or [REDACTED]"]
    assert "marmalade" not in reply.passages[0].claim


def test_a_key_in_a_malformed_reply_reaches_no_error(shelf):
    def garble(request):
        request.handler.wfile.write(f"NOT-HTTP {KEY}\r\n\r\n".encode())

    with pytest.raises(SourceFailure, match="broke the connection") as raised:
        shelf(garble, headers={"X-Id": "${SHELF}"}).call("shelf", q="x")
    assert "marmalade" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    "fields",
    [
        {"parameters": {"a": {"required": True}, "b": {"required": True}}},
        {"parameters": {"n": {"type": "number", "required": True}}},
    ],
)
def test_without_a_model_only_a_tool_that_takes_a_question_is_used(shelf, server, fields):
    outside = shelf({}, with_model=False, **fields)

    assert outside.open() == {}
    assert outside.sources.not_covered == ["the tools that only a model may call: shelf (add --model)"]
    with pytest.raises(SourceUnavailable, match="only by a model"):
        shelf({}, **fields).search("shelf", "Anything?")
    assert server.received == []


def test_a_huge_reply_is_searched_up_to_a_limit(shelf):
    reply = shelf([{"note": "Knots. " * 140}] * 2200).call("shelf", q="x")

    assert (len(reply.passages), reply.warnings) == (5, ["tool shelf was searched only up to the limit of 2 MiB"])


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
@pytest.mark.parametrize("with_model", [False, True])
def test_a_tool_that_may_write_is_withheld_until_it_is_allowed_by_name(shelf, method, with_model):
    outside = shelf({}, with_model=with_model, method=method, allow_tools=["another"])

    assert outside.open() == {}
    assert "--allow-tool NAME" in outside.sources.not_covered[0]
    assert list(shelf({}, method=method, allow_tools=["shelf"]).open()) == ["shelf"]
