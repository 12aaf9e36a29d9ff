"""Choosing the commands and constraints that bear on one request."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from nodes.common.words import words
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.project.narrowing import narrowed
from nodes.project.profile import Candidate, Profile
from nodes.repository.kinds import kind_of, language_of
from nodes.repository.paths import folders_above, is_within
from state.project import Command, Constraint, LibraryUse
from state.ranked import FileEntry
from state.request import Purpose, Request

_CLOSE_FILES = 3
_MOST_RELEVANT = 5
_KEPT_PER_PURPOSE = 6
_KEPT_PER_KIND = {"pin": 25, "migrations": 8}
_MAKES_MIGRATIONS = re.compile(r"migrat|revision|db:generate|drizzle")
_RUNTIME_NAMES = {"node.js": "node", "nodejs": "node", "golang": "go", ".net": "dotnet", "net": "dotnet", "jdk": "java"}


@dataclass
class Change:
    """A request, with the files and libraries that it is likely to touch."""

    request: Request
    files: list[FileEntry]
    libraries: list[LibraryUse]
    adds_a_migration: bool = False

    @cached_property
    def paths(self) -> list[str]:
        return self.likely(_CLOSE_FILES, 1 / 8)

    @cached_property
    def tests(self) -> list[str]:
        """The tests of the likely files. A command that was narrowed to a guess would test the wrong thing."""
        return [test for entry in self.files if entry.is_likely for test in entry.tests]

    @cached_property
    def named_packages(self) -> set[str]:
        return {library.package for library in self.libraries if library.named}

    def likely(self, count: int, share: float) -> list[str]:
        """The first `count` files, but none that scores less than this share of the best."""
        entries = [entry for entry in self.files if kind_of(entry.path) != "doc"][:count]
        return [entry.path for entry in entries if entries[0].score <= 0 or entry.score >= entries[0].score * share]

    @cached_property
    def needs_a_migration(self) -> bool:
        """Whether a migration is among the new files, or the title asks for one."""
        is_asked_for = self.request.purpose == Purpose.FEATURE and "migration" in words(self.request.plain_title)
        return self.adds_a_migration or (is_asked_for and not self.request.is_question)

    def touches(self, paths: list[str]) -> bool:
        return _meet(self.paths, paths)


def choose_constraints(profile: Profile, change: Change) -> list[Constraint]:
    """The relevant ones first. Of kinds that can run into hundreds, the rest is cut short."""
    chosen = _relevant_constraints(profile, change)[:_MOST_RELEVANT]
    for constraint in chosen:
        constraint.relevant = True

    def is_far(constraint: Constraint) -> bool:
        if constraint.kind not in _KEPT_PER_KIND:
            return False
        return not change.touches(constraint.paths) and constraint.subject not in change.named_packages

    every = [*profile.constraints, *(each.constraint for each in profile.generated)]
    seen: Counter[str] = Counter()
    for constraint in sorted((each for each in every if not each.relevant), key=is_far):
        seen[constraint.kind] += 1
        if seen[constraint.kind] <= _KEPT_PER_KIND.get(constraint.kind, 20):
            chosen.append(constraint)
    return chosen


def _relevant_constraints(profile: Profile, change: Change) -> list[Constraint]:
    by_kind: dict[str, list[Constraint]] = defaultdict(list)
    for constraint in profile.constraints:
        by_kind[constraint.kind].append(constraint)
    chosen = _nearest(by_kind["migrations"], change) if change.needs_a_migration else []
    chosen += [each.constraint for each in profile.generated if change.touches(each.constraint.paths)]
    chosen += [each for each in by_kind["pin"] if each.subject in change.named_packages]
    upgraded = {upgrade.package.lower() for upgrade in change.request.upgrades}
    runtimes = {_RUNTIME_NAMES.get(name, name) for name in upgraded}
    return chosen + [each for each in by_kind["runtime"] if each.subject in runtimes]


def choose_commands(profile: Profile, change: Change) -> list[Command]:
    """List the commands that verify this change first, then the best of each purpose.

    The relevant ones are the tests, one linter or type checker, and what makes a migration if one is needed.
    """
    code = [path for path in change.likely(5, 0) if ecosystem_of(path) and language_of(path) != "CSS"]
    main = next(iter(code or change.paths), "")
    test = _best(profile, ("test",), main)
    maker = migration_maker(profile) if change.needs_a_migration else None
    prepared = " ".join(test.command.before) if test else ""
    linter = _best(profile, ("lint", "typecheck"), main)
    # A linter's usual command often fails without the project's own paths and settings.
    chosen = (test, maker, linter if linter and linter.is_stated else None)
    relevant = [each.command for each in chosen if each and (each is test or each.command.command not in prepared)]
    for command in relevant:
        command.relevant = True
        command.narrowed = narrowed(command.command, command.cwd, change.tests) if command.purpose == "test" else None
    seen: Counter[str] = Counter()
    for candidate in profile.commands:
        seen[candidate.command.purpose] += 1
        if not candidate.command.relevant and seen[candidate.command.purpose] <= _KEPT_PER_PURPOSE:
            relevant.append(candidate.command)
    return relevant


def _best(profile: Profile, purposes: tuple[str, ...], path: str) -> Candidate | None:
    """Pick the project's usual command for one of these purposes, among those for the file's folder and language."""
    ecosystem = ecosystem_of(path)
    # No ecosystem's tools check a file in a language that is not its own, such as C or Elixir.
    is_code = bool(ecosystem) or (kind_of(path) == "source" and language_of(path) not in (None, "HTML", "CSS"))
    fitting = [
        each
        for each in profile.commands
        if each.command.purpose in purposes
        and not each.gate
        and (not each.covers or not path or path.startswith(f"{each.covers}/"))
        and (not is_code or not each.ecosystems or ecosystem in each.ecosystems)
    ]
    folders = set(path.lower().split("/")[:-1][:2]) - {"test", "tests", "src", "bin"}

    def distance(candidate: Candidate) -> tuple[int, bool]:
        """`yarn test:server` suits a file under server/."""
        names_its_folder = bool(folders & set(re.split(r"[\s:/]", candidate.command.command)))
        rank = candidate.rank + 15 * (not candidate.ecosystems) - 4 * bool(candidate.covers or names_its_folder)
        return rank, not candidate.typechecks

    return min(fitting, key=distance, default=None)


def migration_maker(profile: Profile) -> Candidate | None:
    generators = (each for each in profile.commands if each.command.purpose == "generate")
    return next((each for each in generators if _MAKES_MIGRATIONS.search(each.command.command)), None)


def _meet(files: list[str], places: list[str]) -> bool:
    return any(file == place or file.startswith(f"{place}/") for file in files for place in places)


def _nearest(constraints: list[Constraint], change: Change) -> list[Constraint]:
    """The one whose home shares the most folders with a top file, and has the fewest others."""

    def closeness(constraint: Constraint) -> list[int]:
        home = re.sub(r"(?:^|/)(?:db/)?[^/]+(?:/versions)?$", "", constraint.paths[0], count=1)
        folders = [folder for folder in folders_above(f"{home}/") if folder]
        return [sum(1 if is_within(path, folder) else -1 for folder in folders) for path in change.paths]

    return [max(constraints, key=closeness)] if constraints else []
