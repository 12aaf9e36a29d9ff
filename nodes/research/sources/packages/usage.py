"""Passages that answer a question on a release, joined to how the repository uses it."""

import re

from nodes.common.text_patterns import looks_like_code_in_docs
from nodes.research.passages.answers import Asking, Rerank, find_answers
from nodes.research.passages.claims import claim_of
from nodes.research.passages.corpus import identifiers
from nodes.research.passages.signals import Candidate
from nodes.research.sources.packages.project import Project, import_names
from nodes.research.sources.packages.release import Release
from nodes.research.sources.source import Passage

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
