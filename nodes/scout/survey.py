"""The whole scout: a request and a repository in, a report out."""

import time
from pathlib import Path

from configs.errors import InputError
from configs.settings import Settings
from nodes.change.mapping import Guidance, map_change
from nodes.code.indexing import open_index
from nodes.common.evidence.ledger import Ledger
from nodes.project.profiling import current_profile
from nodes.repository.repository import Repository
from nodes.scout.budget import Budget
from nodes.scout.inquiry.question import Question, read_question
from nodes.scout.inquiry.task import assignment_for
from nodes.scout.reporting import Reporting
from state.change import Reading
from state.ranked import FileFindings
from state.request import Request
from state.scout import ScoutReport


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
