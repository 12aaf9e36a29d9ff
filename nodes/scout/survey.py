"""The whole scout: a request and a repository in, a report out."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from configs.errors import InputError
from configs.settings import Settings
from nodes.common.evidence.ledger import Ledger
from nodes.project.refreshing import ComingProfile
from nodes.ranking.aside import Asked, ComingFindings
from nodes.repository.index.index import open_index
from nodes.repository.repository import Repository
from nodes.scout.inquiry.question import Question, read_question
from nodes.scout.inquiry.task import assignment_for
from nodes.scout.reading.reader import Budget, Reader
from state.request import Request
from state.scout import ScoutReport


def survey(
    request: Request,
    repository: Repository,
    settings: Settings,
    folder: Path,
    ledger: Ledger,
    *,
    extra_terms: Sequence[str] = (),
    meanwhile: Callable[[], object] = lambda: None,
) -> ScoutReport:
    """Files and matches come from the scope alone. The stack and the rules are the whole project's, and hold there.

    `meanwhile` is the caller's own work, for the time in which another core may be ranking the files.
    """
    started, options, scout = time.monotonic(), settings.options, settings.research.scout
    deadline = started + scout.timeout_seconds
    question = read_question(request, options, repository)
    scoped, whole = repository.within(question.scope), _whole(repository)
    assignment = assignment_for(options, scoped, ledger)
    more_terms = [*extra_terms, *assignment.extra_terms]
    asked = Asked(_to_rank(request, question), more_terms, assignment.shortlist, options.semantic)
    has_subject = not question.is_overview or more_terms or assignment.shortlist
    findings = ComingFindings(asked if has_subject else None, scoped, folder, deadline)
    coming = ComingProfile(whole, folder, ledger)
    with open_index(scoped, folder, ledger, deadline, may_postpone=not question.is_question) as index:
        findings.begin(index)
        from nodes.scout.reporting import Reporting  # Half of the scout's code, loaded while the files are ranked.

        meanwhile()
        profile = coming.finish(index)
        budget = Budget(deadline, assignment.limits, scout.max_files_analyzed, timed_out=index.timed_out)
        reader = Reader(scoped, index, budget, ledger, assignment.trusted)
        reporting = Reporting(question, assignment, reader, profile, more_terms, scout.depth_limit)
        reporting.read_ahead(findings.leaders())
        report = reporting.report(findings.result(index, ledger), request, whole)
        report.absences = findings.confirmed(report.absences, index, ledger)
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
    return Request(text=request.text, searched="\n".join([subject, *request.searched.strip().split("\n")[1:]]))
