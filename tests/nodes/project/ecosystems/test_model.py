import pytest

from nodes.project.ecosystems.model import index_origin, location_origin, package_key


@pytest.mark.parametrize(
    ("ecosystem", "name", "key"),
    [("pypi", "Zope.Interface", "zope-interface"), ("cargo", "serde_json", "serde-json"), ("npm", "big.js", "big.js")],
)
def test_separators_are_merged_only_where_the_ecosystem_ignores_them(ecosystem, name, key):
    assert package_key(ecosystem, name) == key


@pytest.mark.parametrize(
    ("location", "origin"),
    [
        ("git+ssh://example.com/lib", "git"),
        ("../lib", "path"),
        ("https://example.com/lib.zip", "url"),
        ("^1.2", "registry"),
    ],
)
def test_a_location_gives_the_origin(location, origin):
    assert location_origin(location) == origin


def test_an_unknown_index_is_not_taken_for_the_public_one():
    assert index_origin("https://example.com/simple") == ("other index", "https://example.com/simple")
