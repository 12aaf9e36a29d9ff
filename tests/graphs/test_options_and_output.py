"""The command line's input and output, apart from any command."""

import pytest

from configs.errors import InputError
from graphs.blueprint.cli.options import options_from, read_request
from graphs.blueprint.cli.output import check_output_flags, format_table


def test_the_arguments_are_joined_into_one_request():
    assert read_request(("Add", "refunds"), {}) == "Add refunds"


def test_a_request_is_read_from_its_file(tmp_path):
    (tmp_path / "issue.md").write_text("Add refunds")
    assert read_request((), {"request_file": str(tmp_path / "issue.md")}) == "Add refunds"


def test_a_request_given_twice_is_refused():
    with pytest.raises(InputError, match="not both"):
        read_request(("Add refunds",), {"request_file": "issue.md"})


def test_a_stack_is_split_at_commas_and_spaces():
    assert options_from({"tech_stack": "python, react go"}).tech_stack == ["python", "react", "go"]


def test_the_output_file_is_not_read_as_part_of_the_repository(tmp_path):
    assert options_from({"out": str(tmp_path / "brief.md")}).not_read == [str(tmp_path.resolve() / "brief.md")]


def test_json_and_another_format_conflict():
    with pytest.raises(InputError, match="--json and --format html"):
        check_output_flags({"as_json": True, "format": "html"})


def test_a_tables_columns_are_aligned():
    assert format_table([("RUN", "STATUS"), ("first", "ok")]) == "RUN    STATUS\nfirst  ok\n"
