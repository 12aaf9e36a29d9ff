"""General knowledge about words, from configs/data."""

from functools import cache

from configs.data_files import data_lines
from nodes.common.words import STOP_WORDS, stem, synonym_groups

Stems = tuple[str, ...]


@cache
def plain_stems() -> frozenset[str]:
    """Words that talk about a change and seldom say where it belongs."""
    return frozenset(stem(word) for line in data_lines("ranking/plain_words.txt") for word in line.split())


@cache
def stop_stems() -> frozenset[str]:
    return frozenset(map(stem, STOP_WORDS))


@cache
def related_words() -> dict[Stems, list[str]]:
    """What code may call the thing that a word or a short phrase names."""
    related: dict[Stems, list[str]] = {}
    for group in synonym_groups("in_code"):
        suggested = [entry for entry in group.related or group.same if " " not in entry]
        for entry in group.same:
            related.setdefault(tuple(map(stem, entry.split())), []).extend(suggested)
    return related
