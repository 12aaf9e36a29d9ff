"""Names that the top files take from a release, and that it marks deprecated."""

from collections.abc import Iterator
from itertools import islice

from nodes.research.passages.claims import deprecation_note
from nodes.research.passages.sections.section import Section
from nodes.research.sources.packages.exports.declared import Declared
from nodes.research.sources.packages.exports.lookup import deprecated_members, deprecation_of, find_export
from nodes.research.sources.packages.project import Imported, Project, by_name
from nodes.research.sources.packages.release import Release
from nodes.research.sources.source import Passage
from state.evidence import Evidence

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
            yield section.title, _passage(release, section, used, "uses")
        return
    for member in deprecated_members(release, declared):
        if used := project.first_call([use.path for use in uses], member.name):
            yield member.title, _passage(release, member, used, "seems to call")


def _passage(release: Release, section: Section, used: Evidence, verb: str) -> Passage:
    evidence = release.evidence(section)
    if "deprecat" not in section.text.lower():
        evidence = release.cite(section.path, section.first, section.last + _LINES_INTO_BODY) or evidence
    note = deprecation_note(evidence.quote)
    claim = f"`{section.title}`, which `{used.place}` {verb}, is deprecated in {release.coordinates.version}"
    return Passage(evidence, f"{claim}: {note}" if note else f"{claim}.", (used,), deprecated=True)
