"""`blueprint review`: find what a change lacks, likeliest first, and the commands that check it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from itertools import islice
from pathlib import Path

from configs.parsing import FileProblem
from nodes.code.indexing import open_index
from nodes.code.named_tests import NamedTests, is_test_case
from nodes.code.resolver import ModuleResolver, language_family
from nodes.common.evidence import Ledger
from nodes.common.request_parser import parse_request
from nodes.common.wording import listed
from nodes.diff_review import conventions, undefined_names
from nodes.diff_review.diff import Edit, base_of, changed_paths, edits_of, git_of
from nodes.diff_review.findings import Cause, DiffFinding
from nodes.diff_review.forgotten_files import Newcomer, find_suspects, lack_of, newcomers_in
from nodes.diff_review.migrations import missing_migrations
from nodes.project.facts import PlannedChange, choose_commands, find_migration_generator, generator_of
from nodes.project.profile import Profile
from nodes.project.profiling import current_profile
from nodes.ranking.model import fitted_model
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import RANKED_KINDS, is_never_text
from nodes.repository.repository import MANIFEST_SIZE_LIMIT, Repository
from nodes.repository.snapshots import Snapshot, StagedSnapshot
from state.brief import Brief
from state.diff_review import MAX_MISSING, ChangeReview, Missing
from state.project import Command
from state.ranked import FileEntry

ALARM = 0.5
"""The chance from which an item is sure. docs/figures.md says how often one is raised on a whole change."""

MAX_CHANGED_FILES = 500
"""A change of more files than this is not reviewed."""

MOST_COMPARED = 60
"""How many changed files are compared with their siblings, their history and the team's rules."""

_CHANCE_OF_A_GUESS = 0.8 * ALARM  # A file that only the brief's ranking points at is listed, but is no alarm.
_WORTH_TELLING = 0.02
_MOST_NEWCOMERS = 40

Explain = Callable[[DiffFinding, str | None], str]
"""Words a finding, given the command that generates its file. The wording belongs to a higher layer."""


def review_change(
    repository: Repository,
    *,
    ref: str | None,
    staged: bool,
    brief: Brief | None,
    folder: Path,
    ledger: Ledger,
    explain: Explain,
) -> ChangeReview:
    """Review the work tree, or with `staged` what git would commit, against HEAD or the merge base with `ref`.

    `brief` is an earlier plan to compare the change with, and `folder` is where the index is kept.
    """
    base = base_of(repository, ref)
    with ExitStack() as stack:
        if staged:
            work_tree = repository
            repository = stack.enter_context(StagedSnapshot(git_of(work_tree), work_tree.head, work_tree.skip_dirs))
            repository.shallow_commits = work_tree.shallow_commits
        changed = changed_paths(repository, base, ledger, is_own_base=not ref)
        review = ChangeReview(base=base, changed=sorted(changed), reviewed=len(changed) <= MAX_CHANGED_FILES)
        if not review.reviewed:
            advice = "Try a nearer --base." if ref else "Stage a part of it, and use --staged."
            ledger.warn(f"It was not reviewed: the limit is {MAX_CHANGED_FILES} changed files. {advice}")
        elif changed:
            _fill(review, changed, brief, repository, folder, ledger, explain)
    review.warnings = ledger.warnings
    return review


def _fill(
    review: ChangeReview,
    changed: dict[str, str | None],
    brief: Brief | None,
    repository: Repository,
    folder: Path,
    ledger: Ledger,
    explain: Explain,
) -> None:
    git, base = repository.git, review.base
    with (
        open_index(repository, folder, ledger) as indexed,
        Snapshot(git, base, repository.skip_dirs) if git and base else nullcontext() as before,
    ):
        profile = current_profile(indexed, folder, ledger)
        code_first = sorted(changed, key=lambda path: indexed.index.kind_of(path) not in RANKED_KINDS)
        if any(map(indexed.is_editable, code_first[MOST_COMPARED:])):
            ledger.warn(
                f"Past the first {MOST_COMPARED} changed source files, only undefined and removed names were checked."
            )
        edits = edits_of({path: changed[path] for path in code_first}, before, repository)
        _name_unread(edits, ledger)
        lacks = find_lacks(edits, set(changed), before, indexed, ledger)
        lacks = one_for_each_file([*lacks, *_untouched(brief, set(changed), lacks, repository)])
        review.missing = [_told(lack, profile, indexed, ledger, explain) for lack in lacks[:MAX_MISSING]]
        review.commands = _commands(edits[:MOST_COMPARED], profile, indexed)
    citing: list[Missing | Command] = [*review.missing, *review.commands]
    gathered = profile.evidence | ledger.evidence
    keys = dict.fromkeys(key for each in citing for key in each.evidence if key in gathered)
    names = {key: f"E{number}" for number, key in enumerate(keys, 1)}
    review.evidence = {name: gathered[key] for key, name in names.items()}
    for each in citing:
        each.evidence = [names[key] for key in each.evidence if key in names]


def _name_unread(edits: list[Edit], ledger: Ledger) -> None:
    """Warn of the changed files that could not be compared. Nobody expects that of a picture or an archive."""
    unread = [f"{edit.path} ({edit.problem.cause})" for edit in edits if edit.problem and not is_never_text(edit.path)]
    if unread:
        ledger.warn(f"Not read, so not checked: {listed(unread, 10)}.")


