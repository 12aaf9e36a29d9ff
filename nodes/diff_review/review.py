"""`blueprint review`: find what a change lacks, likeliest first, and the commands that check it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from itertools import islice
from pathlib import Path

from configs.parsing import FileProblem
from nodes.code.indexing import open_index
from nodes.code.named_tests import NamedTests, is_test_case
from nodes.code.resolver import ModuleResolver, language_family
from nodes.common.evidence import EvidenceLog
from nodes.common.request_parser import parse_request
from nodes.common.wording import listed
from nodes.diff_review import conventions, undefined_names
from nodes.diff_review.diff import Edit, changed_paths, find_base_commit, read_edits, require_git
from nodes.diff_review.findings import Cause, DiffFinding
from nodes.diff_review.forgotten_files import AddedMember, added_members_in, find_suspects, strongest_finding
from nodes.diff_review.migrations import missing_migrations
from nodes.project.facts import ChangeScope, choose_commands, find_migration_generator, generator_of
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

ALARM_THRESHOLD = 0.5
"""A finding with at least this probability is an alarm: the review marks it as `sure`."""

MAX_CHANGED_FILES = 500
"""A change of more files than this is not reviewed."""

MAX_COMPARED_FILES = 60
"""How many changed files are compared with similar files, their history and the team's rules."""

_RANKED_FILE_CHANCE = (
    0.8 * ALARM_THRESHOLD
)  # A file that only the brief's ranking points at is listed, but is no alarm.
_MIN_CHANCE_REPORTED = 0.02
_MAX_ADDED_MEMBERS = 40

Explain = Callable[[DiffFinding, str | None], str]
"""Words a finding, given the command that generates its file. The wording belongs to a higher layer."""


def review_change(
    repository: Repository,
    *,
    ref: str | None,
    staged: bool,
    brief: Brief | None,
    folder: Path,
    evidence_log: EvidenceLog,
    explain: Explain,
) -> ChangeReview:
    """Review the work tree, or with `staged` what git would commit, against HEAD or the merge base with `ref`.

    `brief` is an earlier plan to compare the change with, and `folder` is where the index is kept.
    """
    base = find_base_commit(repository, ref)
    with ExitStack() as stack:
        if staged:
            work_tree = repository
            repository = stack.enter_context(
                StagedSnapshot(require_git(work_tree), work_tree.head, work_tree.skip_dirs)
            )
            repository.shallow_commits = work_tree.shallow_commits
        changed = changed_paths(repository, base, evidence_log, base_is_head=not ref)
        review = ChangeReview(base=base, changed=sorted(changed), reviewed=len(changed) <= MAX_CHANGED_FILES)
        if not review.reviewed:
            advice = "Try a nearer --base." if ref else "Stage a part of it, and use --staged."
            evidence_log.warn(f"It was not reviewed: the limit is {MAX_CHANGED_FILES} changed files. {advice}")
        elif changed:
            _fill_review(review, changed, brief, repository, folder, evidence_log, explain)
    review.warnings = evidence_log.warnings
    return review


