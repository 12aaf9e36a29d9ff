"""Which version of a package a topic is about."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodes.common.versions import allows, newest, numbers, order, partial_prefix, same_version
from nodes.research.sources.packages.indexes.index import Published
from nodes.research.sources.packages.runtimes import excluded
from state.project import Runtime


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
            return allows(self.ecosystem, self.declared, version) is not False
        if self.is_exact:
            return same_version(self.ecosystem, self.version, version)
        if prefix := partial_prefix(self.version):
            return (*numbers(version), 0)[: len(prefix)] == prefix
        return bool(allows(self.ecosystem, self.version, version))

    def among(self, releases: Sequence[Published]) -> Published | None:
        """The newest that is wanted; where there is a choice, stable, not withdrawn and fit for the runtime."""
        if tagged := [release for release in releases if self.version in release.tags]:
            return tagged[0]
        fitting = [release for release in releases if self.accepts(release.version)]
        latest = next((order(release.version, self.ecosystem) for release in fitting if "latest" in release.tags), None)
        needs = {release.runtime for release in fitting}
        unfit = {needed for needed in needs if excluded(self.ecosystem, needed, self.runtimes)}
        for is_better in (
            lambda release: not order(release.version, self.ecosystem).is_prerelease,
            lambda release: latest is None or order(release.version, self.ecosystem) <= latest,
            lambda release: release.runtime not in unfit,
            lambda release: not release.withdrawn,
        ):
            fitting = list(filter(is_better, fitting)) or fitting
        chosen = newest((release.version for release in fitting), self.ecosystem)
        return next((release for release in fitting if release.version == chosen), None)

    @staticmethod
    def _is_open(version: str) -> bool:
        return partial_prefix(version) is not None or any(mark in version for mark in " |*,")
