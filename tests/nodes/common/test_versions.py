import pytest

from nodes.common.versions import newest, range_allows, same_version, version_key


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        (["r09", "23.0", "33.4.0-android", "33.4.0-jre"], "33.4.0-jre"),
        (["4.1.99.Final", "4.1.115.Final", "5.0.0.Alpha2"], "4.1.115.Final"),
        (["5.3.9.RELEASE", "6.0.0-M1", "6.0.0-RC1", "6.1.0-SNAPSHOT"], "5.3.9.RELEASE"),
        (["9.4.9.v20180320", "9.4.56.v20240826", "10.0.0.beta3"], "9.4.56.v20240826"),
        (["12.8.1.jre8", "12.8.1.jre11", "12.9.0.jre11-preview"], "12.8.1.jre11"),
    ],
)
def test_the_newest_stable_maven_version(versions, expected):
    assert newest(versions, "maven") == expected


def test_maven_qualifiers_sort_as_in_maven():
    versions = [
        "1-a2",
        "1-alpha-10",
        "1-b1",
        "1-M1",
        "1-RC1-SNAPSHOT",
        "1-RC1",
        "1-SNAPSHOT",
        "1.Final",
        "1-sp1",
        "1.1",
    ]
    backwards = versions[::-1]
    assert sorted(backwards, key=lambda version: version_key(version, "maven")) == versions


@pytest.mark.parametrize("ecosystem", ["maven", "nuget"])
@pytest.mark.parametrize(
    ("declared", "version", "expected"),
    [
        ("[1.0,2.0)", "3.0.0", False),
        ("[1.0,2.0)", "2.0.0", False),
        ("[1.0, 2.0)", "1.0.0", True),
        ("(1.0,2.0]", "1.0.0", False),
        ("(1.0,2.0]", "2.0.0", True),
        ("[1.5,)", "10.0", True),
        ("[1.5]", "1.5.1", False),
        ("(,1.0],[1.2,)", "1.1", False),
        ("(,1.0],[1.2,)", "1.3", True),
        ("[1.0,2.0[", "2.0", False),
        ("1.+", "1.9.3", True),
        ("1.2.*", "1.3.0", False),
        ("1.0", "1.4.0", True),
        ("${kettle.version}", "1.0", None),
    ],
)
def test_ranges_in_brackets(ecosystem, declared, version, expected):
    assert range_allows(ecosystem, declared, version) is expected


def test_a_bare_nuget_version_is_a_minimum():
    assert range_allows("nuget", "2.0", "1.9.0") is False


def test_a_fourth_number_tells_nuget_versions_apart():
    assert not same_version("nuget", "2.0.0.1", "2.0.0")
