"""The siblings as the brief gives them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import median

from nodes.change.additions import additions_to, commit_that_added
from nodes.change.counterparts import counterparts_of
from nodes.change.families import Group, Member
from nodes.change.footprints import Footprint
from nodes.change.siblings import Guess
from nodes.change.terrain import Terrain
from nodes.ranking.entries import Search
from nodes.ranking.roles import role_of
from nodes.repository.index.history import Commit
from state.change import BELIEVED, MOST_SIBLINGS, Family, Place, Sibling

PLAIN = 0.8
"""The belief in a sibling whose family plainly takes the request's new name. It is followed as if it were given."""

_WORTH_FOLLOWING = 0.02
"""The least share of the belief that a guessed family must hold."""


@dataclass
class Example:
    """A sibling, followed through the repository."""

    footprint: Footprint
    belief: float
    is_given: bool
    terrain: Terrain

    @property
    def is_believed(self) -> bool:
        return self.belief >= BELIEVED

    @property
    def is_followed(self) -> bool:
        return self.is_given or self.belief >= PLAIN

    @cached_property
    def additions(self) -> list[Commit]:
        """The commits that added members of its family."""
        return [self.terrain.index.history.commits[number] for number in self._added]

    @cached_property
    def added_by(self) -> Commit | None:
        member, commits = self.footprint.member, self.terrain.index.history.commits
        has_own_files = self.footprint.group and self.footprint.group.has_own_files
        recent = next((commits[number] for number, members in self._added.items() if member in members), None)
        return recent if has_own_files or not self.is_followed else commit_that_added(member, self.terrain)

    @cached_property
    def _added(self) -> Mapping[int, Sequence[object]]:
        return additions_to(self.footprint.group, self.terrain) if self.footprint.group else {}


def guessed_examples(guesses: dict[Guess, float], terrain: Terrain) -> list[Example]:
    """The likeliest member of each of the likeliest families, if it stands anywhere beside its declaration."""
    families: dict[Group, float] = defaultdict(float)
    best: dict[Group, Guess] = {}
    for guess, belief in guesses.items():
        families[guess.group] += belief
        best.setdefault(guess.group, guess)
    likely = sorted(
        (group for group in families if families[group] >= _WORTH_FOLLOWING), key=lambda group: -families[group]
    )
    if likely and best[likely[0]].takes_the_name:
        return [Example(Footprint(_best_model(likely[0], terrain), likely[0], terrain), PLAIN, False, terrain)]
    distinct = {best[group].member.name.lower(): group for group in reversed(likely)}
    examples = (
        Example(Footprint(best[group].member, group, terrain), families[group], False, terrain)
        for group in likely
        if group in distinct.values()
    )
    return list(islice((each for each in examples if _is_worth_showing(each.footprint)), MOST_SIBLINGS))


def as_sibling(example: Example, search: Search) -> Sibling:
    footprint, terrain = example.footprint, example.terrain
    member, group, pairs = footprint.member, footprint.group, counterparts_of(footprint, search, terrain)
    places = [
        Place(
            path=site.path,
            line=site.line,
            lines=site.lines,
            role=role_of(site.path, terrain.index.kind_of(site.path), terrain.text(site.path)),
            own=site.is_own,
            counterpart=pairs.get(site.path),
        )
        for site in footprint.sites.values()
    ]
    line = footprint.sites[member.path].line if member.path in footprint.sites else member.line
    return Sibling(
        name=f"{group.owner}.{member.name}" if group and group.owner else member.name,
        path=member.path,
        line=line,
        places=places,
        family=Family(kind=group.kind, name=group.name, size=len(group.members)) if group else None,
        given=example.is_given,
        score=round(example.belief, 3),
        added_by=example.added_by.sha if example.added_by else None,
        evidence=search.cite(member.path, line),
    )


def _best_model(group: Group, terrain: Terrain) -> Member:
    """The member that a commit added last, of those whose names mean nothing else in the code."""
    spread = {member: len(terrain.holders(member.name)) for member in group.members}
    usual = median(spread.values())
    ages = {
        member: terrain.index.history.commits[number].age
        for number, members in additions_to(group, terrain).items()
        for member in members
    }
    return min(group.members, key=lambda each: (spread[each] > 1.5 * usual, ages.get(each, math.inf), spread[each]))


def _is_worth_showing(footprint: Footprint) -> bool:
    return len(footprint.sites) > 1 or bool(footprint.group and footprint.group.has_own_files)
