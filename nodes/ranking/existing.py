"""Whether what the request asks for seems to be there already.

A false alarm is worse than none, so every concept of the request must be accounted for in one place in the code, and
the one that is new about it must be in that place's name.
"""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nodes.common.words import stem, stems_of
from nodes.ranking.concepts import SORTS, Concept, Wish, wish_of
from nodes.ranking.entries import Search
from nodes.ranking.signals.text import name_of
from nodes.ranking.vocabulary import Stems, stop_stems
from nodes.repository.index.documents import IndexedFile
from nodes.repository.index.index import Field
from nodes.repository.kinds import is_client_side, is_migration
from state.code import Definition
from state.evidence import Statement

_COMMON_IN_NAMES = (
    "get set show handle handler view controller service provider manager model dialog modal list new create"
)
_FILLERS = SORTS | stop_stems() | set(map(stem, _COMMON_IN_NAMES.split()))
"""A name may hold these beside the request's words, and still be named for it."""

_OPPOSITES = frozenset(map(stem, ("no", "not", "non", "without", "disable", "remove", "delete", "skip", "ignore")))
_DENIAL = re.compile(r"not ?implemented|not (?:yet )?(?:supported|available)|unsupported|\btodo\b", re.I)
_NOT_CODE = re.compile(r"\s*(?:#(?!\[)|//|/?\*|<!--|--|\{#)")
_IMPORT = re.compile(r"\s*(?:import|from|use|require)\b")
_FILES_TRIED = 30
_RARE = 8
"""A word in no more files than this is telling enough to have one stray word beside it."""

_OPENING_LINES = 8
_NEARBY_LINES = 3


class _Place(NamedTuple):
    merit: float
    finding: str
    path: str
    line: int


def already_there(search: Search) -> Statement | None:
    wish = wish_of(search.query)
    if not wish:
        return None
    key = wish.action or min(wish.thing, key=lambda concept: (not concept.feature, _spread(concept, search)))
    places = [*_named_files(wish, key, search), *_named_definitions(wish, key, search)]
    best = max(places or _lines_with_a_feature(wish, key, search), default=None)
    if not best:
        return None
    evidence = search.cite(best.path, best.line, _NEARBY_LINES)
    return Statement(text=f"{best.finding}, so this may be done already.", evidence=evidence) if evidence else None


def _named_files(wish: Wish, key: Concept, search: Search) -> Iterator[_Place]:
    """As `integration/gotify/gotify.go` is for "a Gotify integration", or the folder that holds it."""
    for file in _holders("paths", key.spellings, search):
        if not file.names or not _accounts_for(wish.concepts, in_path := stems_of(file.path)):
            continue
        folder = file.path.rpartition("/")[0]
        own, above = stems_of(name_of(file.path)), stems_of(folder.rpartition("/")[2])
        is_own = _strays(own, wish, key) == 0 or (
            not _holds(above, key.spellings) and _strays(above + own, wish, key) == 0
        )
        if is_own or _strays(above, wish, key) == 0:
            line = search.ranking.spots[file.path].line
            finding = f"`{file.path}:{line}` is named for it" if is_own else f"`{folder}/` is named for it"
            yield _Place(0.8 + 0.2 * is_own + _standing(file, wish, in_path, search), finding, file.path, line)


def _named_definitions(wish: Wish, key: Concept, search: Search) -> Iterator[_Place]:
    """The other concepts may stand in its path, its class or its first lines."""
    is_rare = _spread(key, search) <= _RARE and not wish.action
    for file in _holders("names", key.spellings, search):
        for found in search.index.symbols(file.path) if _may_be_of_the_sort(file, wish, search) else ():
            strays = _strays(name := stems_of(found.name), wish, key)
            if found.kind in ("constant", "selector") or strays is None or strays > is_rare:
                continue
            is_plain = _accounts_for(wish.concepts, around := [*name, *stems_of(f"{found.owner or ''} {file.path}")])
            is_own_word = not strays and _holds(name, key.spellings[:1])
            if is_plain or (
                is_own_word and _accounts_for(wish.concepts, [*around, *stems_of(_opening(found, search))])
            ):
                in_name = sum(_holds(name, concept.spellings) for concept in wish.concepts) / len(wish.concepts)
                merit = 0.6 * in_name + 0.3 * is_plain - 0.4 * strays - len(name) / 50
                finding = f"`{file.path}:{found.line}` defines `{found.name}`"
                yield _Place(merit + _standing(file, wish, around, search), finding, file.path, found.line)


