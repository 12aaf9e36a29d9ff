"""Finding an imported name in a release, whatever its ecosystem."""

from nodes.research.passages.sections.section import Section
from nodes.research.sources.packages.exports.declared import Declared, Lookup
from nodes.research.sources.packages.exports.python import python_export
from nodes.research.sources.packages.exports.typescript import typescript_export
from nodes.research.sources.packages.release import Release

FOLLOWS_IMPORTS = ("pypi", "npm")
"""Elsewhere a name is looked for among all that the release declares."""


def find_export(release: Release, module: str, name: str) -> Declared | Lookup:
    at = release.coordinates
    if at.ecosystem == "pypi":
        found = python_export(release.files, module, name)
    elif at.ecosystem == "npm":
        found = typescript_export(release.files, release.manifest.fields, module[len(at.name) + 1 :], name)
    else:
        found = Lookup.UNKNOWN
    return Lookup.UNKNOWN if found is Lookup.MISSING and release.left_out else found


def deprecation_of(release: Release, declared: Declared) -> Section | None:
    """The section that marks the declaration deprecated. One deprecated overload of several does not count."""
    own = [
        section
        for section in release.corpus.sections
        if section.path == declared.path and section.name and declared.name == section.name == section.title
    ]
    is_python = declared.path.endswith((".py", ".pyi"))
    marked = [section for section in own if section.deprecated]
    return marked[0] if marked and (is_python or len(marked) == len(own)) else None


def deprecated_members(release: Release, declared: Declared) -> list[Section]:
    members = [
        section
        for section in release.corpus.sections
        if section.path == declared.path and section.name and section.title == f"{declared.name}.{section.name}"
    ]
    current = {section.name for section in members if not section.deprecated}
    return list({member.name: member for member in reversed(members) if member.name not in current}.values())[::-1]
