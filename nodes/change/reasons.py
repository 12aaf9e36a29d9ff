"""The reasons that siblings give to list a file, each with the line to edit."""

from collections.abc import Mapping, Sequence
from itertools import islice

from nodes.change.counterparts import counterparts_of
from nodes.change.examples import Example
from nodes.change.lines import line_features, spot_of
from nodes.change.siblings import Guess
from nodes.change.terrain import Terrain
from nodes.ranking.entries import Reason, Search
from nodes.ranking.model import fitted

_FILES = 12


def reasons_from(
    examples: Sequence[Example], guesses: Mapping[Guess, float], search: Search, terrain: Terrain
) -> dict[str, Reason]:
    """Where the request's own words point to the line, the file's spot is moved there, and no reason is needed."""
    reasons: dict[str, Reason] = {}
    for example in reversed([each for each in examples if each.is_believed]):
        reasons |= _of_a_footprint(example, search, terrain)
    for path in islice(search.ranking.files, _FILES if guesses else 0):
        is_open = path not in reasons and path not in search.ranking.mentions.paths
        lines = fitted("lines").shares(line_features(path, search, guesses, terrain)) if is_open else {}
        for anchor in islice(lines, 1):
            if anchor.sibling or not search.ranking.spots[path].named:  # A definition with the request's words stays.
                search.ranking.spots[path] = spot_of(anchor, path, search)
            if anchor.sibling:
                reasons[path] = Reason(f"has `{anchor.sibling}`", anchor.line)
    return reasons


def _of_a_footprint(example: Example, search: Search, terrain: Terrain) -> dict[str, Reason]:
    footprint, reasons = example.footprint, {}
    owner, name = footprint.group.owner if footprint.group else None, footprint.member.name
    for path, site in footprint.sites.items():
        if path in search.ranking.files and site.is_own:
            reasons[path] = Reason(f"is `{name}`'s own file, to copy", site.line)
        elif path in search.ranking.files and example.is_followed:
            reasons[path] = Reason(
                f"{'declares' if footprint.group and path == footprint.member.path else 'has'} `{name}`", site.line
            )
    for path, twin in counterparts_of(footprint, search, terrain).items():
        text = f"has no `{name}`; `{owner}` has it at `{path}:{footprint.sites[path].line}`"
        reasons[twin] = Reason(text, search.ranking.spots[twin].line)
    return reasons
