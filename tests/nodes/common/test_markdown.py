import pytest

from nodes.common.markdown import parse_markdown, split_front_matter


def headings(text):
    return [(block.level, block.text) for block in parse_markdown(text) if block.kind == "heading"]


@pytest.mark.parametrize(
    "text",
    ["# Guide\n\n## Setup\n", "=====\nGuide\n=====\n\nSetup\n~~~~~\n", "= Guide\n\n== Setup\n"],
    ids=["markdown", "restructuredtext", "asciidoc"],
)
def test_headings_have_their_levels_in_each_format(text):
    assert headings(text) == [(1, "Guide"), (2, "Setup")]


def test_code_and_comments_have_no_headings():
    assert headings("```\n# code\n```\n<!--\n# hidden\n-->\n# Shown\n") == [(1, "Shown")]


def test_a_table_row_has_the_titles_of_its_columns():
    (row,) = parse_markdown("| flag | use |\n|---|---|\n| -v | verbose |\n")
    assert row.cells == (("flag", "-v"), ("use", "verbose"))


def test_front_matter_is_split_from_the_body():
    assert split_front_matter("---\ntitle: Tags\n---\nBody") == ("title: Tags", 4)


def test_a_horizontal_line_starts_no_front_matter():
    assert split_front_matter("---\nJust some prose here\n---\n") == (None, 1)
