"""One name in any spelling: `squeeze_blank`, `squeezeBlank`, `--squeeze-blank`, `SQUEEZE_BLANK`, `getSqueezeBlank`."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from nodes.common.words import words

PLACEHOLDER = "<name>"
_ACCESSORS = re.compile(r"_*(?i:get|set|is|has|with)?_*")
_BETWEEN_WORDS = r"(?:\\?[-_. ])?"
_SHORTEST_COMPOUND = 6
_LONGEST_COMPOUND = 14
_START_OF_WORD, _REST_OF_WORD = re.compile(r"\w{0,60}$"), re.compile(r"\w{0,60}")


class Mention(NamedTuple):
    line: int
    start: int
    end: int
    is_whole: bool
    """It is the whole identifier, or an accessor for it, and not a part of a longer one."""


def mentions_of(name: str, text: str) -> Iterator[Mention]:
    line, counted = 1, 0
    for found in _pattern(name).finditer(text):
        start, end = found.span()
        if _is_a_seam(text, start) and (_is_a_seam(text, end) or (text[end] in "sS" and _is_a_seam(text, end + 1))):
            line, counted = line + text.count("\n", counted, start), start
            before = _START_OF_WORD.search(text[max(start - 60, 0) : start])
            after = _REST_OF_WORD.match(text, end)
            is_whole = bool(before and _ACCESSORS.fullmatch(before[0])) and not (after and after[0])
            yield Mention(line, start, end, is_whole)


def is_named_in(name: str, text: str) -> bool:
    return any(mentions_of(name, text))


def casings_of(name: str) -> list[str]:
    """The ways in which a definition may write it."""
    parts = words(name)
    pascal, snake = "".join(map(str.title, parts)), "_".join(parts)
    return list(dict.fromkeys([name, snake, pascal[:1].lower() + pascal[1:], pascal, snake.upper()]))


def word_splits(name: str) -> list[str]:
    """List the other ways to cut a name into words: joined into one, or as `Paypal` is cut in `PayPal`."""
    parts = words(name)
    if len(parts) > 1:
        return ["".join(parts)]
    cuts = range(2, len(name) - 1) if name.isalpha() and len(name) <= _LONGEST_COMPOUND else ()
    return [f"{name[:cut]} {name[cut:]}".lower() for cut in cuts]


def identifier_pattern(parts: Iterable[str]) -> str:
    """Write a regular expression for these parts as one identifier: run together, or joined by `_` or `-`."""
    return "[_-]?".join(map(re.escape, parts))


def spelling_key(name: str) -> str:
    """Reduce a name to what all its spellings share: `squeezeBlank` and `SQUEEZE_BLANK` give `squeezeblank`."""
    return "".join(words(name))


def replace_in_same_style(path: str, old: str, new: str) -> str:
    """`path` with `new` wherever it has `old`, in the same style."""
    for mention in reversed(list(mentions_of(old, path))):
        path = path[: mention.start] + _in_style_of(path[mention.start : mention.end], new) + path[mention.end :]
    return path


def _in_style_of(model: str, name: str) -> str:
    parts = words(name)
    if name == PLACEHOLDER:
        return name
    if model[0].isupper():
        return name if name.isalnum() and name[0].isupper() else "".join(map(str.title, parts))
    if " " not in name and name[0].isupper():  # A product's name stays one word: GitLab gives gitlab.
        return name.lower()
    return next((mark for mark in "_-" if mark in model), "").join(parts)


@lru_cache(maxsize=512)
def _pattern(name: str) -> re.Pattern[str]:
    """A long name that is given as one word may be written as several: `plantoeat`, `plan_to_eat`."""
    parts = words(name) or [name]
    if len(parts) == 1 and len(parts[0]) >= _SHORTEST_COMPOUND:
        return re.compile(identifier_pattern(parts[0]), re.I)
    return re.compile(_BETWEEN_WORDS.join(map(re.escape, parts)), re.I)


def _is_a_seam(text: str, place: int) -> bool:
    before, after = text[place - 1 : place] if place else "", text[place : place + 2]
    if not (before.isalpha() and after[:1].isalpha()):
        return not (before.isdigit() and after[:1].isdigit())
    return after[0].isupper() and (before.islower() or after[1:].islower())
