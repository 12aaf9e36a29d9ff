"""What to know of a library before the project takes it on."""

import asyncio
from datetime import UTC, date, datetime

from nodes.common.wording import listed, one_line
from nodes.research.passages.claims import claim_of
from nodes.research.passages.sentences import sentences_of
from nodes.research.sources.packages.choice import Wanted
from nodes.research.sources.packages.conflicts import peer_conflicts, runtime_conflict
from nodes.research.sources.packages.indexes.index import Published
from nodes.research.sources.packages.library import Library
from nodes.research.sources.packages.project import Project
from nodes.research.sources.packages.release import Release
from nodes.research.sources.packages.runtimes import RUNTIME_NAMES, excluded, runtimes_for
from nodes.research.sources.packages.selection import role_of
from nodes.research.sources.source import Passage

_MOST_DEPENDENCIES = 5
_DAYS_IN_A_MONTH = 30.44


async def adoption_passages(
    release: Release, answers: list[Passage], library: Library, project: Project, public: bool
) -> list[Passage]:
    history = await library.history(release.coordinates) if public else []
    return await asyncio.to_thread(_passages, release, answers, history, project)


def _passages(release: Release, answers: list[Passage], history: list[Published], project: Project) -> list[Passage]:
    conflicts = [*runtime_conflict(release, project), *peer_conflicts(release, project)]
    return [*conflicts, *_profile(release, history, project), *(answers or _introduction(release))]


def _profile(release: Release, history: list[Published], project: Project) -> list[Passage]:
    at, manifest = release.coordinates, release.manifest
    stated = filter(None, (manifest.licence, manifest.runtime, manifest.version))
    cited = list(filter(None, (release.cite(manifest.path, one.line) for one in stated)))[:2]
    own = next((published for published in history if published.version == at.version), Published(at.version, []))
    facts = [
        f"licence {manifest.licence.value}" if manifest.licence else "no licence stated in its manifest",
        own.date and f"published {own.date}{_age(own.date)}",
        f"needs {RUNTIME_NAMES.get(at.ecosystem)} `{manifest.runtime.value}`" if manifest.runtime else "",
        _dependencies(manifest.dependencies),
        own.withdrawn and f"the index marks it deprecated or yanked: {one_line(own.withdrawn, 120)}",
    ]
    claim = f"{_standing(release, history, project)}: {'; '.join(filter(None, facts))}."
    return [Passage(cited[0], claim, tuple(cited[1:]), deprecated=bool(own.withdrawn))] if cited else []


def _standing(release: Release, history: list[Published], project: Project) -> str:
    at = release.coordinates
    latest = Wanted(at.ecosystem, at.name).among(history)
    if latest is None:
        return str(at)
    unfit = excluded(at.ecosystem, latest.runtime, project.runtimes)
    if latest.version == at.version:
        if runtimes_for(at.ecosystem, project.runtimes) and not unfit:
            return f"{at} is the newest release, and fits the project's {RUNTIME_NAMES[at.ecosystem]}"
        return f"{at} is the newest release"
    fitting = Wanted(at.ecosystem, at.name, runtimes=project.runtimes).among(history)
    if unfit and fitting and fitting.version == at.version:
        runtime = f"{RUNTIME_NAMES[at.ecosystem]} {unfit[0].version.lstrip('v')}"
        return f"{at} is the newest release that fits {runtime} ({latest.version} needs `{latest.runtime}`)"
    return f"{at} (the newest is {latest.version})"


def _age(published: str) -> str:
    try:
        months = int((datetime.now(UTC).date() - date.fromisoformat(published)).days / _DAYS_IN_A_MONTH)
    except ValueError:
        return ""
    if months < 2:
        return ""
    return f", {months} months ago" if months < 24 else f", {months // 12} years ago"


def _dependencies(names: list[str]) -> str:
    return f"brings in {listed(names, _MOST_DEPENDENCIES)}" if names else ""


def _introduction(release: Release) -> list[Passage]:
    """With no passage on the request, what the library says it is for."""
    for section in release.corpus.sections:
        if role_of(section.path) in ("readme", "manifest") and sentences_of(section):
            return [Passage(release.evidence(section), claim_of(section))]
    return []
