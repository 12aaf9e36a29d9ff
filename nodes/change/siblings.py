"""Guessing what the change adds one more of: the families around the leading files, and the likeliest member."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice

from nodes.change.families import Group, Member, great_families, groups_in, groups_of, shares_of
from nodes.change.naming import PROPER_NAME, new_name
from nodes.change.terrain import Terrain
from nodes.common.words import stems_of, words
from nodes.ranking.entries import Search
from nodes.ranking.model import Features, fitted
from nodes.ranking.signals.nature import request_features
from nodes.repository.kinds import is_migration, is_view

_LEADERS, _FILE_LEADERS, _COMMITS, _GROUPS_PER_FILE = 6, 10, 6, 4
_MOST = 0.6
_SAMPLE = 4
"""How many members are tried for each reason: the request names them, they are near its words, they are the last."""


@dataclass(frozen=True, eq=False)
class Guess:
    member: Member
    group: Group
    holders: frozenset[str]
    shares: dict[str, float]
    """Its family's, as `shares_of` gives them."""

    takes_the_name: bool = False
    """The request brings a product's name, and this is a registered family that is mostly named for products."""


def guess_siblings(search: Search, terrain: Terrain) -> dict[Guess, float]:
    """The shares add up to the belief that any of them is worth following."""
    return {
        guess: share for guess, share in fitted("siblings").shares(guess_features(search, terrain)).items() if guess
    }


def guess_features(search: Search, terrain: Terrain) -> dict[Guess | None, Features]:
    """None stands for a change that follows no sibling."""
    cues = {f"none_{name}": value for name, value in request_cues(search).items()}
    return dict([(None, cues | {"none": 1.0}), *_Guessing(search, terrain).rows().items()])


def request_cues(search: Search) -> Features:
    cues = {f"asks_{name}": value for name, value in search.query.cues.items()}
    return request_features(search.query, search.ranking.terms) | cues


