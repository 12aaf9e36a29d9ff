from hypothesis import assume, given
from hypothesis import strategies as st

from nodes.common.evidence import EvidenceLog, clip, lines_containing, verify

LINES = st.lists(
    st.text(st.characters(exclude_characters="\n§", exclude_categories=["Cs"]), max_size=30) | st.just("x" * 700),
    min_size=1,
    max_size=8,
)


def cited(lines, first, length):
    evidence_log = EvidenceLog()
    keys = evidence_log.cite("a.py", "\n".join(lines), first, first + length)
    assume(keys)
    return evidence_log.evidence[keys[0]]


@given(LINES, st.integers(1, 3), st.integers(0, 5))
def test_a_cut_quote_holds_and_is_within_the_limit(lines, first, length):
    item = cited(lines, first, length)
    assert len(item.quote) <= 1200
    assert verify(item, "\n".join(lines)).status == "holds"


@given(LINES, st.integers(1, 3), st.integers(0, 5))
def test_a_moved_quote_is_found_at_lines_where_it_holds(lines, first, length):
    text = "§\n" * 20 + "\n".join(lines)
    verdict = verify(cited(lines, first, length), text)
    assert verdict.status == "moved"
    assert verdict.now.lines[0] > 20
    assert verify(verdict.now, text).status == "holds"


@given(LINES, st.integers(0, 2000))
def test_an_altered_quote_never_holds(lines, position):
    item = cited(lines, 1, 8)
    forged = item.model_copy(update={"quote": item.quote[:position] + "§" + item.quote[position:]})
    assert verify(forged, "\n".join(lines)).now is None


def test_a_quote_is_never_cut_inside_a_mask():
    assert clip("abc[REDACTED]def", 8) == "abc"


def test_each_line_that_contains_a_literal_is_found_once():
    assert list(lines_containing("tax tax\nnet\n\nno tax", "tax")) == [(1, "tax tax"), (4, "no tax")]


def test_the_search_for_lines_stops_at_its_limit():
    assert list(lines_containing("a\na\na\n", "a", limit=2)) == [(1, "a"), (2, "a")]


def test_what_is_not_covered_does_not_make_a_brief_partial():
    evidence_log = EvidenceLog()
    evidence_log.record_not_covered("the history")
    evidence_log.record_not_covered("the history")
    assert evidence_log.not_covered == ["the history"]
    assert evidence_log.shortfalls == []
