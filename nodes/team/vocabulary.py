"""The words and subjects by which rules and lessons are held against a request."""

import re
import tomllib
from functools import cache
from typing import Any

from configs.data_files import DATA
from nodes.common.words import STOP_WORDS, stem, words
from nodes.team.phrasing import Phrasing

_LOOKING = re.compile(
    r"(?:where|why|who|find|locate|list all|(?:which|what|how)(?! .*\b(?:should|shall|to)\b))\b", re.I
)


@cache
def vocabulary() -> dict[str, Any]:
    return tomllib.loads((DATA / "rule_words.toml").read_text("utf-8"))


def only_looks(title: str) -> bool:
    """Whether a request asks about the code as it is, and for no change."""
    return not title or bool(_LOOKING.match(title[:300]))


def is_repair(title: Phrasing) -> bool:
    """Whether a request reports a fault. "Lock the account when a login fails" orders a feature."""
    signs = vocabulary()["repair"]
    return title.has_any(signs["certain"]) or (title.has_any(signs["likely"]) and not title.has_any(signs["unless"]))


def distinctive_terms(text: str) -> dict[str, str]:
    """Each stem that could not stand in any request, with the word as it was written."""
    common = stems_of("common")
    pairs = ((stem(word), word) for word in words(text) if len(word) > 1 and word not in STOP_WORDS)
    return {term: word for term, word in pairs if term not in common and not term.isdigit()}


@cache
def stems_of(word_list: str) -> frozenset[str]:
    return frozenset(map(stem, vocabulary()[word_list].split()))
