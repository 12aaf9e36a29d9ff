"""What stands in the way of an upgrade, and the size of the job."""

import asyncio

from nodes.common.wording import counted, listed, listed_as_code
from nodes.research.sources.packages.api_changes import Change, Comparison, compare
from nodes.research.sources.packages.changelog import changelog_passages
from nodes.research.sources.packages.choice import Wanted
from nodes.research.sources.packages.conflicts import (
    Excluder,
    excluders_in_listings,
    excluders_in_locks,
    exclusion_passages,
    peer_conflicts,
    runtime_conflict,
)
from nodes.research.sources.packages.dependents import excluders_among_dependencies
from nodes.research.sources.packages.exports.lookup import FOLLOWS_IMPORTS
from nodes.research.sources.packages.library import Library
from nodes.research.sources.packages.project import Project
from nodes.research.sources.packages.release import Release
from nodes.research.sources.source import Passage, Reply, SourceUnavailable
from state.evidence import Evidence
from state.research import ApiChange, Topic

_MOST_MERGED, _MOST_CHANGES = 8, 200


async def upgrade_reply(topic: Topic, new: Release, library: Library, project: Project) -> Reply:
    """Blockers, then what changes for the project's code, then the changelog."""
    old = await _current_release(topic, library)
    excluders = await asyncio.to_thread(excluders_in_locks, new, project)
    if excluders is None and new.coordinates.ecosystem in FOLLOWS_IMPORTS:
        excluders = await excluders_among_dependencies(new.coordinates, library, project)
    return await asyncio.to_thread(_reply, old, new, topic.current_version, excluders or [], project)


def missing_target(topic: Topic, cause: str, project: Project) -> Passage | None:
    """An upgrade to a version that does not exist is blocked, and trying again will not mend it."""
    own = project.dependency(topic.ecosystem or "", topic.package or "") if topic.purpose == "upgrade" else None
    declaration = project.cite(own.manifest, own.line) if own and own.line else None
    return Passage(declaration, f"There is nothing to upgrade to: {cause}.", blocker=True) if declaration else None


def _reply(
    old: Release | None, new: Release, current: str | None, excluders: list[Excluder], project: Project
) -> Reply:
    blockers = [
        *runtime_conflict(new, project),
        *peer_conflicts(new, project),
        *exclusion_passages(new, [*excluders, *excluders_in_listings(new, project)], project),
    ]
    comparison = compare(old or new, new, project)
    told = [(change, _quotes(change, project)) for change in comparison.changes[:_MOST_CHANGES]]
    names = {
        *comparison.compared,
        *comparison.not_compared,
        *(each.name.rpartition(".")[2] for each in comparison.changes),
    }
    notes = changelog_passages(new, old.coordinates.version if old else current, names)
    breaking, lesser = (
        [pair for pair in told if pair[1] and (pair[0].kind == "deprecated") == is_lesser]
        for is_lesser in (False, True)
    )
    passages = [
        *blockers,
        *_size_of_the_job(breaking, "have to change"),
        *_size_of_the_job(lesser, "still work, but use what is deprecated"),
    ]
    extent = _extent(old, new, comparison, is_clear=not passages)
    return Reply(
        [*passages, *extent, *notes], changes=[(_as_value(change), quotes) for change, quotes in told if quotes]
    )


def _size_of_the_job(changes: list[tuple[Change, tuple[Evidence, ...]]], verdict: str) -> list[Passage]:
    if not changes:
        return []
    files = {use.path for change, _ in changes for use in change.uses}
    names = [
        f"`{change.name}` ({change.kind})" if change.kind != "deprecated" else f"`{change.name}`"
        for change, _ in changes
    ]
    first, *support = changes[0][1]
    return [
        Passage(
            first, f"Uses in {counted(len(files), 'file')} {verdict}: {listed(names, _MOST_MERGED)}.", tuple(support)
        )
    ]


def _quotes(change: Change, project: Project) -> tuple[Evidence, ...]:
    return tuple(filter(None, [change.evidence, project.cite(*change.uses[0])]))


def _as_value(change: Change) -> ApiChange:
    return ApiChange(
        name=change.name,
        kind=change.kind,
        how=change.how,
        replacement=change.replacement,
        count=len(change.uses),
        places=[f"{use.path}:{use.line}" for use in change.uses],
        by_name=change.is_by_name,
    )


def _extent(old: Release | None, new: Release, comparison: Comparison, *, is_clear: bool) -> list[Passage]:
    """How far the comparison went. It is an all-clear only if it took in every name that the project imports."""
    stated = new.manifest.runtime or new.manifest.version
    evidence = (
        new.cite(new.manifest.path, stated.line) if stated else next(map(new.evidence, new.corpus.sections), None)
    )
    opening = f"{new.coordinates} breaks no runtime or peer range that was found"
    if not old:
        said = "The present release could not be read, so what the upgrade removes or changes is not known."
    elif comparison.not_compared:
        said = (
            "Not compared, since the declarations could not be followed: "
            f"{listed_as_code(comparison.not_compared, _MOST_MERGED)}."
        )
    elif not comparison.compared:
        said = f"{opening}. No import of its names was found, so no use was compared." if is_clear else ""
    else:
        said = (
            f"{opening}, and no change was found in the declarations of the names that the project imports." * is_clear
        )
    return [Passage(evidence, said)] if evidence and said else []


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
