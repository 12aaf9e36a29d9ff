"""Find what is one step from each ranked file: its tests, its callers, and the definitions that it calls."""

import re
from collections.abc import Iterator
from itertools import islice

from nodes.code.code_map import CodeMap, DefinitionUse
from nodes.code.named_tests import is_test_case
from nodes.common.evidence import EvidenceLog, lines_containing
from nodes.common.words import words
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import language_of
from nodes.repository.paths import nearest_first
from nodes.scout.budget import ScoutBudget
from state.code import Definition
from state.findings import Callee, Caller, Place
from state.ranked import FileEntry
from state.scout import Hop

_MAX_LISTED = 3  # Of a file's tests, and of its callers.
_TOP_FILES = 3  # These are followed further than the rest.
_FILES_OPENED_FOR_A_TOP_FILE = 6
_FILES_OPENED_FOR_ANOTHER = 2


def add_named_tests(files: list[FileEntry], code: CodeMap) -> None:
    """Add to each file the tests that are named after it, or else after its first matching definition."""
    named = code.named_tests
    for entry in files:
        found = [] if entry.tests else named.tests_of(entry.path)
        if not (found or entry.tests) and entry.symbols and code.repository.index.kind_of(entry.path) == "source":
            found = named.tests_about(entry.path, entry.symbols[0])
        entry.tests = list(dict.fromkeys([*entry.tests, *found]))[:_MAX_LISTED]


def add_neighbours(
    files: list[FileEntry], code: CodeMap, repository: IndexedRepository, budget: ScoutBudget, evidence_log: EvidenceLog
) -> list[Hop]:
    """Fill in each file's callers and the tests that use it, and return the calls that the first file makes."""
    sources = [entry for entry in files if language_of(entry.path) and repository.index.kind_of(entry.path) != "test"]
    focus = {entry.path: listed_definitions(entry, code) for entry in sources}
    for place, entry in enumerate(sources):
        if place < _TOP_FILES:
            for symbol in focus[entry.path][:2]:
                _add_users(entry, symbol, code, _FILES_OPENED_FOR_A_TOP_FILE)
            continue
        for symbol in focus[entry.path][:1]:
            is_one_word_member = symbol.owner is not None and len(words(symbol.name)) == 1
            if not is_one_word_member:
                _add_users(entry, symbol, code, _FILES_OPENED_FOR_ANOTHER)
    _add_calls_among(sources, focus, code)
    leading = [symbol for entry in sources[:1] for symbol in focus[entry.path][:1] if not symbol.is_type]
    links = [
        (symbol, link) for symbol in leading for link in islice(_calls_to_other_files(symbol, code), 2 * _MAX_LISTED)
    ]
    budget.depth = max(budget.depth, 1 if sources else 0)
    return [callee_hop(symbol, link, 1, repository, evidence_log) for symbol, link in links]


def listed_definitions(entry: FileEntry, code: CodeMap) -> list[Definition]:
    """Find the definitions for which a file is listed: those that match the request, or the one around its line.

    A constructor is replaced by its class, since that is the name that callers use.
    """
    outline = code.outline(entry.path)
    named = [outline.named(name.rpartition(".")[2], entry.line) for name in entry.symbols[:2]]
    definitions = []
    for symbol in filter(None, named if any(named) else [outline.around(entry.line)]):
        definitions.append(outline.named(symbol.owner or "", symbol.line) if _is_constructor(symbol) else symbol)
    return list(dict.fromkeys(filter(None, definitions)))


def callee_hop(
    user: Definition, link: DefinitionUse, depth: int, repository: IndexedRepository, evidence_log: EvidenceLog
) -> Hop:
    """Describe one step down a call chain: the definition `user` uses the link's target."""
    target = link.target
    return Hop(
        finding=Callee(
            user=user.label,
            target=Place(path=target.path, line=target.line, symbol=target.label),
            used_at=link.place,
            is_call=is_call(link),
        ),
        evidence=repository.cite(evidence_log, link.path, link.line),
        relation="callee",
        depth=depth,
        path=target.path,
        line=target.line,
        symbol=target.label,
        origin=user.label,
    )


