"""Who must review the likely files, by CODEOWNERS."""

import re

from nodes.common.evidence.ledger import Ledger
from nodes.repository.globs import covers
from nodes.repository.repository import Repository
from state.findings import Reviewers
from state.project import Rule

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_EVERYTHING = ("*", "**", "/**", "**/*", "/")
_FIELD = re.compile(r"(?:\\.|[^\s\\])+")
_SECTION = re.compile(r"\^?\[[^\]]+\](?:\[\d+\])?(?:\s+(.*)|$)")


def owner_rules(repository: Repository, paths: list[str], ledger: Ledger) -> list[Rule]:
    """An owner of the whole repository says nothing about this change, and is left out."""
    name = next((place for place in PLACES if place in repository), None)
    text = repository.read(name) if name else None
    if not name or not text:
        return []
    entries = _entries(text)[::-1]
    owned: dict[tuple[str, ...], list[tuple[str, int]]] = {}
    for path in paths:
        line, pattern, owners = next((entry for entry in entries if covers(entry[1], path)), (0, "*", ()))
        if owners and pattern not in _EVERYTHING:
            owned.setdefault(owners, []).append((path, line))
    rules = []
    for owners, files in list(owned.items())[:2]:
        line = files[0][1]
        finding = Reviewers(files=[path for path, _ in files], owners=list(owners), path=name, line=line)
        rules.append(Rule(finding=finding, path=name, evidence=ledger.cite(name, text, line)))
    return rules


def _entries(text: str) -> list[tuple[int, str, tuple[str, ...]]]:
    entries = []
    section_owners: list[str] = []
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.partition(" #")[0].strip()
        if section := _SECTION.fullmatch(line):
            section_owners = (section[1] or "").split()
        elif not line.startswith(("#", "!")) and (fields := _FIELD.findall(line)):
            entries.append((number, fields[0].replace("\\", ""), tuple(fields[1:] or section_owners)))
    return entries