class _Guessing:
    def __init__(self, search: Search, terrain: Terrain) -> None:
        self._search, self._terrain, self._beliefs = search, terrain, search.ranking.files
        self._weights = {term.word.stem: term.weight for term in search.ranking.terms}
        self._said = f" {' '.join(stems_of(search.query.text))} "
        history, ranking = search.index.history, search.ranking
        likely = [*islice(ranking.patterns.items(), _COMMITS), *islice(ranking.commits.items(), _COMMITS // 2)]
        self._commits = [(history.commits[number], belief) for number, belief in likely]
        self._added = {path: belief for commit, belief in reversed(self._commits) for path in commit.added}

    def rows(self) -> dict[Guess, Features]:
        rows, cues = {}, request_cues(self._search)
        for group in self._groups():
            sample = self._sample(group)
            shares = shares_of(sample, self._terrain)
            of_the_group = self._group_features(group, sample, shares) | self._naming_features(group) | cues
            takes_names = (
                of_the_group.get("name_for_own_files", 0) >= _MOST and of_the_group["family_registered"] >= _MOST
            )
            for member in sample:
                if holders := self._terrain.holders(member.name):
                    guess = Guess(member, group, holders, shares, takes_names)
                    rows[guess] = of_the_group | self._member_features(guess, cues)
        return rows

    def _groups(self) -> Iterator[Group]:
        for path in islice(self._beliefs, _LEADERS):
            if not is_migration(path):
                inside = groups_in(path, self._terrain)
                yield from sorted(inside, key=lambda group: -max(map(self._interest, group.members)))[:_GROUPS_PER_FILE]
        seeds = [*islice(self._beliefs, _FILE_LEADERS), *islice(filter(self._terrain.is_editable, self._added), 12)]
        groups = [group for path in seeds for group in groups_of(path, self._terrain)]
        great = great_families(self._terrain) if self._brings_a_name else []
        yield from {group.name: group for group in [*great, *groups]}.values()

    @cached_property
    def _brings_a_name(self) -> bool:
        return new_name(self._search, self._terrain) is not None

    @cached_property
    def _proper_names(self) -> set[str]:
        """What the team's commit subjects write with a capital, as they do the names of other products."""
        names = PROPER_NAME.findall("\n".join(commit.subject for commit in self._search.index.history.commits.values()))
        return {word.lower() for name in names for word in (name.replace(" ", ""), *name.split())}

    def _is_proper(self, member: Member) -> bool:
        return "".join(words(member.name)) in self._proper_names

    def _naming_features(self, group: Group) -> Features:
        """A name that is new to the code joins a family of names, whose members speak of what the request does."""
        if not self._brings_a_name:
            return {}
        proper = sum(map(self._is_proper, group.members)) / (len(group.members) + 2)
        ids = [self._search.index.by_path[member.path].id for member in group.members]
        terms = self._search.ranking.terms
        spoken = sum(term.weight * sum(each in term.code.counts for each in ids) / len(ids) for term in terms)
        speaks = (spoken / (sum(term.weight for term in terms) or 1)) ** 0.5
        own = float(group.has_own_files)
        return {
            "name_for_names": proper,
            "name_for_own_files": proper * own,
            "name_for_a_crowd": proper * own * math.log(len(ids)) / 3,
            "name_for_the_subject": proper * own * speaks,
        }

    def _sample(self, group: Group) -> list[Member]:
        by_interest = sorted(group.members, key=lambda member: -self._interest(member))[: _SAMPLE + 2]
        latest = (
            sorted(group.members, key=lambda member: self._terrain.age_of(member.path))[:_SAMPLE]
            if group.has_own_files
            else group.members[-_SAMPLE:]
        )
        return list(dict.fromkeys([*by_interest, *latest]))

    def _interest(self, member: Member) -> float:
        of_its_file = self._beliefs.get(member.path, 0) + self._added.get(member.path, 0)
        return self._asked(member) + self._nearness(member) + of_its_file

    def _asked(self, member: Member) -> float:
        """How much of the request's weight the member's name carries."""
        stems = _stems(member.name)
        return sum(self._weights.get(stem, 0) for stem in stems) / math.sqrt(len(stems) + 1)

    def _nearness(self, member: Member) -> float:
        if member.line == 1 or member.path not in self._beliefs:
            return 0
        return 1 / (1 + abs(member.line - self._search.ranking.spots[member.path].line) / 15)

    def _group_features(self, group: Group, sample: list[Member], shares: dict[str, float]) -> Features:
        homes = {member.path for member in group.members}
        elsewhere = {path: share for path, share in shares.items() if path not in homes}
        return {
            f"is_{group.kind}": 1.0,
            f"sort_{group.sort if group.sort in ('field', 'member', 'function', 'constant') else 'other'}": 1.0,
            "family_size": math.log(len(group.members)) / 3,
            "family_belief": sum(self._beliefs.get(path, 0) for path in homes) ** 0.5,
            "family_added": sum(self._added.get(path, 0) for path in homes) ** 0.5,
            "family_reach": sum(share * self._beliefs.get(path, 0) ** 0.5 for path, share in elsewhere.items()),
            "family_registered": max(elsewhere.values(), default=0),
            "family_registers": math.log1p(sum(share > 0.6 for share in elsewhere.values())),
            "family_asked": math.log1p(sum(self._is_said(member) for member in sample)),
            "owner_asked": self._asked(Member(group.name.rpartition("/")[2] or group.name, "", 1)) / 2,
            "in_a_view": float(is_view(sample[0].path)),
        }

    def _member_features(self, guess: Guess, cues: Features) -> Features:
        member, holders, beliefs = guess.member, guess.holders, self._beliefs
        covered = [beliefs[path] for path in holders.intersection(beliefs)]
        overlaps = (belief * _overlap(holders, {*commit.changed, *commit.added}) for commit, belief in self._commits)
        registers = {path for path, share in guess.shares.items() if share > 0.5}
        return {
            "home_belief": beliefs.get(member.path, 0) ** 0.5,
            "own_file_added": self._added.get(member.path, 0) ** 0.5,
            "youth": 1 / (1 + self._terrain.age_of(member.path) / 200) if guess.group.has_own_files else 0,
            "is_last": float(member in guess.group.members[-2:] and not guess.group.has_own_files),
            "words": min(len(_stems(member.name)), 4) / 4,
            "holders": math.log(len(holders)) / 3,
            "alone": float(len(holders) == 1),
            "asked": self._asked(member) / 2,
            "said": float(self._is_said(member)),
            "near_the_words": self._nearness(member),
            "covers": sum(covered),
            "covers_widely": sum(belief**0.5 for belief in covered) / len(holders) ** 0.5,
            "covers_precisely": sum(belief**0.3 for belief in covered) / (len(holders) + 1),
            "typical": _overlap(holders, registers),
            "as_committed": sum(overlaps) ** 0.5,
            "another_by_name": guess.group.has_own_files * cues["request_novel_name"],
        }

    def _is_said(self, member: Member) -> bool:
        return f" {' '.join(_stems(member.name))} " in self._said


@lru_cache(maxsize=4096)
def _stems(name: str) -> tuple[str, ...]:
    return tuple(stems_of(name))


def _overlap(first: frozenset[str], second: set[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared)
