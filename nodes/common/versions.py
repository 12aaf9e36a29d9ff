"""Versions and ranges, as each ecosystem writes them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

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


class Order(NamedTuple):
    """Versions sort by it. A pre-release comes before its release, however it is spelt."""

    release: Version
    label: tuple[tuple[int, str], ...] = ()
    """The parts of what follows a hyphen, so that `beta.9` comes before `beta.10`."""

    @property
    def is_prerelease(self) -> bool:
        return self.release.is_prerelease


def order(version: str) -> Order:
    release, hyphen, label = version.partition("+")[0].partition("-")
    parts = tuple(
        (0, part.zfill(20)) if part.isdecimal() else (1, part) for part in re.findall(r"\d+|[A-Za-z]+", label)
    )
    try:
        return Order(Version(f"{release}.dev0" if hyphen else release), parts)
    except ValueError:
        return Order(Version(".".join(map(str, numbers(version) or (0,))) + ".dev0"), parts)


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
    declared = _in_a_known_dialect(ecosystem, declared)
    if ecosystem in ("pypi", "gem"):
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


def _in_a_known_dialect(ecosystem: str, declared: str) -> str:
    """Bundler's ranges as Python's, and Cargo's and Composer's as npm's."""
    if ecosystem == "gem":
        return re.sub(r"(^|, *)=? *(?=\d)", r"\1==", re.sub(r"~> *(\d+)(?=,|$)", r"~>\1.0", declared)).replace(
            "~>", "~="
        )
    if ecosystem == "cargo":
        return " ".join(re.sub(r"^(?=\d[^*]*$)", "^", part.strip()) for part in declared.split(","))
    if ecosystem == "composer":
        declared = re.sub(
            r"~(\d+)\.(\d+)(?![.\d])", lambda tilde: f">={tilde[1]}.{tilde[2]} <{int(tilde[1]) + 1}", declared
        )
        return re.sub(r"\|+", "||", re.sub(r"@\w+", "", declared)).replace(",", " ")
    return declared


def newest(versions: Iterable[str]) -> str | None:
    """The newest stable version, or the newest of all if none is stable."""
    return max(versions, key=lambda version: (not order(version).is_prerelease, order(version), version), default=None)
