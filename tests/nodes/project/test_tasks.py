import pytest

from nodes.project.command_purposes import purpose_by_name
from nodes.project.tasks import split_steps


def steps(script):
    return list(split_steps(script, cwd="", path="ci.sh", first_line=1))


def test_a_line_is_split_at_separators_outside_quotes():
    assert [step.command for step in steps("make; echo 'a && b' && pytest")] == ["make", "echo 'a && b'", "pytest"]


def test_a_change_of_folder_ends_with_its_subshell():
    assert [step.cwd for step in steps("cd api\n(cd web && npm test)\npytest")] == ["api/web", "api"]


def test_only_exported_variables_reach_later_commands():
    assert steps("export DB=test\nLOCAL=1\npytest")[0].variables == {"DB": "test"}


def test_commands_inside_a_condition_are_marked():
    assert [step.conditional for step in steps("if true; then make; fi\npytest")] == [True, False]


def test_a_here_document_is_not_read_as_commands():
    assert [(step.line, step.command) for step in steps("cat <<END\nmake\nEND\npytest")] == [(4, "pytest")]


@pytest.mark.parametrize(
    ("name", "purpose"),
    [("test:unit", "test"), ("format:check", "lint"), ("db:migrate", "migrate"), ("test:watch", ""), ("misc", None)],
)
def test_a_tasks_name_gives_its_purpose(name, purpose):
    assert purpose_by_name(name) == purpose


def test_a_keyword_alone_on_its_line_is_no_step():
    steps = split_steps("if true; then\n  pytest\nelse\n  tox\nfi\n", "", "test.sh", 1)

    assert [step.command for step in steps] == ["pytest", "tox"]
