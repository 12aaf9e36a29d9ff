"""Choosing the splitter for a file."""

import ast
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from nodes.code.definitions import Declaration
from nodes.code.line_kinds import is_comment_line
from nodes.code.outline import Outline
from nodes.common.evidence import matches_with_lines
from nodes.common.markdown import MarkdownBlock, parse_markdown
from nodes.common.text_patterns import looks_like_code_in_docs
from nodes.passages.section import TRAIL, Document, Kind, Section, Span, option_sections
from state.code import MEMBER_KINDS, UNNAMED

# Sections of Markdown, reStructuredText, AsciiDoc and plain text.


_HTML_HEADING = re.compile(r"<h([1-6])\b[^>]{0,200}>(.{1,300})")
_DIRECTIVE = re.compile(
    r" {0,8}\.\. (?:\w+:)?(?:auto)?(class|exception|function|method|classmethod|staticmethod|decorator|attribute|data"
    r"|property|option|envvar|confval|setting|describe):: +(\S.{0,200})"
)
_FRONT_TITLE = re.compile(r"---\n(?:.{0,300}\n){0,10}?title: *['\"]?([^\n'\"]{1,120})")
_LINK = re.compile(r"!?\[([^\[\]]{0,200})\]\([^()]{0,400}\)|<[^<>]{1,200}>|\{ ?#[\w-]{1,100} ?\}|:\w{1,20}:(?=`)")
_CALLED = re.compile(r"(?:new )?([\w$.#@-]{2,80})(?: ?[(<:=\[].*)?")
_SETTING = re.compile(r"\s*['\"]?([A-Za-z_$][\w$]{2,60})['\"]?\??\s?[:=(]")
_DEPRECATED = re.compile(r"^\W{0,12}(?:deprecated\b|(?:this \w+ (?:is|has been)) deprecated)", re.I | re.M)
_BELOW_HEADINGS = 10
_LONG_EXAMPLE = 600


@dataclass(frozen=True)
class _Heading:
    line: int
    level: int
    text: str
    name: str


def prose_sections(document: Document) -> Iterator[Section]:
    parsed = parse_markdown(document.text)
    fences = [(piece.first, piece.end) for piece in parsed if piece.kind == "fence"]
    front = _FRONT_TITLE.match(document.text)
    headings = [_heading(0, 0, front[1] if front else ""), *_headings(document.lines, parsed, fences)]
    trail: list[_Heading] = []
    long_examples = [span for span in reversed(fences) if document.size(*span) > _LONG_EXAMPLE]
    for heading, end in zip(headings, [*(later.line for later in headings[1:]), len(document.lines)], strict=True):
        trail = [above for above in trail if above.level < heading.level] + [heading]
        title = TRAIL.join(above.text for above in trail[-3:] if above.text)
        if _has_body(document, heading, end):
            opening = document.between(heading.line, end)[:300]
            deprecated = bool(heading.name and ("deprecated" in heading.text.lower() or _DEPRECATED.search(opening)))
            yield from document.cut((heading.line, end), title, heading.name, "prose", deprecated)
            yield from option_sections(document, heading.line + 1, end, title, docstring=False)
        while long_examples and long_examples[-1][0] < end:
            yield from _commented_settings(document, long_examples.pop(), title)


def _has_body(document: Document, heading: _Heading, end: int) -> bool:
    body = document.lines[heading.line + bool(heading.level) : end]
    return any(re.search(r"\w", line) and not line.startswith(".. _") for line in body)


def _headings(lines: list[str], parsed: list[MarkdownBlock], fences: list[Span]) -> Iterator[_Heading]:
    """An HTML heading and a directive that documents a name open a section too."""
    fenced = {number for span in fences for number in range(*span)}
    marked = {piece.first: piece for piece in parsed if piece.kind == "heading" and piece.end - piece.first <= 2}
    for number, line in enumerate(lines):
        if piece := marked.get(number):
            yield _heading(number, piece.level, piece.text[:300])
        elif number not in fenced and (tagged := _HTML_HEADING.match(line)):
            yield _heading(number, int(tagged[1]), tagged[2])
        elif number not in fenced and (directive := _DIRECTIVE.match(line)):
            level = _BELOW_HEADINGS + (directive[1] not in ("class", "exception"))
            yield _heading(number, level, f"`{directive[2].partition('(')[0]}`")


