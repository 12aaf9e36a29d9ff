import pytest

from state.stores.files import file_stem, safe_name


@pytest.mark.parametrize(
    ("text", "name"),
    [("my run_1", "my-run_1"), ("../../notes/today", "notes-today"), ("???", "unnamed"), ("a" * 70, "a" * 60)],
)
def test_a_safe_name_has_only_plain_characters(text, name):
    assert safe_name(text) == name


def test_a_plain_run_id_is_its_own_file_name():
    assert file_stem("refunds-2") == "refunds-2"


def test_run_ids_that_differ_only_in_case_or_punctuation_get_different_files():
    assert len({file_stem(run_id).lower() for run_id in ("a-b", "A-B", "a b", "a/b")}) == 4
