"""Sections of TypeScript, JavaScript, Go, Rust, Ruby and PHP: each declaration with the comment above it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nodes.research.passages.sections.options import option_sections
from nodes.research.passages.sections.section import Document, Kind, Section, Span, indent_of

TYPE_FILES = (".d.ts", ".d.mts", ".d.cts")

_MODIFIERS = (
    r"(?:(?:export|declare|default|abstract|async|static|public|protected|private|readonly|final|unsafe|get|set"
    r"|pub(?:\(\w+\))?) +){0,5}"
)
_KEYWORD = re.compile(
    _MODIFIERS + r"(?:const +(?=fn|enum))?(?P<keyword>class|interface|namespace|module|enum|struct|trait|type|function"
    r"|func|fn|def|const|let|var|impl|mod|attr_accessor|attr_reader)(?:<[^<>]{0,80}>)?[ *&]+"
    r"(?:\((?:\w+ )?\*?(?P<receiver>\w+)[^()]{0,60}\) )?(?:self\.|[\w:<>]{1,60} for )?['\":$]?(?P<name>[\w$]{1,80})"
)
_MEMBER = re.compile(
    _MODIFIERS + r"(?:\| )?['\"]?(?:[\w$]{1,60}\.){0,3}?(?P<name>[A-Za-z_$][\w$-]{0,80})['\"]?[?!]? ?[(:<=,;]"
)
_FIELD = re.compile(r"(?:(?:public|protected) (?:static )?\S{0,60} ?\$)?(?P<name>[A-Za-z]\w{0,80})(?: +\S|[,;]?$)")
_STATEMENTS = frozenset(["if", "for", "while", "switch", "return", "catch", "else", "import", "use", "require", "end"])
_HIDDEN = re.compile(r"@(?:internal|private|api private|license)\b|doc\(hidden\)|:nodoc:|\bCopyright\b")
_DEPRECATED = re.compile(r"@deprecated\b|^\W{0,12}Deprecated:|#\[deprecated", re.M)
_OWNERS = frozenset(["class", "interface", "namespace", "module", "enum", "struct", "trait", "type", "impl", "mod"])
_LONGEST_SIGNATURE = 16
_LONGEST_LINE = 1000


@dataclass(frozen=True)
class _Statement:
    comment: int
    """Where the comment above it starts."""

    first: int
    end: int
    name: str = ""
    owner: str = ""
    has_keyword: bool = False
    opens_block: bool = False


def declaration_sections(document: Document) -> Iterator[Section]:
    runs: list[tuple[Span, str]] = []
    for statement in _statements(document):
        span, owner = (statement.first, statement.end), statement.owner
        if statement.first == statement.end:
            yield from _free_comment(document, (statement.comment, statement.end))
        elif statement.comment < statement.first and _is_documentation(document, statement.comment):
            yield from _documented(document, statement)
        elif _is_exported(document, statement):
            yield from document.cut(span, _qualified(statement), statement.name, "declaration")
        elif _is_typed_member(document, statement):
            joins = runs and runs[-1][0][1] == statement.first and runs[-1][1] == owner
            runs.append(((runs.pop()[0][0] if joins else statement.first, statement.end), owner))
    for span, owner in runs:
        yield from document.cut(span, owner, "", "declaration")


def _statements(document: Document) -> Iterator[_Statement]:
    """The public declarations, and comments that stand alone. Indentation tells what is within what."""
    lines, number = document.lines, 0
    only_types = document.path.endswith(TYPE_FILES)
    blocks: list[tuple[int, str | None]] = []  # The name is None for a function's body.
    while number < len(lines):
        comment, number = number, _after_comment(document, number)
        line = lines[number].strip() if number < len(lines) else ""
        if line in ("", "{") or len(line) > _LONGEST_LINE:
            yield _Statement(comment, number, number)
            number += 1
            continue
        while blocks and blocks[-1][0] >= indent_of(lines[number]):
            blocks.pop()
        keyword, in_body = _KEYWORD.match(line), bool(blocks) and blocks[-1][1] is None
        name = "" if in_body else _name(line, keyword, documented=comment < number)
        owner = (keyword and keyword["receiver"]) or ".".join(name for _, name in blocks[-3:] if name)
        opens_block = bool(keyword and keyword["keyword"] in _OWNERS) or line.endswith((": {", "= {", "({"))
        end = number + 1 if opens_block and "=" not in line[-1] else _statement_end(lines, number)
        if name and _is_public(document, line, name, (comment, number)):
            yield _Statement(comment, number, end, name, owner, bool(keyword), opens_block)
        is_transparent = not in_body and (only_types or line.startswith(("(function", "const (", "var (", "class <<")))
        blocks.append((indent_of(lines[number]), name if name and opens_block else "" if is_transparent else None))
        number = end


def _is_exported(document: Document, statement: _Statement) -> bool:
    """A function, constant or alias at the top of a module. A block is known by its members."""
    line = document.lines[statement.first]
    is_visible = document.path.endswith(TYPE_FILES) or line.startswith(("export ", "pub ", "func "))
    return statement.has_keyword and is_visible and not (statement.opens_block and line.rstrip().endswith("{"))


def _is_typed_member(document: Document, statement: _Statement) -> bool:
    if statement.has_keyword or statement.opens_block:
        return False
    line = document.lines[statement.first]
    return document.path.endswith(TYPE_FILES) or bool(statement.owner and ": " in line and "{" not in line)


def _qualified(statement: _Statement) -> str:
    return f"{statement.owner}.{statement.name}".lstrip(".")


def _documented(document: Document, statement: _Statement) -> Iterator[Section]:
    span, title = (statement.comment, statement.end), _qualified(statement)
    text = document.between(*span)
    kind: Kind = "documented" if statement.has_keyword or "(" in document.lines[statement.first] else "option"
    yield from document.cut(span, title, statement.name, kind, bool(_DEPRECATED.search(text)))
    if text.count("@p") + text.count("@option") > 3:
        yield from option_sections(document, *span, title, docstring=False)


def _free_comment(document: Document, span: Span) -> Iterator[Section]:
    """A long comment that belongs to no declaration, such as a crate's or a package's introduction."""
    if span[1] - span[0] > 5 and _is_documentation(document, span[0]):
        text = document.between(*span)
        if not _HIDDEN.search(text) and "license" not in text[:400].lower():
            yield from document.cut(span, "", "", "prose")
            yield from option_sections(document, *span, "", docstring=False)


def _after_comment(document: Document, number: int) -> int:
    """The first line from here on that is not a comment, an attribute or a decorator."""
    lines, hash_comments = document.lines, document.path.endswith((".rb", ".py", ".pyi"))
    while number < len(lines):
        line = lines[number].lstrip()
        if line.startswith("/*"):
            while number < len(lines) - 1 and "*/" not in lines[number]:
                number += 1
        elif not line.startswith(("//", "#[", "#![", "@")) and not (hash_comments and line.startswith("#")):
            break
        number += 1
    return number


def _is_documentation(document: Document, first: int) -> bool:
    line = document.lines[first].lstrip()
    if line.startswith(("/// <reference", "// eslint", "// @ts-", "// tslint", "//#", "# frozen_", "@")):
        return False
    plain_comments_count = document.path.endswith((".go", ".rb", ".py", ".pyi", *TYPE_FILES))
    return plain_comments_count or line.startswith(("/**", "///", "//!"))


def _name(line: str, keyword: re.Match[str] | None, documented: bool) -> str:
    match = keyword or _MEMBER.match(line) or (_FIELD.match(line) if documented else None)
    return match["name"] if match and match["name"] not in _STATEMENTS else ""


def _is_public(document: Document, line: str, name: str, comment: Span) -> bool:
    if name.startswith("_") or line.startswith(("private ", "pub(")):
        return False
    if document.path.endswith(".go") and not name[0].isupper() and name != "package":
        return False
    if document.path.endswith(".rs") and line.startswith(("fn ", "struct ")) and line == document.lines[comment[1]]:
        return False
    return comment[0] == comment[1] or not _HIDDEN.search(document.between(*comment))


def _statement_end(lines: list[str], first: int) -> int:
    """The line after a signature whose brackets, or whose union of types, run over several lines."""
    depth = 0
    for number in range(first, min(first + _LONGEST_SIGNATURE, len(lines))):
        line = lines[number]
        depth += line.count("(") - line.count(")")
        following = lines[number + 1].lstrip() if number + 1 < len(lines) else ""
        if following.startswith(("/*", "//")) or (depth <= 0 and not following.startswith("| ")):
            return number + 1
    return first + 1
