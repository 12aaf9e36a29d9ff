import pytest

from tests.support import pantry


@pytest.fixture
def added(git_repo):
    return pantry.build(git_repo)
