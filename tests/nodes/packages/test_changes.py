import pytest

from nodes.packages.upgrades.changes import DetectedChange, Use, merge_changes, split_name


def change(kind, name, *lines):
    return DetectedChange(kind, name, [Use("app.py", line) for line in lines], None)


def merged(*checks):
    return [(each.kind, each.name, [use.line for use in each.uses]) for each in merge_changes(*checks)]


def test_the_most_serious_change_comes_first():
    checks = [change("deprecated", "a", 1, 2), change("changed", "b", 3), change("removed", "c", 4)]

    assert [name for _, name, _ in merged(checks)] == ["c", "b", "a"]


def test_a_name_has_one_change_and_a_mere_mention_adds_no_break():
    checks = [change("removed", "a", 2), change("changed", "a", 1)], [change("mentioned", "a", 3)]

    assert merged(*checks) == [("removed", "a", [1, 2])]


def test_two_spellings_of_a_name_on_one_line_are_one_change():
    assert merged([change("removed", "kettle.boil", 1)], [change("deprecated", "boil", 1)]) == [
        ("removed", "kettle.boil", [1])
    ]


def test_a_line_that_breaks_is_not_also_mentioned():
    assert merged([change("removed", "a", 1)], [change("mentioned", "b", 1, 2)]) == [
        ("removed", "a", [1]),
        ("mentioned", "b", [2]),
    ]


@pytest.mark.parametrize(("name", "parts"), [("a.b.c", ("a.b", "c")), ("a.b(c=)", ("a.b", "c")), ("c", ("", "c"))])
def test_a_name_is_split_before_its_last_word(name, parts):
    assert split_name(name) == parts


def test_one_message_is_not_given_for_places_that_break_otherwise():
    first, second = (DetectedChange("changed", "a", [Use("app.py", n)], None, how=f"Error {n}") for n in (1, 2))

    assert [each.how for each in merge_changes([first, second])] == ["2 different errors, such as: Error 1"]
