"""A commit's subject is read by whole words."""

import pytest

from nodes.ranking.precedents import TIDIES
from nodes.ranking.signals.analogues import _FIXES, _TIDIES
from nodes.ranking.signals.past import _SAYS_FIX
from nodes.ranking.upgrades import _UPGRADED


@pytest.mark.parametrize(
    "subject", ["Formatter for YAML", "Movement history", "Stylesheet per user", "Cleaner role", "Choreography editor"]
)
def test_a_word_that_only_starts_like_a_tidy_up_is_none(subject):
    assert TIDIES.match(subject) is None


@pytest.mark.parametrize(
    "subject",
    ["Format the code", "Moved the views", ":recycle: Refactoring", "chore(deps): x", "Cleanup", "Renaming a"],
)
def test_a_tidy_up_is_known_in_any_inflection(subject):
    assert TIDIES.match(subject) is not None


@pytest.mark.parametrize(
    ("pattern", "whole_word", "part_of_a_word"),
    [
        (_TIDIES, "Run formatting", "Add a formatter"),
        (_FIXES, "Fixed the login", "Add a fixture"),
        (_SAYS_FIX, "Hotfix for the login", "Add a prefix"),
        (_UPGRADED, "Bump django", "Add an updater for django"),
    ],
)
def test_the_other_patterns_take_whole_words_too(pattern, whole_word, part_of_a_word):
    assert pattern.search(whole_word) is not None
    assert pattern.search(part_of_a_word) is None
