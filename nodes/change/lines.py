"""The line to edit in a likely file: where the request's words gather, or where the guessed siblings stand."""

import math
from collections import defaultdict
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from nodes.change.siblings import Guess
from nodes.change.spellings import mentions_of
from nodes.change.terrain import Terrain
from nodes.ranking.entries import Search
from nodes.ranking.model import Features
from nodes.ranking.signals.table import strongest
from nodes.ranking.spots import Spot, is_preamble

_GUESSES, _SIBLINGS, _BY_WORDS, _BY_SIBLINGS, _SCREEN = 60, 8, 12, 16, 15
_LEAST_BELIEF = 0.15


class Anchor(NamedTuple):
    line: int
    sibling: str = ""
    """Its name, if the line is one of its places. Otherwise the line has the request's words."""


def spot_of(anchor: Anchor, path: str, search: Search) -> Spot:
    return Spot(anchor.line) if anchor.sibling else search.ranking.spots.wording(path).spot_at(anchor.line)


def line_features(
    path: str, search: Search, guesses: Mapping[Guess, float], terrain: Terrain
) -> dict[Anchor, Features]:
    wording = search.ranking.spots.wording(path)
    worths = {line: wording.own_worth(line) for line in wording.on_line}
    places = _places_of_siblings(path, guesses, terrain)
    beliefs: dict[int, float] = defaultdict(float)
    for anchor, belief in places.items():
        beliefs[anchor.line] += belief
    by_words = sorted(wording.line_worths, key=lambda line: -wording.line_worths[line])[:_BY_WORDS]
    anchors = [*map(Anchor, by_words), *sorted(places, key=lambda anchor: -places[anchor])[:_BY_SIBLINGS]]
    best, whole = max(wording.line_worths.values(), default=0) or 1, sum(wording.worth.values()) or 1
    rows = {}
    for anchor in anchors:
        spot = spot_of(anchor, path, search)
        near = range(spot.line - _SCREEN, spot.line + _SCREEN + 1)
        said = {term.word.stem for line in near for term in wording.on_line.get(line, ())}
        rows[anchor] = {
            "is_the_spot": float(spot.line == search.ranking.spots[path].line),
            "worth": wording.line_worths.get(anchor.line, 0) / best,
            "named": float(bool(spot.named)),
            "words_near": sum(wording.worth[stem] for stem in said) / whole,
            "density": (sum(worths.get(line, 0) for line in near) / whole) ** 0.5,
            "is_a_siblings": float(bool(anchor.sibling)),
            "belief": places.get(anchor, 0) ** 0.5,
            "beliefs_near": sum(beliefs.get(line, 0) for line in near) ** 0.5,
            "places_near": math.log1p(sum(line in beliefs for line in near)),
            "is_the_last_place": float(bool(anchor.sibling) and anchor.line == max(beliefs)),
            "depth": spot.line / len(wording.lines),
            "at_the_end": float(len(wording.lines) in near),
            "is_preamble": float(is_preamble(wording.lines[anchor.line - 1])),
            "definitions_near": math.log1p(sum(start in near for start in wording.starts)),
        }
    return rows


def _places_of_siblings(path: str, guesses: Mapping[Guess, float], terrain: Terrain) -> dict[Anchor, float]:
    """Each sibling's belief is shared among its places in the file."""
    names: dict[str, float] = defaultdict(float)
    for guess, belief in islice(guesses.items(), _GUESSES):
        if path in guess.holders and not (guess.group.has_own_files and path == guess.member.path):
            names[guess.member.name] += belief
    places: dict[Anchor, float] = {}
    text = terrain.text(path)
    lines = text.split("\n")
    for name in (name for name in strongest(names, _SIBLINGS) if names[name] >= _LEAST_BELIEF):
        found = {each.line for each in mentions_of(name, text) if not is_preamble(lines[each.line - 1])}
        places |= {Anchor(line, name): names[name] / len(found) ** 0.5 for line in sorted(found)}
    return places
