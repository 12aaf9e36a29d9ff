"""The reasons that siblings give to list a file, each with the line to edit."""

from collections.abc import Sequence
from itertools import islice

from nodes.change.counterparts import counterparts_of
from nodes.change.examples import Example
from nodes.change.siblings import Guess
from nodes.change.spellings import mentions_of
from nodes.change.terrain import Terrain
from nodes.ranking.entries import Reason, Search

_FILES = 16
_BELIEVED = 0.3
"""A guessed sibling with less of the belief gives way to a line that has the request's own words."""


def reasons_from(
    examples: Sequence[Example], guesses: Sequence[Guess], search: Search, terrain: Terrain
) -> dict[str, Reason]:
    reasons: dict[str, Reason] = {}
    for example in examples:
        footprint = example.footprint
        owner, name = footprint.group.owner if footprint.group else None, footprint.member.name
        for path, twin in counterparts_of(footprint, search, terrain).items():
            reasons.setdefault(
                twin,
                Reason(
                    f"has no `{name}`; `{owner}` has it at `{path}:{footprint.sites[path].line}`",
                    search.ranking.spots[twin].line,
                ),
            )
        for path, site in footprint.sites.items():
            if path in search.ranking.files and (example.belief >= _BELIEVED or not search.ranking.spots[path].terms):
                is_home = path == footprint.member.path and not site.is_own
                text = (
                    f"is `{name}`'s own file, to copy"
                    if site.is_own
                    else f"{'declares' if is_home else 'has'} `{name}`"
                )
                reasons.setdefault(path, Reason(text, site.line))
    for path in islice(search.ranking.files, _FILES):
        if path not in reasons and not search.ranking.spots[path].terms:
            names = (guess.member.name for guess in guesses if path in guess.holders)
            found = ((name, mention) for name in names for mention in mentions_of(name, terrain.text(path)))
            if first := next(found, None):
                reasons[path] = Reason(f"has `{first[0]}`", first[1].line)
    return reasons
