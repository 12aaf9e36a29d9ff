"""A commit's subject is read by whole words."""

import pytest

from nodes.repository.commit_subjects import (
    is_feature,
    is_tidy_up,
    mentions_fault,
    mentions_fix,
    mentions_tidying,
    mentions_upgrade,
)


@pytest.mark.parametrize(
    "subject", ["Formatter for YAML", "Movement history", "Stylesheet per user", "Cleaner role", "Choreography editor"]
)
def test_a_word_that_only_starts_like_a_tidy_up_is_none(subject):
    assert is_tidy_up(subject) is False


@pytest.mark.parametrize(
    "subject",
    ["Format the code", "Moved the views", ":recycle: Refactoring", "chore(deps): x", "Cleanup", "Renaming a"],
)
def test_a_tidy_up_is_known_in_any_inflection(subject):
    assert is_tidy_up(subject) is True


@pytest.mark.parametrize(
    ("mentions", "whole_word", "part_of_a_word"),
    [
        (mentions_tidying, "Run formatting", "Add a formatter"),
        (mentions_fault, "Fixed the login", "Add a fixture"),
        (mentions_fix, "Hotfix for the login", "Add a prefix"),
        (mentions_upgrade, "Bump django", "Add an updater for django"),
    ],
)
def test_the_other_patterns_take_whole_words_too(mentions, whole_word, part_of_a_word):
    assert mentions(whole_word) is True
    assert mentions(part_of_a_word) is False


@pytest.mark.parametrize(
    ("subject", "expected"),
    [("Add a CSV export", True), ("Add missing tests", False), ("Remove support for Python 2", False)],
)
def test_a_feature_adds_something_and_is_no_repair_or_tidy_up(subject, expected):
    assert is_feature(subject) is expected
