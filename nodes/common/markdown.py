"""Parse Markdown into blocks. The headings, lists and paragraphs of reStructuredText and AsciiDoc work too."""

import re
from collections.abc import Iterator
from itertools import takewhile
from textwrap import dedent
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt

MarkdownBlockKind = Literal["heading", "paragraph", "item", "row", "fence", "code"]

_PARSER = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join", "html_block", "reference"])
_UNDERLINE = re.compile(r"([=\-~^\"'*+#`])\1{2,}")
_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})([^`]*)")
_ASCIIDOC_HEADING = re.compile(r"(={1,6}) +(?=[^=\s])")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)]) ")
_KEY = re.compile(r"""\s*(?:\{|["']?[\w.-]+(?: [\w-]+){0,2}["']? *:)""")
_LABELLED_SENTENCE = re.compile(r"[A-Z][\w ]*: .*[.!]")
_NEITHER_KEY_NOR_PROSE = ("#", "<<<<<<< ")  # A comment, and the start of a merge conflict.
_MAX_HEADING_LEVEL = 6
_MAX_HEADING_LENGTH = 200
_MAX_FENCE_LENGTH = 4  # A longer row of backticks or tildes may be a heading's line.


class MarkdownBlock(NamedTuple):
    """One heading, paragraph, list item, table row or block of code."""

    kind: MarkdownBlockKind
    first: int
    end: int
    """Lines count from 0, and `end` is the first one after it."""

    text: str
    """Without the marks of its heading, list or quotation."""

    level: int = 0
    """Of a heading, its level; of the rest, the number of lists around it."""

    cells: tuple[tuple[str, str], ...] = ()
    """Of a table's row, each cell that is not empty: the title of its column, and its text."""


def split_front_matter(text: str) -> tuple[str | None, int]:
    """Return a document's YAML front matter, or None, and the number of the first line after it.

    Blank lines may come before it. They are kept, so that its line numbers are the document's.
    """
    if not opens_front_matter(text):
        return None, 1
    lines = text.split("\n")
    start = next(number for number, line in enumerate(lines) if line.strip())
    end = next((number for number in range(start + 1, len(lines)) if lines[number].rstrip() in ("---", "...")), None)
    if end is None:
        return None, 1
    return "\n".join([""] * start + lines[start + 1 : end]), end + 2


def opens_front_matter(text: str) -> bool:
    """Tell whether the text begins with `---` and then YAML keys. Before anything else, `---` is a horizontal line."""
    opening, _, rest = text.lstrip().partition("\n")
    if opening.rstrip() != "---":
        return False
    inside = takewhile(lambda line: line not in ("---", "..."), map(str.rstrip, rest.split("\n")))
    lines = [line for line in inside if line and not line.lstrip().startswith(_NEITHER_KEY_NOR_PROSE)]
    return not lines or (bool(_KEY.match(lines[0])) and not all(map(_LABELLED_SENTENCE.fullmatch, lines)))


def parse_markdown(text: str) -> list[MarkdownBlock]:
    """Split a document into its blocks, in order, without its front matter and comments."""
    after_matter = split_front_matter(text)[1] - 1
    lines = [""] * after_matter + text.replace("\xa0", " ").replace("\r", " ").split("\n")[after_matter:]
    return list(_parse("\n".join(_as_markdown(lines))))


def _parse(text: str, offset: int | None = None) -> Iterator[MarkdownBlock]:
    """Yield the blocks of Markdown text. `offset` is the line at which the text starts, if it is part of a document."""
    tokens = _PARSER.parse(text)
    list_depth = 0
    titles: list[str] = []
    for position, token in enumerate(tokens):
        if token.type.startswith("list_item"):
            list_depth += token.nesting
        if not token.map:
            continue
        first, end = (line + (offset or 0) for line in token.map)
        if token.type == "heading_open":
            yield MarkdownBlock("heading", first, end, tokens[position + 1].content, int(token.tag[1]))
        elif token.type == "paragraph_open":
            opens_item = tokens[position - 1].type == "list_item_open"
            yield MarkdownBlock(
                "item" if opens_item else "paragraph", first, end, tokens[position + 1].content, list_depth
            )
        elif token.type == "tr_open":
            close = next(later for later in range(position, len(tokens)) if tokens[later].type == "tr_close")
            texts = [cell.content for cell in tokens[position:close] if cell.type == "inline"]
            if tokens[position + 1].type == "th_open":
                titles = texts
            else:
                cells = tuple((title, cell) for title, cell in zip(titles, texts, strict=False) if cell)
                yield MarkdownBlock("row", first, end, " | ".join(cell for _, cell in cells), cells=cells)
        elif token.type == "code_block" and offset is None and _BULLET.match(token.content):
            yield from _parse(dedent(token.content), first)  # People indent lists, and mean no code.
        elif token.type in ("fence", "code_block"):
            yield MarkdownBlock("fence" if token.type == "fence" else "code", first, end, token.content, list_depth)


def _as_markdown(lines: list[str]) -> list[str]:
    """Rewrite reStructuredText and AsciiDoc headings as Markdown, and blank out HTML comments, in place.

    Line numbers stay the same, and fenced code is left alone.
    """
    levels: dict[tuple[str, bool], int] = {}  # Each style of underline gets the next level when it is first seen.
    closer = ""  # What ends the comment or the fenced code that this line is in.
    for number, line in enumerate(lines):
        above = lines[number - 1].rstrip() if number else ""
        below = lines[number + 1].rstrip() if number + 1 < len(lines) else ""
        if closer == "-->" or (not closer and line.lstrip().startswith("<!--")):
            closer = "" if "-->" in line else "-->"
            lines[number] = ""
        elif closer:
            if line.strip().startswith(closer) and not line.strip().strip(closer[0]):
                closer = ""
        elif _is_underlined(line, above, below):
            has_overline = above == below
            level = levels.setdefault((below[0], has_overline), min(len(levels) + 1, _MAX_HEADING_LEVEL))
            lines[number] = f"{'#' * level} {line.strip()}"
            lines[number + 1] = ""
            if has_overline:
                lines[number - 1] = ""
        elif (fence := _FENCE.fullmatch(line)) and not _is_overline(lines, number):
            closer = fence[1]
        elif marks := _ASCIIDOC_HEADING.match(line):
            lines[number] = f"{'#' * len(marks[1])} {line[marks.end() :].rstrip('= ')}"
        elif line.startswith("• "):
            lines[number] = f"- {line[2:]}"
    return lines


def _is_overline(lines: list[str], number: int) -> bool:
    """Tell whether a line is the rule above a reStructuredText heading, which is repeated below the heading."""
    return len(lines[number]) > _MAX_FENCE_LENGTH and lines[number + 2 : number + 3] == [lines[number]]


def _is_underlined(line: str, above: str, below: str) -> bool:
    """Tell whether a line is a heading with a rule such as `=====` below it, and perhaps the same above."""
    if (
        not _UNDERLINE.fullmatch(below)
        or above not in ("", below)
        or len(line) > _MAX_HEADING_LENGTH
        or not re.search(r"\w", line)
    ):
        return False
    could_open_a_fence = below[0] in "`~" and len(below) <= max(_MAX_FENCE_LENGTH, len(line.rstrip()) - 1)
    return not could_open_a_fence and not _BULLET.match(line) and not line.startswith("#")
