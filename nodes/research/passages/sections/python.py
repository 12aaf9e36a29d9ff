"""Sections of Python source: signatures, docstrings, and settings with their comments. Nothing is run."""

import ast
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice

from nodes.research.passages.sections.options import option_sections
from nodes.research.passages.sections.section import Document, Section, Span

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_FILE_NAME = "<released source>"
_PUBLIC_SPECIALS = ("__init__", "__call__", "__new__")
_DEPRECATED_NOTE = re.compile(r"(?:\.\. deprecated::|[\W_]{0,6}deprecated\b|this \w+ is deprecated)", re.I)
_ABOUT_A_PARAMETER = re.compile(r"parameter|argument|keyword|option|[Pp]assing|(?<!\*)\*\w+\*(?!\*)")
_PARSING = threading.Lock()  # CPython 3.11 keeps the parser's depth counter per interpreter, not per thread.

warnings.filterwarnings("ignore", module=_FILE_NAME)


def parse_python(text: str) -> ast.Module | None:
    try:
        with _PARSING:
            return ast.parse(text.replace("\r", " "), _FILE_NAME)
    except (SyntaxError, ValueError, RecursionError, MemoryError, SystemError):
        return None


def python_sections(document: Document, module: ast.Module) -> Iterator[Section]:
    if docstring := _docstring(module.body, 0):
        yield from document.cut(docstring, "", "", "prose")
        yield from option_sections(document, *docstring, "", docstring=False)
    yield from _members(document, module.body, "")
    if "help=" in document.text:
        yield from _command_line_options(document, module)


def _members(document: Document, body: Sequence[ast.stmt], owner: str) -> Iterator[Section]:
    plain: list[Span] = []
    for position, node in enumerate(body):
        if isinstance(node, ast.ClassDef | _Function):
            if not node.name.startswith("_") or node.name in _PUBLIC_SPECIALS:
                yield from _definition(document, node, owner)
            elif isinstance(node, ast.ClassDef):
                yield from _members(document, node.body, node.name)
        elif isinstance(node, ast.If | ast.Try):
            yield from _members(document, node.body, owner)
        elif name := _assigned_name(node):
            first, end = _span(node)
            opening, docstring = _comment_start(document, first), _docstring(body, position + 1)
            if opening < first or docstring:
                span = (opening, docstring[1] if docstring else min(end, first + 8))
                deprecated = _notes_deprecation(document, span)
                yield from document.cut(span, _qualified(owner, name), name, "option", deprecated)
            elif owner and end - first <= 12:
                plain += [(plain.pop()[0] if plain and first - plain[-1][1] <= 1 else first, end)]
    for span in plain:
        yield from document.cut(span, owner, "", "declaration")


def _definition(document: Document, node: ast.ClassDef | _Function, owner: str) -> Iterator[Section]:
    first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)]) - 1
    docstring = _docstring(node.body, 0)
    end = docstring[1] if docstring else _signature_end(document, node)
    is_special = node.name in _PUBLIC_SPECIALS
    name = owner.rpartition(".")[2] if is_special else node.name
    title = owner if is_special else _qualified(owner, node.name)
    deprecated = _is_deprecated(document, node, docstring)
    described = list(_described_parameters(document, node, title)) if isinstance(node, _Function) else []
    first = docstring[0] if docstring and len(described) > 2 else first
    yield from document.cut((first, end), title, name, "documented" if docstring else "declaration", deprecated)
    yield from described
    if docstring:
        yield from option_sections(document, docstring[0] + 1, docstring[1], title, docstring=True)
    if isinstance(node, ast.ClassDef):
        yield from _members(document, node.body, title)


def _described_parameters(document: Document, node: _Function, title: str) -> Iterator[Section]:
    """Parameters that carry their own text, as in `Annotated[int, Doc("…")]`."""
    for parameter in (*node.args.args, *node.args.kwonlyargs):
        span = _span(parameter)
        if span[1] - span[0] > 2 and "Doc(" in (text := document.between(*span)):
            name = parameter.arg
            yield from islice(document.cut(span, f"{title} > {name}", name, "option", "deprecated(" in text), 1)


def _command_line_options(document: Document, module: ast.Module) -> Iterator[Section]:
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and any(keyword.arg == "help" for keyword in node.keywords):
            flags = [flag.value for flag in node.args if isinstance(flag, ast.Constant) and isinstance(flag.value, str)]
            if flags and (flag := max(flags, key=lambda flag: (flag.startswith("--"), len(flag)))):
                name = flag.partition("/")[0][:80]
                yield from document.cut(_span(node), name, name, "option")


def _is_deprecated(document: Document, node: ast.ClassDef | _Function, docstring: Span | None) -> bool:
    for decorator in node.decorator_list:
        called = decorator.func if isinstance(decorator, ast.Call) else decorator
        if getattr(called, "attr", getattr(called, "id", "")) == "deprecated":
            return True
    for statement in node.body[:3]:
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            text = document.between(*_span(statement))
            if "warn(" in text and "Deprecat" in text and not _ABOUT_A_PARAMETER.search(text):
                return True
    return bool(docstring and _notes_deprecation(document, docstring))


def _notes_deprecation(document: Document, span: Span) -> bool:
    """A note that is indented further, or names a parameter, is about that parameter only."""
    lines = document.lines[span[0] : span[1]]
    margin = len(lines[0]) - len(lines[0].lstrip())
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        text = line[margin:].lstrip("\"'#:")
        if not text.startswith("  ") and _DEPRECATED_NOTE.match(text):
            return not _ABOUT_A_PARAMETER.search(text + following)
    return False


def _signature_end(document: Document, node: ast.ClassDef | _Function) -> int:
    opening = node.body[0]
    end = min([opening.lineno, *(decorator.lineno for decorator in getattr(opening, "decorator_list", []))]) - 1
    if document.lines[end][: opening.col_offset].strip():
        return end + 1
    return max(_comment_start(document, end), node.lineno)


def _comment_start(document: Document, line: int) -> int:
    while line > 0 and document.lines[line - 1].lstrip().startswith("#"):
        line -= 1
    return line


def _docstring(body: Sequence[ast.stmt], position: int) -> Span | None:
    node = body[position] if position < len(body) else None
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
    return _span(node) if node and is_text else None


def _assigned_name(node: ast.stmt) -> str:
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    is_public = isinstance(node, ast.Assign | ast.AnnAssign) and not getattr(target, "id", "_").startswith("_")
    return target.id if is_public and isinstance(target, ast.Name) else ""


def _span(node: ast.stmt | ast.expr | ast.arg) -> Span:
    return node.lineno - 1, node.end_lineno or node.lineno


def _qualified(owner: str, name: str) -> str:
    return f"{owner}.{name}" if owner else name
