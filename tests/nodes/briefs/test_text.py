import pytest

from nodes.briefs.text import cell, code, fenced, inline


@pytest.mark.parametrize(
    ("text", "markdown"),
    [("*bold*", r"\*bold\*"), ("call `f(*args)`", "call `f(*args)`"), ("# title", r"\# title"), ("1. a", r"1\. a")],
)
def test_only_code_spans_keep_their_effect(text, markdown):
    assert inline(text) == markdown


def test_a_bar_does_not_end_a_table_cell():
    assert cell("a | b") == r"a \| b"


def test_a_backtick_does_not_end_a_code_span():
    assert code("a`b") == "`` a`b ``"


def test_a_fence_is_longer_than_any_inside_it():
    assert fenced("```") == "````\n```\n````"
