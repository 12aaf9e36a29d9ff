"""Signals from what the request names outright: paths, modules, definitions and the frames of a trace."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from nodes.common.words import stems_of
from nodes.ranking.model import Signals, relative
from nodes.ranking.query import Query
from nodes.repository.indexed import IndexedRepository
from state.code import Definition

# Stack traces in a request, and the repository's files that their frames run through.


_MAY_BE_A_FRAME = re.compile(r'\.\w{1,6}(?:[:(]\d|:line | in )|", line \d')
"""Most requests hold no trace, so the other patterns are compiled only when a line passes this."""

_PATH = r"(?P<path>(?:[A-Za-z]:)?[\w@~./\\+$\[\]-]{1,300}\.[a-z]{1,6})"
_OUTERMOST_FIRST = [
    r'File "(?P<path>[^"\n]{1,300})", line (?P<line>\d{1,7})',
    rf"^(?:File )?{_PATH}(?::(?P<line>\d{{1,7}}),?)? in [\w<]",
    r"^(?P<path>[\w./\\-]{1,300}\.py):(?P<line>\d{1,7}): ",
]
_JVM = r"^at (?:[\w.@]{0,80}/){0,2}(?P<owner>[\w.$<>]{1,300})\((?P<path>\w+\.\w+):(?P<line>\d{1,7})\)"
_INNERMOST_FIRST = [
    rf"^at (?:[^()\n]{{1,200}} \()?(?:[\w-]{{1,20}}://)?(?:\(\w+\)/)?{_PATH}:(?P<line>\d{{1,7}})",
    rf"^at [^\n]{{1,300}}? in {_PATH}:line (?P<line>\d{{1,7}})",
    rf"^(?:from )?{_PATH}:(?P<line>\d{{1,7}})(?::in [`']| \+0x|$)",
    rf"^#\d{{1,4}} {_PATH}\((?P<line>\d{{1,7}})\)",
    rf"(?:panicked at|^#\d{{1,4}} [^\n]{{1,200}} at|^PHP [^\n]{{1,300}} in) {_PATH}:(?P<line>\d{{1,7}})",
]
_INSTALLED = (
    r".*(?:(?:site|dist)-packages/(?P<python>\w+)|node_modules/(?P<npm>(?:@[\w.-]+/)?\w[\w.-]*)"
    r"|/gems/(?P<gem>[\w-]+?)-\d[\w.]*/|/pkg/mod/(?P<go>[^@]+)@|/registry/src/[^/]+/(?P<cargo>[\w-]+?)-\d+\."
    r"|/vendor/(?P<composer>[\w-]+/[\w.-]+)/)"
)
_RUNTIME = r"/[Ll]ib/(?:python[\d.]*|ruby/[\d.]+)/|/Python\d+/[Ll]ib/|/go/src/(?:runtime|net)/|^/rustc/"
_LONGEST_LINE = 700


class Frame(NamedTuple):
    written: str
    line: int
    path: str | None
    """The repository's own file, if it is one."""

    library: str | None


class PathFinder:
    """Finds the files that a path from another machine, or the end of a path, can mean."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = paths

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for path in self._paths:
            by_name.setdefault(path.rpartition("/")[2], []).append(path)
        return by_name

    def best(self, written: str) -> tuple[list[str], int]:
        """The files that share the longest ending with `written`, and how many parts of the path that is."""
        parts = written.split("/")
        found, shared = self._by_name.get(parts[-1], []), 1
        while shared < len(parts):
            ending = "/" + "/".join(parts[-shared - 1 :])
            if not (closer := [path for path in found if f"/{path}".endswith(ending)]):
                break
            found, shared = closer, shared + 1
        return [path for path in found if path.count("/") < shared] or found, shared


def frames_in(text: str, finder: PathFinder) -> list[Frame]:
    """The innermost frame first."""
    outward: list[Frame] = []
    inward: list[Frame] = []
    for line in filter(_MAY_BE_A_FRAME.search, (line.strip()[:_LONGEST_LINE] for line in text.split("\n"))):
        if match := re.match(_JVM, line):
            folder = "/".join(match["owner"].split(".")[:-2])
            outward.append(_frame(f"{folder}/{match['path']}", match["line"], finder))
        elif match := next(filter(None, (re.search(pattern, line) for pattern in _OUTERMOST_FIRST)), None):
            inward.append(_frame(match["path"], match["line"], finder))
        elif match := next(filter(None, (re.search(pattern, line) for pattern in _INNERMOST_FIRST)), None):
            outward.append(_frame(match["path"], match["line"], finder))
    return list(dict.fromkeys([*reversed(inward), *outward]))


def _frame(written: str, line: str | None, finder: PathFinder) -> Frame:
    written = re.sub(r"\\+", "/", written).removeprefix("./")
    found, shared = finder.best(written)
    installed = re.match(_INSTALLED, written)
    library = installed[installed.lastgroup] if installed and installed.lastgroup else None
    if installed:
        # The project itself may be the installed package: then all the path below the package's folder must agree.
        fits = shared >= written[installed.end() :].strip("/").count("/") + 1 + (installed.lastgroup == "python")
        fits = fits and any(str(library).rpartition("/")[2] in path.split("/") for path in found)
    else:
        fits = not re.search(_RUNTIME, written) and (
            shared > 1 or "/" not in written or found == [written.split("/")[-1]]
        )
    own = found[0] if fits and len(found) == 1 else None
    return Frame(written, int(line or 0), own, None if own else library)


_MENTIONS_PATH = re.compile(r"(?<![\w./\\-])[\w./\\-]{3,300}+")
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
    for written in dict.fromkeys(re.sub(r"\\+", "/", word).rstrip(".") for word in _MENTIONS_PATH.findall(query.text)):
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
