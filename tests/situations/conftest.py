import pytest

from tests.support.scouted import scouted


@pytest.fixture
def brief_for(git_repo):
    """Commit the files, and scout them."""

    def scout(files, request):
        git_repo.commit(files)
        return scouted(git_repo, request)

    return scout
