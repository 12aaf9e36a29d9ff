"""A quotable piece of a file."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice
from typing import Literal

from nodes.common.masking import MASK
from nodes.common.text_patterns import URL_IN_DOCS, looks_like_code_in_docs
from nodes.common.words import stem, words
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


# Finding the entries of a list of parameters or settings, in the styles in which people write them.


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


# Sections, with an index from each stem to the sections that hold it.


NOT_INDEXED = frozenset("a an and are as be for in is it of on or that the this to with".split())  # noqa: SIM905
_SAMPLE = 60
_IDENTIFIER = re.compile(r"\w{1,80}")


def stems(text: str) -> list[str]:
    """The stem of every word, in order. `WebSocket` gives web and socket, and then websocket too."""
    return [part for identifier in _IDENTIFIER.findall(without_addresses(text)) for part in _stems(identifier)]


def identifiers(text: str) -> set[str]:
    return set(_IDENTIFIER.findall(text))


def without_addresses(text: str) -> str:
    return URL_IN_DOCS.sub(" ", text) if "://" in text else text


@lru_cache(maxsize=262144)
def _stems(identifier: str) -> tuple[str, ...]:
    parts = words(identifier)
    joined = ["".join(parts)] if len(parts) in (2, 3) and "_" not in identifier else []
    return tuple(map(stem, parts + joined))


@dataclass(frozen=True)
class Corpus:
    sections: Sequence[Section]
    postings: Mapping[str, Sequence[int]]
    """For each stem, the positions of the sections whose text or title has it."""

    mentions: Mapping[str, Sequence[int]]
    """For each name that a section is about: in how many sections it stands, and in how many of running text."""

    @classmethod
    def of(cls, sections: Sequence[Section]) -> "Corpus":
        postings: defaultdict[str, list[int]] = defaultdict(list)
        mentions = {section.name: [0, 0] for section in sections if looks_like_code_in_docs(section.name)}
        for position, section in enumerate(sections):
            found = identifiers(without_addresses(f"{section.title} {section.text}"))
            for term in {part for identifier in found for part in _stems(identifier)} - NOT_INDEXED:
                postings[term].append(position)
            for name in mentions.keys() & found:
                mentions[name][0] += 1
                mentions[name][1] += section.kind == "prose"
        return cls(sections, dict(postings), mentions)

    def having(self, phrase: Sequence[str]) -> set[int]:
        """The sections that have every stem of the phrase, though not always side by side."""
        lists = sorted((self.postings.get(term, ()) for term in phrase if term not in NOT_INDEXED), key=len)
        return set(lists[0]).intersection(*lists[1:]) if lists else set()

    def count(self, phrase: Sequence[str]) -> int:
        """About how many sections have the phrase with its words side by side."""
        found = self.having(phrase)
        if len(phrase) == 1 or not found:
            return len(found)
        sample = sorted(found)[:: len(found) // _SAMPLE + 1]
        wanted = f" {' '.join(phrase)} "
        texts = (f"{self.sections[position].title} {self.sections[position].text}" for position in sample)
        return math.ceil(len(found) * sum(wanted in _spaced_stems(text) for text in texts) / len(sample))


@lru_cache(maxsize=4096)
def _spaced_stems(text: str) -> str:
    return f" {' '.join(stems(text))} "
