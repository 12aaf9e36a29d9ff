"""Asking for a phrase in the files that are not ranked.

They are most of a repository and are seldom searched, so their words are stored as they stand. Stemming is done here,
for the few words that begin like those of the phrase.
"""

import math
import re
from collections.abc import Callable
from itertools import product

from nodes.common.words import fts_quote, root_of, stem
from nodes.repository.index.tokens import split_humps

_WORD = re.compile(r"[^\W_]+")
_MOST_FORMS = 32
_SHORTEST_ROOT = 3


def query_for(phrase: str, words_beginning: Callable[[str], list[str]]) -> str:
    """An FTS5 query for the phrase in any inflection. An identifier of several words has none."""
    apart = split_humps(phrase.encode("utf-8", "replace")).decode()
    words = _WORD.findall(apart.lower())
    spellings = {phrase, apart}
    if len(words) == 1 or not phrase.isidentifier():
        forms = [[word] for word in words]
        for place in reversed(range(len(words))):
            wider = [*forms[:place], _forms_of(words[place], words_beginning), *forms[place + 1 :]]
            if math.prod(map(len, wider)) > _MOST_FORMS:
                break
            forms = wider
        spellings.update(map(" ".join, product(*forms)))
    return " OR ".join(map(fts_quote, sorted({each.lower() if each.isascii() else each for each in spellings})))


def _forms_of(word: str, words_beginning: Callable[[str], list[str]]) -> list[str]:
    if not (word.isascii() and word.isalpha()) or len(root := root_of(word)) < _SHORTEST_ROOT:
        return [word]
    return sorted({word, *(other for other in words_beginning(root) if stem(other) == stem(word))})
