"""What the scout learns about the project as a whole, and which of it bears on the request."""

import posixpath
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from nodes.code.outline import outline_of
from nodes.common.evidence import Ledger
from nodes.common.words import words
from nodes.project.ecosystems.providers import ecosystem_of
from nodes.project.generated import find_notice
from nodes.project.libraries import find_libraries
from nodes.project.profile import CommandCandidate, Profile
from nodes.repository.kinds import kind_of, language_of
from nodes.repository.paths import folders_above, is_within, stem_of
from nodes.repository.repository import Repository
from state.findings import Routes
from state.project import Command, Constraint, LibraryUse, ProjectFacts
from state.ranked import FileEntry, NewFile
from state.request import Purpose, Request

# The HTTP routes of the files that a change is likely to touch.


_NAMED_FOR_ROUTES = re.compile(r"route|urls\.py|controller|endpoint", re.I)
_MAY_SERVE = re.compile(r"handler|views?[./]|\bapis?\b|server|resource|(?:^|/)(?:app|main)\.", re.I)
_FILES_TRIED, _OTHERS_KEPT = 30, 2


def route_constraints(listed: list[str], repository: Repository, ledger: Ledger) -> list[Constraint]:
    """Those of the listed files, and a few others, which show that the project serves HTTP."""
    named = [*filter(_NAMED_FOR_ROUTES.search, repository.paths), *filter(_MAY_SERVE.search, repository.paths)]
    others = (path for path in dict.fromkeys(named) if path not in listed and _is_product_source(path, repository))
    own = (_constraint(path, repository, ledger) for path in listed if _is_product_source(path, repository))
    further = (_constraint(path, repository, ledger) for path in islice(others, _FILES_TRIED))
    return [*filter(None, own), *islice(filter(None, further), _OTHERS_KEPT)]


def _is_product_source(path: str, repository: Repository) -> bool:
    return repository.kind_of(path) == "source" and not repository.classifier.is_aside(path)


def _constraint(path: str, repository: Repository, ledger: Ledger) -> Constraint | None:
    text = repository.read(path) or ""
    routes = [route for route in outline_of(path, text).routes if route.text]
    if not routes:
        return None
    addresses = list(dict.fromkeys(route.text for route in routes))
    return Constraint(
        kind="routes",
        subject=posixpath.dirname(path),
        finding=Routes(path=path, routes=addresses),
        paths=[path],
        environment="API clients",
        evidence=ledger.cite(path, text, routes[0].line),
    )


# Narrowing a test command to a few files of tests, where its runner allows that.


_MAX_TESTS = 3
_SAFE_PATH = re.compile(r"\w[\w./-]*")


def _paths(command: str, tests: list[str]) -> str:
    return f"{command} {shlex.join(tests)}"


def _modules(command: str, tests: list[str]) -> str:
    return _paths(command, [test.removesuffix(".py").replace("/", ".") for test in tests])


def _packages(command: str, tests: list[str]) -> str:
    return command.replace("./...", " ".join(dict.fromkeys(f"./{posixpath.dirname(test)}" for test in tests)))


def _classes(flag: str, between: str) -> Callable[[str, list[str]], str]:
    return lambda command, tests: f"{command} {flag}{between.join(map(stem_of, tests))}"


_FLAGS = r"(?: --?[\w-]+(?:=\S+)?)*$"
"""Only a command that names no tests yet can be narrowed."""

# Cargo is not here: naming a file of tests would leave out the unit tests, which are in the source files.
_RUNNERS: list[tuple[str, str, Callable[[str, list[str]], str]]] = [
    (rf"\bpytest{_FLAGS}", r"\.py", _paths),
    (rf"\bmanage\.py test{_FLAGS}", r"\.py", _modules),
    (rf"\b(?:jest|vitest(?: run)?){_FLAGS}", r"\.[cm]?[jt]sx?", _paths),
    (rf"\b(?:rspec|rails test){_FLAGS}", r"\.rb", _paths),
    (rf"\b(?:phpunit|pest|artisan test){_FLAGS}", r"\.php", _paths),
    (r"\bgo test .*\./\.\.\.", r"\.go", _packages),
    (rf"\bmvnw? test{_FLAGS}", r"\.(?:java|kt)", _classes("-Dtest=", ",")),
    (rf"\bgradlew? test{_FLAGS}", r"\.(?:java|kt)", _classes("--tests ", " --tests ")),
]


def narrowed(command: str, folder: str, tests: Sequence[str]) -> str | None:
    """`folder` is where the command runs."""
    prefix = "" if folder in ("", ".") else f"{folder}/"
    inside = [test[len(prefix) :] for test in dict.fromkeys(tests) if test.startswith(prefix)]
    for runner, ending, narrow in _RUNNERS:
        own = [test for test in inside if re.search(f"{ending}$", test) and _SAFE_PATH.fullmatch(test)][:_MAX_TESTS]
        if own and re.search(runner, command) and (narrow_command := narrow(command, own)) != command:
            return narrow_command
    return None


# Choosing the commands and constraints that bear on one request.


_CLOSE_FILES = 3
_MAX_RELEVANT = 5
_KEPT_PER_PURPOSE = 6
_KEPT_PER_KIND = {"pin": 25, "migrations": 8}
_MAKES_MIGRATIONS = re.compile(r"migrat|revision|db:generate|drizzle")
_RUNTIME_NAMES = {"node.js": "node", "nodejs": "node", "golang": "go", ".net": "dotnet", "net": "dotnet", "jdk": "java"}


