"""The project's dependencies whose own ranges leave an upgrade out, where no lock file records those ranges."""

import asyncio
import re
from collections.abc import Iterator

from configs.reading import FileProblem, parse_toml
from nodes.common.versions import allows
from nodes.common.wording import listed
from nodes.research.sources.packages.choice import Wanted
from nodes.research.sources.packages.conflicts import Excluder
from nodes.research.sources.packages.library import Library
from nodes.research.sources.packages.project import Project, same_name
from nodes.research.sources.packages.release import Coordinates, Release
from nodes.research.sources.packages.runtimes import python_in
from nodes.research.sources.source import SourceFailure, SourceUnavailable
from state.project import Dependency

_PYTHON_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
_MOST_CHECKED = 80
_AT_ONCE = 8
_MOST_NAMED = 5


async def excluders_among_dependencies(target: Coordinates, library: Library, project: Project) -> list[Excluder]:
    dependents = await asyncio.to_thread(_possible_dependents, target, project)
    unchecked = [dependent.name for dependent in dependents[_MOST_CHECKED:]]
    slots = asyncio.Semaphore(_AT_ONCE)

    async def check(dependent: Dependency) -> Excluder | None:
        try:
            async with slots:
                return await _excluder(_wanted(dependent), target, library, python_in(project.runtimes))
        except (SourceFailure, SourceUnavailable):
            unchecked.append(dependent.name)
            return None

    found = await asyncio.gather(*map(check, dependents[:_MOST_CHECKED]))
    if unchecked:
        names = listed(sorted(unchecked), _MOST_NAMED)
        library.warnings.append(f"Whether {names} can work with {target} was not checked; install them to check it.")
    return list(filter(None, found))


def _possible_dependents(target: Coordinates, project: Project) -> list[Dependency]:
    """All direct dependencies, plugins named after the package first; or just those that a lock file ties to it."""
    locks = project.lock_files(_PYTHON_LOCKS) if target.ecosystem == "pypi" else {}
    tied = [name for path, text in locks.items() for name in _locked_dependents(target.name, path, text)]
    others = {
        one.name: one
        for one in project.dependencies(target.ecosystem)
        if not same_name(one.name, target.name) and one.origin not in ("path", "workspace")
        if not locks or any(same_name(one.name, name) for name in tied)
    }
    short = target.name.rpartition("/")[2].lower()
    return sorted(others.values(), key=lambda one: (short not in one.name.lower(), one.development))


def _locked_dependents(name: str, path: str, text: str) -> Iterator[str]:
    try:
        for package in parse_toml(text, path).get("package", []):
            needed = (one["name"] if isinstance(one, dict) else one for one in package.get("dependencies", []))
            if any(same_name(re.split(r"[^\w.-]", one)[0], name) for one in needed):
                yield str(package["name"])
    except (FileProblem, TypeError, KeyError, AttributeError):
        return  # The scout has warned of a broken lock file.


def _wanted(dependency: Dependency) -> Wanted:
    return Wanted(
        dependency.ecosystem,
        dependency.name,
        dependency.version,
        declared=dependency.declared,
        locked=bool(dependency.version),
        public=dependency.origin == "registry",
        takes_any_installed=True,
    )


async def _excluder(wanted: Wanted, target: Coordinates, library: Library, python: str | None) -> Excluder | None:
    dependent = await library.installed_manifest(wanted)
    if dependent is None and wanted.ecosystem == "pypi":
        dependent = await library.published_metadata(wanted)
    elif dependent is None:
        # The listing has the peers, so only a release that is to be quoted is downloaded.
        needed = (await library.entry(wanted)).peers.get(target.name, "")
        is_excluded = allows(target.ecosystem, needed, target.version) is False
        dependent = await library.published(wanted) if is_excluded else None
    return await asyncio.to_thread(_stated_exclusion, dependent, target, python) if dependent else None


def _stated_exclusion(dependent: Release, target: Coordinates, python: str | None) -> Excluder | None:
    for name, (needed, *others) in dependent.manifest.needs_on(python):
        verdicts = (allows(target.ecosystem, each.value, target.version) for each in (needed, *others))
        is_excluded = same_name(name, target.name) and all(verdict is False for verdict in verdicts)
        if is_excluded and (evidence := dependent.cite(dependent.manifest.path, needed.line)):
            bounds = ",".join(part for part in needed.value.split(",") if not part.startswith("!="))
            shown = bounds if allows(target.ecosystem, bounds, target.version) is False else needed.value
            return Excluder(dependent.coordinates.name, dependent.coordinates.version, shown, (evidence,))
    return None