def _untouched(
    brief: Brief | None, changed: set[str], lacks: list[DiffFinding], repository: Repository
) -> list[DiffFinding]:
    """A brief's guess is an alarm only if a reader chose the file, or the change itself points at it too."""
    entries = brief.scout.files if brief and brief.scout else []
    suspected = {lack.path for lack in lacks[:3]}
    return [
        DiffFinding(
            entry.path,
            entry.line,
            Cause.BRIEF,
            ALARM if entry.chosen or entry.path in suspected else _CHANCE_OF_A_GUESS,
            other=entry.why,
        )
        for entry in entries
        if entry.sure and entry.path not in changed and entry.path in repository
    ]


def _told(
    lack: DiffFinding, profile: Profile, repository: IndexedRepository, ledger: Ledger, explain: Explain
) -> Missing:
    places = [place for place in [(lack.path, lack.line * (lack.line > 1)), lack.origin] if place and place[1]]
    evidence = [key for path, line in places for key in ledger.cite(path, repository.text(path), line)]
    evidence += ledger.cite_commit(lack.commit.sha, lack.commit.subject) if lack.commit else []
    maker = find_migration_generator(profile) if lack.cause == Cause.MIGRATION else None
    generator = maker.command.command if maker else generator_of(profile, repository, lack.path)
    return Missing(
        path=lack.path, line=lack.line, why=explain(lack, generator), sure=lack.chance >= ALARM, evidence=evidence
    )


def _commands(edits: list[Edit], profile: Profile, repository: IndexedRepository) -> list[Command]:
    named = NamedTests(repository, [file.path for file in repository.index.by_kind["test"]])
    present = [edit.path for edit in edits if not edit.is_deleted]
    tests = list(filter(is_test_case, present))
    code = [path for path in present if repository.is_editable(path)] or tests
    entries = [FileEntry(path=path, role="", why="", score=1, tests=[*tests, *named.tests_of(path)]) for path in code]
    commands = choose_commands(profile, PlannedChange(parse_request(""), entries, [])) if entries else []
    return [command for command in commands if command.relevant]


def find_lacks(
    edits: Sequence[Edit], changed: set[str], before: Repository | None, repository: IndexedRepository, ledger: Ledger
) -> list[DiffFinding]:
    """Find what the change lacks. Names that lead nowhere are looked for in every edit, and the rest in the first."""
    exact = [lack for lack in _exact(edits, before, repository) if not _may_have_moved(lack, edits, repository)]
    edits = edits[:MOST_COMPARED]
    newcomers = find_added_members(edits, repository)
    suspects = find_suspects(edits, newcomers, changed, repository)
    chances = fitted_model("missing").chances(
        {path: suspect.features for path, suspect in suspects.items() if suspect.causes}
    )
    likely = islice(chances.items(), MAX_MISSING)
    found = [
        *exact,
        *missing_migrations(newcomers, changed, repository),
        *conventions.by_rules(edits, changed, repository, ledger),
        *(lack_of(suspects[path], chance, repository) for path, chance in likely if chance >= _WORTH_TELLING),
        *conventions.by_siblings(newcomers, changed, repository),
        *conventions.by_completions(newcomers, changed, repository),
        *conventions.by_habit(edits, changed, repository),
    ]
    return one_for_each_file(found)


def one_for_each_file(lacks: Sequence[DiffFinding]) -> list[DiffFinding]:
    best: dict[str, DiffFinding] = {}
    for lack in sorted(lacks, key=lambda each: -each.chance):
        best.setdefault(lack.path, lack)
    return list(best.values())


def find_added_members(edits: Sequence[Edit], repository: IndexedRepository) -> list[Newcomer]:
    found = [newcomer for edit in edits for newcomer in newcomers_in(edit, repository) if newcomer.elders]
    telling = [
        each for each in found if not each.is_use or len(repository.files_containing(each.member.name)) <= len(edits)
    ]
    return sorted(telling, key=lambda each: each.is_use)[:_MOST_NEWCOMERS]


def _may_have_moved(lack: DiffFinding, edits: Sequence[Edit], repository: IndexedRepository) -> bool:
    """Tell whether a name that seems removed may now be defined in a changed source file that could not be read."""
    if lack.cause != Cause.REMOVED:
        return False
    for edit in edits:
        if edit.problem and not edit.is_deleted and language_family(edit.path) == language_family(lack.path):
            try:
                if lack.name in repository.unmasked(edit.path, MANIFEST_SIZE_LIMIT):
                    return True
            except FileProblem:
                return True
    return False


def _exact(edits: Sequence[Edit], before: Repository | None, repository: IndexedRepository) -> Iterator[DiffFinding]:
    modules = ModuleResolver(repository)
    for edit in (edit for edit in edits if repository.index.kind_of(edit.path) in ("source", "test")):
        yield from undefined_names.undefined_imports(edit, modules, repository)
        if repository.index.kind_of(edit.path) == "source":
            yield from undefined_names.undefined_templates(edit, repository)
            yield from undefined_names.removed_but_used(edit, repository)
            yield from undefined_names.moved_but_imported(edit, before, modules, repository) if before else ()
