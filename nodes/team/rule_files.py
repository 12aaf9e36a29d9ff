"""Which rule files hold for the files that are likely to change."""

import os
import re
import tomllib
from collections.abc import Iterator
from glob import iglob
from itertools import islice
from posixpath import dirname, join, normpath
from typing import NamedTuple

from configs.data_files import DATA
from configs.parsing import MIB, FileProblem
from nodes.common.evidence import Ledger
from nodes.common.markdown import split_front_matter
from nodes.repository.paths import folders_above, glob_covers
from nodes.repository.repository import Repository

MOST_FILES, MOST_TEXT = 200, 2 * MIB

_PLACES: dict[str, list[str]] = tomllib.loads((DATA / "rule_files.toml").read_text(encoding="utf-8"))
_GUIDES = [guide + ending for guide in _PLACES["guides"] for ending in (".md", ".rst", ".adoc", ".txt", "")]
_AT_THE_ROOT = _PLACES["at_the_root"] + [f"{folder}/{name}" for folder in _PLACES["guide_folders"] for name in _GUIDES]
_DECISION = re.compile(rf"(?:^|[/_-])(?:{'|'.join(_PLACES['decision_folders'])})/")
_PROSE = (".md", ".mdc", ".rst", ".adoc", ".txt")
_SCOPE = re.compile(r"^(?:globs|applyTo|paths|fileMatchPattern):(.*(?:\n[ \t]*- .*)*)", re.M)
_GLOB = re.compile(r"(?:\{[^{}\n]*\}|[^\s,\"'\[\]])+")
_ALWAYS = re.compile(r"^(?:alwaysApply: *true|trigger: *always_on)", re.M | re.I)
_ON_REQUEST = re.compile(r"^(?:alwaysApply: *false|(?:trigger|inclusion): *(?:manual|model_decision))", re.M | re.I)
_INCLUDE = re.compile(r"(?<!\S)@([\w./-]+\.(?:mdc?|txt))\b", re.M)


class RuleFile(NamedTuple):
    path: str
    text: str
    decision: bool = False
    narrow: bool = False
    """It was written for a part of the repository, in which a likely file lies."""

    binding: bool = True
    """It surely holds for the likeliest file, so that it may block the request."""


def find_rule_files(repository: Repository, likely: list[str], ledger: Ledger) -> list[RuleFile]:
    """A file that is a link to another, or a copy of it, counts once."""
    found: dict[str, RuleFile] = {}
    pending = list(dict.fromkeys(_candidates(repository, likely)))
    if len(pending) > MOST_FILES:
        ledger.record_not_covered(f"{len(pending) - MOST_FILES:,} rule files past the limit of {MOST_FILES}")
    pending, seen = pending[:MOST_FILES], {path for path, _ in pending}
    read = 0
    for path, folder in pending:
        if read > MOST_TEXT:
            ledger.record_not_covered("rule files past the limit of 2 MiB in all")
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
                if _exists(included := normpath(join(dirname(path), name)), repository) and included not in seen:
                    seen.add(included)
                    pending.append((included, folder))
    return list(found.values())


def _candidates(repository: Repository, likely: list[str]) -> Iterator[tuple[str, str | None]]:
    """Each rule file with the folder for which it holds; a decision record has none."""
    above = {folder for path in likely for folder in folders_above(path) if folder}
    folders = ["", *(f"{folder}/" for folder in sorted(above))]
    for folder in folders:
        names = (*_PLACES["in_any_folder"], *_GUIDES, *(() if folder else _AT_THE_ROOT))
        yield from ((folder + name, folder) for name in names if _exists(folder + name, repository))
    for folder in folders:
        for name in _rule_folders(folder, repository):
            yield from ((path, folder) for path in _prose_below(folder + name, repository))
    for path in repository.paths:
        if path.endswith(_PROSE) and _DECISION.search(path):
            is_index = re.search(r"(?:readme|index|template)[^/]*$", path, re.I)
            if not is_index and repository.kind_of(path) not in ("test", "vendored", "example"):
                yield path, None


def _rule_folders(folder: str, repository: Repository) -> list[str]:
    """The folders in `folder` that may hold rule files. Most tools keep one inside a hidden folder of their own."""
    hidden = sorted(iglob(".*/", root_dir=repository.root / folder))
    return [*_PLACES["folders"], *(join(tool, name) for tool in hidden for name in _PLACES["in_a_tools_folder"])]


def _exists(path: str, repository: Repository) -> bool:
    """By its exact name, also where the file system ignores case."""
    if path in repository or path in repository.not_read or not repository.is_work_tree:
        return path in repository
    file = repository.root / path
    return not path.startswith("../") and os.path.isfile(file) and file.name in os.listdir(file.parent)


def _prose_below(folder: str, repository: Repository) -> list[str]:
    if not repository.is_work_tree:
        below = join(folder, "")
        return [path for path in repository.paths if path.startswith(below) and path.endswith(_PROSE)]
    found = (os.path.join(inner, name) for inner, _, names in os.walk(repository.root / folder) for name in names)
    paths = (os.path.relpath(path, repository.root).replace(os.sep, "/") for path in islice(found, 10 * MOST_FILES))
    return sorted(path for path in paths if path.endswith(_PROSE) and path.isprintable())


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
        if file.startswith(folder)
        and (not globs or any(glob_covers(glob, file.removeprefix(folder)) for glob in globs))
    ]
    return RuleFile(path, text, narrow=True, binding=covered[0] == likely[0]) if covered else None
