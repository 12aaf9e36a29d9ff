"""Sections of source code in any parsed language: each public declaration with the comment above it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from nodes.code.declarations import Declaration
from nodes.code.outline import Outline
from nodes.research.passages.sections.options import option_sections
from nodes.research.passages.sections.section import Document, Kind, Section, Span
from state.code import MEMBER_KINDS, UNNAMED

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
