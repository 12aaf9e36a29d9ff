import pytest

from nodes.common.spellings import (
    casings_of,
    is_named_in,
    mentions_of,
    replace_in_same_style,
    spelling_key,
    word_splits,
)


@pytest.mark.parametrize(
    "text", ["squeeze_blank", "squeezeBlank", "--squeeze-blank", "SQUEEZE_BLANK", "squeezeblank", "squeeze blanks"]
)
def test_a_name_is_found_in_any_spelling(text):
    assert is_named_in("squeeze_blank", text)


@pytest.mark.parametrize(("name", "text"), [("tag", "stage"), ("tag", "tagline"), ("sha1", "sha128")])
def test_a_name_is_not_found_inside_another_word(name, text):
    assert not is_named_in(name, text)


def test_a_long_name_given_as_one_word_is_found_as_several():
    assert is_named_in("plantoeat", "plan_to_eat")


@pytest.mark.parametrize(
    ("text", "is_whole"),
    [("due_date", True), ("getDueDate()", True), ("max_due_date", False), ("dueDateLabel", False)],
)
def test_a_mention_is_whole_unless_it_is_part_of_a_longer_name(text, is_whole):
    assert [mention.is_whole for mention in mentions_of("due_date", text)] == [is_whole]


def test_each_mention_has_its_line():
    assert [mention.line for mention in mentions_of("tag", "tag\n\nadd_tag(Tag)")] == [1, 3, 3]


def test_a_name_is_listed_in_each_casing():
    assert casings_of("due-date") == ["due-date", "due_date", "dueDate", "DueDate", "DUE_DATE"]


def test_all_spellings_share_one_key():
    assert {spelling_key(name) for name in ("dueDate", "DUE_DATE", "--due-date")} == {"duedate"}


@pytest.mark.parametrize(("name", "splits"), [("PayPal", ["paypal"]), ("gitea", ["gi tea", "git ea"]), ("s", [])])
def test_a_name_is_split_into_words_in_other_ways(name, splits):
    assert word_splits(name) == splits


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("src/DueDateField.ts", "due date", "start time", "src/StartTimeField.ts"),
        ("due-date/due_date.py", "due date", "start time", "start-time/start_time.py"),
        ("auth/github.go", "github", "GitLab", "auth/gitlab.go"),
    ],
)
def test_a_replacement_keeps_the_style_of_the_path(path, old, new, expected):
    assert replace_in_same_style(path, old, new) == expected
