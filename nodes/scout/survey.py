"""The whole scout: a request and a repository in, a report out."""

import time
from functools import partial
from pathlib import Path

from configs.errors import InputError
from configs.options import Strategy
from configs.settings import Settings
from nodes.change_map.change_map import Guidance, map_change
from nodes.change_map.occurrences import find_ties
from nodes.code.code_map import CodeMap
from nodes.code.indexing import open_index
from nodes.common.evidence import Ledger
from nodes.common.wording import counted, listed_as_code
from nodes.common.words import inflection_prefix, terms, words
from nodes.project.facts import facts_from
from nodes.project.profile import Profile
from nodes.project.profiling import current_profile
from nodes.repository.indexed import IndexedRepository
from nodes.repository.repository import Repository
from nodes.scout.budget import Budget
from nodes.scout.close_reading import read_closely
from nodes.scout.folders import FolderOrder, key_files, top_folders, tree_of
from nodes.scout.gem_task import Assignment, assignment_for
from nodes.scout.neighbours import add_named_tests, add_neighbours
from nodes.scout.patterns import Tally
from nodes.scout.questions.answering import Progress, answer_request, confidence, overview_files, overview_observations
from nodes.scout.questions.question import Answer, Question, ScoutContext, read_question
from nodes.team.rules import find_rules
from state.findings import AmbiguousSibling, MissingPath, NoSourceCode
from state.ranked import FileFindings, Observation, Reading
from state.request import Request
from state.scout import ScoutReport, SearchRecord

# Filling the scout's report, around what the ranked pass finds.


SECONDS: dict[Strategy, int] = {"NEEDLE": 30, "SURVEY": 90, "PATTERN": 60, "BOUNDED": 45, "EXHAUSTIVE": 120}
_FOLDERS_SHOWN = 10
_TOP_FILES = 3
_ABOUT_A_CHANGE = ("new_files", "precedents", "precedents_agree", "shared_files", "pattern_changed", "already_exists")


class Reporting:
    """Builds the scout's report from the ranked files and the project's facts."""

    def __init__(
        self,
        question: Question,
        assignment: Assignment,
        repository: IndexedRepository,
        budget: Budget,
        ledger: Ledger,
        profile: Profile,
        more_terms: list[str],
        depth_limit: int,
    ) -> None:
        self._question, self._assignment, self._profile = question, assignment, profile
        self._repository, self._budget, self._ledger = repository, budget, ledger
        self._order = FolderOrder(repository, terms(" ".join([*question.names, *question.words, *more_terms])))
        self._key_files = key_files(repository, self._order)
        self._tree = tree_of(repository.paths, self._order.sources, depth_limit)
        self._tally = Tally(repository, ledger, profile.stack, self._order.paths)
        self._depth_limit = depth_limit
        self._code = CodeMap(repository, partial(budget.skim, repository), budget.take_search)

    def report(self, found: FileFindings, request: Request, whole: Repository) -> ScoutReport:
        question, repository, budget, ledger = self._question, self._repository, self._budget, self._ledger
        budget.deadline = min(budget.deadline, time.monotonic() + SECONDS[question.strategy])
        report = _report_of(found, question, self._assignment)
        report.key_files, report.tree = self._key_files, self._tree
        if question.is_overview and not report.files:
            report.files = overview_files(report.key_files, repository, ledger)
        for name, value in facts_from(self._profile, request, whole, report.files, ledger, report.new_files):
            setattr(report, name, value)
        if not question.seeks_a_place:
            report.rules = find_rules(request, whole, report.files, ledger)
        context = ScoutContext(question, report.files, self._order, self._code, repository, budget, ledger)
        self._explore(report, context)
        report.files_scanned, report.files_total = repository.index.files_searched, len(repository.paths)
        report.root, report.has_git = whole.root.name, whole.git is not None
        report.unsettled += [MissingPath(path=path) for path in report.missing_paths]
        report.unsettled += [
            AmbiguousSibling(chosen=sibling.name, others=sibling.namesakes)
            for sibling in report.siblings
            if sibling.namesakes
        ]
        report.ties = (
            find_ties(report.subjects, report.occurrences, self._code, ledger) if not question.is_question else []
        )
        report.located = (bool(report.files) and (found.located or question.is_question)) or report.kind == "greenfield"
        if report.kind == "greenfield":
            empty = NoSourceCode(files=report.files_total, has_git=report.has_git)
            report.observations.insert(0, Observation(finding=empty))
        return report

    def _explore(self, report: ScoutReport, context: ScoutContext) -> None:
        """What answers the request comes first, so that a small budget is spent on it."""
        answer = answer_request(report, context, self._assignment)
        self._assignment.verify(context.repository, context.budget)
        add_named_tests(report.files, context.code)
        # A change request gets one hop in any mode; a question only in the mode that maps relationships.
        if not context.question.is_question or report.mode == "deep":
            callees = add_neighbours(report.files, context.code, context.repository, context.budget, context.ledger)
            report.hops = report.hops or callees
        unreached = read_closely(
            report, context.repository, context.budget, self._order, self._tally, self._depth_limit
        )
        report.patterns = self._tally.patterns(report.files)
        report.search.findings_seen = len(self._order.paths) + self._tally.instances
        if context.question.is_overview and not answer.observations:
            report.observations = overview_observations(
                context.order, report.patterns, context.repository, context.ledger
            )
        _record(report, context, answer)
        _tell_shortfall(report, context, unreached)


