import pytest

from nodes.common.evidence import EvidenceLog
from nodes.team.documents import distinctive_terms, prose_blocks, read_front_matter, strip_markup


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("**Never** round\n  _with_ floats.", "Never round with floats."),
        ("See [the guide](docs/guide.md).", "See the guide."),
        ("Keep `__all__` sorted.", "Keep `__all__` sorted."),
    ],
)
def test_links_and_emphasis_are_stripped_and_code_is_kept(markdown, expected):
    assert strip_markup(markdown) == expected


def test_a_list_item_knows_its_headings_and_the_line_that_introduces_it():
    _, item = prose_blocks("# Guide\n\n## Money\n\nNever:\n\n- use floats\n")

    assert item.text == "use floats"
    assert item.first == 7
    assert item.headings == ("Guide", "Money")
    assert item.lead_in == "Never:"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Keep it small.\nNo jQuery.\n", ["Keep it small.", "No jQuery."]),
        ("Do not use\nRedis.\n", ["Do not use Redis."]),
    ],
)
def test_lines_are_separate_rules_unless_a_sentence_wraps(text, expected):
    assert [block.text for block in prose_blocks(text)] == expected


def test_front_matter_may_have_an_unquoted_colon_and_no_space_after_a_key():
    document = read_front_matter("a.md", "---\ntitle: Fix: rounding\nStack:python\n---\n", EvidenceLog())

    assert document.fields == {"title": "Fix: rounding", "stack": "python"}


def test_words_that_any_request_could_have_are_not_distinctive():
    assert list(distinctive_terms("Add a new option for 2 invoices").values()) == ["invoices"]


@pytest.mark.parametrize(
    ("text", "plain"), [("Never use _floats_.", "Never use floats."), ("Edit test_*.py", "Edit test_*.py")]
)
def test_emphasis_is_stripped_before_a_full_stop_but_not_in_a_file_name(text, plain):
    assert strip_markup(text) == plain
