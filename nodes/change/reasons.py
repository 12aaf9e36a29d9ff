"""The reasons that siblings give to list a file, each with the line to edit."""

from collections.abc import Sequence

from nodes.change.counterparts import counterparts_of
from nodes.change.footprints import Footprint
from nodes.change.spellings import is_named_in
from nodes.change.terrain import Terrain
from nodes.ranking.entries import Reason, Search


def reasons_from(footprints: Sequence[Footprint], search: Search, terrain: Terrain) -> dict[str, Reason]:
    """Give a reason for each ranked file that has a sibling, in the spelling that the file has. The first one wins."""
    reasons: dict[str, Reason] = {}
    for footprint in reversed(footprints):
        owner, name = footprint.group.owner if footprint.group else None, footprint.member.name
        for path, site in footprint.sites.items():
            if path in search.ranking.files:
                text = f"is named for `{name}`" if site.is_own else f"has `{site.spelling}`"
                reasons[path] = Reason(text, site.line)
        for path, twin in counterparts_of(footprint, search, terrain).items():
            if not is_named_in(name, terrain.text(twin)):
                text = f"has no `{name}`; `{owner}` has it at `{path}:{footprint.sites[path].line}`"
                reasons[twin] = Reason(text, search.ranking.spots[twin].line)
    return reasons
