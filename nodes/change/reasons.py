"""The reasons that siblings give to list a file, each with the line to edit."""

from collections.abc import Sequence

from nodes.change.footprints import Footprint
from nodes.ranking.entries import RankingResult, Reason
from state.findings import HasSibling, NamedForSibling


def reasons_from(footprints: Sequence[Footprint], result: RankingResult) -> dict[str, Reason]:
    """Give a reason for each ranked file that has a sibling, in the spelling that the file has. The first one wins."""
    reasons: dict[str, Reason] = {}
    for footprint in reversed(footprints):
        name = footprint.member.name
        for path, site in footprint.sites.items():
            if path in result.ranking.files:
                finding = NamedForSibling(sibling=name) if site.is_own else HasSibling(spelling=site.spelling)
                reasons[path] = Reason(finding, site.line)
    return reasons
