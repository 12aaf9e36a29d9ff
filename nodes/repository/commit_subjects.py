"""Read from a commit's subject what kind of change it made.

The ranking's weights were fitted on `mentions_addition`, `mentions_fix`, `mentions_fault` and `mentions_tidying`,
so a change to their words calls for a new fit.
"""

import re

_ADDS = re.compile(r"\b(?:add(?:s|ed|ing)?|implement\w*|support|introduc\w+|allow|feat|feature)\b", re.I)
_SOMETHING_NEW = re.compile(r"\b(?:new|option)\b", re.I)
_NO_FEATURE = re.compile(r"\b(?:tests?|fixtures?|missing|refactor\w*)\b", re.I)
_FIX = re.compile(r"\b(?:bug|hot)?fix(?:e[sd]|ing|up)?\b", re.I)
_FAULT = re.compile(r"\b(?:bug|crash\w*|revert|typo)\b", re.I)
_UPGRADE = re.compile(r"\b(?:(?:upgrad|updat|migrat)(?:e[sd]?|ing)|migration|bump(?:s|ed|ing)?)\b", re.I)

_TIDYING_VERBS = r"refactor\w*|(?:renam|remov|mov)(?:e[sd]?|ing)|clean(?:s|ed|ing|ups?)?|format(?:s|ted|ting)?"
_TIDYING = re.compile(rf"\b(?:{_TIDYING_VERBS}|extract(?:s|ed|ing)?|split|lint|removal)\b", re.I)
_EMOJI_OR_PUNCTUATION = r"(?>:\w+:|\W)*+"
_TIDY_UP = re.compile(rf"{_EMOJI_OR_PUNCTUATION}(?:{_TIDYING_VERBS}|simplif(?:y|ie[sd]|ying)|chores?|style)\b", re.I)


def mentions_addition(subject: str) -> bool:
    """Tell whether the subject has a word for adding something, or for something new."""
    return bool(_ADDS.search(subject) or _SOMETHING_NEW.search(subject))


def mentions_fix(subject: str) -> bool:
    """Tell whether the subject has a form of the word "fix"."""
    return bool(_FIX.search(subject))


def mentions_fault(subject: str) -> bool:
    """Tell whether the subject speaks of a fix, or of something that went wrong."""
    return mentions_fix(subject) or bool(_FAULT.search(subject))


def mentions_upgrade(subject: str) -> bool:
    """Tell whether the subject has a word for moving to a newer version."""
    return bool(_UPGRADE.search(subject))


def mentions_tidying(subject: str) -> bool:
    """Tell whether the subject has a word for tidying anywhere, as "Add a button to remove a tag" does."""
    return bool(_TIDYING.search(subject))


def is_tidy_up(subject: str) -> bool:
    """Tell whether the subject starts with a word for tidying, which makes that the commit's purpose."""
    return bool(_TIDY_UP.match(subject))


def is_feature(subject: str) -> bool:
    """Tell whether the subject says that the commit adds something, and that it is no fix, test or tidy-up."""
    if mentions_fault(subject) or is_tidy_up(subject) or _NO_FEATURE.search(subject):
        return False
    return bool(_ADDS.search(subject))
