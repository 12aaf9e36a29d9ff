"""Which files make the list: the ranking's order, and the rules that know better for some requests."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nodes.common.spellings import identifier_pattern
from nodes.common.words import stems_of, terms, words
from nodes.project.libraries import libraries_named
from nodes.ranking.entries import RankingResult, Reason
from nodes.ranking.precedents import Precedents
from nodes.ranking.query import plain_stems
from nodes.ranking.upgrades import UpgradeFiles
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import RANKED_KINDS, is_migration
from state.findings import ChangedByPrecedents, HasName
from state.ranked import Match

# Every match of what a request renames or removes.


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


MOST_FILES = 10
_LEAST_BELIEF = 0.001
_OF_AN_ASKED_KIND = 4
_BEFORE_MIGRATIONS = 7
_NAMES_A_PART = frozenset(terms("code file folder directory module package logic flow layer system existing anything"))
_KINDS_ASKED = {
    "test": re.compile(
        r"^(?:add|write|fix|update|improve|speed up|port|skip)(?: (?!for|to|in|when"
        r"|of)[\w`.-]+){0,3}? (?:tests?|specs?)"
        r"(?: (?:for|of|that|to|in|on|cases?|suite|coverage)\b|\.?$)|\bflaky\b|^tests?[:(]",
        re.I,
    ),
    "doc": re.compile(
        r"^docs?[:(]|^document\b|\b(?:the|in|our|update|fix) (?:readme|docs|documentation|changelog)\b", re.I
    ),
    "translation": re.compile(r"^translate\b|\b(?:fix|update|correct|complete)(?: \w+){0,2} translations?\b", re.I),
    "example": re.compile(r"^(?:add|fix|update)(?: \w+){0,3} (?:examples?|benchmarks?)\b", re.I),
}
Choice = dict[str, Reason | None]


def select(
    result: RankingResult,
    repository: IndexedRepository,
    precedents: Precedents,
    sweep: Sweep | None,
    upgrade: UpgradeFiles | None,
    known: Mapping[str, Reason],
) -> Choice:
    """Paths in order, with a few to spare, each with the reason of the rule that placed it."""
    ranking = result.ranking
    ranked = (
        [path for path, belief in ranking.files.items() if belief >= _LEAST_BELIEF]
        if result.is_grounded or known
        else []
    )
    open_to_edits = [path for path in ranked if not is_migration(path) or path in ranking.mentions.paths]
    order, reasons = list(dict.fromkeys([*open_to_edits[:_BEFORE_MIGRATIONS], *ranked])), dict(known)
    if precedents.are_additions and result.query.asks_for_more:
        reasons = dict.fromkeys(precedents.shared, Reason(ChangedByPrecedents())) | reasons
    order = _with_room_for(
        list(dict.fromkeys(order)), [path for path in result.shortlist if path in repository.index.by_path][:5]
    )
    order = [*_asked_for(result, repository), *_innermost(result, repository, order), *order]
    if upgrade:
        reasons |= upgrade.used | upgrade.declared
        order = [
            *upgrade.declared,
            *upgrade.used,
            *([] if upgrade.used else filter(upgrade.naming.__contains__, order)),
        ]
    if sweep:
        swept = _swept(sweep, result, repository)
        order, reasons = [*swept, *([] if sweep.is_rename else order)], reasons | swept
    if not result.is_grounded and not known:
        order += _best_of_kinds(result, repository, ("doc", "test", "example", "translation", "other"))
    return {path: reasons.get(path) for path in order if not _is_ruled_out(path, result)}


def _is_ruled_out(path: str, result: RankingResult) -> bool:
    """The file is named for something that the request says not to touch, and for nothing that it asks for."""
    in_path, asked = set(stems_of(path)), set(stems_of(result.query.text))
    for thing in result.query.ruled_out:
        named = set(terms(thing)) - _NAMES_A_PART
        if named and named <= in_path and not named <= asked:
            return True
    return False


def _with_room_for(order: list[str], needed: list[str]) -> list[str]:
    """The same order, but that all of `needed` are among the first ten."""
    others = [path for path in order if path not in needed][: MOST_FILES - len(needed)]
    return list(dict.fromkeys([*(path for path in order if path in needed or path in others), *needed, *order]))


def _innermost(result: RankingResult, repository: IndexedRepository, order: list[str]) -> list[str]:
    """The project's own frames come before other files, unless the ranking is sure of another."""
    frames = [frame.path for frame in result.ranking.mentions.frames if frame.path]
    if not frames:
        return []
    sure = [path for path in order[:2] if result.ranking.files.get(path, 0) >= 0.2]
    return [
        *sure,
        *[path for path in order if path in frames][:3],
        *[p for p in frames[:1] if repository.index.kind_of(p) == "source"],
    ]


def _asked_for(result: RankingResult, repository: IndexedRepository) -> list[str]:
    """Tests, documents and the like are not ranked, so they are listed only if the title asks for them."""
    title, files = result.query.title, repository.index.by_path
    named = [
        path
        for path, share in result.ranking.mentions.paths.items()
        if files[path].kind not in RANKED_KINDS and share == 1 and path.rpartition("/")[2] in title
    ]
    return named + _best_of_kinds(
        result, repository, [kind for kind, asks in _KINDS_ASKED.items() if asks.search(title)]
    )


def _best_of_kinds(result: RankingResult, repository: IndexedRepository, kinds: Sequence[str]) -> list[str]:
    if not kinds:
        return []
    index, scores = repository.index, Counter[str]()
    words = [word for word in result.query.words.values() if not word.suggested_by and word.stem not in plain_stems()]
    for word in words[:20]:
        for found, weight in ((index.unranked_with(word.written), 100), (index.having("paths", [word.stem]), 250)):
            holders = [file for file in found if file.kind in kinds and file.length]
            for file in holders:
                scores[file.path] += round(100 * weight / (len(holders) + 2) ** 0.5 / (1 + file.length / 20_000))
    best = sorted(scores, key=lambda path: (-scores[path], path))[:_OF_AN_ASKED_KIND]
    return [path for path in best if 2 * scores[path] >= scores[best[0]]]


def _swept(sweep: Sweep, result: RankingResult, repository: IndexedRepository) -> dict[str, Reason]:
    """The files with a match: where it is defined, then as ranked, then by their number of matches."""
    defined = {found.path: found.line for found in reversed(repository.index.definitions(sweep.name))}
    beliefs = result.ranking.files
    matches = [
        match for match in sweep.matches if repository.index.kind_of(match.path) in RANKED_KINDS
    ] or sweep.matches
    reasons = {}
    for match in sorted(matches, key=lambda m: (-beliefs.get(m.path, 0) - 0.2 * (m.path in defined), -len(m.lines))):
        finding = HasName(name=sweep.name, lines=len(match.lines), defines_it=match.path in defined)
        reasons[match.path] = Reason(finding, defined.get(match.path, match.lines[0]))
    return reasons
