"""Sections, with an index from each stem to the sections that hold it."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from nodes.common.text_patterns import URL_IN_DOCS, looks_like_code_in_docs
from nodes.common.words import stem, words
from nodes.research.passages.sections.section import Section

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
