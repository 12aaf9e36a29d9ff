"""The distinctive things of a request: which occur nowhere, and where the others are."""

import os
import re
from dataclasses import dataclass, field, replace

from nodes.common.request_parser import parse_request
from nodes.common.words import stem, stems_of, words
from nodes.ranking.entries import Search
from nodes.ranking.features import features_in
from nodes.ranking.query import Query
from nodes.ranking.traces import PathFinder
from nodes.ranking.vocabulary import plain_stems, stop_stems
from nodes.repository.index.documents import IndexedFile
from nodes.repository.index.index import Index
from nodes.repository.kinds import extension_of, is_view, kind_of, language_of
from state.ranked import Absence

_MOST_NAMES, _MOST_NOUNS, _LONGEST_NAME = 4, 2, 14
_INTRODUCED = re.compile(r"(?:^[Aa]dd(?: an?)?|\ban?) ([a-z]{3,30})(?= (?:to|on|for|in|of|when|that|and)\b|[.,]|$)")
_PROPER_NAME = re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z\d]{1,40}+(?: [A-Z][A-Za-z\d]{1,40}+){0,2}(?!\w)")
_CODE = re.compile(r"(?<![\w./-])(?:--)?[A-Za-z_][\w.-]{2,60}(?<![.-])")
_PATH = re.compile(r"(?<![\w./\\@-])(?:\./)?(?:[\w-]{1,60}[/\\]){0,12}[\w.-]{2,80}\.[a-z]{2,6}(?![\w(/-])")
_SURELY_CODE = re.compile(r"^--|_|[a-z][A-Z]|[a-z]{2}\.[a-z]{3}")
_QUOTED = re.compile(r'(?<!\S)["“]([^\W\d_]{2,30}(?:[ -][^\W\d_]{1,30}){0,2})["”]')
_KIND_OF_THING = re.compile(r"\b(\w{3,40}) (?:integration|provider|backend|adapter|driver|plugin|importer)\b", re.I)


@dataclass
class Things:
    absences: list[Absence] = field(default_factory=list)
    present: dict[str, list[IndexedFile]] = field(default_factory=dict)
    """Well-known features and proper names that source files do hold."""

    features: list[str] = field(default_factory=list)
    """Which of those are features."""


def check_things(search: Search) -> Things:
    things, title, index = Things(), search.query.title, search.index
    groups = []
    for name, feature in features_in(title):
        signs = list(dict.fromkeys([name, feature.names[0], *feature.signs]))
        libraries = feature.libraries_for(_main_extension(search), lambda framework: _source_with(framework, search))
        shown_by = [*signs, *filter(feature.is_shown_by, libraries)]
        if held := next(((sign, files) for sign in shown_by if (files := _source_with(sign, search))), None):
            things.present[held[0]] = held[1]
            things.features.append(held[0])
        else:
            groups.append([*signs, *libraries])
    for name in _names(title)[:_MOST_NAMES]:
        if files := _source_with(name, search):
            things.present.setdefault(name, files)
        elif name not in search.ranking.mentions.paths:
            groups.append([name])
    groups += [[noun] for noun in _new_nouns(search.query, groups)]
    told: set[str] = set()
    for group in groups if index.complete and index.files_searched else []:
        absent = {" ".join(stems_of(term)): term for term in reversed(group) if _occurs_nowhere(term, search)}
        if terms := [term for term in group if term in absent.values() and term.lower() not in told]:
            things.absences.append(Absence(terms=terms, files_searched=index.files_searched))
            told.update(term.lower() for term in terms)
    return things


