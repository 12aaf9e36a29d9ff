"""The siblings as the brief gives them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from nodes.change.additions import additions_to, commit_that_added
from nodes.change.families import Group
from nodes.change.footprints import Footprint
from nodes.common.evidence.ledger import Ledger
from nodes.common.spellings import styles_of
from nodes.ranking.precedents import LikelyChange
from nodes.ranking.roles import role_of
from nodes.repository.index.history import Commit
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import is_migration
from state.change import Family, Place, Sibling

_USUAL_SPREAD = 1.5
"""A name in many more files than its family's median has other meanings, and one in many fewer is an exception."""


@dataclass
class Example:
    """A sibling, followed through the repository."""

    footprint: Footprint
    repository: IndexedRepository
    is_given: bool = True
    names_owner: bool = True
    """False if the caller gave a bare name, which several owners may define."""

    @cached_property
    def additions(self) -> list[Commit]:
        """The commits that added members of its family."""
        group, commits = self.footprint.group, self.repository.history.commits
        return [commits[number] for number in additions_to(group, self.repository)] if group else []

    @cached_property
    def added_by(self) -> Commit | None:
        return commit_that_added(self.footprint.member, self.footprint.group, self.repository)


def example_of(family: Group, repository: IndexedRepository) -> Example:
    """Pick the member of a family to copy: the one added last, of those that occur in a usual number of files."""
    spread = {member: len(repository.files_containing(member.name)) for member in family.members}
    usual = median(spread.values())
    ages = {
        member: repository.history.commits[number].age
        for number, members in additions_to(family, repository).items()
        for member in members
    }
    is_usual = {member: usual / _USUAL_SPREAD <= count <= usual * _USUAL_SPREAD for member, count in spread.items()}
    best = min(family.members, key=lambda each: (not is_usual[each], ages.get(each, math.inf), spread[each]))
    return Example(Footprint(best, family, repository), repository, is_given=False)


def likely_change(examples: Sequence[Example], chances: Mapping[str, float]) -> LikelyChange:
    """Gather what the siblings and the likely files say about the change, for choosing its precedents."""
    added_to_its_family: list[Commit] = []
    for example in examples:
        if example.footprint.group and example.footprint.group.has_own_files:
            added_to_its_family += sorted(example.additions, key=lambda commit: commit.age)
    return LikelyChange(
        chances=chances,
        has_sibling=bool(examples),
        added_a_sibling=[each.added_by for each in examples if each.added_by],
        added_to_its_family=added_to_its_family,
    )


def as_sibling(example: Example, repository: IndexedRepository, ledger: Ledger) -> Sibling:
    """Describe a sibling and its places for the brief."""
    footprint, repository = example.footprint, example.repository
    member, group = footprint.member, footprint.group
    places = [
        Place(
            path=site.path,
            line=site.line,
            lines=site.lines,
            spelling=site.spelling,
            role=role_of(site.path, repository.index.kind_of(site.path), repository.text(site.path)),
            own=site.is_own,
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
        namesakes=_namesakes(example),
        added_by=example.added_by.sha if example.added_by else None,
        evidence=repository.cite(ledger, member.path, line),
    )


def _namesakes(example: Example) -> list[str]:
    """List what else a bare name could mean, as `Owner.name`. A form or record for the same data is no other thing."""
    if example.names_owner:
        return []
    footprint, index = example.footprint, example.repository.index
    owners = {(rival.path, rival.name) for rival in footprint.rivals}
    found = [each for style in styles_of(footprint.member.name) for each in index.definitions(style, in_tests=False)]
    return sorted({each.label for each in found if (each.path, each.owner) in owners and not is_migration(each.path)})
