"""`review`, from the options to its result. It needs no graph, model or network."""

from contextlib import ExitStack, nullcontext
from pathlib import Path

from configs.errors import InputError
from configs.options import Options
from graphs.blueprint.stored import Warn, find_brief
from nodes.briefs.review_page import why
from nodes.change.lacking.lacks import Cause, Lack
from nodes.change.lacking.review import ALARM, MOST_COMPARED, find_lacks, one_for_each_file
from nodes.change.lacking.work import Edit, base_of, changed_paths, edits_of, git_of
from nodes.code.indexing import open_index
from nodes.code.named_tests import NamedTests, is_test_case
from nodes.common.evidence.ledger import Ledger
from nodes.common.request_parser import parse_request
from nodes.common.wording import listed
from nodes.project.facts import generator_of
from nodes.project.profile import Profile
from nodes.project.profiling import current_profile
from nodes.project.relevance import Change, choose_commands, migration_maker
from nodes.repository.indexed import IndexedRepository
from nodes.repository.kinds import RANKED_KINDS, is_never_text
from nodes.repository.repository import Repository
from nodes.repository.snapshot import Snapshot
from nodes.repository.staged import Staged
from nodes.scout.intake import settings_for
from state.brief import Brief
from state.change_review import MOST_MISSING, ChangeReview, Missing
from state.project import Command
from state.ranked import FileEntry
from state.stores.layout import Layout

MOST_CHANGED = 500


def review_work(
    ref: str | None, run_id: str | None, flags: Options, warn: Warn, *, staged: bool = False
) -> ChangeReview:
    """Review the work tree, or with `staged` what git would commit, against HEAD or the merge base with `ref`."""
    brief = find_brief(run_id, flags, warn) if run_id else None
    if brief and brief.command == "ask":
        raise InputError(f"run {brief.run_id} is of `ask`, so it has no files to hold the change against")
    ledger = Ledger()
    settings = settings_for(flags, {}, ledger.warnings)
    repository = Repository(Path(settings.options.repo or "."), settings.research.scout.skip_dirs)
    base = base_of(repository, ref)
    with ExitStack() as stack:
        if staged:
            work_tree = repository
            repository = stack.enter_context(Staged(git_of(work_tree), work_tree.head, work_tree.skip_dirs))
            repository.shallow_commits = work_tree.shallow_commits
        changed = changed_paths(repository, base, ledger, is_own_base=not ref)
        review = ChangeReview(base=base, changed=sorted(changed), reviewed=len(changed) <= MOST_CHANGED)
        if not review.reviewed:
            advice = "Try a nearer --base." if ref else "Stage a part of it, and use --staged."
            ledger.warn(f"It was not reviewed: the limit is {MOST_CHANGED} changed files. {advice}")
        elif changed:
            _fill(review, changed, brief, repository, Layout(Path(settings.options.state_dir or ".")).scout, ledger)
    review.warnings = ledger.warnings
    return review


def _fill(
    review: ChangeReview,
    changed: dict[str, str | None],
    brief: Brief | None,
    repository: Repository,
    folder: Path,
    ledger: Ledger,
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
        review.missing = [_told(lack, profile, indexed, ledger) for lack in lacks[:MOST_MISSING]]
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


def _untouched(brief: Brief | None, changed: set[str], lacks: list[Lack], repository: Repository) -> list[Lack]:
    """A brief's guess is an alarm only if a reader chose the file, or the change itself points at it too."""
    entries = brief.scout.files if brief and brief.scout else []
    suspected = {lack.path for lack in lacks[:3]}
    return [
        Lack(
            entry.path,
            entry.line,
            Cause.BRIEF,
            ALARM if entry.chosen or entry.path in suspected else 0.5,
            other=entry.why,
        )
        for entry in entries
        if entry.sure and entry.path not in changed and entry.path in repository
    ]


def _told(lack: Lack, profile: Profile, repository: IndexedRepository, ledger: Ledger) -> Missing:
    places = [place for place in [(lack.path, lack.line * (lack.line > 1)), lack.origin] if place and place[1]]
    evidence = [key for path, line in places for key in ledger.cite(path, repository.text(path), line)]
    evidence += ledger.cite_commit(lack.commit.sha, lack.commit.subject) if lack.commit else []
    maker = migration_maker(profile) if lack.cause == Cause.MIGRATION else None
    generator = maker.command.command if maker else generator_of(profile, repository, lack.path)
    return Missing(
        path=lack.path, line=lack.line, why=why(lack, generator), sure=lack.chance >= ALARM, evidence=evidence
    )


def _commands(edits: list[Edit], profile: Profile, repository: IndexedRepository) -> list[Command]:
    named = NamedTests(repository, [file.path for file in repository.index.by_kind["test"]])
    present = [edit.path for edit in edits if not edit.is_deleted]
    tests = list(filter(is_test_case, present))
    code = [path for path in present if repository.is_editable(path)] or tests
    entries = [FileEntry(path=path, role="", why="", score=1, tests=[*tests, *named.tests_of(path)]) for path in code]
    commands = choose_commands(profile, Change(parse_request(""), entries, [])) if entries else []
    return [command for command in commands if command.relevant]
