"""Finding the entries of a list of parameters or settings, in the styles in which people write them."""

import re
from collections.abc import Iterator
from itertools import islice

from nodes.common.text_patterns import looks_like_code_in_docs
from nodes.research.passages.sections.section import Document, Section, indent_of

_NAME = r"(?P<name>-{0,2}[A-Za-z_$][\w$.-]{1,60})"
_LISTED = [
    re.compile(rf"(?:[-*+] +|\| *)\[?(?:\*\*|`)[*`_]{{0,2}}\.?{_NAME}(?:[`*(=:?]| [<\[])"),
    re.compile(rf"``{_NAME}(?:=[^`]{{0,40}})?``(?::| \(| -|$)"),
]
_LISTED_PLAINLY = re.compile(rf"(?:[-*+] +|\| *)?{_NAME} {{0,40}}(?:[:|]|- )")
_TAGGED = [
    re.compile(rf":(?:param|arg|keyword|ivar|var|cvar) (?:[^:\s]{{1,60}} )?[\\*]{{0,4}}{_NAME}:"),
    re.compile(rf"(?:\* ?|# ?)?@(?:param|property|prop|option) +(?:\{{[^\n]{{1,120}}?\}} +)?\[?{_NAME}"),
]
_IN_DOCSTRING = re.compile(r"\*{0,2}(?P<name>[a-z_]\w{1,60})(?: \([^\n]{1,200}?\))? ?:(?: |$)")
_DEPRECATED = re.compile(r"\bdeprecated\b", re.I)
_SHORTEST_ENTRY = 30


def option_sections(document: Document, first: int, end: int, title: str, docstring: bool) -> Iterator[Section]:
    """A section for each described parameter or setting between those lines."""
    number = first
    while number < end:
        name = _option_name(document.lines[number].lstrip(), docstring)
        after = _entry_end(document, number, end) if name else number + 1
        if name and document.size(number, after) >= _SHORTEST_ENTRY + indent_of(document.lines[number]):
            name = name.rstrip(".-")
            name = name.rpartition(".")[2] or name
            deprecated = bool(_DEPRECATED.search(document.between(number, after)[:160]))
            entry = document.cut((number, after), f"{title} > {name}" if title else name, name, "option", deprecated)
            yield from islice(entry, 1)
            # A long entry is a group, such as `options`, whose members follow.
            after = after if after - number <= 12 else number + 1
        number = after


def _option_name(line: str, docstring: bool) -> str:
    for pattern in (*_LISTED, *_TAGGED, *([_IN_DOCSTRING] if docstring else [])):
        if match := pattern.match(line):
            return match["name"]
    plain = _LISTED_PLAINLY.match(line) if line.startswith(("-", "*", "+", "|")) else None
    return plain["name"] if plain and looks_like_code_in_docs(plain["name"]) else ""


def _entry_end(document: Document, first: int, end: int) -> int:
    """An entry goes on while the lines are indented further, or in a comment up to the next tag."""
    opening = document.lines[first]
    in_comment = "@" in opening.lstrip()[:4]
    last = first
    for number in range(first + 1, min(end, first + 40)):
        line = document.lines[number]
        if in_comment and line.strip(" \t*/#")[:1] in ("", "@"):
            break
        if line.strip():
            if not in_comment and indent_of(line) <= indent_of(opening):
                break
            last = number
    return last + 1