def _fill_review(
    review: ChangeReview,
    changed: dict[str, str | None],
    brief: Brief | None,
    repository: Repository,
    folder: Path,
    evidence_log: EvidenceLog,
    explain: Explain,
) -> None:
    """Run the checks on the changed files, and put the findings, the commands and their evidence into `review`."""
    git = repository.git
    base = review.base
    with (
        open_index(repository, folder, evidence_log) as indexed,
        Snapshot(git, base, repository.skip_dirs) if git and base else nullcontext() as before,
    ):
        profile = current_profile(indexed, folder, evidence_log)
        code_first = sorted(changed, key=lambda path: indexed.index.kind_of(path) not in RANKED_KINDS)
        if any(map(indexed.is_editable, code_first[MAX_COMPARED_FILES:])):
            evidence_log.warn(
                f"Past the first {MAX_COMPARED_FILES} changed source files, "
                "only undefined and removed names were checked."
            )
        edits = read_edits({path: changed[path] for path in code_first}, before, repository)
        _warn_of_unread_files(edits, evidence_log)
        findings = run_checks(edits, set(changed), before, indexed, evidence_log)
        findings = best_per_file([*findings, *_planned_but_unchanged(brief, set(changed), findings, repository)])
        review.missing = [
            _to_report_item(finding, profile, indexed, evidence_log, explain) for finding in findings[:MAX_MISSING]
        ]
        review.commands = _commands_to_run(edits[:MAX_COMPARED_FILES], profile, indexed)
    # Number the cited evidence E1, E2, ... in the order of its first use.
    citing: list[Missing | Command] = [*review.missing, *review.commands]
    gathered = profile.evidence | evidence_log.evidence
    keys = dict.fromkeys(key for item in citing for key in item.evidence if key in gathered)
    names = {key: f"E{number}" for number, key in enumerate(keys, 1)}
    review.evidence = {name: gathered[key] for key, name in names.items()}
    for item in citing:
        item.evidence = [names[key] for key in item.evidence if key in names]


def _warn_of_unread_files(edits: list[Edit], evidence_log: EvidenceLog) -> None:
    """Warn of the changed files that could not be compared. Nobody expects that of a picture or an archive."""
    unread = [f"{edit.path} ({edit.problem.cause})" for edit in edits if edit.problem and not is_never_text(edit.path)]
    if unread:
        evidence_log.warn(f"Not read, so not checked: {listed(unread, 10)}.")


def _planned_but_unchanged(
    brief: Brief | None, changed: set[str], findings: list[DiffFinding], repository: Repository
) -> list[DiffFinding]:
    """Report the files that an earlier brief was sure the change would edit, and that it has not.

    Such a file is an alarm only if an agent chose it, or it is also among the review's top three findings.
    """
    entries = brief.scout.files if brief and brief.scout else []
    suspected = {finding.path for finding in findings[:3]}
    return [
        DiffFinding(
            path=entry.path,
            line=entry.line,
            cause=Cause.BRIEF,
            chance=ALARM_THRESHOLD if entry.chosen or entry.path in suspected else _RANKED_FILE_CHANCE,
            other=entry.why,
        )
        for entry in entries
        if entry.sure and entry.path not in changed and entry.path in repository
    ]


def _to_report_item(
    finding: DiffFinding, profile: Profile, repository: IndexedRepository, evidence_log: EvidenceLog, explain: Explain
) -> Missing:
    """Turn a finding into an item of the review, with its sentence and quotes of its lines and commit as evidence."""
    # Line 1 of the file, and line 0 of the origin, mean the whole file, so there is nothing to quote.
    places = [(finding.path, finding.line)] if finding.line > 1 else []
    if finding.origin and finding.origin[1]:
        places.append(finding.origin)
    evidence = [key for path, line in places for key in evidence_log.cite(path, repository.text(path), line)]
    evidence += evidence_log.cite_commit(finding.commit.sha, finding.commit.subject) if finding.commit else []
    migration_generator = find_migration_generator(profile) if finding.cause == Cause.MIGRATION else None
    generator = (
        migration_generator.command.command if migration_generator else generator_of(profile, repository, finding.path)
    )
    return Missing(
        path=finding.path,
        line=finding.line,
        why=explain(finding, generator),
        sure=finding.chance >= ALARM_THRESHOLD,
        evidence=evidence,
    )


def _commands_to_run(edits: list[Edit], profile: Profile, repository: IndexedRepository) -> list[Command]:
    """Choose the project's commands, such as tests and linters, that check the edited files."""
    named = NamedTests(repository, [file.path for file in repository.index.by_kind["test"]])
    present = [edit.path for edit in edits if not edit.is_deleted]
    tests = list(filter(is_test_case, present))
    code = [path for path in present if repository.is_editable(path)] or tests
    entries = [FileEntry(path=path, role="", why="", score=1, tests=[*tests, *named.tests_of(path)]) for path in code]
    commands = choose_commands(profile, ChangeScope(parse_request(""), entries, [])) if entries else []
    return [command for command in commands if command.relevant]


