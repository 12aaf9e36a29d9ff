"""Pairing a sibling's files with those of the request's subject: `use-tool-store.ts` with `use-food-store.ts`."""

from nodes.change.footprints import Footprint
from nodes.change.spellings import is_named_in, respelt
from nodes.change.terrain import Terrain
from nodes.common.words import mentions, stem, words
from nodes.ranking.entries import Search
from nodes.ranking.vocabulary import plain_stems
from nodes.repository.paths import folder_prefix

_NOUNS_TRIED, _FEWEST_PAIRS = 8, 2


def counterparts_of(footprint: Footprint, search: Search, terrain: Terrain) -> dict[str, str]:
    """Empty if the request is about the sibling's own owner."""
    owner = words(footprint.group.owner or "") if footprint.group else []
    paths = [path for path in footprint.sites if terrain.is_editable(path)]
    named = {word: [path for path in paths if is_named_in(word, path.rpartition("/")[2])] for word in owner}
    word = max(named, key=lambda each: len(named[each]), default="")
    text = search.query.text
    if not word or (mentions(text, word) and not mentions(text, footprint.member.name)):
        return {}
    said = [term.word for term in search.ranking.terms if not term.word.suggested_by]
    taken = {*plain_stems(), *map(stem, [*owner, *words(footprint.member.name)])}
    nouns = [each.written.removesuffix("s") for each in said if each.stem not in taken][:_NOUNS_TRIED]
    best = max((_pairs(named[word], word, noun, footprint, terrain) for noun in nouns), key=len, default={})
    return best if len(best) >= _FEWEST_PAIRS else {}


def _pairs(paths: list[str], owner: str, noun: str, footprint: Footprint, terrain: Terrain) -> dict[str, str]:
    pairs = {}
    for path in paths:
        twin = respelt(path, owner, noun)
        beside = sorted(terrain.holders(noun).intersection(terrain.files_in(folder_prefix(path))) - {path})
        found = (
            twin
            if terrain.is_editable(twin)
            else max(beside, key=lambda other: _types_for(noun, other, terrain), default="")
        )
        if found and found not in footprint.sites and (found == twin or _types_for(noun, found, terrain)):
            pairs[path] = found
    return pairs


def _types_for(noun: str, path: str, terrain: Terrain) -> int:
    return sum(found.is_type and is_named_in(noun, found.name) for found in terrain.index.symbols(path))
