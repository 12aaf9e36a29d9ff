"""General knowledge about words, from configs/data/ranking."""

from functools import cache

from configs.data_files import DATA
from nodes.common.words import STOP_WORDS, stem

Stems = tuple[str, ...]


@cache
def plain_stems() -> frozenset[str]:
    """Words that talk about a change and seldom say where it belongs."""
    return frozenset(stem(word) for line in data_lines("plain_words.txt") for word in line.split())


@cache
def stop_stems() -> frozenset[str]:
    return frozenset(map(stem, STOP_WORDS))


@cache
def related_words() -> dict[Stems, list[str]]:
    """What code may call the thing that a word or a short phrase names."""
    related: dict[Stems, list[str]] = {}
    for line in data_lines("related_words.txt"):
        said, _, written = line.partition(">")
        suggested = [entry.strip() for entry in (written or said).split(",") if " " not in entry.strip()]
        for entry in said.split(","):
            related.setdefault(tuple(map(stem, entry.split())), []).extend(suggested)
    return related


def data_lines(name: str) -> list[str]:
    lines = (DATA / "ranking" / name).read_text(encoding="utf-8").split("\n")
    return [line for line in lines if line and not line.startswith("#")]
