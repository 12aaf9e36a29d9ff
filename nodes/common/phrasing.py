"""Matching the phrases of checklists and rule subjects against what someone wrote.

A stemmer would take "author" for "authorization" and "local" for "locale", so only inflections count here.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from nodes.common.words import words

GAP = 5

_WRITTEN_WORD = re.compile(r"[^\W_]+")
_CLAUSE_BREAK = re.compile(r"[.?!:\]]\s|\n")


class Phrasing:
    """A text to search. In a phrase, `a|b` is either word, `*` up to five words, `^` a sentence's start."""

    def __init__(self, text: str) -> None:
        self.words: list[str] = []
        self._starts: set[int] = set()
        self._spans: dict[str, list[tuple[int, int]]] = {}
        for sentence in _CLAUSE_BREAK.split(text):
            start = len(self.words)
            for written in _WRITTEN_WORD.findall(sentence):
                self._add(words(written))
            self._starts |= {start, start + (self.words[start : start + 1] == ["please"])}

    def _add(self, parts: list[str]) -> None:
        """`GitHub` and `OAuth` count as their parts and as one word."""
        start = len(self.words)
        self.words += parts
        for place, part in enumerate(parts, start):
            self._spans.setdefault(part, []).append((place, place + 1))
        if len(parts) > 1:
            self._spans.setdefault("".join(parts), []).append((start, len(self.words)))

    def has_any(self, phrases: Iterable[str]) -> bool:
        return any(map(self.has, phrases))

    def has(self, phrase: str) -> bool:
        ends: set[int] | None = None
        for part in phrase.split():
            if part == "^":
                ends = self._starts
            elif part == "*":
                ends = {end + skipped for end in ends or () for skipped in range(GAP + 1)}
            else:
                spans = (span for form in _forms(part) for span in self._spans.get(form, ()))
                ends = {end for start, end in spans if ends is None or start in ends}
                if not ends:
                    return False
        return bool(ends)


@lru_cache(maxsize=4096)
def _forms(choice: str) -> frozenset[str]:
    """The inflections of each word. One that ends in `.` stands only for itself."""
    forms = set()
    for word in choice.split("|"):
        if word.endswith(".") or len(word) < 3:
            forms.add(word.rstrip("."))
            continue
        endings = ("", "s", "es", "ed", "ing", f"{word[-1]}ed", f"{word[-1]}ing")
        forms |= {word + ending for ending in endings}
        if word.endswith("e"):
            forms |= {f"{word}d", f"{word[:-1]}ing"}
        elif word.endswith("y"):
            forms |= {f"{word[:-1]}ies", f"{word[:-1]}ied"}
    return frozenset(forms)
