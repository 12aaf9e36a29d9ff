"""Versions and ranges, as Python and npm write them."""

import re
from collections.abc import Iterable

import nodesemver
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

_NUMBERS = re.compile(r"\d{1,9}(?:\.\d{1,9}){0,3}")
_PARTIAL = re.compile(r"v?(\d{1,9}(?:\.\d{1,9})?)(?:\.[xX*]){0,2}")
_LONGEST_RANGE = 256


def numbers(version: str) -> tuple[int, ...]:
    """The first dotted number in the text: `v16.18-alpine` gives (16, 18)."""
    found = _NUMBERS.search(version)
    return tuple(map(int, found[0].split("."))) if found else ()


def padded(version: str) -> tuple[int, ...]:
    """Always three numbers."""
    return (*numbers(version), 0, 0, 0)[:3]


def order(version: str) -> Version:
    """A key to sort by. A pre-release comes before its release, however it is spelt."""
    try:
        return Version(version if "-" not in version else f"{version.partition('-')[0]}.dev0")
    except InvalidVersion:
        return Version(".".join(map(str, numbers(version) or (0,))) + ".dev0")


def same_version(ecosystem: str, one: str, other: str) -> bool:
    if ecosystem == "pypi":
        try:
            return Version(one) == Version(other)
        except InvalidVersion:
            pass
    return one.removeprefix("v") == other.removeprefix("v")


def partial_prefix(version: str) -> tuple[int, ...] | None:
    """(15,) for `15` or `15.x`; None for a whole version."""
    partial = _PARTIAL.fullmatch(version)
    return numbers(partial[1]) if partial else None


def allows(ecosystem: str, declared: str, version: str) -> bool | None:
    """Whether the range holds the version; None if either cannot be understood."""
    declared = declared.strip()
    if declared in ("", "*", "latest"):
        return True
    if len(declared) > _LONGEST_RANGE or not numbers(version):
        return None
    if ecosystem == "pypi":
        try:
            return SpecifierSet(declared).contains(Version(version), prereleases=True)
        except (InvalidSpecifier, InvalidVersion):
            # Poetry's ranges are npm's, with commas.
            declared = declared.replace(",", " ")
            version = ".".join(map(str, padded(version)))
    try:
        return bool(nodesemver.make_range(declared, True).test(nodesemver.make_semver(version, True)))
    except (ValueError, TypeError, AttributeError, IndexError):
        return None


def newest(versions: Iterable[str]) -> str | None:
    """The newest stable version, or the newest of all if none is stable."""
    return max(versions, key=lambda version: (not order(version).is_prerelease, order(version), version), default=None)
