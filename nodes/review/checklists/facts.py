"""Establishing the facts that checklists ask for, from parsed dependencies and counted history."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from nodes.common.evidence.ledger import Ledger
from nodes.project.ecosystems.locked import find_locked
from nodes.repository.index.history import Commit
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import kind_of
from nodes.review.checklists.habits import companion
from nodes.review.checklists.library import Probe
from state.scout import ScoutReport


@dataclass(frozen=True)
class Fact:
    """Something that was established, in words, with the line or the commit that shows it."""

    says: str
    path: str = ""
    line: int = 0
    commit: Commit | None = None

    def __format__(self, _: str) -> str:
        return self.says

    @property
    def at(self) -> str:
        return f"`{self.path}:{self.line}`" if self.line else f"`{self.path}`"


class Facts:
    """Looks facts up by name in one repository, each at most once."""

    def __init__(self, probes: dict[str, list[Probe]], repository: IndexedRepository, report: ScoutReport) -> None:
        self._probes = probes
        self._repository = repository
        self._index = repository.index
        self._report = report
        self._found: dict[str, Fact | None] = {}

    def find(self, name: str) -> Fact | None:
        """Return what the first of the fact's probes to succeed has found."""
        if name not in self._found:
            self._found[name] = next((fact for probe in self._probes[name] for fact in self._try(probe)), None)
        return self._found[name]

    def cite(self, fact: Fact, ledger: Ledger) -> list[str]:
        """Record the fact's commit or line as evidence, and return its keys."""
        if fact.commit:
            return ledger.cite_commit(fact.commit.sha, fact.commit.subject)
        if not fact.line:
            return []
        return ledger.cite(fact.path, self._repository.read(fact.path) or "", fact.line)

    def _try(self, probe: Probe) -> Iterator[Fact]:
        if probe.packages:
            return self._in_dependencies(probe)
        if probe.locked:
            return self._in_lock_files(probe)
        return self._in_history(probe)

    def _in_dependencies(self, probe: Probe) -> Iterator[Fact]:
        for dependency in self._report.stack.dependencies:
            is_wanted = any(fnmatchcase(dependency.name.lower(), pattern) for pattern in probe.packages)
            if is_wanted and not dependency.development:
                yield Fact(f"`{dependency.name}`", dependency.manifest, dependency.line or 0)

    def _in_lock_files(self, probe: Probe) -> Iterator[Fact]:
        for ecosystem, package in probe.locked:
            dependency = find_locked(self._repository, ecosystem, package)
            if dependency and dependency.version and not dependency.development:
                yield Fact(f"`{dependency.name}` {dependency.version}", dependency.manifest, dependency.line or 0)

    def _in_history(self, probe: Probe) -> Iterator[Fact]:
        listed = [entry.path for entry in self._report.files]
        leading = next((path for path in listed if kind_of(path) == "source"), None)
        if not leading:
            return
        if habit := companion(self._index.history, leading, listed, probe.changed_with, self._index.by_path):
            says = f"{habit.times} of the last {habit.total} feature commits to `{leading}` also changed {habit.place}"
            yield Fact(says, commit=habit.latest)
