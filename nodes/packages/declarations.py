"""Finding an imported name in a release, whatever its ecosystem."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, lru_cache
from typing import Any

from nodes.code.definitions import Declaration
from nodes.code.outline import Outline, outline_of
from nodes.code.references import EVERYTHING
from nodes.common.evidence import matches_with_lines
from nodes.packages.archives import role_of
from nodes.packages.release import Release
from nodes.passages.section import Section
from nodes.passages.splitting import DEPRECATED, TYPE_FILES, parse_python, xml_members
from state.code import UNNAMED

# A declaration, reduced to what a caller depends on.


MOST_HOPS = 12


class Lookup(Enum):
    MISSING = "the module certainly has no such name"
    UNKNOWN = "the import could not be followed"


@dataclass(frozen=True)
class Declared:
    path: str
    name: str
    line: int
    last: int
    """The last line of its signature."""

    parameters: list[str] | None = None
    """Those that a caller may name or count on; None if it is not one plain function, or takes any."""

    required: list[str] = field(default_factory=list)
    returns: str = ""
    is_awaited: bool = False
    keywords: list[str] = field(default_factory=list)
    """The parameters that a caller may give by name, even if it takes any others too."""


def declared_from(overloads: list[Declaration]) -> Declared:
    first, parameters = overloads[0], overloads[0].parameters
    place = first.definition.path, first.definition.name, first.definition.line
    if parameters is None:
        return Declared(*place, first.definition.line)
    is_awaited = first.returns.startswith("Promise<")
    if len(overloads) > 1 or any(parameter.takes_any for parameter in parameters):
        return Declared(*place, first.signature_end, is_awaited=is_awaited)
    required = [parameter.name for parameter in parameters if not parameter.is_optional]
    return Declared(
        *place, first.signature_end, [each.name for each in parameters], required, first.returns, is_awaited
    )


# All that a release declares for its users, in any language.


_NOT_FOR_USERS = re.compile(r"(?:^|/)(?:internal|cmd|examples?)/")
_EARLIER_API = re.compile(r"(?:^|/)v(\d+)/")
_WARNS = re.compile(r"Deprecat\w*Warning|[Dd]eprecated\w*\b|deprecate_|[Dd]eprecat\w+\.warn|E_USER_DEPRECATED")
_BRANCHES = re.compile(r"\b(?:if|elif|else|unless|for|while|try|with|switch|case|def|class|function)\b| = ")
_HOPS = 2
_STRING = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'")


@dataclass(frozen=True)
class Name:
    declared: Declared
    owner: str | None
    is_function: bool
    notice: tuple[int, int] | None
    """The lines that call it deprecated."""

    @property
    def label(self) -> str:
        return ".".join(filter(None, [self.owner, self.declared.name]))


class Surface:
    def __init__(self, release: Release) -> None:
        self.release = release

    @cached_property
    def sources(self) -> dict[str, str]:
        """Without a copy of an earlier major version's API, such as `pydantic/v1`."""
        major = self.release.coordinates.version.lstrip("v").partition(".")[0]
        code = {path: text for path, text in self.release.files.items() if role_of(path) in ("source", "types")}
        versioned = {path: found[1] for path in code if (found := _EARLIER_API.search(path))}
        copies = [path for path, number in versioned.items() if major.isdigit() and int(number) == int(major) - 1]
        return {path: text for path, text in code.items() if path not in copies or len(copies) > 0.6 * len(code)}

    @cached_property
    def names(self) -> dict[str, list[Name]]:
        names = defaultdict(list)
        for path, text in self.sources.items():
            for name in (
                ()
                if _NOT_FOR_USERS.search(path)
                else _documented(path, text)
                if path.endswith(".xml")
                else _declared(path, text)
            ):
                names[name.declared.name].append(name)
        return dict(names)

    def reached_from(self, imported: set[str]) -> set[str]:
        """The names that a user of these can get hold of, by what their declarations and their members' mention."""
        reached, lines = set(imported), {path: ["", *text.split("\n")] for path, text in self.sources.items()}
        for _ in range(_HOPS):
            held = [each for word, names in self.names.items() for each in names if (each.owner or word) in reached]
            for declared in (each.declared for each in held):
                above, *signature = lines[declared.path][declared.line - 1 : declared.last + 1]
                if "doc(hidden)" not in above + signature[0]:
                    reached.update(self.names.keys() & re.findall(r"\w+", " ".join(signature)))
        return reached