def run_checks(
    edits: Sequence[Edit],
    changed: set[str],
    before: Repository | None,
    repository: IndexedRepository,
    evidence_log: EvidenceLog,
) -> list[DiffFinding]:
    """Run every check on the edits, and return the likeliest finding for each file, likeliest first.

    Undefined and removed names are looked for in every edit. The other checks see only the first few dozen.
    """
    broken_names = [
        finding
        for finding in _broken_references(edits, before, repository)
        if not _may_have_moved(finding, edits, repository)
    ]
    edits = edits[:MAX_COMPARED_FILES]
    added_members = find_added_members(edits, repository)
    suspects = find_suspects(edits, added_members, changed, repository)
    chances = fitted_model("missing").chances(
        {path: suspect.features for path, suspect in suspects.items() if suspect.causes}
    )
    likely = islice(chances.items(), MAX_MISSING)
    findings = [
        *broken_names,
        *missing_migrations(added_members, changed, repository),
        *conventions.check_written_rules(edits, changed, repository, evidence_log),
        *(
            strongest_finding(suspects[path], chance, repository)
            for path, chance in likely
            if chance >= _MIN_CHANCE_REPORTED
        ),
        *conventions.missing_from_docs(added_members, changed, repository),
        *conventions.missing_completions(added_members, changed, repository),
        *conventions.missing_companion_files(edits, changed, repository),
    ]
    return best_per_file(findings)


def best_per_file(findings: Sequence[DiffFinding]) -> list[DiffFinding]:
    """Keep the likeliest finding for each file, likeliest first."""
    best: dict[str, DiffFinding] = {}
    for finding in sorted(findings, key=lambda finding: -finding.chance):
        best.setdefault(finding.path, finding)
    return list(best.values())


def find_added_members(edits: Sequence[Edit], repository: IndexedRepository) -> list[AddedMember]:
    """Find what the edits add to groups of like things, such as enum values or flags. Declarations come before uses.

    A newly used name counts only if it occurs in few files, since it is otherwise not new to the repository.
    """
    candidates = [added for edit in edits for added in added_members_in(edit, repository) if added.existing]
    kept = [
        added
        for added in candidates
        if not added.is_use or len(repository.files_containing(added.member.name)) <= len(edits)
    ]
    return sorted(kept, key=lambda added: added.is_use)[:_MAX_ADDED_MEMBERS]


def _may_have_moved(finding: DiffFinding, edits: Sequence[Edit], repository: IndexedRepository) -> bool:
    """Tell whether a name that seems removed may now be defined in a changed source file that could not be read."""
    if finding.cause != Cause.REMOVED:
        return False
    for edit in edits:
        if edit.problem and not edit.is_deleted and language_family(edit.path) == language_family(finding.path):
            try:
                if finding.name in repository.unmasked(edit.path, MANIFEST_SIZE_LIMIT):
                    return True
            except FileProblem:
                return True
    return False


def _broken_references(
    edits: Sequence[Edit], before: Repository | None, repository: IndexedRepository
) -> Iterator[DiffFinding]:
    """Run the checks for imports, templates and names that the edits leave pointing at nothing."""
    modules = ModuleResolver(repository)
    for edit in (edit for edit in edits if repository.index.kind_of(edit.path) in ("source", "test")):
        yield from undefined_names.undefined_imports(edit, modules, repository)
        if repository.index.kind_of(edit.path) == "source":
            yield from undefined_names.undefined_templates(edit, repository)
            yield from undefined_names.removed_but_used(edit, repository)
            if before:
                yield from undefined_names.moved_but_imported(edit, before, modules, repository)
