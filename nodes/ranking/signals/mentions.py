"""Signals from what the request names outright: paths, modules, definitions and the frames of a trace."""

import re
from collections import defaultdict
from typing import NamedTuple

from nodes.common.words import stems_of
from nodes.ranking.query import Query
from nodes.ranking.signals.table import Signals, relative
from nodes.ranking.traces import Frame, PathFinder, frames_in
from nodes.repository.indexed import IndexedRepository
from state.code import Definition

_PATH = re.compile(r"(?<![\w./\\-])[\w./\\-]{3,300}+")
_DOTTED = re.compile(r"(?<![\w.])\w{1,60}+(?:(?:\.|::|\\|/)\w{1,60}+){1,10}")
_MOST_MEANINGS = 4
_MOST_DEFINERS = 25
_MOST_MENTIONS = 200


class Mentions(NamedTuple):
    frames: list[Frame]
    paths: dict[str, float]
    """Of any kind of file, each with its share of a mention."""

    modules: dict[str, float]
    definitions: dict[str, list[Definition]]
    """By the name as the request has it."""


def find_mentions(query: Query, repository: IndexedRepository) -> Mentions:
    finder = PathFinder(repository.index.by_path)
    frames = frames_in(query.text, finder)
    definitions = {name: found for name in query.names if (found := _definitions(name, repository))}
    return Mentions(frames, _paths(query, finder, frames), _modules(query, repository), definitions)


def mention_signals(query: Query, mentions: Mentions) -> Signals:
    own = list(dict.fromkeys(frame.path for frame in mentions.frames if frame.path))
    defines: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for name, found in mentions.definitions.items():
        sureness, paths = query.names[name], dict.fromkeys(definition.path for definition in found)
        signal = {0.5: "defines_title_word", 1.0: "defines_name", 2.0: "defines_title_name"}[sureness]
        for path in paths:
            defines[signal][path] += 1 / len(paths)
        if sureness >= 1:
            stress = min(query.text.count(name), 8) ** 0.5 * sureness
            for path in paths:
                defines["defines_stressed"][path] += stress / len(paths)
    return {
        "path_named": mentions.paths,
        "module_named": mentions.modules,
        "in_trace": dict.fromkeys(own, 1.0),
        "trace_depth": {path: 1 / (1 + depth) for depth, path in enumerate(own)},
        "defines_stressed": relative(defines.pop("defines_stressed", {})),
        **{name: {path: min(value, 2) for path, value in signal.items()} for name, signal in defines.items()},
    }


def _definitions(name: str, repository: IndexedRepository) -> list[Definition]:
    defined = [
        found for found in repository.index.definitions(name, in_tests=False) if found.path in repository.ranked_by_path
    ]
    # A field counts only if it has no namesake and several words, since `title` or `max_length` is one everywhere.
    found = [each for each in defined if each.is_major] or (defined if len(stems_of(name)) > len(defined) == 1 else [])
    return found if len({definition.path for definition in found}) <= _MOST_DEFINERS else []


def _paths(query: Query, finder: PathFinder, frames: list[Frame]) -> dict[str, float]:
    named: dict[str, float] = {}
    traced = {frame.written for frame in frames}
    for written in dict.fromkeys(re.sub(r"\\+", "/", word).rstrip(".") for word in _PATH.findall(query.text)):
        if written not in traced and ("." in written or "/" in written or written.endswith("file")):
            found, _ = finder.best(written)
            for path in found if len(found) <= _MOST_MEANINGS else []:
                named[path] = max(named.get(path, 0), 1 / len(found))
    return named


def _modules(query: Query, repository: IndexedRepository) -> dict[str, float]:
    """`shop.cart.Total`, `Shop::Cart` or `shop/cart` names the file whose path ends in the most of those parts."""
    dotted = list(dict.fromkeys(_DOTTED.findall(query.text)))[:_MOST_MENTIONS]
    if not dotted:
        return {}
    modules: dict[str, list[str]] = defaultdict(list)
    for path, file in repository.ranked_by_path.items():
        if file.kind == "source":
            modules[_plain(re.sub(r"/(?:__init__|index|mod)$", "", path.rpartition(".")[0]))].append(path)
    finder = PathFinder(modules)
    named: dict[str, float] = {}
    for written in dotted:
        parts = _plain(written).replace("::", "/").replace(".", "/").replace("\\", "/").split("/")
        for end in range(len(parts), 1, -1):
            found, shared = finder.best("/".join(parts[:end]))
            if shared > 1 and len(found) <= _MOST_MEANINGS:
                share = (1 if written in query.title else 0.5) / len(found)
                named |= {path: max(named.get(path, 0), share) for module in found for path in modules[module]}
                break
    return named


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
