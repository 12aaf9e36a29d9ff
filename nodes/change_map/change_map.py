"""Turn a request into the map of its change: the files to edit, the siblings to copy and the files to create.

A sibling is an existing thing of the kind that the request adds, such as another integration or another field.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from nodes.change_map.file_scores import main_files, score_files
from nodes.change_map.located import RequestCoverage, is_located, unmatched_phrases
from nodes.change_map.new_members import family_to_join, new_names, propose_files
from nodes.change_map.occurrences import OccurrenceFinder, find_occurrences, find_subjects
from nodes.change_map.related_tests import attach_tests
from nodes.change_map.siblings import (
    TracedSibling,
    describe_sibling,
    find_named_member,
    is_qualified,
    likely_change,
    pick_sibling,
)
from nodes.common.evidence import EvidenceLog
from nodes.ranking.entries import RankingResult, Reason
from nodes.ranking.report import findings_of, rank_request
from nodes.ranking.semantic import rerank
from nodes.repository.indexed import IndexedRepository
from state.findings import HasSibling, NamedForSibling
from state.ranked import MAX_SIBLINGS, AgentChoices, FileFindings
from state.request import Purpose, Request

SURE_PROBABILITY = 0.7
"""The probability from which a file is called sure. docs/figures.md says how often that is right."""

_MIN_LISTED_PROBABILITY = 0.04
_MIN_LISTED_SHARE = 0.001
_MAIN_FILE_PROBABILITY = 0.5  # The file with most of a term's lines changes a little more often than this.
_CHOSEN_SHARE = 0.7  # The part of the ranking's total score that goes to the files that an agent chose.


@dataclass
class SearchHints:
    """The hints and settings that accompany a request."""

    reading: AgentChoices = field(default_factory=AgentChoices)
    """An agent's hints: search terms, existing things to copy, and files to list or to drop."""

    shortlist: Sequence[str] = ()
    """Files to rank even if no signal puts them forward."""

    semantic: bool = False
    """Whether an embedding model reorders the top files."""
    is_question: bool = False


def map_change(
    request: Request, repository: IndexedRepository, evidence_log: EvidenceLog, search_hints: SearchHints
) -> FileFindings:
    """Find the files that a request changes, and where its names occur.

    If the index turns out to be damaged and rebuilds itself on the way, its ids change, so the work starts again.
    """
    while True:
        rebuilds = repository.index.rebuilds
        try:
            findings = _find_files(request, repository, evidence_log, search_hints)
            findings.occurrences = find_occurrences(
                request, search_hints.reading.terms, OccurrenceFinder(repository, evidence_log)
            )
            findings.subjects = find_subjects(findings.occurrences)
        except KeyError:
            if repository.index.rebuilds == rebuilds:
                raise
        if repository.index.rebuilds == rebuilds:
            return findings


