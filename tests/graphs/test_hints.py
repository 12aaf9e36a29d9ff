"""`terms`, `like` and `questions` as a caller gives them."""

import pytest

from configs.errors import InputError
from configs.options import Options
from nodes.scout.intake import prepare_run


def test_hints_are_masked_and_tidied_where_they_enter(git_repo):
    git_repo.commit({"tax.py": "RATE = 1\n"})
    hints = {"terms": [" vat\n", "", "vat", "tax\0"], "questions": ["Is postgres://ann:hunter2secret@db/shop valid?"]}

    options = prepare_run("Round VAT", Options(repo=str(git_repo.path), **hints)).settings.options

    assert options.terms == ["vat", "tax"]
    assert "hunter2secret" not in options.questions[0]


@pytest.mark.parametrize("like", [["x" * 501], [str(number) for number in range(51)]])
def test_too_much_is_refused_with_the_limit(git_repo, like):
    with pytest.raises(InputError, match="`like` takes at most 50 entries of 500 characters"):
        prepare_run("Round VAT", Options(repo=str(git_repo.path), like=like))
