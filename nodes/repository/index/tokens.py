"""Text as the index holds it: the stems of `nodes.common.words.words`, at the speed that a whole repository needs."""

import re
from itertools import pairwise
from operator import itemgetter

import Stemmer
from ahocorasick_rs import BytesAhoCorasick, Implementation

from nodes.common.words import words

_WORD_BYTES = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_PART = re.compile(r"[A-Z]+s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_CLASSES = re.sub(rb"[A-Z\d]", b"A", re.sub(rb"[a-z]", b"a", bytes(range(256))))
_HUMPS = BytesAhoCorasick([b"aA", b"AAaa"], implementation=Implementation.DFA)
"""In each, a word begins at the second character."""

_LONGEST_WORD = 100
_MEMORY = 150_000


def split_humps(text: bytes) -> bytes:
    """`parseHTTPReply` as `parse HTTP Reply`, for text that SQLite goes on to cut by itself."""
    cuts = [start + 1 for _, start, _ in _HUMPS.find_matches_as_indexes(text.translate(_CLASSES), overlapping=True)]
    return b" ".join([text[start:end] for start, end in pairwise([0, *cuts, len(text)])])


class Tokenizer(dict[str, str]):
    """Remembers each word's stems, so that Python code runs once for a word and not for each occurrence.

    One thread may use it at a time.
    """

    def __init__(self) -> None:
        self._stem = Stemmer.Stemmer("english", 0).stemWord

    def stems(self, text: str) -> str:
        """The stems in order, with a space after each."""
        if len(self) > _MEMORY:
            self.clear()
        found = text.encode("utf-8", "replace").translate(_WORD_BYTES).decode().split()
        return "".join(itemgetter(*found)(self)) if found else ""

    def __missing__(self, word: str) -> str:
        if word.isalpha() and (word.islower() or word.istitle() or not word.isascii()):
            stems = f"{self._stem(word.lower())} "
        elif not word.isascii():
            stems = "".join([f"{self._stem(part)} " for part in words(word)])
        elif len(word) > _LONGEST_WORD:
            return ""  # Encoded data.
        else:
            stems = "".join([self[part.lower()] if part.isalpha() else f"{part} " for part in _PART.findall(word)])
        self[word] = stems
        return stems
