"""Where a name that an npm package exports is declared in its types."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from nodes.code.declarations import Declaration
from nodes.code.imports import EVERYTHING
from nodes.code.outline import Outline, outline_of
from nodes.research.passages.sections.declarations import TYPE_FILES
from nodes.research.sources.packages.exports.declared import MOST_HOPS, Declared, Lookup, declared_from

_NOT_A_MODULE = ("export =", "declare module ")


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
    outline = outline_of(path, files[path])
    own_name = outline.exported_as.get(name, name)
    if declarations := [each for each in outline.declarations if _is_top_level(each, own_name)]:
        return declared_from(declarations)
    is_module = "export " in outline.text and not any(line.lstrip().startswith(_NOT_A_MODULE) for line in outline.lines)
    outcome = Lookup.MISSING if is_module and name not in outline.exported_as else Lookup.UNKNOWN
    for source, original, is_certain in _origins(outline, own_name):
        target = _types_file(files, posixpath.join(posixpath.dirname(path), source)) if source[:1] == "." else None
        found = _find(files, target, original, seen) if target else Lookup.UNKNOWN
        if isinstance(found, Declared):
            return found
        outcome = Lookup.UNKNOWN if is_certain or found is Lookup.UNKNOWN else outcome
    return Lookup.UNKNOWN if name == "default" and "export default" in outline.text else outcome


def _is_top_level(declaration: Declaration, name: str) -> bool:
    return declaration.definition.name == name and not declaration.definition.owner


def _origins(outline: Outline, name: str) -> Iterator[tuple[str, str, bool]]:
    """Each module that may supply the name, its name there, and whether the file says so outright."""
    for found in outline.imports:
        if name in found.bound:
            yield from ((found.module, original, True) for original in (found.bound[name], "default"))
        elif EVERYTHING in found.bound and name != "default":
            yield found.module, name, False