def _report_of(found: FileFindings, question: Question, assignment: Assignment) -> ScoutReport:
    left_out = _ABOUT_A_CHANGE if question.seeks_a_place else _ABOUT_A_CHANGE[-1:] if question.is_question else ()
    kept = {name: value for name, value in found if name not in left_out}
    search = SearchRecord(
        is_question=question.is_question,
        strategy_reason=question.reason,
        scope=question.scope,
        terms=[*question.names, *question.words],
    )
    return ScoutReport(**kept, strategy=question.strategy, mode=assignment.mode, task=assignment.echo, search=search)


def _record(report: ScoutReport, context: ScoutContext, answer: Answer) -> None:
    record, budget = report.search, context.budget
    progress = _progress(report, context, answer)
    points, record.confidence_notes = confidence(report.mode, progress)
    record.confidence, record.answered = points / 100, progress.answered
    reasons = [answer.stop_reason, record.stop_reason] if not budget.cut_short else [budget.cut_short]
    record.stop_reason = "; ".join(filter(None, reasons)) or "the question names nothing to look for"
    record.folders = context.order.best(_FOLDERS_SHOWN)
    record.budget = budget.spending()
    record.findings_kept = len(report.key_files) + len(report.patterns)


def _progress(report: ScoutReport, context: ScoutContext, answer: Answer) -> Progress:
    """Count what the scout has found, for its confidence."""
    question, repository = context.question, context.repository
    needs_answer = question.is_question and not question.is_overview
    answered = answer.answered or (not needs_answer and bool(report.files))
    text = "\n".join(repository.read(entry.path) or "" for entry in report.files[:_TOP_FILES] if answered).lower()
    asked = [word for name in [*question.names, *question.words] for word in words(name)]
    patterns = [pattern for pattern in report.patterns if pattern.confidence != "LOW"]
    return Progress(
        answered=answered,
        components=len(answer.observations) + len(patterns) if answered else 0,
        documented=bool(report.stack.dependencies or repository.named("ARCHITECTURE.md")),
        coverage_percent=100 * sum(inflection_prefix(word) in text for word in asked) // len(asked) if asked else 0,
        items=sum(len(match.lines) or 1 for match in answer.matches),
        hops=len(answer.hops),
        unblocked=answered and report.search.rounds > 1,
        critical_question=not answered,
    )


