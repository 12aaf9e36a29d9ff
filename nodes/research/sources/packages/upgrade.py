"""What stands in the way of an upgrade."""

import asyncio
from dataclasses import replace
from itertools import groupby

from nodes.common.wording import listed_as_code
from nodes.research.sources.packages.api_changes import Change, Severity, api_changes
from nodes.research.sources.packages.changelog import changelog_passages
from nodes.research.sources.packages.choice import Wanted
from nodes.research.sources.packages.conflicts import (
    Excluder,
    excluders_in_locks,
    exclusion_passages,
    peer_conflicts,
    runtime_conflict,
)
from nodes.research.sources.packages.dependents import excluders_among_dependencies
from nodes.research.sources.packages.library import Library
from nodes.research.sources.packages.project import Project, by_name
from nodes.research.sources.packages.release import Release
from nodes.research.sources.packages.runtimes import RUNTIME_NAMES
from nodes.research.sources.source import Passage, SourceUnavailable
from state.research import Topic

_MOST_FINDINGS = 5
_MOST_MERGED = 6
_LIKEWISE = {
    Severity.REMOVED: "Also gone",
    Severity.AWAITED: "Likewise changed",
    Severity.PARAMETERS: "Parameters also change for",
    Severity.DEPRECATED: "Also deprecated",
    Severity.RETURN_TYPE: "Return types also change for",
}


async def upgrade_passages(topic: Topic, new: Release, library: Library, project: Project) -> list[Passage]:
    """Blockers, then what breaks the project's code, then the changelog and lesser changes."""
    old = await _current_release(topic, library)
    excluders = await asyncio.to_thread(excluders_in_locks, new, project)
    if excluders is None and new.coordinates.ecosystem in RUNTIME_NAMES:
        excluders = await excluders_among_dependencies(new.coordinates, library, project)
    return await asyncio.to_thread(_findings, old, new, topic.current_version, excluders or [], project)


def missing_target(topic: Topic, cause: str, project: Project) -> Passage | None:
    """An upgrade to a version that does not exist is blocked, and trying again will not mend it."""
    own = project.dependency(topic.ecosystem or "", topic.package or "") if topic.purpose == "upgrade" else None
    declaration = project.cite(own.manifest, own.line) if own and own.line else None
    return Passage(declaration, f"There is nothing to upgrade to: {cause}.", blocker=True) if declaration else None


def _findings(
    old: Release | None, new: Release, current: str | None, excluders: list[Excluder], project: Project
) -> list[Passage]:
    blockers = [
        *runtime_conflict(new, project),
        *peer_conflicts(new, project),
        *exclusion_passages(new, excluders, project),
    ]
    imports = by_name(project.imports_from(old or new))
    changes = api_changes(imports, old or new, new, project)
    names = {uses[0].name for uses in imports} - {"default"}
    notes = changelog_passages(new, old.coordinates.version if old else current, names)
    room = _MOST_FINDINGS - len(blockers) - bool(notes)
    merged = {severity: _merged(list(group)) for severity, group in groupby(changes, lambda change: change.severity)}
    breaking = [passage for severity, passage in merged.items() if severity < Severity.DEPRECATED]
    lesser = [passage for severity, passage in merged.items() if severity >= Severity.DEPRECATED]
    shown = [*breaking, *lesser][: max(room, len(breaking))]
    return [*blockers, *shown, *notes] or _nothing_found(old, new, len(imports))


def _merged(changes: list[Change]) -> Passage:
    """Changes of one kind take one finding: the first in full, the others by name."""
    first, others = changes[0].passage, changes[1 : _MOST_MERGED + 1]
    if not others:
        return first
    names = listed_as_code([change.name for change in changes[1:]], _MOST_MERGED)
    claim = f"{first.claim.rstrip('.')}. {_LIKEWISE[changes[0].severity]}: {names}."
    return replace(first, claim=claim, support=(*first.support, *(change.passage.evidence for change in others)))


def _nothing_found(old: Release | None, new: Release, imported: int) -> list[Passage]:
    """Saying what was checked tells more than a gap."""
    manifest = new.manifest
    stated = manifest.runtime or manifest.version
    evidence = new.cite(manifest.path, stated.line) if stated and old else None
    if evidence is None:
        return []
    checked = ", and no change was found in the declarations of the names that the project imports" if imported else ""
    return [Passage(evidence, f"{new.coordinates} breaks no runtime or peer range that was found{checked}.")]


async def _current_release(topic: Topic, library: Library) -> Release | None:
    if not (topic.current_version or topic.declared):
        return None
    wanted = Wanted(
        topic.ecosystem or "",
        topic.package or "",
        topic.current_version,
        declared=topic.declared,
        locked=bool(topic.current_version),
        public=topic.public,
        takes_any_installed=True,
    )
    try:
        return await library.release(wanted)
    except SourceUnavailable as cause:
        library.warnings.append(f"The declarations of {topic.package} were not compared: {cause}")
        return None
