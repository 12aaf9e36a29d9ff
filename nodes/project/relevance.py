"""Choosing the commands and constraints that bear on one request."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from configs.catalogue import rows
from nodes.common.words import mentions
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.project.narrowing import narrowed
from nodes.project.profile import USUAL_RANKS, Candidate, Profile
from nodes.repository.kinds import kind_of, language_of
from nodes.repository.paths import folders_above, is_within
from state.project import Command, Constraint, LibraryUse
from state.ranked import FileEntry
from state.request import Request

_CLOSE_FILES = 3
_MOST_RELEVANT = 5
_MOST_COMMANDS = 4
_KEPT_PER_PURPOSE = 6
_KEPT_PER_KIND = {"pin": 25, "migrations": 8}
_OF_DEPLOYMENT = ("workers", "proxy", "serverless", "queue", "schedule")
_MODEL_PATH = re.compile(r"(?i)(?:^|/)(?:models?|entit(?:y|ies))[/.]")
_ADDS_DATA = re.compile(r"(?i)(?:add\b.*\b(?:to|on|for|per)\b|give\b|store\b|save\b|track\b|record\b|remember\b)")
_MAKES_MIGRATIONS = re.compile(r"migrat|revision|db:generate|drizzle")
_JOB_PATH = re.compile(r"(?i)(?:^|/)(?:jobs?|tasks|queues?|workers?)[/.]")
_RUNTIME_SPELLINGS = {"dotnet": r"\.NET|dotnet", "go": r"Go|[gG]olang"}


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
        likely = self.likely(6, 1 / 2)
        return [test for entry in self.files if entry.path in likely for test in entry.tests]

    @cached_property
    def named_packages(self) -> set[str]:
        return {library.package for library in self.libraries if library.named}

    def likely(self, count: int, share: float) -> list[str]:
        """The first `count` files, but none that scores less than this share of the best."""
        entries = [entry for entry in self.files if kind_of(entry.path) != "doc"][:count]
        return [entry.path for entry in entries if entries[0].score <= 0 or entry.score >= entries[0].score * share]

    @cached_property
    def themes(self) -> set[str]:
        text = f"{self.request.title} {self.request.prose}"[:4000]
        by_path = {"queue"} if any(map(_JOB_PATH.search, self.paths)) else set()
        return by_path | {
            kind
            for _, (kind, phrases) in rows("relevance.txt")
            if any(mentions(text, each) for each in phrases.split(","))
        }

    def touches(self, paths: list[str], among: int = _CLOSE_FILES) -> bool:
        return _meet(self.paths[:among], paths)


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
    themes, routes = change.themes, [each for each in by_kind["routes"] if change.touches(each.paths, 2)]
    chosen = [each for kind in _OF_DEPLOYMENT if kind in themes for each in by_kind[kind][:1]]
    if changes_data(profile, change):
        chosen += _nearest(by_kind["migrations"] or by_kind["schema"], change)
    stale = [
        each for each in profile.generated if change.touches(each.constraint.paths) or (each.follows_api and routes)
    ]
    chosen += [each.constraint for each in stale[:2]]
    chosen += [each for each in by_kind["contract"] if change.touches(each.paths) or (routes and "api" in themes)][:1]
    if {"api", "interface"} <= themes:
        chosen += routes[:1]
    if "variables" in themes:
        chosen += _nearest(by_kind["config"], change) + _nearest(by_kind["variables"], change)
    if "upgrade" in themes:
        chosen += [each for each in by_kind["pin"] if each.subject in change.named_packages]
        chosen += _runtimes(by_kind["runtime"], change)
    return chosen


def changes_data(profile: Profile, change: Change) -> bool:
    """The request speaks of data, or adds something to a thing, and a top file defines the schema."""
    stores = [path for each in profile.constraints if each.kind in ("schema", "migrations") for path in each.paths]
    title = change.request.title
    if "data" in change.themes:
        near = change.likely(_CLOSE_FILES, 1 / 2)
        return _meet(near, stores) or any(map(_MODEL_PATH.search, near)) or mentions(title, "migration")
    return bool(_ADDS_DATA.match(title[:300])) and _meet(change.likely(_CLOSE_FILES, 0), stores)


def choose_commands(profile: Profile, change: Change) -> list[Command]:
    """The few that verify this change first, then the best of each purpose."""
    code = [path for path in change.likely(5, 0) if ecosystem_of(path) and language_of(path) != "CSS"]
    main = next(iter(code or change.paths), "")
    test = _best(profile, "test", main)
    chosen = [test]
    if test:
        chosen += [each for each in profile.commands if each.gate and each.command.cwd == test.command.cwd][:1]
    if change.adds_a_migration or changes_data(profile, change):
        chosen.append(migration_maker(profile) or _best(profile, "migrate", main))
    others = [path for path in change.likely(6, 1 / 2) if ecosystem_of(path) not in (None, ecosystem_of(main))]
    chosen += [each for path in others[:1] if (each := _best(profile, "test", path)) and each.rank < USUAL_RANKS]
    chosen.append(lint := _best(profile, "lint", main))
    if not (lint and lint.typechecks):
        chosen.append(_best(profile, "typecheck", main))
    if not test:
        chosen.append(_best(profile, "build", main))
    prepared = " ".join(test.command.before) if test else ""
    wanted = [each for each in chosen if each and each.command.command not in prepared]
    relevant = list({id(each): each.command for each in wanted}.values())[:_MOST_COMMANDS]
    for command in relevant:
        command.relevant = True
        command.narrowed = narrowed(command.command, command.cwd, change.tests) if command.purpose == "test" else None
    seen: Counter[str] = Counter()
    for candidate in profile.commands:
        seen[candidate.command.purpose] += 1
        if not candidate.command.relevant and seen[candidate.command.purpose] <= _KEPT_PER_PURPOSE:
            relevant.append(candidate.command)
    return relevant


def _best(profile: Profile, purpose: str, path: str) -> Candidate | None:
    ecosystem = ecosystem_of(path)
    fitting = [
        each
        for each in profile.commands
        if each.command.purpose == purpose
        and not each.gate
        and (not each.covers or not path or path.startswith(f"{each.covers}/"))
        and (not ecosystem or not each.ecosystems or ecosystem in each.ecosystems)
    ]
    folders = set(path.lower().split("/")[:-1][:2]) - {"test", "tests", "src", "bin"}

    def distance(candidate: Candidate) -> int:
        """`yarn test:server` suits a file under server/."""
        names_its_folder = bool(folders & set(re.split(r"[\s:/]", candidate.command.command)))
        return candidate.rank + 15 * (not candidate.ecosystems) - 4 * bool(candidate.covers or names_its_folder)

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


def _runtimes(constraints: list[Constraint], change: Change) -> list[Constraint]:
    """Every statement of a runtime that the request names; else the first of the named libraries' runtimes."""
    title = change.request.title
    named = [
        each
        for each in constraints
        if re.search(rf"(?<!\w)(?:{_RUNTIME_SPELLINGS.get(each.subject, f'(?i:{each.subject})')})\b", title)
    ]
    runtimes = {name: runtime for _, (name, _, runtime) in rows("ecosystems.txt")}
    needed = {runtimes[library.ecosystem] for library in change.libraries if library.named}
    return named or [each for each in constraints if each.subject in needed][:1]