def _tell_shortfall(report: ScoutReport, context: ScoutContext, unreached: list[str]) -> None:
    repository, budget, ledger = context.repository, context.budget, context.ledger
    if unreached:
        folders = listed_as_code(list(top_folders(unreached)), 3)
        cause = budget.cut_short or "past the budget for close reading"
        ledger.record_not_covered(f"close reading of {counted(len(unreached), 'file')} in {folders} ({cause})")
    elif budget.cut_short and not budget.is_cut_reported:
        ledger.record_not_covered(f"further searches and hops ({budget.cut_short})")
    within = tuple(f"{folder}/" for folder in repository.scope)
    closed = [f"{folder.rstrip('/')}/" for folder in repository.listing.unreadable_folders]
    closed = [f for f in closed if f.startswith(within or "") and not repository.skip_dirs.intersection(f.split("/"))]
    if closed:
        ledger.record_not_covered(f"{listed_as_code(closed, 3)} (cannot be read; inspect by hand)")
    report.timed_out = budget.timed_out
    report.partial, report.inspect_by_hand = report.timed_out or bool(closed), closed
    if report.timed_out:
        unindexed = [path for path in repository.paths if path not in repository.index.by_path]
        unseen = sorted(unindexed + unreached, key=lambda path: -context.order.score_of(path))
        places = list(top_folders(unseen))[:_FOLDERS_SHOWN] or [entry.path for entry in report.files[:3]]
        report.inspect_by_hand += places


def survey(
    request: Request,
    repository: Repository,
    settings: Settings,
    folder: Path,
    ledger: Ledger,
    *,
    reading: Reading | None = None,
) -> ScoutReport:
    """Files and matches come from the scope alone. The stack and the rules are the whole project's, and hold there."""
    started, options, scout = time.monotonic(), settings.options, settings.research.scout
    deadline = started + scout.timeout_seconds
    question = read_question(request, options, repository)
    scoped, whole = repository.within(question.scope), _whole(repository)
    assignment = assignment_for(options, scoped, ledger)
    reading = reading or Reading()
    terms = [*options.terms, *reading.terms, *assignment.extra_terms]
    reading = reading.model_copy(update={"terms": terms, "like": list(dict.fromkeys([*reading.like, *options.like]))})
    with open_index(scoped, folder, ledger, deadline) as indexed:
        profile = current_profile(indexed, folder, ledger, whole)
        found = FileFindings()
        has_subject = not (question.is_overview or question.asks_for_library)
        if has_subject or reading != Reading() or assignment.shortlist:
            guidance = Guidance(reading, assignment.shortlist, options.semantic, question.is_question)
            found = map_change(_to_rank(request, question), indexed, ledger, guidance)
        budget = Budget(
            deadline,
            assignment.limits,
            scout.max_files_analyzed,
            timed_out=indexed.index.timed_out,
            trusted=assignment.trusted,
        )
        report = Reporting(question, assignment, indexed, budget, ledger, profile, terms, scout.depth_limit).report(
            found, request, whole
        )
    if whole.git_problem:
        ledger.warn(f"git cannot read the repository, so its history is not used: {whole.git_problem}")
    report.duration_ms = round((time.monotonic() - started) * 1000)
    return report


def _whole(repository: Repository) -> Repository:
    if not repository.scope:
        return repository
    whole = Repository(repository.root, repository.skip_dirs)
    try:
        return whole if whole.paths else repository
    except InputError:
        return repository  # It is past the limit of files, which is what the scope was given for.


def _to_rank(request: Request, question: Question) -> Request:
    """The words that only ask, such as "trace" or "convention", would be searched for and reported as absent."""
    if not question.is_question:
        return request
    subject = " ".join([*(f"`{name}`" for name in question.names), *question.words])
    searched = "\n".join([subject, *request.searched.strip().split("\n")[1:]])
    return request.model_copy(update={"searched": searched, "title": subject, "plain_title": subject, "target": None})