def missing_paths(search: Search) -> list[str]:
    """The files that the request names in its own words, and that do not exist."""
    finder, traced = PathFinder(search.repository.paths), {frame.written for frame in search.ranking.mentions.frames}
    own_words = parse_request(
        search.query.text.replace("`", " ") if "```" not in search.query.text else search.query.text
    ).prose
    written = (
        path.replace("\\", "/").removeprefix("./") for path in _PATH.findall(f"{search.query.title} {own_words}")
    )
    missing = []
    for path in dict.fromkeys(written):
        found, shared = finder.best(path)
        is_a_file = language_of(path) or ("/" in path and kind_of(path) in ("config", "doc"))
        is_a_product = "/" not in path and path.endswith(".js")
        exists = (found and shared > path.count("/")) or os.path.lexists(search.repository.root / path)
        if is_a_file and not (is_a_product or exists or path in traced or search.repository.scope):
            missing.append(path)
    return missing[:_MOST_NAMES]


def without_absent_wrappers(query: Query, index: Index) -> Query:
    """If "rate limit" occurs nowhere, a file that has "limit" alone has nothing to do with it."""
    absent = [name for name, feature in features_in(query.title) if feature.is_middleware and not index.code_with(name)]
    stems = {stem for name in absent for stem in stems_of(name)}
    kept = {
        s: w
        for s, w in query.words.items()
        if s not in stems and (w.suggested_by in absent or w.joined or stems.isdisjoint(stems_of(w.suggested_by)))
    }
    return replace(query, words=kept) if any(not word.suggested_by for word in kept.values()) else query


def _names(title: str) -> list[str]:
    capitals = sum(word[0].isupper() for word in title.split())
    proper = _PROPER_NAME.findall(title) if capitals <= 0.7 * len(title.split()) else []
    code = [name for name in _CODE.findall(title) if _SURELY_CODE.search(name) or f"`{name}`" in title]
    named = [*proper, *code, *_KIND_OF_THING.findall(title), *_QUOTED.findall(title)]
    return list(dict.fromkeys(filter(_tells, named)))


def _new_nouns(query: Query, groups: list[list[str]]) -> list[str]:
    """What a wish introduces, as in "set a reminder", unless it is part of something that is checked already."""
    checked = {stem(word) for group in groups for term in group for word in words(term)}
    nouns = (
        [word for phrase in _INTRODUCED.findall(query.title) for word in words(phrase)] if query.asks_for_more else []
    )
    suggesting = {part for word in query.words.values() if not word.joined for part in word.suggested_by.split()}
    new = [
        noun
        for noun in nouns
        if len(noun) > 3 and noun not in query.typos and _tells(noun) and stem(noun) not in checked
    ]
    return [noun for noun in dict.fromkeys(new) if noun not in suggesting][:_MOST_NOUNS]


def _tells(name: str) -> bool:
    return any(stem(word) not in plain_stems() and stem(word) not in stop_stems() for word in words(name))


def _spellings(term: str, search: Search) -> list[list[str]]:
    """`GitLab` may be written as two words or as one."""
    apart, joined = stems_of(term), stems_of("".join(words(term)))
    return [apart] if apart == joined else [apart, joined]


def _source_with(term: str, search: Search) -> list[IndexedFile]:
    files = {file for stems in _spellings(term, search) for file in search.index.having("code", stems)}
    return sorted((file for file in files if file.kind == "source"), key=lambda file: file.path)


def _occurs_nowhere(term: str, search: Search) -> bool:
    index, spellings = search.index, [term, "".join(words(term)), *_with_a_hump(term)]
    return not any(index.occurs(spelt) or index.having("paths", stems_of(spelt)) for spelt in spellings)


def _with_a_hump(name: str) -> list[str]:
    """Someone who writes "Paypal" also means `PayPal`, which the index holds as two words."""
    cuts = range(2, len(name) - 1) if name.isalpha() and name.istitle() and len(name) <= _LONGEST_NAME else ()
    return [name[:cut] + name[cut:].title() for cut in cuts]


def _main_extension(search: Search) -> str:
    """Of the first ranked file that runs on a server, if any does."""
    paths = [path for path in search.ranking.files if language_of(path) not in (None, "HTML", "CSS", "SQL", "Shell")]
    return next(map(extension_of, [path for path in paths[:3] if not is_view(path)] + paths), "")
