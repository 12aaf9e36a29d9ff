import pytest

from nodes.packages.indexes.index import PublishedRelease
from nodes.packages.versions import ReleaseSpec

RELEASES = [
    PublishedRelease("1.2.0", []),
    PublishedRelease("1.10.0", []),
    PublishedRelease("2.0.0", []),
    PublishedRelease("2.1.0", [], withdrawn="broken"),
    PublishedRelease("3.0.0-rc.1", [], tags=["next"]),
]


@pytest.mark.parametrize(
    ("version", "chosen"),
    [(None, "2.0.0"), ("1", "1.10.0"), ("~1.2.0", "1.2.0"), ("2.1.0", "2.1.0"), ("next", "3.0.0-rc.1")],
)
def test_the_newest_acceptable_release_is_chosen(version, chosen):
    assert ReleaseSpec("npm", "kettle", version).choose_newest(RELEASES).version == chosen


def test_nothing_is_chosen_for_a_version_that_is_not_listed():
    assert ReleaseSpec("npm", "kettle", "4").choose_newest(RELEASES) is None


@pytest.mark.parametrize(
    ("version", "locked", "is_exact"),
    [("1.2.3", False, True), ("15", False, False), ("15", True, True), ("^1.2.3", False, False), (None, True, False)],
)
def test_only_a_whole_or_locked_version_is_exact(version, locked, is_exact):
    assert ReleaseSpec("npm", "kettle", version, locked=locked).is_exact is is_exact
