"""Every match of what a request renames or removes."""

import re
import shlex
from typing import NamedTuple

from nodes.common.words import words
from nodes.ranking.entries import Search
from nodes.repository.kinds import RANKED_KINDS
from state.ranked import Match

_VERB = re.compile(
    r"(?:^|[:.;] |\b(?:please|to|should|and|let's) )(rename|remove|delete|drop|deprecate|replace|retire"
    r"|get rid of) (.{2,200})",
    re.I,
)
_END_OF_OBJECT = re.compile(r" (?:to|with|by|from|in|into|as|and|when|if|on|for|of|that|so|because) |[,;]|\. ")
_CANDIDATE = re.compile(r"(`?)((?:--)?[A-Za-z_$][\w$.:-]{1,80}(?<![.:-]))")
_SURELY_CODE = re.compile(r"^--|_|[a-z\d][A-Z]|\w(?:\.|::)\w")
_DESCRIBES = re.compile(
    r"the|an?|all|our|its|old|unused|deprecated|legacy|obsolete|every|support|function|method|class|field"
    r"|column|setting"
    r"|option|flag|variable|model|module|table|type|parameter|property|attribute|constant|helper|integration|provider",
    re.I,
)


class Sweep(NamedTuple):
    name: str
    matches: list[Match]
    """Source first."""

    command: str
    is_rename: bool = False


def find_sweep(search: Search) -> Sweep | None:
    asked = _VERB.search(search.query.title)
    if not asked:
        return None
    target = _END_OF_OBJECT.split(re.sub(r"(?i)^(?:support for|(?:all )?uses of) ", "", asked[2]))[0]
    found = [(tick, word) for tick, word in _CANDIDATE.findall(target) if tick or not _DESCRIBES.fullmatch(word)]
    names = [word for tick, word in found if tick or _SURELY_CODE.search(word)]
    if not names and len(found) == 1:
        word = found[0][1]
        if asked[1].lower() == "rename" or (word != target and search.index.definitions(word)):
            names = [word]
        elif word[0].isupper():  # A product's name, which code writes in every case.
            return _sweep(word, search, exact=False)
    spellings = [spelling for name in names[:1] for spelling in (name, re.split(r"\.|::", name)[-1])]
    qualified_is_rare = len(set(spellings)) > 1 and spellings[0] not in search.ranking.mentions.paths
    for spelling in spellings[::-1] if qualified_is_rare and spellings[0][0].isupper() else spellings[:1]:
        if sweep := _sweep(spelling, search, exact=True):
            return sweep._replace(is_rename=asked[1].lower() == "rename")
    return None


def _sweep(name: str, search: Search, *, exact: bool) -> Sweep | None:
    index, repository = search.index, search.repository
    # A name of several words is also spelt `getMemo`, `get_memo` and `GET_MEMO` by the layers around it.
    has_spellings = exact and name.isidentifier() and len(words(name)) > 1
    spelt = "[_-]?".join(words(name)) if has_spellings else re.escape(name)
    pattern = re.compile(rf"(?<!\w){spelt}(?!\w)" if exact else spelt, re.I if has_spellings or not exact else 0)
    paths = {*index.paths_with(name), *index.paths_with(name.lower())}
    matches = []
    for path in sorted(paths, key=lambda path: (index.by_path[path].kind not in RANKED_KINDS, path)):
        lines = (repository.read(path) or "").split("\n")
        numbers = [n for n, line in enumerate(lines, 1) if pattern.search(line)]
        if numbers:
            matches.append(Match(path=path, lines=numbers))
    program = ["git", "grep", "--untracked"] if repository.git else ["grep", "-r"]
    sought = ["-nIiwE", "-e", spelt] if has_spellings else ["-nIwF" if exact else "-nIiF", "-e", name]
    command = [*program, *sought, "--", *(repository.scope or ["."])]
    return Sweep(name, matches, shlex.join(command)) if matches else None
