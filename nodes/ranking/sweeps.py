"""Every match of what a request renames or removes."""

import re
import shlex
from typing import NamedTuple

from nodes.common.spellings import identifier_pattern
from nodes.common.words import words
from nodes.project.library_names import libraries_named
from nodes.ranking.entries import RankingResult
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import RANKED_KINDS
from state.ranked import Match


class Sweep(NamedTuple):
    name: str
    matches: list[Match]
    """Source first."""

    command: str
    is_rename: bool = False


def find_sweep(result: RankingResult, repository: IndexedRepository) -> Sweep | None:
    """Find every line with the name that the request renames or removes. A plain word must be known to be a name."""
    target = result.query.request.target
    if not target:
        return None
    name, is_rename = target.name, target.action == "rename"
    if not (target.is_code or is_rename or (target.is_described and repository.index.definitions(name))):
        # Code writes a product's name in every case.
        is_product = name[0].isupper() or bool(libraries_named(name))
        return _sweep(name, repository, exact=False) if is_product else None
    # Callers seldom write `Order.total` in full, so `total` is tried first.
    is_member = name[0].isupper() and name not in result.ranking.mentions.paths
    for spelling in dict.fromkeys([re.split(r"\.|::", name)[-1] if is_member else name, name]):
        if sweep := _sweep(spelling, repository, exact=True):
            return sweep._replace(is_rename=is_rename)
    return None


def _sweep(name: str, repository: IndexedRepository, *, exact: bool) -> Sweep | None:
    index = repository.index
    # A name of several words is also spelt `getMemo`, `get_memo` and `GET_MEMO` by the layers around it.
    has_spellings = exact and name.isidentifier() and len(words(name)) > 1
    spelt = identifier_pattern(words(name)) if has_spellings else re.escape(name)
    pattern = re.compile(rf"(?<!\w){spelt}(?!\w)" if exact else spelt, re.I if has_spellings or not exact else 0)
    paths = {*index.paths_with(name), *index.paths_with(name.lower())}
    matches = []
    for path in sorted(paths, key=lambda path: (index.by_path[path].kind not in RANKED_KINDS, path)):
        lines = repository.text(path).split("\n")
        numbers = [n for n, line in enumerate(lines, 1) if pattern.search(line)]
        if numbers:
            matches.append(Match(path=path, lines=numbers))
    program = ["git", "grep", "--untracked"] if repository.git else ["grep", "-r"]
    sought = ["-nIiwE", "-e", spelt] if has_spellings else ["-nIwF" if exact else "-nIiF", "-e", name]
    command = [*program, *sought, "--", *(repository.scope or ["."])]
    return Sweep(name, matches, shlex.join(command)) if matches else None
