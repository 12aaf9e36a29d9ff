"""Turning prose and code into the same search terms."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

import Stemmer

from configs.data_files import data_lines

_IDENTIFIER = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]+s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff]+)"
)
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words, and Korean none before a particle."""

_UNSPACED_GRAMMAR = re.compile(
    ".?[をの]|[をの的].|する|すれ|した|して|しな|しま|され|れる|れた|れな|られ|ない|ます|です|でき|きる|たい|てい|いる|よう|うに|から|ある|こと"
)

_PUNCTUATION_TO_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_LONGEST_WORD = 100
"""A longer run of letters and digits is encoded data."""

_ACTOR = re.compile(r"\A(let|allow|enable) (?:users|people)(?= )", re.I)

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could did do
    does doing done each else for from had has have having he her here him his how i if in instead into is it its just
    let lets like me more most much must my no nor not now of off on once only onto or other our ours out over own
    please rather same she should so some such than that the their them then there these they this those through to too
    under until up us very via want was we were what when whenever where whether which while who whom why will with
    without would you your s t d ll ve re m don doesn isn""".split()  # noqa: SIM905
)

_MOST_REMEMBERED = 200_000


class _Stems(dict[bytes, str]):
    """Each piece of text with its stems, so that a word is cut and stemmed once and not at each occurrence."""

    def __missing__(self, piece: bytes) -> str:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        self[piece] = stems = "".join([f"{stem(word)} " for word in _words_of(piece)])
        return stems


_stems = _Stems()
_local = threading.local()


def words(text: str) -> list[str]:
    """The lower-case words of `text`, with identifiers split: `parseHTTPReply` gives parse, http, reply."""
    return [word for piece in _pieces(text) for word in _words_of(piece)]


def is_unspaced(word: str) -> bool:
    """Whether it is in a script without spaces. It is then a pair of characters, which need not be a real word."""
    return bool(_UNSPACED.match(word))


def is_unspaced_grammar(word: str) -> bool:
    """Whether a pair of Japanese or Chinese characters holds a particle or is a verb's ending: a stop word."""
    return bool(_UNSPACED_GRAMMAR.fullmatch(word))


def stems_of(text: str) -> list[str]:
    return stemmed(text).split()


def stemmed(text: str) -> str:
    """The stems of its words, with a space after each. This is what the index holds."""
    return "".join(map(_stems.__getitem__, _pieces(text)))


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    if not word.isascii():
        return word
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)
    return str(_local.stemmer.stemWord(word))


def inflection_prefix(word: str) -> str:
    """The letters that every inflection of `word` begins with."""
    word = word.lower()
    root = stem(word).removesuffix("i").removesuffix("e")
    while not word.startswith(root):
        root = root[:-1]
    return root or word


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def without_actor(request: str) -> str:
    """In "Let users export their posts" the users are who asks, not what changes."""
    return _ACTOR.sub(r"\1 us", request)


def mentions(text: str, phrase: str) -> bool:
    """Whether the words of `phrase` stand side by side in `text`, in any inflection or identifier style."""
    wanted = stemmed(phrase)
    return bool(wanted) and f" {wanted}" in _searchable(text)


def fts_quote(term: str) -> str:
    """`term` as an FTS5 string, so that nothing in it is read as query syntax."""
    printable = "".join(character if character.isprintable() else " " for character in term)
    return '"' + printable.replace('"', '""') + '"'


def _pieces(text: str) -> list[bytes]:
    return text.encode("utf-8", "replace").translate(_PUNCTUATION_TO_SPACES).split()


def _words_of(piece: bytes) -> list[str]:
    text = piece.decode()
    if text.isascii():
        return [part.lower() for part in _PART.findall(text)] if len(text) <= _LONGEST_WORD else []
    found = []
    for place, run in enumerate(_UNSPACED.split(unicodedata.normalize("NFC", text))):
        if place % 2:  # With no dictionary, each pair of neighbouring characters stands for a word.
            found += list(map("".join, pairwise(run))) or [run]
        else:
            found += [word for name in _IDENTIFIER.findall(run) for word in _split_at_humps(name)]
    return found


def _split_at_humps(name: str) -> list[str]:
    if name.isascii():
        return _words_of(name.encode())
    if name.islower() or name.istitle():
        return [name.lower()]
    cuts = [place for place in range(1, len(name)) if name[place].isupper() and name[place - 1].islower()]
    return [name[start:end].lower() for start, end in pairwise([0, *cuts, len(name)])]


@lru_cache(maxsize=16)
def _searchable(text: str) -> str:
    return f" {stemmed(text)}"


class SynonymGroup(NamedTuple):
    """One line of a file in `configs/data/synonyms`: phrases that mean the same, and phrases related to them."""

    same: list[str]
    related: list[str]


def synonym_groups(name: Literal["in_code", "in_docs"]) -> list[SynonymGroup]:
    """Load the other words that code, or documentation, may use for the words of a request."""
    groups = []
    for line in data_lines(f"synonyms/{name}.txt"):
        same, _, related = line.partition(">")
        groups.append(SynonymGroup(same=_comma_separated(same), related=_comma_separated(related)))
    return groups


def _comma_separated(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",") if entry.strip()]


# Matching the phrases of checklists and rule subjects against what someone wrote.
#
# A stemmer would take "author" for "authorization" and "local" for "locale", so only inflections count here.


GAP = 5

_WRITTEN_WORD = re.compile(r"[^\W_]+")
_CLAUSE_BREAK = re.compile(r"[.?!:\]]\s|\n")


class PhraseMatcher:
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
