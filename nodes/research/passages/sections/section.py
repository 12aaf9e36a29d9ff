"""A quotable piece of a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from nodes.common.masking import MASK
from state.evidence import QUOTE_LIMIT

Kind = Literal["prose", "option", "documented", "declaration"]
"""Running text; one parameter or setting; a declaration with its documentation; declarations without any."""

Span = tuple[int, int]
"""The first line and the one after the last, counted from 0."""

TRAIL = " > "


@dataclass(frozen=True, slots=True)
class Section:
    path: str
    title: str
    """The headings above it, or the declarations around it and its own name."""

    first: int
    last: int
    text: str
    name: str = ""
    """The function, class or option that it is about, if there is one."""

    kind: Kind = "prose"
    deprecated: bool = False
    start: int = 0
    """Where `text` starts in its file, in characters."""


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


class Document:
    """A file as lines, from which sections are cut."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def size(self, first: int, end: int) -> int:
        return self._starts[end] - self._starts[first] - 1

    def between(self, first: int, end: int) -> str:
        return self.text[self._starts[first] : self._starts[end] - 1]

    def paragraphs(self, first: int, end: int) -> Iterator[Span]:
        opened = None
        for number in range(first, end):
            if self.lines[number].strip(" \t*/#"):
                opened = number if opened is None else opened
            elif opened is not None:
                yield opened, number + bool(self.lines[number].strip())
                opened = None
        if opened is not None:
            yield opened, end

    def cut(self, span: Span, title: str, name: str, kind: Kind, deprecated: bool = False) -> Iterator[Section]:
        """The lines as one section, or as several that each fit the quote limit, parted between paragraphs."""
        for first, end in self._packed(*span):
            text, cut = self.between(first, end).rstrip(), 0
            while rest := text[cut : cut + 2 * QUOTE_LIMIT]:
                piece, start = rest[: _break_point(rest)], self._starts[first] + cut
                if piece.strip():
                    last = first + 1 + piece.count("\n")
                    yield Section(self.path, title[-200:], first + 1, last, piece, name, kind, deprecated, start)
                cut += len(piece)

    def _packed(self, first: int, end: int) -> list[Span]:
        while first < end and not self.lines[first].strip():
            first += 1
        if first >= end or self.size(first, end) <= QUOTE_LIMIT:
            return [(first, end)] if first < end else []
        packs: list[Span] = []
        for paragraph in self.paragraphs(first, end):
            fits = self.size(*paragraph) <= QUOTE_LIMIT
            for opening, closing in [paragraph] if fits else ((line, line + 1) for line in range(*paragraph)):
                if packs and self.size(packs[-1][0], closing) <= QUOTE_LIMIT:
                    packs[-1] = (packs[-1][0], closing)
                else:
                    packs.append((opening, closing))
        return packs


def _break_point(text: str) -> int:
    """Where to part a line that is too long to quote: after a sentence or a word, and never inside a mask."""
    if len(text) <= QUOTE_LIMIT:
        return len(text)
    for separator in (". ", " "):
        if (found := text.rfind(separator, QUOTE_LIMIT // 2, QUOTE_LIMIT)) > 0:
            return found + len(separator)
    inside_mask = text.find(MASK, QUOTE_LIMIT - len(MASK) + 1, QUOTE_LIMIT + len(MASK) - 1)
    return inside_mask if inside_mask > 0 else QUOTE_LIMIT
