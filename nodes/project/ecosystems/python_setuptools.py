"""Parses setup.cfg and setup.py. Only the literals of setup.py are read, and it is never run."""

import ast
import configparser
import re
import warnings
from collections.abc import Iterator
from typing import Any

from configs.parsing import FileProblem, string, strings, table
from nodes.project.ecosystems.files import LineFinder, ProjectFiles
from nodes.project.ecosystems.model import DeclaredRuntime, Manifest
from nodes.project.ecosystems.python_requirements import parse_extras, parse_requirement_list, pip_origin
from nodes.repository.paths import join

_REQUIREMENTS_FILE = re.compile(r"""["']([\w./-]{0,80}(?:req|dep)[\w./-]{0,80}\.(?:txt|in))["']""")
_DEPENDENCY_ARGUMENTS = ("install_requires", "extras_require", "tests_require")
_MUTATING_METHODS = ("append", "extend", "insert", "update", "setdefault", "remove")
_MAX_DEPTH = 12
_MAX_STEPS = 20_000


def read_setup_cfg(files: ProjectFiles, path: str) -> Manifest | None:
    """Parse a setup.cfg into its dependencies and Python version. Return None if it has no `[options]`."""
    text = files.text(path)
    parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#",))
    try:
        parser.read_string(text)
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or next(iter(getattr(error, "errors", [])), [1])[0]
        raise FileProblem(path, "is not a valid INI file", line) from error
    if not parser.has_section("options"):
        return None
    extras = parser["options.extras_require"] if parser.has_section("options.extras_require") else {}
    included: list[str] = []

    def requirements(value: str) -> list[str]:
        """Split a value into requirements. The files of a `file:` directive are added to `included` instead."""
        directive, _, names = value.partition(":")
        if directive.strip() != "file":
            return value.split("\n")
        included.extend(name.strip() for name in names.split(","))
        return []

    arguments = {
        "name": parser.get("metadata", "name", fallback=""),
        "python_requires": parser.get("options", "python_requires", fallback=""),
        "install_requires": requirements(parser.get("options", "install_requires", fallback="")),
        "tests_require": requirements(parser.get("options", "tests_require", fallback="")),
        "extras_require": {extra: requirements(listed) for extra, listed in extras.items()},
    }
    manifest = _setuptools_manifest(files, path, arguments)
    manifest.includes = [join(manifest.folder, name) for name in included]
    return manifest


def read_setup_py(files: ProjectFiles, path: str) -> Manifest | None:
    """Parse the arguments of `setup()` in a setup.py, without running it. Return None if it is no setuptools script.

    Only literals, and names bound to them, are read. Computed dependencies are reported as not understood.
    """
    text = files.text(path)
    if not any(word in text for word in ("setuptools", "distutils", *_DEPENDENCY_ARGUMENTS)):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise FileProblem(path, "is not valid Python", getattr(error, "lineno", 1)) from error
    evaluator = _SetupEvaluator(tree)
    arguments = evaluator.setup_arguments()
    manifest = _setuptools_manifest(files, path, arguments)
    if evaluator.computed_lines:
        named = dict.fromkeys(join(manifest.folder, name) for name in _REQUIREMENTS_FILE.findall(text))
        manifest.includes = [file for file in named if file in files.repository]
    # Each file of requirements that the script names accounts for one computed value: the code that reads it.
    if len(evaluator.computed_lines) > len(manifest.includes):
        for line in evaluator.computed_lines:
            files.mark_not_understood(path, line)
    return manifest


