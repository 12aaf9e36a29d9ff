"""The name that a request brings for a new member of a family."""

import re

from nodes.change.terrain import Terrain
from nodes.common.words import stems_of
from nodes.ranking.entries import Search
from nodes.ranking.vocabulary import plain_stems

PROPER_NAME = re.compile(r"(?<=[a-z,:] )[A-Z][A-Za-z\d]{2,30}(?: [A-Z][a-z]{2,30})?")
_STRAY_MENTIONS = 2


def new_name(search: Search, terrain: Terrain) -> str | None:
    """A proper name of the request that no file is named for yet. Of several, the one that the code knows least."""
    names = [name for name in PROPER_NAME.findall(search.query.text) if not set(stems_of(name)) <= plain_stems()]
    new = [name for name in reversed(names) if not terrain.index.having("paths", stems_of(name))]
    best = min(new, key=lambda name: len(terrain.holders(name)), default=None)
    return best if best and len(terrain.holders(best)) <= _STRAY_MENTIONS else None