def _may_be_of_the_sort(file: IndexedFile, wish: Wish, search: Search) -> bool:
    """One word can mean many things: a model's `restore` is no "restore command"."""
    if len(wish.concepts) > 1 or not wish.sorts:
        return True
    return any(file.id in search.index.ids_with(field, [sort]) for sort in wish.sorts for field in ("paths", "code"))


def _lines_with_a_feature(wish: Wish, key: Concept, search: Search) -> Iterator[_Place]:
    """A well-known feature, or a library for it, in a line of code, right beside all else that the request names."""
    concept = next((each for each in (key, *wish.thing) if each.feature), None)
    if not concept or not concept.feature:
        return
    others = [each for each in wish.concepts if each is not concept]
    libraries = [entry.rpartition(":")[2] for entry in concept.feature.libraries if not entry.startswith("+")]
    signs = [*concept.spellings, *(tuple(stems_of(library)) for library in libraries)]
    for file in _holders("code", signs, search):
        if concept.feature.is_middleware and is_client_side(file.path):
            continue
        in_path, lines = stems_of(file.path), (search.repository.read(file.path) or "").split("\n")
        roots = {sign[0][:-1] or sign[0] for sign in signs}
        for number, line in enumerate(lines, 1):
            if len(line) > 300 or not any(root in line.lower() for root in roots) or _NOT_CODE.match(line):
                continue
            if _DENIAL.search(line) or _OPPOSITES.intersection(stems_of(line)):
                continue
            near = stems_of("\n".join(lines[max(number - 2, 0) : number + _NEARBY_LINES - 1]))
            sign = next((sign for sign in signs if _holds(stems_of(line), [sign])), None)
            if sign and _accounts_for(others, near if _IMPORT.match(line) else [*near, *in_path]):
                what = f'has "{concept.written}"' if sign == signs[0] else f"has code for {concept.written}"
                merit = 0.3 * (not _IMPORT.match(line)) + _standing(file, wish, in_path, search) - number / 1e6
                finding = f"`{file.path}:{number}` {what}{' just there' if others else ''}"
                yield _Place(merit, finding, file.path, number)


def _holders(field: Field, spellings: Iterable[Stems], search: Search) -> list[IndexedFile]:
    files = {file for spelling in spellings for file in search.index.having(field, spelling)}
    own = [file for file in files if file.kind == "source" and not is_migration(file.path)]
    return sorted(own, key=lambda file: (-search.ranking.files.get(file.path, 0), -file.length, file.path))[
        :_FILES_TRIED
    ]


def _spread(concept: Concept, search: Search) -> int:
    return len({number for spelling in concept.spellings for number in search.index.ids_with("code", spelling)})


def _strays(name: list[str], wish: Wish, key: Concept) -> int | None:
    """How many words of a name the request does not account for. None if it lacks the key concept, or undoes it."""
    asked = {part for concept in wish.concepts for spelling in concept.spellings for part in spelling}
    if not _holds(name, key.spellings) or _OPPOSITES.intersection(name) - asked:
        return None
    return sum(part not in asked and part not in _FILLERS for part in name)


def _accounts_for(concepts: list[Concept], stems: list[str]) -> bool:
    return all(_holds(stems, [*concept.spellings, *concept.hints]) for concept in concepts)


def _holds(stems: list[str], spellings: list[Stems]) -> bool:
    text = f" {' '.join(stems)} "
    return any(f" {' '.join(spelling)} " in text for spelling in spellings)


def _opening(found: Definition, search: Search) -> str:
    end = min(found.last_line, found.line + _OPENING_LINES - 1)
    return "\n".join((search.repository.read(found.path) or "").split("\n", end)[found.line - 1 : end])[:2000]


def _standing(file: IndexedFile, wish: Wish, stems: list[str], search: Search) -> float:
    """Of equally good places, the one in the shape that was asked for, and then the one that ranks best."""
    return 0.2 * bool(wish.sorts.intersection(stems)) + 0.3 * math.sqrt(search.ranking.files.get(file.path, 0))