class _SetupEvaluator:
    """Evaluates the literals of a setup.py, and records the lines of the dependencies that only running it gives."""

    def __init__(self, tree: ast.Module) -> None:
        self.computed_lines: set[int] = set()
        self._tree = tree
        self._steps = 0
        self._values: dict[str, list[ast.expr]] = {}
        self._changed_at: dict[str, list[int]] = {}
        for node in ast.walk(tree):
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                    self._values.setdefault(name, []).append(value)
                case ast.AugAssign(ast.Name(name) | ast.Subscript(ast.Name(name))) | ast.Assign(
                    [ast.Subscript(ast.Name(name))]
                ):
                    self._changed_at.setdefault(name, []).append(node.lineno)
                case ast.Call(ast.Attribute(ast.Name(name) | ast.Subscript(ast.Name(name)), method)):
                    if method in _MUTATING_METHODS:
                        self._changed_at.setdefault(name, []).append(node.lineno)

    def setup_arguments(self) -> dict[str, Any]:
        """Return the values of the arguments of `setup()` that Blueprint uses."""
        calls = (node for node in ast.walk(self._tree) if isinstance(node, ast.Call))
        setups = [call for call in calls if getattr(call.func, "id", getattr(call.func, "attr", "")) == "setup"]
        argument_nodes = {name: node for call in setups for name, node in self._items(call, 0)}
        computed_before = set(self.computed_lines)
        arguments = {
            name: self._evaluate(argument_nodes[name], 0)
            for name in ("name", "python_requires")
            if name in argument_nodes
        }
        self.computed_lines = computed_before  # A computed name hides no dependency.
        return arguments | {
            name: self._evaluate(argument_nodes[name], 0) for name in _DEPENDENCY_ARGUMENTS if name in argument_nodes
        }

    def _evaluate(self, node: ast.expr, depth: int) -> Any:
        """Evaluate an expression made of literals and simple operations. Otherwise record its line and return None."""

        def value(part: ast.expr) -> Any:
            return self._evaluate(part, depth + 1)

        match self._resolve_name(node, depth):
            case ast.Constant(constant):
                return constant
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return [text for item in items for text in strings(value(item))]
            case ast.Starred(inner) | ast.Call(ast.Name("list" | "tuple" | "sorted"), [inner]):
                return value(inner)
            case ast.BinOp(left, ast.Add(), right):
                first = value(left)
                second = value(right)
                if isinstance(first, str) and isinstance(second, str):
                    return (first + second)[:_MAX_STEPS]
                if not isinstance(first, str) and not isinstance(second, str):
                    return strings(first) + strings(second)
            case ast.Call(ast.Attribute(owner, "split" | "splitlines" | "strip" as method), parameters, []):
                text = value(owner)
                separators = [value(parameter) for parameter in parameters]
                if text is None:
                    return None
                if isinstance(text, str) and separators in ([], ["\n"], [","]):
                    return getattr(text, method)(*(separators if method != "splitlines" else []))
            case ast.Subscript(owner, key):
                if (element := table(value(owner)).get(string(value(key)))) is not None:
                    return element
            case ast.Dict() | ast.Call(ast.Name("dict"), []) as mapping:
                return {name: value(item) for name, item in self._items(mapping, depth + 1)}
            case ast.expr() as computed:
                node = computed
        self.computed_lines.add(node.lineno)
        return None

    def _items(self, node: ast.expr, depth: int) -> Iterator[tuple[str, ast.expr]]:
        """Yield the keys and values of a dictionary, or the keyword arguments of a call, with `**` followed."""
        pairs: list[tuple[str | None, ast.expr]] = []
        if isinstance(node, ast.Dict):
            keys = [None if key is None else string(self._evaluate(key, depth + 1)) for key in node.keys]
            pairs = list(zip(keys, node.values, strict=True))
        elif isinstance(node, ast.Call):
            pairs = [(keyword.arg, keyword.value) for keyword in node.keywords]
        for name, value in pairs:
            if name is not None:
                yield name, value
                continue
            match self._resolve_name(value, depth):
                case ast.Dict() | ast.Call(ast.Name("dict"), []) as mapping:
                    yield from self._items(mapping, depth + 1)
                case _:
                    self.computed_lines.add(value.lineno)

    def _resolve_name(self, node: ast.expr, depth: int) -> ast.expr | None:
        """Return the expression that a name was first given. Later changes to the name count as computed."""
        self._steps += 1
        if depth > _MAX_DEPTH or self._steps > _MAX_STEPS:
            return None
        if not isinstance(node, ast.Name) or node.id not in self._values:
            return node
        first, *later = self._values[node.id]
        self.computed_lines.update(self._changed_at.get(node.id, []), (assignment.lineno for assignment in later))
        return self._resolve_name(first, depth + 1)


def _split_lines(value: Any) -> list[str]:
    """Return the requirements in a value. Setuptools takes a string as one on each line, with comments."""
    return [line.partition(" #")[0] for text in strings(value) for line in text.splitlines()]


def _setuptools_manifest(files: ProjectFiles, path: str, arguments: dict[str, Any]) -> Manifest:
    """Build a manifest from the arguments of `setup()`, or from the same options in a setup.cfg."""
    lines = LineFinder(files.text(path))
    manifest = Manifest("pypi", path, string(arguments.get("name")) or None)
    extras = {extra: _split_lines(listed) for extra, listed in table(arguments, "extras_require").items()}
    manifest.dependencies = [
        *parse_requirement_list(_split_lines(arguments.get("install_requires")), lines, lines.find("install_requires")),
        *parse_extras(extras, lines, None),
        *parse_requirement_list(
            _split_lines(arguments.get("tests_require")), lines, lines.find("tests_require"), development=True
        ),
    ]
    origin, index = pip_origin(files, path)
    for entry in manifest.dependencies:
        if entry.origin == "registry":
            entry.origin = origin
            entry.index = index
    if version := string(arguments.get("python_requires")):
        manifest.runtimes.append(DeclaredRuntime("python", version, lines.find("python_requires")))
    return manifest
