"""The words and subjects by which rules and lessons are held against a request."""

import tomllib
from functools import cache
from typing import Any

from configs.data_files import DATA
from nodes.common.words import STOP_WORDS, stem, words


@cache
def vocabulary() -> dict[str, Any]:
    return tomllib.loads((DATA / "rule_words.toml").read_text("utf-8"))


def distinctive_terms(text: str) -> dict[str, str]:
    """Each stem that could not stand in any request, with the word as it was written."""
    common = listed_stems("common")
    pairs = ((stem(word), word) for word in words(text) if len(word) > 1 and word not in STOP_WORDS)
    return {term: word for term, word in pairs if term not in common and not term.isdigit()}


@cache
def listed_stems(word_list: str) -> frozenset[str]:
    return frozenset(map(stem, vocabulary()[word_list].split()))
