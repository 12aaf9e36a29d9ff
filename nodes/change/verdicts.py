"""Whether the request is about this repository at all, and whether what it asks for is there already."""

from itertools import islice

from nodes.change.coverage import Coverage
from nodes.change.terrain import Terrain
from nodes.common.wording import one_line
from nodes.ranking.entries import Search
from nodes.ranking.model import fitted
from state.evidence import Statement

LOCATED, EXISTS = 0.3, 0.7
"""The least chances. They are set so that few real requests are turned away; docs/figures.md has the figures."""

_FEWEST_WORDS = 4
"""With fewer, or in a small repository, one word that is found or missed would decide."""

_MOST_UNMATCHED, _PLACES = 4, 3


def is_located(coverage: Coverage, search: Search, terrain: Terrain) -> bool:
    mentions = search.ranking.mentions
    names_code = mentions.paths or any(frame.path for frame in mentions.frames)
    names_code = names_code or any(search.query.names[name] >= 1 for name in mentions.definitions)
    is_small = terrain.is_small or len(coverage.words) < _FEWEST_WORDS
    return bool(names_code) or is_small or fitted("located").chance(coverage.belonging()) >= LOCATED


def unmatched_phrases(coverage: Coverage, search: Search) -> list[str]:
    """Words that stand side by side in the request are one phrase."""
    phrases: list[str] = []
    for word in sorted(coverage.absent(), key=lambda word: word.position):
        joins = phrases and f"{phrases[-1]} {word.written}".lower() in search.query.text.lower()
        phrases.append(f"{phrases.pop()} {word.written}" if joins else word.written)
    return phrases[:_MOST_UNMATCHED]


def seems_to_exist(coverage: Coverage, search: Search, terrain: Terrain) -> Statement | None:
    """For a request in a user's words. A short one is held word for word against the code's names instead."""
    if len(coverage.words) < _FEWEST_WORDS or terrain.is_small:
        return None
    if not search.query.asks_for_more or fitted("exists").chance(coverage.presence()) < EXISTS:
        return None
    places = [(path, search.ranking.spots[path].line) for path in islice(search.ranking.files, _PLACES)]
    evidence = [key for place in places for key in search.cite(*place)]
    if not evidence:
        return None
    shown = one_line(terrain.line(*places[0]).replace("`", "'"), 90)
    text = f"The code has nearly all of the request's words together. See `{places[0][0]}:{places[0][1]}`: `{shown}`."
    return Statement(text=text, evidence=evidence)
