"""Choose the files to list: in the ranking's order, unless a rule knows better, as for a rename or an upgrade."""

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
from nodes.ranking.query import generic_stems
from nodes.ranking.upgrades import UpgradeFiles
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import RANKED_KINDS, is_migration
from state.findings import ChangedByPrecedents, HasName
from state.ranked import Match

# Every match of what a request renames or removes.


class NameMatches(NamedTuple):
    """Every line that has the name which a request renames or removes, and a grep command that finds them."""

    name: str
    matches: list[Match]
    """Source first."""

    command: str
    is_rename: bool = False


def find_name_matches(result: RankingResult, repository: IndexedRepository) -> NameMatches | None:
    """Find every line with the name that the request renames or removes. A plain word must be known to be a name."""
    target = result.query.request.target
    if not target:
        return None
    name, is_rename = target.name, target.action == "rename"
    if not (target.is_code or is_rename or (target.is_described and repository.index.definitions(name))):
        # Code writes a product's name in every case.
        is_product = name[0].isupper() or bool(libraries_named(name))
        return _search_for_name(name, repository, exact=False) if is_product else None
    # Callers seldom write `Order.total` in full, so `total` is tried first.
    is_member = name[0].isupper() and name not in result.ranking.mentions.paths
    for spelling in dict.fromkeys([re.split(r"\.|::", name)[-1] if is_member else name, name]):
        if name_matches := _search_for_name(spelling, repository, exact=True):
            return name_matches._replace(is_rename=is_rename)
    return None


def _search_for_name(name: str, repository: IndexedRepository, *, exact: bool) -> NameMatches | None:
    """Find every line with a name, or return None. With `exact` it must be a whole word, and not a substring."""
    index = repository.index
    # A name of several words is also spelt `getMemo`, `get_memo` and `GET_MEMO` by the layers around it.
    has_spellings = exact and name.isidentifier() and len(words(name)) > 1
    expression = identifier_pattern(words(name)) if has_spellings else re.escape(name)
    flags = re.I if has_spellings or not exact else 0
    pattern = re.compile(rf"(?<!\w){expression}(?!\w)" if exact else expression, flags)
    paths = {*index.paths_with(name), *index.paths_with(name.lower())}
    matches = []
    for path in sorted(paths, key=lambda path: (index.by_path[path].kind not in RANKED_KINDS, path)):
        lines = repository.text(path).split("\n")
        numbers = [number for number, line in enumerate(lines, 1) if pattern.search(line)]
        if numbers:
            matches.append(Match(path=path, lines=numbers))
    program = ["git", "grep", "--untracked"] if repository.git else ["grep", "-r"]
    literal_flags = "-nIwF" if exact else "-nIiF"
    sought = ["-nIiwE", "-e", expression] if has_spellings else [literal_flags, "-e", name]
    command = [*program, *sought, "--", *(repository.scope or ["."])]
    return NameMatches(name, matches, shlex.join(command)) if matches else None


# The order of the listed files.


