"""Where missing middleware would go. The request's own words do not lead there, since the code has none of them."""

import re

from nodes.code.outline import outline_of
from nodes.common.evidence.quoting import lines_holding
from nodes.common.words import stems_of
from nodes.ranking.concepts import wish_of
from nodes.ranking.entries import Reason, Search
from nodes.ranking.roles import role_of
from nodes.ranking.spots import Spot
from nodes.repository.kinds import is_client_side, language_of

_MIDDLEWARE_WORDS = ("add middleware", "middleware", "app use", "router use", "r use", "layer", "attach", "wrap")
_MIDDLEWARE = re.compile(
    r"\.add_middleware\(|^MIDDLEWARE = |\b(?:app|router|server|r|e)\.(?:use|Use\w{0,30})\(|\bconfig\.middleware\."
    r"|->withMiddleware\(|\$middleware = \[|\.layer\(|^ +\.(?:attach|wrap)\("
    r"|^export (?:default )?(?:async )?function middleware\b",
    re.M,
)
_MIDDLEWARE_SIGNS = ("iddleware", "MIDDLEWARE = ", ".use", ".Use", ".layer(", ".attach(", ".wrap(")
"""Each form has one of these, and most lines are passed over sooner by them than by the pattern."""

_LINES_TRIED = 500

_SET_UP_IN = {
    ("entry point", "the program starts here"): (
        "main.*",
        "Program.cs",
        "*Application.java",
        "*Application.kt",
    ),
    ("settings", "settings are defined here"): ("config.*", "settings.*", "options.go"),
}


def wraps_everything(search: Search) -> bool:
    """The request names the feature and nothing in the project, as in "Add Prometheus metrics"."""
    wish = wish_of(search.query)
    concepts = wish.concepts if wish else []
    names = {spelling for concept in concepts if concept.feature for spelling in concept.spellings}
    return bool(names) and all(concept.spellings[0] in names for concept in concepts)


def places_to_set_up(search: Search) -> dict[str, Reason]:
    places = wiring(search)
    for (role, reason), names in _SET_UP_IN.items():
        files = filter(None, map(search.index.by_path.get, search.repository.named(*names)))
        own = (file for file in files if file.names and not is_client_side(file.path))
        fitting = [file for file in own if role_of(file.path, file.kind, "") == role]
        if fitting:
            path = max(fitting[:3], key=lambda file: file.length).path
            places.setdefault(path, Reason(reason, search.index.symbols(path)[0].line))
    return places


def wrapped_work(leaders: list[str], search: Search) -> list[str]:
    """Where the handler that is to be wrapped does its work: the file of the first function of ours that it calls."""
    for leader in leaders:
        spots, index = search.ranking.spots, search.index
        if not (handler := spots[leader].inside):
            continue
        uses = outline_of(leader, search.repository.read(leader) or "").references(handler.line, handler.last_line)
        for name in dict.fromkeys(use.name for use in uses if use.is_call and len(use.name) > 3):
            defined = index.definitions(name, in_tests=False)
            found = [d for d in defined if d.kind == "function" and index.kind_of(d.path) == "source"]
            if len(found) == 1 and found[0].path != leader and language_of(found[0].path) == language_of(leader):
                spots[found[0].path] = Spot(found[0].line, [], found[0], found)
                return [found[0].path]
    return []


def wiring(search: Search) -> dict[str, Reason]:
    index = search.index
    holders = {file for phrase in _MIDDLEWARE_WORDS for file in index.having("code", stems_of(phrase))}
    paths = sorted((file.path for file in holders if file.kind == "source"), key=lambda path: (path.count("/"), path))
    for path in paths[:30]:
        text = search.repository.read(path) or ""
        lines = (line for sign in _MIDDLEWARE_SIGNS for line in lines_holding(text, sign, _LINES_TRIED))
        if numbers := [number for number, line in lines if _MIDDLEWARE.search(line)]:
            return {path: Reason("middleware is added here", min(numbers))}
    return {}
