"""setup.cfg, and the literals of setup.py."""

import ast
import configparser
import re
import warnings
from typing import Any

from configs.reading import FileProblem, string, strings, table
from nodes.project.ecosystems.files import Lines, ProjectFiles
from nodes.project.ecosystems.model import Manifest, Stated
from nodes.project.ecosystems.pip_indexes import pip_origin
from nodes.project.ecosystems.python_requirements import (
    declared_as_extras,
    declared_in,
)
from nodes.repository.paths import join

_REQUIREMENTS_FILE = re.compile(r"""["']([\w./-]{0,80}(?:req|dep)[\w./-]{0,80}\.(?:txt|in))["']""")


def read_setup_cfg(files: ProjectFiles, path: str) -> Manifest | None:
    text, parser = files.text(path), configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#",))
    try:
        parser.read_string(text)
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or next(iter(getattr(error, "errors", [])), [1])[0]
        raise FileProblem(path, "is not a valid INI file", line) from error
    if not parser.has_section("options"):
        return None
    extras = parser["options.extras_require"] if parser.has_section("options.extras_require") else {}
    arguments = {
        "name": parser.get("metadata", "name", fallback=""),
        "python_requires": parser.get("options", "python_requires", fallback=""),
        "install_requires": parser.get("options", "install_requires", fallback="").split("\n"),
        "extras_require": {extra: listed.split("\n") for extra, listed in extras.items()},
    }
    manifest = _setuptools_manifest(files, path, arguments)
    directive, _, names = parser.get("options", "install_requires", fallback="").partition(":")
    manifest.includes = [
        join(manifest.folder, name.strip()) for name in names.split(",") if directive.strip() == "file"
    ]
    return manifest


def read_setup_py(files: ProjectFiles, path: str) -> Manifest | None:
    """Only literals, and names bound to them, are read: the file is never run."""
    text = files.text(path)
    if "setuptools" not in text and "distutils" not in text:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise FileProblem(path, "is not valid Python", getattr(error, "lineno", 1)) from error
    assignments = (node for node in tree.body if isinstance(node, ast.Assign))
    bound = {target.id: node.value for node in assignments for target in node.targets if isinstance(target, ast.Name)}
    steps = iter(range(20_000))

    def literal(node: ast.AST | None, depth: int = 0) -> Any:
        if depth > 12 or next(steps, None) is None:
            return None
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return literal(bound.get(name), depth + 1)
            case ast.List(items) | ast.Tuple(items):
                return [text for item in items for text in strings(literal(item, depth + 1))]
            case ast.BinOp(left, ast.Add(), right):
                return strings(literal(left, depth + 1)) + strings(literal(right, depth + 1))
            case ast.Dict(keys, values):
                return {string(literal(k, depth + 1)): literal(v, depth + 1) for k, v in zip(keys, values, strict=True)}
        return None

    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    setups = [call for call in calls if getattr(call.func, "id", getattr(call.func, "attr", "")) == "setup"]
    arguments = {keyword.arg or "": literal(keyword.value) for call in setups for keyword in call.keywords}
    manifest = _setuptools_manifest(files, path, arguments)
    if "install_requires" in arguments and not arguments["install_requires"] and "install_requires=[]" not in text:
        named = (join(manifest.folder, name) for name in _REQUIREMENTS_FILE.findall(text))
        manifest.includes = [file for file in named if file in files.repository]
        if not manifest.includes:
            files.ledger.leave_out(f"the dependencies of {path} (its code computes them)")
    return manifest


def _setuptools_manifest(files: ProjectFiles, path: str, arguments: dict[str, Any]) -> Manifest:
    lines = Lines(files.text(path))
    manifest = Manifest("pypi", path, string(arguments.get("name")) or None)
    manifest.dependencies = [
        *declared_in(arguments.get("install_requires"), lines, lines.of("install_requires")),
        *declared_as_extras(table(arguments, "extras_require"), lines, None),
        *declared_in(arguments.get("tests_require"), lines, lines.of("tests_require"), development=True),
    ]
    origin, index = pip_origin(files, path)
    for entry in manifest.dependencies:
        if entry.origin == "registry":
            entry.origin, entry.index = origin, index
    if version := string(arguments.get("python_requires")):
        manifest.runtimes.append(Stated("python", version, lines.of("python_requires")))
    return manifest
