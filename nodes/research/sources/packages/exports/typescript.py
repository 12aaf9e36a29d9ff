"""Where a name that an npm package exports is declared in its types."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from nodes.common.evidence.quoting import line_of
from nodes.research.passages.sections.declarations import TYPE_FILES
from nodes.research.sources.packages.exports.declared import MOST_HOPS, Declared, Lookup

_DECLARES = r"(?:declare )?(?:abstract |async )?(function|class|const|let|var|interface|type|enum|namespace) +"
_LIST = re.compile(
    r"^ {0,4}(export|import) (?:type )?(?:(\w+),? ?)?(?:\{([^{}]*+)\})? ?(?:from ['\"]([^'\"\n]+)['\"])?", re.M
)
_STAR = re.compile(r"^export (?:type )?\* (?:as (\w+) )?from ['\"]([^'\"\n]+)['\"]", re.M)
_DEFAULT_NAME = re.compile(r"^export default ([\w$]+);?$", re.M)
_NOT_A_MODULE = re.compile(r"^\s{0,4}(?:export =|declare module )", re.M)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|//[^\n]*", re.S)
_LONGEST_SIGNATURE = 3000


def typescript_export(files: Mapping[str, str], manifest: dict[str, Any], subpath: str, name: str) -> Declared | Lookup:
    """`subpath` is what follows the package's name in the import, such as `headers`."""
    path = next(filter(None, (_types_file(files, target) for target in _entry_points(manifest, subpath))), None)
    if path:
        return _find(files, path, name, set())
    exports = manifest.get("exports")
    is_listed = isinstance(exports, dict) and any(key == f"./{subpath}" or "*" in key for key in exports)
    is_script = any(f"{subpath}{ending}" in files for ending in (".js", "/index.js"))
    is_gone = subpath and not is_listed and not is_script and any(path.endswith(TYPE_FILES) for path in files)
    return Lookup.MISSING if is_gone else Lookup.UNKNOWN


def _entry_points(manifest: dict[str, Any], subpath: str) -> Iterator[str]:
    exports = manifest.get("exports")
    if isinstance(exports, dict) and any(key.startswith(".") for key in exports):
        yield from _targets(exports.get(f"./{subpath}" if subpath else "."))
        for key, target in exports.items():
            if key.endswith("*") and f"./{subpath}".startswith(key[:-1]):
                yield from (path.replace("*", f"./{subpath}"[len(key) - 1 :]) for path in _targets(target))
    elif not subpath:
        yield from _targets(exports)
    if not subpath:
        yield from _targets([manifest.get(key) for key in ("types", "typings", "main")])
    yield subpath or "index"


def _targets(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth < MOST_HOPS:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _targets(inner, depth + 1)


def _types_file(files: Mapping[str, str], target: str) -> str | None:
    path = posixpath.normpath(target)
    stem = re.sub(r"(?:\.d)?\.[cm]?[jt]s$", "", path)
    paths = [path, *(base + ending for base in (stem, f"{stem}/index") for ending in TYPE_FILES)]
    return next((path for path in paths if path.endswith(TYPE_FILES) and path in files), None)


def _find(files: Mapping[str, str], path: str, name: str, seen: set[tuple[str, str]]) -> Declared | Lookup:
    if (path, name) in seen or len(seen) > 40 * MOST_HOPS:
        return Lookup.MISSING if (path, name) in seen else Lookup.UNKNOWN
    seen.add((path, name))
    text = files[path]
    if name == "default" and (named := _DEFAULT_NAME.search(text)):
        name = named[1]
    opening = (
        rf"export default {_DECLARES}?([\w$]*)" if name == "default" else rf"(?:export )?{_DECLARES}({re.escape(name)})"
    )
    if declarations := list(re.finditer(rf"^[ \t]{{0,4}}{opening}(?![\w$])", text, re.M)):
        return _declared(path, text, declarations)
    outcome = Lookup.UNKNOWN if _NOT_A_MODULE.search(text) or "export " not in text else Lookup.MISSING
    for source, original, is_certain in _origins(text, name):
        target = _types_file(files, posixpath.join(posixpath.dirname(path), source)) if source[:1] == "." else None
        found = _find(files, target or path, original, seen) if target or not source else Lookup.UNKNOWN
        if isinstance(found, Declared):
            return found
        outcome = Lookup.UNKNOWN if is_certain or found is Lookup.UNKNOWN else outcome
    return Lookup.UNKNOWN if name == "default" and "export default" in text else outcome


def _origins(text: str, name: str) -> Iterator[tuple[str, str, bool]]:
    """Each module that may supply the name, its name there, and whether the file says so outright."""
    for statement in _LIST.finditer(text):
        if statement[1] == "import" and statement[2] == name and statement[4]:
            yield statement[4], "default", True
        for entry in _COMMENT.sub("", statement[3] or "").split(","):
            names = [word for word in entry.split() if word not in ("type", "as")]
            if names and names[-1] == name:
                yield statement[4] or "", names[0], True
    for star in _STAR.finditer(text):
        if star[1] == name or (not star[1] and name != "default"):
            yield star[2], name, bool(star[1])


def _declared(path: str, text: str, declarations: list[re.Match[str]]) -> Declared:
    first = declarations[0]
    line, name = line_of(text, first.start()), first[2]
    rest = text[first.end() : first.end() + _LONGEST_SIGNATURE]
    is_function = first[1] == "function" or re.match(r": ?[(<]", rest)
    if not is_function or not (call := _call(rest)):
        return Declared(path, name, line, line)
    parameters, returns, length = call
    last, is_awaited = line + rest.count("\n", 0, length), returns.startswith("Promise<")
    if len(declarations) > 1 or any(parameter.startswith("...") for parameter in parameters):
        return Declared(path, name, line, last, is_awaited=is_awaited)
    heads = [
        re.split(r"(?<=\w):|(?<=[?}]):", parameter)[0] if parameter[0] != "{" else _pattern_head(parameter)
        for parameter in parameters
    ]
    required = [head for head in heads if not head.endswith("?")]
    return Declared(path, name, line, last, [head.rstrip("?") for head in heads], required, returns, is_awaited)


def _pattern_head(parameter: str) -> str:
    return "options?" if re.search(r"\}\?:", parameter) else "options"


def _call(signature: str) -> tuple[list[str], str, int] | None:
    """The parameters and the return type of the signature at the start of the text, and its length."""
    text = _COMMENT.sub(lambda comment: " " * len(comment[0]), signature).replace("=>", "→ ")
    depth, opened, closed, commas = 0, -1, -1, []
    for position, character in enumerate(text):
        if depth == 0 and closed >= 0 and character in ";\n":
            break
        opened = position if character == "(" and depth == 0 and opened < 0 else opened
        depth += (character in "([{<") - (character in ")]}>")
        if opened >= 0 > closed and character == "," and depth == 1:
            commas.append(position)
        closed = position if character == ")" and depth == 0 and closed < 0 else closed
    else:
        position = len(text)
    if closed < 0:
        return None
    pieces = (text[start + 1 : end].strip() for start, end in zip([opened, *commas], [*commas, closed], strict=True))
    returns = " ".join(text[closed + 1 : position].lstrip(" :→").replace("→", "=>").split())
    return list(filter(None, pieces)), returns, position
