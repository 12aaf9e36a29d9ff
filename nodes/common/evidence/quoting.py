"""Finding lines in a text, and cutting quotes from it."""

import re
from collections.abc import Iterator

from nodes.common.masking import MASK
from state.evidence import QUOTE_LIMIT


def clip(text: str, limit: int = QUOTE_LIMIT) -> str:
    """The start of `text`, cut after a whole line if it has one, and never inside a mask."""
    if len(text) <= limit:
        return text
    end = text.rfind("\n", 0, limit + 1)
    if end <= 0 or not text[:end].strip():
        mask_start = text.find(MASK, max(limit - len(MASK) + 1, 0), limit + len(MASK) - 1)
        end = mask_start if mask_start >= 0 else limit
    return text[:end]


def quote_lines(text: str, first: int, last: int) -> tuple[str, list[int]] | None:
    """A quote of those lines within the limit, and the lines that it really covers. None if they are blank."""
    first = max(first, 1)
    lines = text.split("\n", last)[first - 1 : last]
    while lines and not lines[0].strip():
        lines, first = lines[1:], first + 1
    if not lines:
        return None
    joined = "\n".join(lines)
    quote = clip(joined if joined[:QUOTE_LIMIT].strip() else joined.lstrip()).rstrip()
    return quote, [first, first + quote.count("\n")]


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def numbered(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each match with its line."""
    line, position = 1, 0
    for match in pattern.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        yield line, match


def lines_holding(text: str, literal: str, limit: int = 40) -> Iterator[tuple[int, str]]:
    """The first lines in which `literal` stands, each with its number."""
    number, counted, position = 1, 0, text.find(literal)
    while position >= 0 and (limit := limit - 1) >= 0:
        start, end = text.rfind("\n", 0, position) + 1, text.find("\n", position)
        number, counted = number + text.count("\n", counted, start), start
        yield number, text[start : end if end >= 0 else None]
        position = text.find(literal, end) if end >= 0 else -1