def caller_hop(
    user: Definition, link: DefinitionUse, depth: int, repository: IndexedRepository, evidence_log: EvidenceLog
) -> Hop:
    """Describe one step up a call chain: the link's target is used by the definition `user`."""
    return Hop(
        finding=Caller(
            user=user.label if user.name else "", target=link.target.label, used_at=link.place, is_call=is_call(link)
        ),
        evidence=repository.cite(evidence_log, link.path, link.line),
        relation="caller",
        depth=depth,
        path=link.path,
        line=link.line,
        symbol=user.label,
        origin=link.target.label,
        in_test=user.is_test or is_test_case(link.path),
    )


def is_call(link: DefinitionUse) -> bool:
    """Tell whether a use calls a function. Constructing a type does not count."""
    return link.called and not link.target.is_type


def _is_constructor(symbol: Definition) -> bool:
    return symbol.name in ("__init__", "__construct", "constructor", "initialize")


def _calls_to_other_files(symbol: Definition, code: CodeMap) -> Iterator[DefinitionUse]:
    return (link for link in code.callees(symbol) if is_call(link) and link.target.path != symbol.path)


def _add_users(entry: FileEntry, symbol: Definition, code: CodeMap, max_files: int) -> None:
    """Add the places that use a definition to the file's callers, or to its tests if they are in one."""
    files_mentioning = code.files_mentioning(symbol, in_tests=False)
    sources = [path for path in files_mentioning if code.repository.index.kind_of(path) == "source"]
    links = [*islice(code.callers(symbol, sources[:max_files]), _MAX_LISTED), *_route_users(symbol, code, max_files)]
    if not entry.tests:
        owner = code.outline(symbol.path).named(symbol.owner or "", symbol.line)
        links += _uses_in_tests(symbol, code, max_files // 2) or (
            _uses_in_tests(owner, code, max_files // 2) if owner else []
        )
    for link in links:
        if is_test_case(link.path):
            entry.tests = list(dict.fromkeys([*entry.tests, link.path]))[:_MAX_LISTED]
        elif not any(caller.rpartition(":")[0] == link.path for caller in entry.callers):
            entry.callers = [*entry.callers, link.place][:_MAX_LISTED]


def _uses_in_tests(symbol: Definition, code: CodeMap, max_files: int) -> list[DefinitionUse]:
    """Find up to two uses of a definition in test files, opening at most `max_files` of them."""
    tests = (
        path
        for path in code.files_mentioning(symbol)
        if code.repository.index.kind_of(path) == "test" and is_test_case(path)
    )
    return list(islice(code.callers(symbol, islice(tests, max_files)), 2))


def _route_users(symbol: Definition, code: CodeMap, max_files: int) -> Iterator[DefinitionUse]:
    """Find the places that call a route handler by its URL, in any language.

    A URL of one word, such as `/users`, would match too much and is not searched for.
    """
    fixed = (part for key in code.outline(symbol.path).routes_of(symbol) for part in re.split(r"/[{<:][^/]*", key.text))
    route = max(fixed, key=len, default="").rstrip("/")
    if len(words(route)) < 2 or not code.may_search(route):
        return
    whole = re.compile(re.escape(route) + r"""(?:/?["'`?]|/[$#]?\{)""")
    paths = [path for path in code.repository.index.code_with(route) if path != symbol.path and language_of(path)]
    for path in nearest_first(paths, symbol.path)[:max_files]:
        numbers = (number for number, line in lines_containing(code.skim(path), route) if whole.search(line))
        yield from (DefinitionUse(path, number, symbol) for number in islice(numbers, 1))


def _add_calls_among(entries: list[FileEntry], focus: dict[str, list[Definition]], code: CodeMap) -> None:
    """Where one of the first entries calls a later one, put that call first among the later one's callers."""
    later = {entry.path: entry for entry in entries}
    for caller in entries[:_TOP_FILES]:
        later.pop(caller.path, None)
        for symbol in [symbol for symbol in focus[caller.path][:1] if not symbol.is_type]:
            for link in code.callees(symbol, among=later):
                callee = later.get(link.target.path)
                if callee and link.target.name in callee.symbols and is_call(link):
                    others = [place for place in callee.callers if place.rpartition(":")[0] != link.path]
                    callee.callers = [link.place, *others][:_MAX_LISTED]
                    del later[callee.path]
