"""Searching the documents that a large first index has left for later, by reading them."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from configs.reading import FileProblem, decode
from nodes.common.words import mentions, root_of, words
from nodes.repository.repository import SOURCE_SIZE_LIMIT, Repository

_USUAL_SIZE = 65_536
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SHORTEST_ROOT = 3
_REACH = 100
"""How many bytes on either side of one word may belong to the same phrase."""


class _Sought:
    def __init__(self, phrase: str) -> None:
        roots = [root_of(word).encode() for word in words(phrase)]
        self.phrase, self.anchor = phrase, max(roots, key=len)
        self.opening = re.compile(rb"[a-z]*[^a-z0-9]*".join(roots[:2]))
        """Only where these follow each other is the text cut into words and stemmed."""


def can_be_read_for(phrase: str) -> bool:
    """A short root stands all over any text, and bytes are lowered in ASCII only."""
    return phrase.isascii() and any(len(root_of(word)) >= _SHORTEST_ROOT for word in words(phrase))


def phrases_held(repository: Repository, paths: Iterable[str], phrases: Iterable[str]) -> set[str]:
    """Those that any of the files has, in any inflection or identifier style."""
    sought = [_Sought(phrase) for phrase in phrases if words(phrase)]
    found: set[str] = set()
    finder = None
    for data in _contents(repository, paths) if sought else ():
        finder = finder or _finder_of([each.anchor for each in sought])
        lowered = data.lower()
        for _, start, end in finder.find_matches_as_indexes(lowered):
            start, end = max(start - _REACH, 0), end + _REACH
            for each in sought:
                if each.opening.search(lowered, start, end) and _has(data[start:end], each.phrase):
                    found.add(each.phrase)
                    sought, finder = [other for other in sought if other is not each], None
        if not sought:
            break
    return found


def _has(passage: bytes, phrase: str) -> bool:
    text = passage.decode("utf-8", "replace")
    return mentions(text, phrase) or mentions(text.lower(), phrase)


def _finder_of(roots: list[bytes]) -> BytesAhoCorasick:
    # For this kind of match the library looks at many bytes at once.
    return BytesAhoCorasick(roots, matchkind=MatchKind.LeftmostFirst)


def _contents(repository: Repository, paths: Iterable[str]) -> Iterator[bytes]:
    """The index has checked where each path leads. If git says that a file has not changed, it is not checked again."""
    unchanged = repository.listing.blobs if repository.is_work_tree and hasattr(os, "O_NOFOLLOW") else {}
    root = os.path.join(repository.root, "")
    for path in paths:
        try:
            data = _read_unless_linked(root + path) if unchanged.get(path) else repository.raw(path)
        except (FileProblem, OSError):
            continue  # It has gone since it was listed.
        yield (decode(data) or "").encode("utf-8", "replace") if data.startswith(_UTF16_MARKS) else data


def _read_unless_linked(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        start = os.read(descriptor, _USUAL_SIZE)
        return start + os.read(descriptor, SOURCE_SIZE_LIMIT) if len(start) == _USUAL_SIZE else start
    finally:
        os.close(descriptor)
