"""Find and write a name in any spelling: `squeeze_blank`, `--squeeze-blank`, `SQUEEZE_BLANK`, `getSqueezeBlank`."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from nodes.common.words import words

PLACEHOLDER = "<name>"
_ACCESSORS = re.compile(r"_*(?i:get|set|is|has|with)?_*")
_BETWEEN_WORDS = r"(?:\\?[-_. ])?"
_MIN_COMPOUND_LENGTH = 6
_MAX_COMPOUND_LENGTH = 14
_MAX_AFFIX_LENGTH = 60
_START_OF_WORD = re.compile(rf"\w{{0,{_MAX_AFFIX_LENGTH}}}$")
_WORD_CHARACTER = re.compile(r"\w")


class Mention(NamedTuple):
    """One occurrence of a name in a text. `start` and `end` are offsets in the whole text."""

    line: int
    start: int
    end: int
    is_whole: bool
    """It is the whole identifier, or an accessor for it, and not a part of a longer one."""


def mentions_of(name: str, text: str) -> Iterator[Mention]:
    """Find a name in a text in any spelling, also in the plural and as whole words inside a longer identifier."""
    line = 1
    counted_to = 0
    for match in _any_spelling_pattern(name).finditer(text):
        start, end = match.span()
        if not _is_word_boundary(text, start):
            continue
        if _is_word_boundary(text, end) or (text[end] in "sS" and _is_word_boundary(text, end + 1)):
            line += text.count("\n", counted_to, start)
            counted_to = start
            prefix = _START_OF_WORD.search(text[max(start - _MAX_AFFIX_LENGTH, 0) : start])
            is_whole = bool(prefix and _ACCESSORS.fullmatch(prefix[0])) and not _WORD_CHARACTER.match(text, end)
            yield Mention(line, start, end, is_whole)


def is_named_in(name: str, text: str) -> bool:
    """Tell whether a text has the name in any spelling."""
    return any(mentions_of(name, text))


def casings_of(name: str) -> list[str]:
    """List a name as given, and in snake_case, camelCase, PascalCase and UPPER_CASE."""
    parts = words(name)
    pascal = "".join(map(str.title, parts))
    snake = "_".join(parts)
    return list(dict.fromkeys([name, snake, pascal[:1].lower() + pascal[1:], pascal, snake.upper()]))


def word_splits(name: str) -> list[str]:
    """List the other ways to cut a name into words: joined into one, or as `Paypal` is cut in `PayPal`."""
    parts = words(name)
    if len(parts) > 1:
        return ["".join(parts)]
    cuts = range(2, len(name) - 1) if name.isalpha() and len(name) <= _MAX_COMPOUND_LENGTH else ()
    return [f"{name[:cut]} {name[cut:]}".lower() for cut in cuts]


def identifier_pattern(parts: Iterable[str]) -> str:
    """Write a regular expression for these parts as one identifier: run together, or joined by `_` or `-`."""
    return "[_-]?".join(map(re.escape, parts))


def spelling_key(name: str) -> str:
    """Reduce a name to what all its spellings share: `squeezeBlank` and `SQUEEZE_BLANK` give `squeezeblank`."""
    return "".join(words(name))


def replace_in_same_style(path: str, old: str, new: str) -> str:
    """Replace each spelling of the name `old` in a path by `new`, written in the same style."""
    for mention in reversed(list(mentions_of(old, path))):
        path = path[: mention.start] + _in_style_of(path[mention.start : mention.end], new) + path[mention.end :]
    return path


def _in_style_of(example: str, name: str) -> str:
    """Write `name` in the style of `example`: PascalCase, or lower case with the same separator."""
    parts = words(name)
    if name == PLACEHOLDER:
        return name
    if example[0].isupper():
        return name if name.isalnum() and name[0].isupper() else "".join(map(str.title, parts))
    if " " not in name and name[0].isupper():  # A product's name stays one word: GitLab gives gitlab.
        return name.lower()
    return next((separator for separator in "_-" if separator in example), "").join(parts)


@lru_cache(maxsize=512)
def _any_spelling_pattern(name: str) -> re.Pattern[str]:
    """Compile a pattern for a name in any case and with any separator between its words.

    A long name that is given as one word may be written as several: `plantoeat`, `plan_to_eat`.
    """
    parts = words(name) or [name]
    if len(parts) == 1 and len(parts[0]) >= _MIN_COMPOUND_LENGTH:
        return re.compile(identifier_pattern(parts[0]), re.I)
    return re.compile(_BETWEEN_WORDS.join(map(re.escape, parts)), re.I)


def _is_word_boundary(text: str, offset: int) -> bool:
    """Tell whether a word starts or ends at this offset, as one does inside `camelCase` and `HTTPReply`."""
    before = text[offset - 1 : offset] if offset else ""
    after = text[offset : offset + 2]
    if not (before.isalpha() and after[:1].isalpha()):
        return not (before.isdigit() and after[:1].isdigit())
    return after[0].isupper() and (before.islower() or after[1:].islower())
