import sqlite3

from hypothesis import assume, example, given
from hypothesis import strategies as st

from nodes.common.evidence import Ledger, clip, verify
from nodes.common.words import fts_quote, mentions, words

LINES = st.lists(
    st.text(st.characters(exclude_characters="\n§", exclude_categories=["Cs"]), max_size=30) | st.just("x" * 700),
    min_size=1,
    max_size=8,
)


def cited(lines, first, length):
    ledger = Ledger()
    keys = ledger.cite("a.py", "\n".join(lines), first, first + length)
    assume(keys)
    return ledger.evidence[keys[0]]


@given(LINES, st.integers(1, 3), st.integers(0, 5))
def test_a_cut_quote_holds_and_is_within_the_limit(lines, first, length):
    item = cited(lines, first, length)
    assert len(item.quote) <= 1200
    assert verify(item, "\n".join(lines)).standing == "holds"


@given(LINES, st.integers(1, 3), st.integers(0, 5))
def test_a_moved_quote_is_found_at_lines_where_it_holds(lines, first, length):
    text = "§\n" * 20 + "\n".join(lines)
    verdict = verify(cited(lines, first, length), text)
    assert verdict.standing == "moved" and verdict.now.lines[0] > 20
    assert verify(verdict.now, text).standing == "holds"


@given(LINES, st.integers(0, 2000))
def test_an_altered_quote_never_holds(lines, position):
    item = cited(lines, 1, 8)
    forged = item.model_copy(update={"quote": item.quote[:position] + "§" + item.quote[position:]})
    assert verify(forged, "\n".join(lines)).now is None


def test_a_quote_is_never_cut_inside_a_mask():
    assert clip("abc[REDACTED]def", 8) == "abc"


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