def _find_files(
    request: Request, repository: IndexedRepository, evidence_log: EvidenceLog, search_hints: SearchHints
) -> FileFindings:
    """Rank the files for a request, then add the existing things to copy (siblings), tests and files to create."""
    hints = search_hints.reading
    result = rank_request(request, repository, hints.terms, search_hints.shortlist)
    if search_hints.semantic:
        result = result.with_order(rerank(result.query, result.ranking, repository))
    result = result.with_order(_with_chosen_files_first(result, repository, hints))
    given, unknown_names = _trace_given_siblings(hints.like, result, repository)
    if not given and (search_hints.is_question or not result.is_grounded):
        return findings_of(request, result, repository, evidence_log, hints, unmatched=unknown_names)
    coverage = RequestCoverage(result, repository)
    located = bool(given or hints.files) or is_located(coverage, result, repository)

    # Choose the things to copy: those that the caller gave, or one of the kind that a new name joins.
    is_change = not (search_hints.is_question or request.is_question or request.upgrades)
    may_create = is_change and request.purpose not in (Purpose.BUG, Purpose.TIDYING, Purpose.UPGRADE)
    names = new_names(request, repository) if may_create else []
    siblings = given[:MAX_SIBLINGS]
    if given:
        names = [name for name in names if not name.may_be_adjective]
    elif located and not request.is_repair and (joined := family_to_join(names, result, repository)):
        new_name, family = joined
        names = [new_name]
        siblings = [pick_sibling(family, repository)]

    # Score the files again, now with the things to copy and the terms.
    all_siblings = given or siblings
    probabilities = score_files(result, repository, all_siblings, hints.terms)
    if all_siblings or hints.terms or hints.files:
        listed = _files_to_list(result.ranking.files, probabilities, main_files(hints.terms, repository))
        result = result.with_order(listed, runners_up=[path for path in probabilities if path not in listed])
    else:  # With no hint, the ranking's own order is as good on new repositories.
        result = result.with_order(result.ranking.files, runners_up=list(result.ranking.files))

    reasons = _sibling_reasons(all_siblings, result)
    adds_something = request.purpose in (Purpose.FEATURE, Purpose.ADJUSTMENT)
    likely = likely_change(siblings, probabilities) if adds_something or given else None
    findings = findings_of(request, result, repository, evidence_log, hints, reasons, likely, unknown_names)
    for entry in findings.files:
        if located and not hints.files and probabilities.get(entry.path, 0) >= SURE_PROBABILITY:
            entry.sure = True
    attach_tests(findings.files, siblings, result, repository)
    findings.siblings = [describe_sibling(sibling, repository, evidence_log) for sibling in siblings]
    if may_create:
        only_name = names[0].written if len(names) == 1 else None
        findings.new_files = propose_files(siblings, only_name, evidence_log, repository)
    findings.located = findings.located and located
    if not findings.located:
        findings.unmatched += unmatched_phrases(coverage, result)
    return findings


def _sibling_reasons(siblings: Sequence[TracedSibling], result: RankingResult) -> dict[str, Reason]:
    """Return a reason to list each ranked file in which a thing to copy occurs, with the line. The first one wins."""
    reasons: dict[str, Reason] = {}
    for sibling in reversed(siblings):
        name = sibling.member.name
        for path, place in sibling.places.items():
            if path in result.ranking.files:
                finding = NamedForSibling(sibling=name) if place.is_own_file else HasSibling(spelling=place.spelling)
                reasons[path] = Reason(finding, place.line)
    return reasons


def _trace_given_siblings(
    names: Sequence[str], result: RankingResult, repository: IndexedRepository
) -> tuple[list[TracedSibling], list[str]]:
    """Return the things to copy that the caller named with `--like`, and the names that match nothing in the
    repository.
    """
    siblings = {}  # By member, since two names may mean the same one.
    unknown_names = []
    for name in dict.fromkeys(names):
        if match := find_named_member(name, result.ranking.files, repository):
            member, family = match
            siblings[member] = TracedSibling(member, family, repository, is_bare_name=not is_qualified(name))
        else:
            unknown_names.append(name)
    return list(siblings.values()), unknown_names


def _with_chosen_files_first(
    result: RankingResult, repository: IndexedRepository, reading: AgentChoices
) -> dict[str, float]:
    """Return the ranking's scores, raised for the files that an agent chose, and without those that it dropped."""
    chosen = {
        file.path: 1 / rank for rank, file in enumerate(reading.files, 1) if file.path in repository.index.by_path
    }
    unchosen_share = 1 - _CHOSEN_SHARE if chosen else 1
    scores = {path: score * unchosen_share for path, score in result.ranking.files.items() if path not in reading.drop}
    scores |= {
        path: scores.get(path, 0) + _CHOSEN_SHARE * share / sum(chosen.values()) for path, share in chosen.items()
    }
    return dict(sorted(scores.items(), key=lambda pair: -pair[1])) if chosen else scores


def _files_to_list(shares: dict[str, float], probabilities: dict[str, float], first: Sequence[str]) -> dict[str, float]:
    """Return the files that are likely enough to list, with their probabilities. The files in `first` come first."""
    kept = {path: max(probabilities.get(path, 0), _MAIN_FILE_PROBABILITY) for path in first}
    for path, probability in probabilities.items():
        if probability >= _MIN_LISTED_PROBABILITY or shares.get(path, 0) >= _MIN_LISTED_SHARE:
            kept.setdefault(path, probability)
    return kept
