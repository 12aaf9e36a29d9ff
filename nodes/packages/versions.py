"""Which version of a package a topic is about."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nodes.common.versions import newest, partial_prefix, range_allows, same_version, version_key, version_numbers
from nodes.packages.indexes.index import Published
from state.project import Runtime

# Whether the project's Python, Node or other runtime is one that a release accepts.


RUNTIME_NAMES = {"pypi": "Python", "npm": "Node", "go": "Go", "cargo": "Rust", "gem": "Ruby", "composer": "PHP"}
_NEWEST = 99
_NODE_MAJORS = range(4, 60)


def runtimes_for(ecosystem: str, runtimes: Iterable[Runtime]) -> list[Runtime]:
    name = RUNTIME_NAMES.get(ecosystem, "").lower()
    return [runtime for runtime in runtimes if runtime.name == name and version_numbers(runtime.version)]


def python_in(runtimes: Iterable[Runtime]) -> str | None:
    """The one Python that the project runs on. A range that it only supports is none."""
    stated = (each.version for each in runtimes_for("pypi", runtimes) if not re.search(r"[<>^~|]", each.version))
    return next(
        (".".join(map(str, version_numbers(each)[:3])) for each in stated if len(version_numbers(each)) > 1), None
    )


def excluded(ecosystem: str, needed: str, runtimes: Iterable[Runtime]) -> list[Runtime]:
    """The project's runtimes that the range rules out."""
    return [
        runtime
        for runtime in runtimes_for(ecosystem, runtimes)
        if (versions := _versions(ecosystem, runtime.version))
        and all(range_allows(ecosystem, needed, version) is False for version in versions)
    ]


def _versions(ecosystem: str, written: str) -> list[str]:
    """The versions of which one has to fit. `18` means the newest 18.

    Python's resolvers need a dependency to fit the whole declared range, so there it is the range's oldest.
    """
    stated = version_numbers(written)[:3]
    if not re.search(r"[<>^~|]", written):
        return [".".join(map(str, (*stated, _NEWEST, _NEWEST)[:3]))]
    if ecosystem == "npm":
        probes = [f"{major}.{_NEWEST}.{_NEWEST}" for major in _NODE_MAJORS]
        probes.append(".".join(map(str, (*stated, _NEWEST, _NEWEST)[:3])))
        return [version for version in probes if range_allows(ecosystem, written, version)]
    oldest = re.search(r"(?:>=?|\^|~=?) *(\d+\.\d+)", written)
    return [f"{oldest[1]}.{_NEWEST}"] if oldest else []


@dataclass(frozen=True)
class Wanted:
    ecosystem: str
    name: str
    version: str | None = None
    """A version, the start of one such as `15`, a range, or an npm tag."""

    declared: str = ""
    locked: bool = False
    public: bool = True
    runtimes: Sequence[Runtime] = ()
    """If there are any, a release that fits them is preferred."""

    takes_any_installed: bool = False
    """With no version given, the installed one is the one meant."""

    @property
    def label(self) -> str:
        return f"{self.name} {self.version or ''}".strip()

    @property
    def is_exact(self) -> bool:
        if not self.version:
            return False
        return self.locked or (self.version.lstrip("v")[:1].isdigit() and not self._is_open(self.version))

    def accepts(self, version: str) -> bool:
        if not self.version:
            return range_allows(self.ecosystem, self.declared, version) is not False
        if self.is_exact:
            return same_version(self.ecosystem, self.version, version)
        if prefix := partial_prefix(self.version):
            return (*version_numbers(version), 0)[: len(prefix)] == prefix
        return bool(range_allows(self.ecosystem, self.version, version))

    def among(self, releases: Sequence[Published]) -> Published | None:
        """The newest that is wanted; where there is a choice, stable, not withdrawn and fit for the runtime."""
        if tagged := [release for release in releases if self.version in release.tags]:
            return tagged[0]
        fitting = [release for release in releases if self.accepts(release.version)]
        latest = next(
            (version_key(release.version, self.ecosystem) for release in fitting if "latest" in release.tags), None
        )
        needs = {release.runtime for release in fitting}
        unfit = {needed for needed in needs if excluded(self.ecosystem, needed, self.runtimes)}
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
    def _is_open(version: str) -> bool:
        return partial_prefix(version) is not None or any(mark in version for mark in " |*,")