MAX_LISTED_FILES = 10
_MIN_SCORE = 0.001
_MAX_FILES_OF_ASKED_KINDS = 4
_FILES_BEFORE_MIGRATIONS = 7  # An existing migration is seldom edited, so this many other files come first.
_MAX_SHORTLISTED = 5
_MAX_WORDS_SEARCHED = 20
_SCORE_TO_PRECEDE_A_TRACE = 0.2
_DEFINITION_BONUS = 0.2
_GENERIC_PART_WORDS = frozenset(
    terms("code file folder directory module package logic flow layer system existing anything")
)
_TITLE_PATTERN_BY_KIND = {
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
ReasonsByPath = dict[str, Reason | None]


def select_files(
    result: RankingResult,
    repository: IndexedRepository,
    precedents: Precedents,
    name_matches: NameMatches | None,
    upgrade: UpgradeFiles | None,
    known: Mapping[str, Reason],
) -> ReasonsByPath:
    """Return the paths to list, in order and with a few to spare, each with the reason of any rule that placed it.

    The ranking gives the order. Files that the title asks for or a stack trace names go before it, and an upgrade's or
    a rename's files replace it. `known` has the reasons that were already found.
    """
    ranking = result.ranking
    ranked = []
    if result.is_grounded or known:
        ranked = [path for path, score in ranking.files.items() if score >= _MIN_SCORE]
    open_to_edits = [path for path in ranked if not is_migration(path) or path in ranking.mentions.paths]
    order = list(dict.fromkeys([*open_to_edits[:_FILES_BEFORE_MIGRATIONS], *ranked]))
    reasons = dict(known)
    if precedents.are_additions and result.query.asks_for_feature:
        reasons = dict.fromkeys(precedents.shared, Reason(ChangedByPrecedents())) | reasons
    shortlisted = [path for path in result.shortlist if path in repository.index.by_path]
    order = _with_room_for(order, shortlisted[:_MAX_SHORTLISTED])
    order = [*_unranked_files_asked_for(result, repository), *_trace_files(result, repository, order), *order]
    if upgrade:
        reasons |= upgrade.used | upgrade.declared
        files_mentioning = [] if upgrade.used else [path for path in order if path in upgrade.naming]
        order = [*upgrade.declared, *upgrade.used, *files_mentioning]
    if name_matches:
        matching = _reasons_from_matches(name_matches, result, repository)
        order = list(matching) if name_matches.is_rename else [*matching, *order]
        reasons |= matching
    if not result.is_grounded and not known:
        order += _best_of_kinds(result, repository, ("doc", "test", "example", "translation", "other"))
    return {path: reasons.get(path) for path in order if not _is_ruled_out(path, result)}


def _is_ruled_out(path: str, result: RankingResult) -> bool:
    """Tell whether a file is named for something that the request says not to touch, and does not also ask for."""
    in_path, asked = set(stems_of(path)), set(stems_of(result.query.text))
    for thing in result.query.ruled_out:
        named = set(terms(thing)) - _GENERIC_PART_WORDS
        if named and named <= in_path and not named <= asked:
            return True
    return False


def _with_room_for(order: list[str], needed: list[str]) -> list[str]:
    """Reorder paths as little as possible so that all of `needed` are among the first ten."""
    others = [path for path in order if path not in needed][: MAX_LISTED_FILES - len(needed)]
    return list(dict.fromkeys([*(path for path in order if path in needed or path in others), *needed, *order]))


def _trace_files(result: RankingResult, repository: IndexedRepository, order: list[str]) -> list[str]:
    """List the files that go first for a request with a stack trace: its own, after any that the ranking is sure of."""
    frames = [frame.path for frame in result.ranking.mentions.frames if frame.path]
    if not frames:
        return []
    sure = [path for path in order[:2] if result.ranking.files.get(path, 0) >= _SCORE_TO_PRECEDE_A_TRACE]
    return [
        *sure,
        *[path for path in order if path in frames][:3],
        *[path for path in frames[:1] if repository.index.kind_of(path) == "source"],
    ]


def _unranked_files_asked_for(result: RankingResult, repository: IndexedRepository) -> list[str]:
    """List the tests, documents and other unranked files that the title asks for, by name or by kind."""
    title, files = result.query.title, repository.index.by_path
    named = [
        path
        for path, share in result.ranking.mentions.paths.items()
        if files[path].kind not in RANKED_KINDS and share == 1 and path.rpartition("/")[2] in title
    ]
    return named + _best_of_kinds(
        result, repository, [kind for kind, asks in _TITLE_PATTERN_BY_KIND.items() if asks.search(title)]
    )


def _best_of_kinds(result: RankingResult, repository: IndexedRepository, kinds: Sequence[str]) -> list[str]:
    """Find the few files of these kinds, such as tests or documents, that best match the request's words.

    A word counts for more in a path than in the text, and for less if many files have it or the file is long.
    """
    if not kinds:
        return []
    index, scores = repository.index, Counter[str]()
    words = [word for word in result.query.words.values() if not word.suggested_by and word.stem not in generic_stems()]
    for word in words[:_MAX_WORDS_SEARCHED]:
        for files, weight in (
            (index.unranked_with(word.written), 100),
            (index.files_with_stems("paths", [word.stem]), 250),
        ):
            matching = [file for file in files if file.kind in kinds and file.length]
            for file in matching:
                scores[file.path] += round(100 * weight / (len(matching) + 2) ** 0.5 / (1 + file.length / 20_000))
    best = sorted(scores, key=lambda path: (-scores[path], path))[:_MAX_FILES_OF_ASKED_KINDS]
    return [path for path in best if 2 * scores[path] >= scores[best[0]]]


def _reasons_from_matches(
    name_matches: NameMatches, result: RankingResult, repository: IndexedRepository
) -> dict[str, Reason]:
    """Return a reason for each file that has the name, ordered by its score and then by its number of matches.

    A file that defines the name gets a bonus. Tests and documents are listed only if no source file matches.
    """
    defined = {
        definition.path: definition.line for definition in reversed(repository.index.definitions(name_matches.name))
    }
    scores = result.ranking.files
    matches = [
        match for match in name_matches.matches if repository.index.kind_of(match.path) in RANKED_KINDS
    ] or name_matches.matches
    reasons = {}
    for match in sorted(
        matches,
        key=lambda match: (-scores.get(match.path, 0) - _DEFINITION_BONUS * (match.path in defined), -len(match.lines)),
    ):
        finding = HasName(name=name_matches.name, lines=len(match.lines), defines_it=match.path in defined)
        reasons[match.path] = Reason(finding, defined.get(match.path, match.lines[0]))
    return reasons
