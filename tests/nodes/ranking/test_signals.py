"""The pure helpers from which signals are computed."""

import pytest

from nodes.ranking.signals.similar_commits import shape_of, shape_similarity
from nodes.ranking.signals.text import file_name_of


@pytest.mark.parametrize(
    ("path", "name"),
    [("shop/cart.py", "cart"), ("shop/__init__.py", "shop"), ("index.js", "index"), (".eslintrc.json", "eslintrc")],
)
def test_a_file_with_a_generic_name_is_called_after_its_folder(path, name):
    assert file_name_of(path) == name


def test_a_shape_has_the_edited_source_and_a_pattern_for_what_was_added():
    shape = shape_of(["app/registry.py", "README.md"], ["app/services/slack/client.py"])

    assert shape == {"app/registry.py", "+app/services/*.py", "+"}


def test_commits_that_add_different_files_of_one_sort_are_alike():
    slack = shape_of(["app/registry.py"], ["app/services/slack.py"])
    teams = shape_of(["app/registry.py"], ["app/services/teams.py"])

    assert shape_similarity(slack, teams) == 1


def test_empty_changes_are_not_alike():
    assert shape_similarity(set(), set()) == 0
