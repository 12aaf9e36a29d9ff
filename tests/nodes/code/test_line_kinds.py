"""Comments and imports are told from one line's text."""

import pytest

from nodes.code.line_kinds import is_comment_line, looks_like_import


@pytest.mark.parametrize("line", ["# a", "  // a", "/* a", " * a", " *", " */", "-- a", "--", "<!-- a"])
def test_a_comment_is_known_in_each_style(line):
    assert is_comment_line(line) is True


@pytest.mark.parametrize("line", ["#[derive(Debug)]", "#![no_std]", "*total = 1", "  *args,", "--color: red;", "a # b"])
def test_code_that_starts_like_a_comment_is_none(line):
    assert is_comment_line(line) is False


@pytest.mark.parametrize(("line", "expected"), [("from a import b", True), ("use a::b;", True), ("user = 1", False)])
def test_an_import_is_known_by_its_first_word(line, expected):
    assert looks_like_import(line) is expected
