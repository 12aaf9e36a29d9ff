"""Which rule files hold for the files that are likely to change."""

import re
from collections.abc import Iterator
from posixpath import dirname, join, normpath
from typing import NamedTuple

from configs.reading import MIB, FileProblem
from nodes.common.evidence.ledger import Ledger
from nodes.repository.kinds import kind_of
from nodes.repository.paths import folders_above
from nodes.repository.repository import Repository
from nodes.team.prose import split_front_matter
from nodes.team.rulebook.globs import covers

MOST_FILES, MOST_TEXT = 200, 2 * MIB

_IN_ANY_FOLDER = ("AGENTS.md", "AGENT.md", "CLAUDE.md", "GEMINI.md", ".cursorrules", ".windsurfrules", ".clinerules")
_GUIDES = ("CONTRIBUTING", "Contributing", "contributing", "CONVENTIONS", "STYLEGUIDE", "STYLE_GUIDE", "HACKING")
_GUIDE_NAMES = tuple(guide + ending for guide in _GUIDES for ending in (".md", ".rst", ".adoc", ".txt", ""))
_AT_THE_ROOT = (
    ".claude/CLAUDE.md",
    ".github/copilot-instructions.md",
    ".junie/guidelines.md",
    ".rules",
    *(f"{folder}/{name}" for folder in (".github", "docs", "doc") for name in _GUIDE_NAMES),
)
_RULE_FOLDERS = (".cursor/rules/", ".claude/rules/", ".github/instructions/", ".windsurf/rules/", ".clinerules/")
_DECISION_FOLDERS = ("adr/", "adrs/", "ADR/", "ADRs/", "decisions/", "decision-records/", "decision_records/")
_PROSE = (".md", ".mdc", ".rst", ".adoc", ".txt")
_SCOPE = re.compile(r"^(?:globs|applyTo|paths):(.*(?:\n[ \t]*- .*)*)", re.M)
_GLOB = re.compile(r"(?:\{[^{}\n]*\}|[^\s,\"'\[\]])+")
_ALWAYS = re.compile(r"^(?:alwaysApply: *true|trigger: *always_on)", re.M | re.I)
_ON_REQUEST = re.compile(r"^(?:alwaysApply: *false|trigger: *(?:manual|model_decision))", re.M | re.I)
_INCLUDE = re.compile(r"^@([\w./-]+\.md) *$", re.M)


class RuleFile(NamedTuple):
    path: str
    text: str
    decision: bool = False
    narrow: bool = False
    """It was written for a part of the repository, in which a likely file lies."""

    binding: bool = True
    """It surely holds for the likeliest file, so that it may block the request."""


def rule_files(repository: Repository, likely: list[str], ledger: Ledger) -> list[RuleFile]:
    """A file that is a link to another, or a copy of it, counts once."""
    found: dict[str, RuleFile] = {}
    pending = list(dict.fromkeys(_candidates(repository, likely)))
    if len(pending) > MOST_FILES:
        ledger.leave_out(f"{len(pending) - MOST_FILES:,} rule files past the limit of {MOST_FILES}")
    pending, seen = pending[:MOST_FILES], {path for path, _ in pending}
    read = 0
    for path, folder in pending:
        if read > MOST_TEXT:
            ledger.leave_out("rule files past the limit of 2 MiB in all")
            break
        try:
            text = repository.load(path)
        except FileProblem as problem:
            ledger.warn(problem)
            continue
        read += len(text)
        if file := _in_scope(path, folder, text, likely):
            found.setdefault(text, file)
            for name in _INCLUDE.findall(text) if "@" in text else ():
                if (included := normpath(join(dirname(path), name))) in repository and included not in seen:
                    seen.add(included)
                    pending.append((included, folder))
    return list(found.values())


def _candidates(repository: Repository, likely: list[str]) -> Iterator[tuple[str, str | None]]:
    """Each rule file with the folder for which it holds; a decision record has none."""
    above = {folder for path in likely for folder in folders_above(path) if folder}
    folders = ["", *(f"{folder}/" for folder in sorted(above))]
    for folder in folders:
        names = (*_IN_ANY_FOLDER, *_GUIDE_NAMES, *(() if folder else _AT_THE_ROOT))
        yield from ((folder + name, folder) for name in names if folder + name in repository)
    listing = "\n" + "\n".join([path for path in repository.paths if path.endswith(_PROSE)]) + "\n"
    for name in _RULE_FOLDERS:
        for path in _prose_below(listing, name):
            if (folder := path.partition(name)[0]) in folders:
                yield path, folder
    for name in _DECISION_FOLDERS:
        for path in _prose_below(listing, name):
            is_index = re.search(r"(?:readme|index|template)[^/]*$", path, re.I)
            if not is_index and kind_of(path) not in ("test", "vendored", "example"):
                yield path, None


def _prose_below(listing: str, folder: str) -> Iterator[str]:
    position = listing.find(folder)
    while position >= 0:
        end = listing.find("\n", position)
        path = listing[listing.rfind("\n", 0, position) + 1 : end]
        if listing[position - 1] in "\n/-_":
            yield path
        position = listing.find(folder, end)


def _in_scope(path: str, folder: str | None, text: str, likely: list[str]) -> RuleFile | None:
    if folder is None:
        return RuleFile(path, text, decision=True)
    matter = split_front_matter(text)[0] or ""
    scope = None if _ALWAYS.search(matter) else _SCOPE.search(matter)
    globs = [glob for glob in _GLOB.findall(scope[1]) if glob != "-"] if scope else []
    if not folder and (not globs or {"**", "**/*", "*"}.intersection(globs)):
        return RuleFile(path, text, binding=bool(globs) or not _ON_REQUEST.search(matter))
    covered = [
        file
        for file in likely
        if file.startswith(folder) and (not globs or any(covers(glob, file.removeprefix(folder)) for glob in globs))
    ]
    return RuleFile(path, text, narrow=True, binding=covered[0] == likely[0]) if covered else None
