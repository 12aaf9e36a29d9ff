"""General programming vocabulary: which words may stand for one another, and which are ordinary English."""

from collections import defaultdict
from functools import cache

from configs.data_files import DATA, data_lines
from nodes.common.words import stem, synonym_groups, words

Phrase = tuple[str, ...]
"""The stems of one or more words."""

SAME, RELATED = 0.8, 0.55
FOLDER = DATA / "passages"


def phrase_of(text: str) -> Phrase:
    return tuple(map(stem, words(text)))


@cache
def alternatives() -> dict[Phrase, dict[Phrase, float]]:
    """For a phrase of a question, what documentation may say instead, and how far that counts as the same."""
    table: defaultdict[Phrase, dict[Phrase, float]] = defaultdict(dict)
    for group in synonym_groups("in_docs"):
        same = [phrase_of(entry) for entry in group.same]
        related = [phrase_of(entry) for entry in group.related]
        for phrase in same:
            for others, strength in ((related, RELATED), (same, SAME)):
                for other in others:
                    table[phrase][other] = max(strength, table[phrase].get(other, 0))
    return dict(table)


@cache
def filler() -> frozenset[str]:
    """Words that frame a request without saying what it is about."""
    return frozenset(word for line in data_lines("passages/filler_words.txt") for word in line.split())


@cache
def features() -> frozenset[Phrase]:
    """Names of whole features. A text that never names one does not offer it."""
    return frozenset(
        phrase_of(name) for line in data_lines("passages/feature_names.txt") for name in line.split(",") if name.strip()
    )