def _heading(line: int, level: int, written: str) -> _Heading:
    text = _LINK.sub(lambda link: link[1] or "", written.partition("[![")[0]).strip(" *¶#")
    plain = text.replace("`", "").replace("\\", "")
    called = _CALLED.fullmatch(plain)
    is_name = called and (text.startswith("`") or looks_like_code_in_docs(plain.partition(" ")[0]))
    name = re.split(r"[.#]", called[1].strip(".#"))[-1] if called and is_name else ""
    return _Heading(line, level, plain[:100], name if re.search(r"[A-Za-z]{2}", name) else "")


def _commented_settings(document: Document, fence: Span, title: str) -> Iterator[Section]:
    """Many READMEs describe each setting in a comment inside one long example."""
    opening = None
    for number in range(fence[0] + 1, fence[1] - 1):
        line = document.lines[number]
        if is_comment_line(line):
            opening = number if opening is None else opening
            continue
        if opening is not None and (setting := _SETTING.match(line)):
            yield from document.cut((opening, number + 1), f"{title}{TRAIL}{setting[1]}", setting[1], "option")
        opening = None


# Sections of the XML documentation that a NuGet package ships in place of its source.


_MEMBER = re.compile(r'<member name="(?P<sort>[TMPFE]):(?P<name>[^"(]{1,300})(?:\((?P<types>[^"]{0,2000})\))?[^"]*"')
_ARITY = re.compile(r"`+\d+")
_OBSOLETE = re.compile(r"\b(?:is|been|now) (?:obsolete|deprecated)\b|>\s*(?:Obsolete|Deprecated)\b", re.I)


class XmlMember(NamedTuple):
    name: str
    owner: str | None
    """None for a type."""

    is_method: bool
    first: int
    last: int
    is_deprecated: bool


def xml_members(text: str) -> Iterator[XmlMember]:
    found = list(matches_with_lines(_MEMBER, text))
    for (line, member), end in zip(found, [*(each.start() for _, each in found[1:]), len(text)], strict=False):
        *above, name = _ARITY.sub("", member["name"]).replace(".#ctor", "").split(".")
        body = text[member.start() : end].rpartition("</member>")[0]
        owner = above[-1] if above and member["sort"] != "T" and "#ctor" not in member["name"] else None
        yield XmlMember(name, owner, member["sort"] == "M", line, line + body.count("\n"), bool(_OBSOLETE.search(body)))


def xml_sections(document: Document) -> Iterator[Section]:
    for member in xml_members(document.text):
        title = ".".join(filter(None, [member.owner, member.name]))
        kind: Kind = "documented" if member.is_method or not member.owner else "option"
        yield from document.cut((member.first - 1, member.last), title, member.name, kind, member.is_deprecated)


# Sections of Python source: signatures, docstrings, and settings with their comments. Nothing is run.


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


# Sections of source code in any parsed language: each public declaration with the comment above it.


TYPE_FILES = (".d.ts", ".d.mts", ".d.cts")

_HIDDEN = re.compile(r"@(?:internal|private|api private|license)\b|doc\(hidden\)|:nodoc:|\bCopyright\b")
DEPRECATED = re.compile(r"@[Dd]eprecated\b|^\W{0,12}Deprecated:|#\[(?:deprecated|\\?Deprecated)|\[Obsolete\b", re.M)
_DIRECTIVES = ("/// <reference", "// eslint", "// @ts-", "// tslint", "//#", "//go:", "# frozen_", "@")
_DOCUMENTED_BY_PLAIN_COMMENTS = (".go", ".rb", ".py", ".pyi", *TYPE_FILES)
_EXPORTING = ("export ", "pub ", "func ", "public ", "def ")
_SHORTEST_INTRODUCTION = 6


