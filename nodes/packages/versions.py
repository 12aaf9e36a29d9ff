"""Choose the release that a topic (one research question) is about, and check it against the project's Python, Node or
other runtime.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nodes.common.versions import newest, partial_prefix, range_allows, same_version, version_key, version_numbers
from nodes.packages.indexes.index import PublishedRelease
from state.project import Runtime

RUNTIME_NAMES = {"pypi": "Python", "npm": "Node", "go": "Go", "cargo": "Rust", "gem": "Ruby", "composer": "PHP"}
_HIGHEST_PART = 99  # Fills in a missing minor or patch number, to mean the newest.
_NODE_MAJORS = range(4, 60)


def runtimes_for(ecosystem: str, runtimes: Iterable[Runtime]) -> list[Runtime]:
    """Keep the runtimes that run this ecosystem's packages and have a version number."""
    name = RUNTIME_NAMES.get(ecosystem, "").lower()
    return [runtime for runtime in runtimes if runtime.name == name and version_numbers(runtime.version)]


def python_version_of(runtimes: Iterable[Runtime]) -> str | None:
    """Return the Python version that the project runs on, or None if it states only a supported range."""
    versions = (runtime.version for runtime in runtimes_for("pypi", runtimes))
    stated = (version for version in versions if not re.search(r"[<>^~|]", version))
    return next(
        (".".join(map(str, version_numbers(version)[:3])) for version in stated if len(version_numbers(version)) > 1),
        None,
    )


def unsupported_runtimes(ecosystem: str, needed: str, runtimes: Iterable[Runtime]) -> list[Runtime]:
    """Return the project's runtimes that the version range `needed` rules out."""
    return [
        runtime
        for runtime in runtimes_for(ecosystem, runtimes)
        if (versions := _versions_to_test(ecosystem, runtime.version))
        and all(range_allows(ecosystem, needed, version) is False for version in versions)
    ]


def _versions_to_test(ecosystem: str, written: str) -> list[str]:
    """Expand a runtime's version or range into exact versions, of which a release has to accept at least one.

    `18` means the newest 18. Python's resolvers need a dependency to fit the whole declared range, so outside npm a
    range means its oldest minor version.
    """
    stated = version_numbers(written)[:3]
    if not re.search(r"[<>^~|]", written):
        return [".".join(map(str, (*stated, _HIGHEST_PART, _HIGHEST_PART)[:3]))]
    if ecosystem == "npm":
        probes = [f"{major}.{_HIGHEST_PART}.{_HIGHEST_PART}" for major in _NODE_MAJORS]
        probes.append(".".join(map(str, (*stated, _HIGHEST_PART, _HIGHEST_PART)[:3])))
        return [version for version in probes if range_allows(ecosystem, written, version)]
    oldest = re.search(r"(?:>=?|\^|~=?) *(\d+\.\d+)", written)
    return [f"{oldest[1]}.{_HIGHEST_PART}"] if oldest else []


@dataclass(frozen=True)
class ReleaseSpec:
    """Which release of a package is wanted: an exact version, or the rules for choosing one."""

    ecosystem: str
    name: str
    version: str | None = None
    """A version, the start of one such as `15`, a range, or an npm tag."""

    declared: str = ""
    """The range in the project's manifest, which applies if no version is given."""

    locked: bool = False
    """The version comes from a lock file, so it is exact however it is written."""

    public: bool = True
    """The package's name may be sent to a public index."""

    runtimes: Sequence[Runtime] = ()
    """If there are any, a release that fits them is preferred."""

    takes_any_installed: bool = False
    """With no version given, the installed one is the one meant."""

    @property
    def label(self) -> str:
        return f"{self.name} {self.version or ''}".strip()

    @property
    def is_exact(self) -> bool:
        """Tell whether one exact version is wanted, rather than a prefix, a range or a tag."""
        if not self.version:
            return False
        return self.locked or (self.version.lstrip("v")[:1].isdigit() and not self._is_prefix_or_range(self.version))

    def accepts(self, version: str) -> bool:
        """Tell whether an exact version satisfies the wanted version, prefix or range."""
        if not self.version:
            return range_allows(self.ecosystem, self.declared, version) is not False
        if self.is_exact:
            return same_version(self.ecosystem, self.version, version)
        if prefix := partial_prefix(self.version):
            return (*version_numbers(version), 0)[: len(prefix)] == prefix
        return bool(range_allows(self.ecosystem, self.version, version))

    def choose_newest(self, releases: Sequence[PublishedRelease]) -> PublishedRelease | None:
        """Choose the newest acceptable release, or the one with the wanted npm tag.

        Where there is a choice, prefer one that is stable, not past the `latest` tag, fit for the project's runtime,
        and not withdrawn, in that order.
        """
        if tagged := [release for release in releases if self.version in release.tags]:
            return tagged[0]
        fitting = [release for release in releases if self.accepts(release.version)]
        latest = next(
            (version_key(release.version, self.ecosystem) for release in fitting if "latest" in release.tags), None
        )
        needs = {release.runtime for release in fitting}
        unfit = {needed for needed in needs if unsupported_runtimes(self.ecosystem, needed, self.runtimes)}
        for is_better in (
            lambda release: not version_key(release.version, self.ecosystem).is_prerelease,
            lambda release: latest is None or version_key(release.version, self.ecosystem) <= latest,
            lambda release: release.runtime not in unfit,
            lambda release: not release.withdrawn,
        ):
            fitting = list(filter(is_better, fitting)) or fitting
        chosen = newest((release.version for release in fitting), self.ecosystem)
        return next((release for release in fitting if release.version == chosen), None)

    @staticmethod
    def _is_prefix_or_range(version: str) -> bool:
        """Tell whether a version is only a prefix, such as `15`, or a range."""
        return partial_prefix(version) is not None or any(mark in version for mark in " |*,")
