import sqlite3

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nodes.common.words import PhraseMatcher, fts_quote, mentions, stem, stems_of, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("parseHTTPReply(URLs, oauth2)", "parse http reply urls oauth 2"),
        ("größeBerechnen_neu", "größe berechnen neu"),
        ("cafe\u0301 “quoted”", "café quoted"),
        ("修改示例", "修改 改示 示例"),
        ("loadUser注文", "load user 注文"),
        ("x" * 200, ""),
    ],
)
def test_text_is_cut_into_words(text, expected):
    assert words(text) == expected.split()


@given(st.text(alphabet="abesABS019_ .\né—注文", max_size=40))
def test_the_index_and_the_request_are_cut_into_the_same_terms(text):
    assert stems_of(text) == [stem(word) for word in words(text)]


@given(st.text() | st.sampled_from(['a" OR "b', "NEAR(a b)", "text:*", "^a", "a AND", '"', "-a"]))
@example('a" OR "b')
def test_any_term_is_a_valid_query_and_has_no_operator(term):
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE VIRTUAL TABLE t USING fts5(text); INSERT INTO t VALUES ('b zebra')")
    found = database.execute("SELECT count(*) FROM t WHERE t MATCH ?", [fts_quote(term)]).fetchone()[0]
    database.close()
    assert not found or len(words(term)) <= 2


def test_identifiers_are_split_and_inflections_meet():
    assert words("parseHTTPReply userIDs max_retries2 Größe") == [
        "parse",
        "http",
        "reply",
        "user",
        "ids",
        "max",
        "retries",
        "2",
        "größe",
    ]
    assert mentions("class RateLimiter:", "rate limiting")
    assert not mentions("the rate has no limit", "rate limit")


@pytest.mark.parametrize(
    ("text", "phrase", "is_there"),
    [
        ("Add OAuth login", "add oauth login", True),
        ("Sign in with GitHub", "with github", True),
        ("Sign in with GitHub", "git hub", True),
        ("Please support WebAuthn keys", "^ support webauthn key", True),
        ("Turn on 2FA", "2 fa", True),
        ("Link the git hub", "github", False),
        ("Add OAuth login", "add login", False),
    ],
)
def test_a_name_with_capitals_inside_is_one_word_and_its_parts(text, phrase, is_there):
    assert PhraseMatcher(text).has(phrase) == is_there