def declaration_sections(document: Document) -> Iterator[Section]:
    outline = Outline(document.path, document.text)
    runs: list[tuple[Span, str]] = []
    for declaration, end in _with_ends(outline.declarations):
        definition, span = declaration.definition, (declaration.comment_line - 1, end)
        heading = document.between(span[0], definition.line)
        if not declaration.is_public or definition.is_test or _HIDDEN.search(heading):
            continue
        if _is_documentation(document, span[0]) or DEPRECATED.search(heading):
            yield from _documented(document, declaration, span)
        elif (
            definition.owner == UNNAMED
            or definition.kind == "namespace"
            or (definition.is_type and end < definition.last_line)
        ):
            continue  # A block is known by its members.
        elif not definition.owner and _is_exported(document, definition.line):
            yield from document.cut((definition.first_line - 1, end), definition.name, definition.name, "declaration")
        elif definition.owner and (definition.kind in MEMBER_KINDS or _is_exported(document, definition.line)):
            first = definition.first_line - 1
            joins = runs and runs[-1][0][1] >= first - 1 and runs[-1][1] == definition.owner
            runs.append(((runs.pop()[0][0] if joins else first, end), definition.owner))
    for span, owner in runs:
        yield from document.cut(span, owner, "", "declaration")
    attached = {declaration.comment_line for declaration in outline.declarations}
    for first, last in outline.comments:
        if first not in attached:
            yield from _introduction(document, (first - 1, last))


def _with_ends(declarations: list[Declaration]) -> Iterator[tuple[Declaration, int]]:
    """The first on each line, and the end of its signature, which stops short of the comments within it."""
    firsts = list({each.definition.line: each for each in reversed(declarations)}.values())[::-1]
    for this, following in pairwise([*firsts, None]):
        if this:
            is_commented = following and following.comment_line < following.definition.first_line
            stops = following and (is_commented or this.parameters is None)
            limit = following.comment_line - 1 if following and stops else this.signature_end
            yield this, max(min(this.signature_end, limit), this.definition.line)


def _is_exported(document: Document, line: int) -> bool:
    return document.path.endswith(TYPE_FILES) or document.lines[line - 1].lstrip().startswith(_EXPORTING)


def _documented(document: Document, declaration: Declaration, span: Span) -> Iterator[Section]:
    definition, text = declaration.definition, document.between(*span)
    kind: Kind = "option" if definition.kind in MEMBER_KINDS and declaration.parameters is None else "documented"
    yield from document.cut(span, definition.label, definition.name, kind, bool(DEPRECATED.search(text)))
    if text.count("@p") + text.count("@option") > 3:
        yield from option_sections(document, *span, definition.label, docstring=False)


def _introduction(document: Document, span: Span) -> Iterator[Section]:
    """A long comment that belongs to no declaration, such as a crate's or a package's."""
    if span[1] - span[0] >= _SHORTEST_INTRODUCTION and _is_documentation(document, span[0]):
        text = document.between(*span)
        if not _HIDDEN.search(text) and "license" not in text[:400].lower():
            yield from document.cut(span, "", "", "prose")
            yield from option_sections(document, *span, "", docstring=False)


def _is_documentation(document: Document, first: int) -> bool:
    line = document.lines[first].lstrip()
    plain = ("//", "/*", "#") if document.path.endswith(_DOCUMENTED_BY_PLAIN_COMMENTS) else ()
    return line.startswith(("/**", "///", "//!", *plain)) and not line.startswith(_DIRECTIVES)


PYTHON = (".py", ".pyi")
OTHER_CODE = (
    ".ts",
    ".mts",
    ".cts",
    ".tsx",
    ".js",
    ".mjs",
    ".cjs",
    ".jsx",
    ".go",
    ".rs",
    ".rb",
    ".php",
    ".java",
    ".kt",
    ".cs",
)
_LONGEST_PYTHON_LINE = 5000


def split_passages(path: str, text: str) -> list[Section]:
    """Cut a file into sections within the quote limit. Source is told by its ending; all else is read as prose."""
    document = Document(path, text)
    is_page = "://" in path
    is_laid_out = max(map(len, document.lines)) <= _LONGEST_PYTHON_LINE
    if not is_page and path.endswith(PYTHON) and is_laid_out and (module := parse_python(text)):
        sections = python_sections(document, module)
    elif not is_page and path.endswith((*PYTHON, *OTHER_CODE)):
        sections = declaration_sections(document)
    elif not is_page and path.endswith(".xml"):
        sections = xml_sections(document)
    else:
        sections = prose_sections(document)
    return sorted(sections, key=lambda section: section.start)