def _declared(path: str, text: str) -> Iterator[Name]:
    outline = Outline(path, text)
    for each in outline.declarations:
        found = each.definition
        if each.is_public and found.owner != UNNAMED and not found.is_test and found.kind != "namespace":
            above = "\n".join(outline.lines[each.comment_line - 1 : found.line])
            notice = (
                (each.comment_line, each.signature_end) if DEPRECATED.search(above) or "deprecated(" in above else None
            )
            is_function = found.kind == "function"
            yield Name(
                declared_from([each]),
                found.owner,
                is_function,
                notice or (_warning(outline.lines, each.signature_end, found.last_line) if is_function else None),
            )


def _warning(lines: list[str], start: int, end: int) -> tuple[int, int] | None:
    """A warning that a function gives on every call: it stands in no branch, and nothing returns before it."""
    docstring = re.match(r'\s*r?""".*?"""\n', "\n".join(lines[start:end]), re.S)
    first = start + (docstring[0].count("\n") if docstring else 0)
    body = "\n".join(lines[first:end])
    indent = body[: len(body) - len(body.lstrip())].rpartition("\n")[2]
    for line, call in matches_with_lines(re.compile(rf"^{indent}[\w.:@\\]+[( ].*(?:\n{indent}[ \t].*)*", re.M), body):
        if re.search(r"^\s*return\b", body[: call.start()], re.M):
            break
        if _WARNS.search(call[0]) and not _BRANCHES.search(_STRING.sub("", call[0])):
            return first + line, first + line + call[0].count("\n")
    return None


def _documented(path: str, text: str) -> Iterator[Name]:
    for each in xml_members(text):
        notice = (each.first, each.last) if each.is_deprecated else None
        yield Name(Declared(path, each.name, each.first, each.first), each.owner, each.is_method, notice)


# Where a Python module's name is declared.


_ROOTS = ("", "src/", "lib/")
_ENDINGS = (".py", "/__init__.py", ".pyi", "/__init__.pyi")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def python_export(files: Mapping[str, str], module: str, name: str) -> Declared | Lookup:
    return _find(files, module, name, set())


def _find(files: Mapping[str, str], module: str, name: str, seen: set[tuple[str, str]]) -> Declared | Lookup:
    if (module, name) in seen or len(seen) > 10 * MOST_HOPS:
        return Lookup.UNKNOWN
    seen.add((module, name))
    path, as_submodule = _file_of(files, module), _submodule(files, f"{module}.{name}")
    if path is None:
        is_own = _submodule(files, module.partition(".")[0])
        return as_submodule or (Lookup.MISSING if is_own else Lookup.UNKNOWN)
    statements = _statements(files[path])
    if statements is None:
        return Lookup.UNKNOWN
    if declared := _python_declared(path, name, statements):
        return declared
    outcome = Lookup.MISSING
    for node in statements:
        for alias in node.names if isinstance(node, ast.ImportFrom | ast.Import) else ():
            if alias.name == "*" or (alias.asname or alias.name) == name:
                origin = _absolute(node, module, path) if isinstance(node, ast.ImportFrom) else ""
                found = _find(files, origin, name if alias.name == "*" else alias.name, seen) if origin else None
                if isinstance(found, Declared):
                    return found
                if alias.name != "*":
                    return Declared(path, name, node.lineno, node.end_lineno or node.lineno)
                outcome = Lookup.UNKNOWN if found is Lookup.UNKNOWN else outcome
    # A module's `__getattr__` or `__all__` may supply a name that it writes as a string.
    is_dynamic = f'"{name}"' in files[path] or f"'{name}'" in files[path]
    is_dynamic |= name != "__getattr__" and bool(_python_declared(path, "__getattr__", statements))
    return as_submodule or (Lookup.UNKNOWN if is_dynamic else outcome)


def _file_of(files: Mapping[str, str], module: str) -> str | None:
    paths = (root + module.replace(".", "/") + ending for root in _ROOTS for ending in _ENDINGS)
    return next((path for path in paths if path in files), None)


