"""Sections of Markdown, reStructuredText, AsciiDoc and plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nodes.code.line_kinds import is_comment_line
from nodes.common.markdown import Piece, pieces
from nodes.common.text_patterns import looks_like_code_in_docs
from nodes.research.passages.sections.options import option_sections
from nodes.research.passages.sections.section import TRAIL, Document, Section, Span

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
    parsed = pieces(document.text)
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


def _headings(lines: list[str], parsed: list[Piece], fences: list[Span]) -> Iterator[_Heading]:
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
