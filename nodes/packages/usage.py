"""Passages that answer a question on a release, joined to how the repository uses it."""

import asyncio
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime
from itertools import islice

from nodes.common.text_patterns import looks_like_code_in_docs
from nodes.common.wording import listed, one_line
from nodes.packages.archives import role_of
from nodes.packages.conflicts import peer_conflicts, runtime_conflict
from nodes.packages.declarations import Declared, deprecated_members, deprecation_of, find_export
from nodes.packages.indexes.index import Published
from nodes.packages.library import Library
from nodes.packages.project import Imported, Project, by_name, import_names
from nodes.packages.release import Release
from nodes.packages.versions import RUNTIME_NAMES, Wanted, excluded, runtimes_for
from nodes.passages.answers import Asking, Candidate, Rerank, find_answers
from nodes.passages.claims import claim_of, deprecation_note, sentences_of
from nodes.passages.section import Section, identifiers
from nodes.passages.source import Passage
from state.evidence import Evidence

_GENERIC_PARTS = {"js", "py", "python", "node", "core", "sdk", "go", "rs", "com", "github"}


def own_names(release: Release) -> set[str]:
    """The ways in which a request may name the library: `@acme/query-core` is also Acme and Query."""
    name = release.coordinates.name.lower()
    short = re.sub(r"/v\d+$", "", name).rpartition("/")[2]
    parts = {part for part in re.split(r"[-_.]", short) if part not in _GENERIC_PARTS}
    names = {name, short, short.replace("-", ""), f"{short}.js", f"{short}js", *(parts if len(parts) == 1 else ())}
    names |= {name[1:].partition("/")[0]} if name.startswith("@") else set()
    return names | {module.lower() for module in import_names(release)}


def asking_of(query: str, release: Release, addressed: bool, familiar: set[str] | None = None) -> Asking:
    names = own_names(release)
    is_named = any(word in names for word in re.findall(r"\w+(?:[.-]\w+)*", query[:2000].lower()))
    return Asking(query, names, addressed or is_named, familiar or set())


def usage_passages(
    query: str, terms: list[str], release: Release, project: Project, addressed: bool, rerank: Rerank | None
) -> list[Passage]:
    use = project.use_of(release.coordinates.ecosystem, release.coordinates.name)
    paths = use.paths if use else []
    written = {name for path in paths for name in identifiers(project.read(path)) if looks_like_code_in_docs(name)}
    declared = {section.name for section in release.corpus.sections} | release.corpus.mentions.keys()
    hinted = [term for term in terms if term in declared]  # A reader's other terms are the project's own words.
    query, familiar = " ".join([query, *hinted]), written | set(use.names if use else ()) | set(hinted)
    answers = find_answers(asking_of(query, release, addressed, familiar), release.corpus, rerank=rerank)
    return [_passage(answer, release, project, paths if answer.section.name in familiar else []) for answer in answers]


def _passage(answer: Candidate, release: Release, project: Project, using: list[str]) -> Passage:
    section = answer.section
    fitting = sorted((name for name, fit in answer.names.items() if fit), key=lambda name: -answer.names[name])
    names = fitting[:2] if len(answer.names) > 1 else list(answer.names)
    claim, used = claim_of(section, answer.sentence, names), project.first_use(using, section.name)
    if used:
        claim += f" Used at `{used.place}`."
    return Passage(release.evidence(section), claim, (used,) if used else (), deprecated=section.deprecated)


# Names that the top files take from a release, and that it marks deprecated.


_MOST_SHOWN = 2
_LINES_INTO_BODY = 8


def deprecation_passages(release: Release, project: Project) -> list[Passage]:
    use = project.use_of(release.coordinates.ecosystem, release.coordinates.name)
    imports = by_name(project.imports_from(release, use.paths)) if use else []
    passages = (passage for uses in imports for _, passage in deprecations_of(uses, release, project))
    return list(islice(passages, _MOST_SHOWN))


def deprecations_of(uses: list[Imported], release: Release, project: Project) -> Iterator[tuple[str, Passage]]:
    """The deprecation of one imported name, or else of those of its methods that the importing files call."""
    declared = find_export(release, uses[0].module, uses[0].name)
    if not isinstance(declared, Declared):
        return
    if section := deprecation_of(release, declared):
        if used := project.use_site(uses):
            yield section.title, _deprecations_passage(release, section, used, "uses")
        return
    for member in deprecated_members(release, declared):
        if used := project.first_call([use.path for use in uses], member.name):
            yield member.title, _deprecations_passage(release, member, used, "seems to call")


def _deprecations_passage(release: Release, section: Section, used: Evidence, verb: str) -> Passage:
    evidence = release.evidence(section)
    if "deprecat" not in section.text.lower():
        evidence = release.cite(section.path, section.first, section.last + _LINES_INTO_BODY) or evidence
    note = deprecation_note(evidence.quote)
    claim = f"`{section.title}`, which `{used.place}` {verb}, is deprecated in {release.coordinates.version}"
    return Passage(evidence, f"{claim}: {note}" if note else f"{claim}.", (used,), deprecated=True)


# What to know of a library before the project takes it on.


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