def _submodule(files: Mapping[str, str], module: str) -> Declared | None:
    folders = tuple(root + module.replace(".", "/") + "/" for root in _ROOTS)
    path = _file_of(files, module) or next((path for path in files if path.startswith(folders)), None)
    return Declared(path, "", 1, 1) if path else None


def _absolute(node: ast.ImportFrom, module: str, path: str) -> str:
    package = module.split(".") + ([""] if "/__init__." in path else [])
    return ".".join(filter(None, [*(package[: -node.level] if node.level else []), node.module]))


@lru_cache(maxsize=64)
def _statements(text: str) -> tuple[ast.stmt, ...] | None:
    module = parse_python(text)
    return tuple(_flattened(module.body)) if module else None


def _flattened(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        yield from _flattened([*node.body, *node.orelse]) if isinstance(node, ast.If | ast.Try) else [node]


def _python_declared(path: str, name: str, statements: Sequence[ast.stmt]) -> Declared | None:
    for node in reversed(statements):
        if isinstance(node, _Function) and node.name == name:
            return _callable(path, name, node, skipped=0)
        if isinstance(node, ast.ClassDef) and node.name == name:
            starts = [member for member in node.body if isinstance(member, _Function) and member.name == "__init__"]
            return (
                _callable(path, name, starts[-1], skipped=1)
                if starts
                else Declared(path, name, node.lineno, node.lineno)
            )
        if isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(isinstance(part, ast.Name) and part.id == name for target in targets for part in ast.walk(target)):
                return Declared(path, name, node.lineno, node.lineno)
    return None


def _callable(path: str, name: str, node: _Function, skipped: int) -> Declared:
    arguments = node.args
    positional = [argument.arg for argument in (*arguments.posonlyargs, *arguments.args)]
    required = positional[skipped : len(positional) - len(arguments.defaults)]
    required += [
        one.arg for one, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default
    ]
    keywords = positional[skipped:] + [one.arg for one in arguments.kwonlyargs]
    parameters = None if arguments.kwarg else keywords
    last = max(node.body[0].lineno - 1, node.lineno)
    is_awaited = isinstance(node, ast.AsyncFunctionDef)
    return Declared(
        path, name, node.lineno, last, None if arguments.vararg else parameters, required, "", is_awaited, keywords
    )


# Where a name that an npm package exports is declared in its types.


_NOT_A_MODULE = ("export =", "declare module ")


def typescript_export(files: Mapping[str, str], manifest: dict[str, Any], subpath: str, name: str) -> Declared | Lookup:
    """`subpath` is what follows the package's name in the import, such as `headers`."""
    path = next(filter(None, (_types_file(files, target) for target in _entry_points(manifest, subpath))), None)
    if path:
        return _typescript_find(files, path, name, set())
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


def _typescript_find(files: Mapping[str, str], path: str, name: str, seen: set[tuple[str, str]]) -> Declared | Lookup:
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
        found = _typescript_find(files, target, original, seen) if target else Lookup.UNKNOWN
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


FOLLOWS_IMPORTS = ("pypi", "npm")
"""Elsewhere a name is looked for among all that the release declares."""


def find_export(release: Release, module: str, name: str) -> Declared | Lookup:
    at = release.coordinates
    if at.ecosystem == "pypi":
        found = python_export(release.files, module, name)
    elif at.ecosystem == "npm":
        found = typescript_export(release.files, release.manifest.fields, module[len(at.name) + 1 :], name)
    else:
        found = Lookup.UNKNOWN
    return Lookup.UNKNOWN if found is Lookup.MISSING and release.left_out else found


def deprecation_of(release: Release, declared: Declared) -> Section | None:
    """The section that marks the declaration deprecated. One deprecated overload of several does not count."""
    own = [
        section
        for section in release.corpus.sections
        if section.path == declared.path and section.name and declared.name == section.name == section.title
    ]
    is_python = declared.path.endswith((".py", ".pyi"))
    marked = [section for section in own if section.deprecated]
    return marked[0] if marked and (is_python or len(marked) == len(own)) else None


def deprecated_members(release: Release, declared: Declared) -> list[Section]:
    members = [
        section
        for section in release.corpus.sections
        if section.path == declared.path and section.name and section.title == f"{declared.name}.{section.name}"
    ]
    current = {section.name for section in members if not section.deprecated}
    return list({member.name: member for member in reversed(members) if member.name not in current}.values())[::-1]
