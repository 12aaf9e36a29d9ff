"""Turning prose and code into the same search terms."""

import re
import threading
from functools import lru_cache

import Stemmer

_IDENTIFIER = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]+s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ACTOR = re.compile(r"\A(let|allow|enable) (?:users|people)(?= )", re.I)

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could did do
    does doing done each else for from had has have having he her here him his how i if in instead into is it its just
    let lets like me more most much must my no nor not now of off on once only onto or other our ours out over own
    please rather same she should so some such than that the their them then there these they this those through to too
    under until up us very via want was we were what when whenever where whether which while who whom why will with
    without would you your s t d ll ve re m don doesn isn""".split()  # noqa: SIM905
)

_local = threading.local()


def words(text: str) -> list[str]:
    """The lower-case words of `text`, with identifiers split: `parseHTTPReply` gives parse, http, reply."""
    return [part for identifier in _IDENTIFIER.findall(text) for part in _parts(identifier)]


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)
    return str(_local.stemmer.stemWord(word))


def root_of(word: str) -> str:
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
    wanted = " ".join(map(stem, words(phrase)))
    return bool(wanted) and f" {wanted} " in _stemmed(text)


def fts_quote(term: str) -> str:
    """`term` as an FTS5 string, so that nothing in it is read as query syntax."""
    printable = "".join(character if character.isprintable() else " " for character in term)
    return '"' + printable.replace('"', '""') + '"'


@lru_cache(maxsize=65536)
def _parts(identifier: str) -> tuple[str, ...]:
    pieces = _PART.findall(identifier) if identifier.isascii() else identifier.split("_")
    return tuple(piece.lower() for piece in pieces if piece)


@lru_cache(maxsize=16)
def _stemmed(text: str) -> str:
    return f" {' '.join(map(stem, words(text)))} "