@dataclass
class PlannedChange:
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


def choose_constraints(profile: Profile, change: PlannedChange) -> list[Constraint]:
    """The relevant ones first. Of kinds that can run into hundreds, the rest is cut short."""
    chosen = _relevant_constraints(profile, change)[:_MAX_RELEVANT]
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


def _relevant_constraints(profile: Profile, change: PlannedChange) -> list[Constraint]:
    by_kind: dict[str, list[Constraint]] = defaultdict(list)
    for constraint in profile.constraints:
        by_kind[constraint.kind].append(constraint)
    chosen = _nearest(by_kind["migrations"], change) if change.needs_a_migration else []
    chosen += [each.constraint for each in profile.generated if change.touches(each.constraint.paths)]
    chosen += [each for each in by_kind["pin"] if each.subject in change.named_packages]
    upgraded = {upgrade.package.lower() for upgrade in change.request.upgrades}
    runtimes = {_RUNTIME_NAMES.get(name, name) for name in upgraded}
    return chosen + [each for each in by_kind["runtime"] if each.subject in runtimes]


def choose_commands(profile: Profile, change: PlannedChange) -> list[Command]:
    """List the commands that verify this change first, then the best of each purpose.

    The relevant ones are the tests, one linter or type checker, and what makes a migration if one is needed.
    """
    code = [path for path in change.likely(5, 0) if ecosystem_of(path) and language_of(path) != "CSS"]
    main = next(iter(code or change.paths), "")
    test = _best(profile, ("test",), main)
    maker = find_migration_generator(profile) if change.needs_a_migration else None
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


def _best(profile: Profile, purposes: tuple[str, ...], path: str) -> CommandCandidate | None:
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

    def distance(candidate: CommandCandidate) -> tuple[int, bool]:
        """`yarn test:server` suits a file under server/."""
        names_its_folder = bool(folders & set(re.split(r"[\s:/]", candidate.command.command)))
        rank = candidate.rank + 15 * (not candidate.ecosystems) - 4 * bool(candidate.covers or names_its_folder)
        return rank, not candidate.typechecks

    return min(fitting, key=distance, default=None)


def find_migration_generator(profile: Profile) -> CommandCandidate | None:
    generators = (each for each in profile.commands if each.command.purpose == "generate")
    return next((each for each in generators if _MAKES_MIGRATIONS.search(each.command.command)), None)


def _meet(files: list[str], places: list[str]) -> bool:
    return any(file == place or file.startswith(f"{place}/") for file in files for place in places)


def _nearest(constraints: list[Constraint], change: PlannedChange) -> list[Constraint]:
    """The one whose home shares the most folders with a top file, and has the fewest others."""

    def closeness(constraint: Constraint) -> list[int]:
        home = re.sub(r"(?:^|/)(?:db/)?[^/]+(?:/versions)?$", "", constraint.paths[0], count=1)
        folders = [folder for folder in folders_above(f"{home}/") if folder]
        return [sum(1 if is_within(path, folder) else -1 for folder in folders) for path in change.paths]

    return [max(constraints, key=closeness)] if constraints else []


_FILES_WITH_ROUTES = 3


def facts_from(
    profile: Profile,
    request: Request,
    repository: Repository,
    files: list[FileEntry],
    ledger: Ledger,
    new_files: Sequence[NewFile] = (),
) -> ProjectFacts:
    """Also sets `generated_by` on those of `files` that are generated, and a new migration's `command`."""
    stack = profile.stack
    libraries, unknowns = find_libraries(request, repository, stack, files, ledger)
    routes = route_constraints([entry.path for entry in files[:_FILES_WITH_ROUTES]], repository, ledger)
    profile = profile.model_copy(update={"constraints": profile.constraints + routes})
    has_source = bool(stack.languages) or any(repository.kind_of(path) == "source" for path in repository.paths)
    migrations, maker = [file for file in new_files if file.kind == "migration"], find_migration_generator(profile)
    for migration in migrations:
        migration.command = maker.command.command if maker else None
    change = PlannedChange(request, files, libraries, bool(migrations))
    facts = ProjectFacts(
        kind="greenfield" if not has_source else "monorepo" if stack.workspace.packages else "project",
        stack=stack,
        commands=choose_commands(profile, change),
        constraints=choose_constraints(profile, change),
        libraries=libraries,
        research_needed=unknowns,
    )
    for entry in files:
        entry.generated_by = generator_of(profile, repository, entry.path) or entry.generated_by
    for items in (stack.frameworks, stack.databases, stack.tools, stack.runtimes, facts.commands, facts.constraints):
        ledger.evidence |= {
            key: profile.evidence[key] for item in items for key in item.evidence if key in profile.evidence
        }
    return facts


def generator_of(profile: Profile, repository: Repository, path: str) -> str | None:
    for generated in profile.generated:
        if generated.command and any(f"{path}/".startswith(f"{each}/") for each in generated.constraint.paths):
            return generated.command
    notice = find_notice(repository.read(path) or "")
    if not notice:
        return None
    return (
        next((each.command for each in profile.generated if each.constraint.subject == notice.tool), notice.tool)
        or "a tool that it does not name"
    )
