"""Sections (quotable pieces of a file), how they are cut from its lines, and an inverted index over them."""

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

TITLE_SEPARATOR = " > "
_MAX_TITLE_LENGTH = 200


@dataclass(frozen=True, slots=True)
class FileSection:
    """A piece of a file that is short enough to quote. `first` and `last` are its lines, counted from 1."""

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


class TextDocument:
    """A file as lines, from which sections are cut."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.lines = text.split("\n")
        self._line_offsets = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def size(self, first: int, end: int) -> int:
        """Count the characters from line `first` up to, but not including, line `end`."""
        return self._line_offsets[end] - self._line_offsets[first] - 1

    def between(self, first: int, end: int) -> str:
        """Return the text from line `first` up to, but not including, line `end`. Lines count from 0."""
        return self.text[self._line_offsets[first] : self._line_offsets[end] - 1]

    def paragraphs(self, first: int, end: int) -> Iterator[Span]:
        """Yield the line span of each paragraph in a range. Blank lines and bare comment marks separate them."""
        start = None
        for number in range(first, end):
            if self.lines[number].strip(" \t*/#"):
                start = number if start is None else start
            elif start is not None:
                yield start, number + bool(self.lines[number].strip())
                start = None
        if start is not None:
            yield start, end

    def cut(self, span: Span, title: str, name: str, kind: Kind, deprecated: bool = False) -> Iterator[FileSection]:
        """Yield the lines as one section, or as several that each fit the quote limit, split between paragraphs."""
        for first, end in self._spans_within_limit(*span):
            text = self.between(first, end).rstrip()
            offset = 0
            while rest := text[offset : offset + 2 * QUOTE_LIMIT]:
                piece = rest[: _break_point(rest)]
                if piece.strip():
                    yield FileSection(
                        path=self.path,
                        title=title[-_MAX_TITLE_LENGTH:],
                        first=first + 1,
                        last=first + 1 + piece.count("\n"),
                        text=piece,
                        name=name,
                        kind=kind,
                        deprecated=deprecated,
                        start=self._line_offsets[first] + offset,
                    )
                offset += len(piece)

    def _spans_within_limit(self, first: int, end: int) -> list[Span]:
        """Group a range of lines into spans that fit the quote limit, keeping paragraphs whole where possible."""
        while first < end and not self.lines[first].strip():
            first += 1
        if first >= end or self.size(first, end) <= QUOTE_LIMIT:
            return [(first, end)] if first < end else []
        spans: list[Span] = []
        for paragraph in self.paragraphs(first, end):
            fits = self.size(*paragraph) <= QUOTE_LIMIT
            pieces = [paragraph] if fits else [(line, line + 1) for line in range(*paragraph)]
            for opening, closing in pieces:
                if spans and self.size(spans[-1][0], closing) <= QUOTE_LIMIT:
                    spans[-1] = (spans[-1][0], closing)
                else:
                    spans.append((opening, closing))
        return spans


def _break_point(text: str) -> int:
    """Find where to split a line that is too long to quote: after a sentence or word, never in a masked secret."""
    if len(text) <= QUOTE_LIMIT:
        return len(text)
    for separator in (". ", " "):
        if (found := text.rfind(separator, QUOTE_LIMIT // 2, QUOTE_LIMIT)) > 0:
            return found + len(separator)
    inside_mask = text.find(MASK, QUOTE_LIMIT - len(MASK) + 1, QUOTE_LIMIT + len(MASK) - 1)
    return inside_mask if inside_mask > 0 else QUOTE_LIMIT


# Lists of parameters or settings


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
_MIN_ENTRY_LENGTH = 30
_MAX_ENTRY_LINES = 40
_MAX_SINGLE_OPTION_LINES = 12


def option_sections(document: TextDocument, first: int, end: int, title: str, docstring: bool) -> Iterator[FileSection]:
    """Yield a section for each parameter or setting that is described between those lines.

    With `docstring`, the `name: description` style of Python docstrings counts too.
    """
    number = first
    while number < end:
        name = _option_name(document.lines[number].lstrip(), docstring)
        after = _entry_end(document, number, end) if name else number + 1
        if name and document.size(number, after) >= _MIN_ENTRY_LENGTH + indent_of(document.lines[number]):
            name = name.rstrip(".-")
            name = name.rpartition(".")[2] or name
            deprecated = bool(_DEPRECATED.search(document.between(number, after)[:160]))
            entry = document.cut((number, after), f"{title} > {name}" if title else name, name, "option", deprecated)
            yield from islice(entry, 1)
            # A long entry is a group, such as `options`, whose members follow.
            after = after if after - number <= _MAX_SINGLE_OPTION_LINES else number + 1
        number = after


def _option_name(line: str, docstring: bool) -> str:
    """Return the name of the parameter or setting that this line of documentation introduces, or an empty string."""
    for pattern in (*_LISTED, *_TAGGED, *([_IN_DOCSTRING] if docstring else [])):
        if match := pattern.match(line):
            return match["name"]
    plain = _LISTED_PLAINLY.match(line) if line.startswith(("-", "*", "+", "|")) else None
    return plain["name"] if plain and looks_like_code_in_docs(plain["name"]) else ""


def _entry_end(document: TextDocument, first: int, end: int) -> int:
    """Find the line after the description of a parameter that starts at line `first`.

    An entry goes on while the lines are indented further, or in a comment up to the next tag.
    """
    opening = document.lines[first]
    in_comment = "@" in opening.lstrip()[:4]
    last = first
    for number in range(first + 1, min(end, first + _MAX_ENTRY_LINES)):
        line = document.lines[number]
        if in_comment and line.strip(" \t*/#")[:1] in ("", "@"):
            break
        if line.strip():
            if not in_comment and indent_of(line) <= indent_of(opening):
                break
            last = number
    return last + 1


# The inverted index


NOT_INDEXED = frozenset("a an and are as be for in is it of on or that the this to with".split())  # noqa: SIM905
_MAX_SAMPLE_SIZE = 60
_IDENTIFIER = re.compile(r"\w{1,80}")


def stems(text: str) -> list[str]:
    """Return the stem of every word, in order. `WebSocket` gives web and socket, and then websocket too."""
    return [part for identifier in _IDENTIFIER.findall(without_urls(text)) for part in _identifier_stems(identifier)]


def identifiers(text: str) -> set[str]:
    return set(_IDENTIFIER.findall(text))


def without_urls(text: str) -> str:
    """Replace each URL in the text with a space, so that its words are not searched."""
    return URL_IN_DOCS.sub(" ", text) if "://" in text else text


@lru_cache(maxsize=262144)
def _identifier_stems(identifier: str) -> tuple[str, ...]:
    """Stem the words of an identifier. A short camelCase one also gives the stem of its words joined."""
    parts = words(identifier)
    joined = ["".join(parts)] if len(parts) in (2, 3) and "_" not in identifier else []
    return tuple(map(stem, parts + joined))


@dataclass(frozen=True)
class Corpus:
    """A searchable set of sections, with an index from each word stem to the sections that contain it."""

    sections: Sequence[FileSection]
    postings: Mapping[str, Sequence[int]]
    """For each stem, the positions of the sections whose text or title has it."""

    mentions: Mapping[str, Sequence[int]]
    """For each name that a section is about: in how many sections it occurs, and in how many prose sections."""

    @classmethod
    def of(cls, sections: Sequence[FileSection]) -> "Corpus":
        """Build the index of these sections."""
        postings: defaultdict[str, list[int]] = defaultdict(list)
        mentions = {section.name: [0, 0] for section in sections if looks_like_code_in_docs(section.name)}
        for position, section in enumerate(sections):
            section_identifiers = identifiers(without_urls(f"{section.title} {section.text}"))
            for term in {
                part for identifier in section_identifiers for part in _identifier_stems(identifier)
            } - NOT_INDEXED:
                postings[term].append(position)
            for name in mentions.keys() & section_identifiers:
                mentions[name][0] += 1
                mentions[name][1] += section.kind == "prose"
        return cls(sections, dict(postings), mentions)

    def files_with_stems(self, phrase: Sequence[str]) -> set[int]:
        """Return the positions of the sections that have every stem of the phrase, though not always side by side."""
        lists = sorted((self.postings.get(term, ()) for term in phrase if term not in NOT_INDEXED), key=len)
        return set(lists[0]).intersection(*lists[1:]) if lists else set()

    def count(self, phrase: Sequence[str]) -> int:
        """Estimate, from a sample, how many sections have the phrase with its words side by side."""
        positions = self.files_with_stems(phrase)
        if len(phrase) == 1 or not positions:
            return len(positions)
        sample = sorted(positions)[:: len(positions) // _MAX_SAMPLE_SIZE + 1]
        wanted = f" {' '.join(phrase)} "
        texts = (f"{self.sections[position].title} {self.sections[position].text}" for position in sample)
        return math.ceil(len(positions) * sum(wanted in _spaced_stems(text) for text in texts) / len(sample))


@lru_cache(maxsize=4096)
def _spaced_stems(text: str) -> str:
    """Return the text's stems with a space around each, so that a phrase can be found as a substring."""
    return f" {' '.join(stems(text))} "
