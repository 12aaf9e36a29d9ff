"""Where a Python module's name is declared."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from nodes.research.passages.sections.python import parse_python
from nodes.research.sources.packages.exports.declared import MOST_HOPS, Declared, Lookup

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
    if declared := _declared(path, name, statements):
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
    is_dynamic |= name != "__getattr__" and bool(_declared(path, "__getattr__", statements))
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


def _declared(path: str, name: str, statements: Sequence[ast.stmt]) -> Declared | None:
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
