"""From a request to the map of its change."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from nodes.change_map.file_scores import file_chances, main_files
from nodes.change_map.located import RequestCoverage, is_located, unmatched_phrases
from nodes.change_map.new_members import family_joined, new_names, propose_files
from nodes.change_map.occurrences import OccurrenceFinder, find_occurrences, find_subjects
from nodes.change_map.related_tests import add_tests
from nodes.change_map.siblings import (
    Example,
    TracedSibling,
    as_sibling,
    example_of,
    find_named_member,
    likely_change,
    names_its_owner,
)
from nodes.common.evidence import Ledger
from nodes.ranking.entries import RankingResult, Reason
from nodes.ranking.report import findings_of, rank_request
from nodes.ranking.semantic import rerank
from nodes.repository.indexed import IndexedRepository
from state.findings import HasSibling, NamedForSibling
from state.ranked import MAX_SIBLINGS, AgentChoices, FileFindings
from state.request import Purpose, Request

# The reasons that siblings give to list a file, each with the line to edit.


def reasons_from(footprints: Sequence[TracedSibling], result: RankingResult) -> dict[str, Reason]:
    """Give a reason for each ranked file that has a sibling, in the spelling that the file has. The first one wins."""
    reasons: dict[str, Reason] = {}
    for footprint in reversed(footprints):
        name = footprint.member.name
        for path, site in footprint.sites.items():
            if path in result.ranking.files:
                finding = NamedForSibling(sibling=name) if site.is_own else HasSibling(spelling=site.spelling)
                reasons[path] = Reason(finding, site.line)
    return reasons


SURE = 0.7
"""The chance from which a file is called sure. docs/figures.md says how often that is right."""

_MIN_LISTED_CHANCE = 0.04
_MIN_LISTED_SHARE = 0.001
_MAIN_FILE_CHANCE = 0.5  # The file with most of a term's lines changes a little more often than this.
_CHOSEN_SHARE = 0.7


@dataclass
class Guidance:
    """What the caller, a task or a reader adds to the request."""

    reading: AgentChoices = field(default_factory=AgentChoices)
    shortlist: Sequence[str] = ()
    semantic: bool = False
    is_question: bool = False


def map_change(request: Request, repository: IndexedRepository, ledger: Ledger, guidance: Guidance) -> FileFindings:
    while True:
        rebuilds = repository.index.rebuilds
        try:
            findings = _map(request, repository, ledger, guidance)
            findings.occurrences = find_occurrences(
                request, guidance.reading.terms, OccurrenceFinder(repository, ledger)
            )
            findings.subjects = find_subjects(findings.occurrences)
        except KeyError:
            if repository.index.rebuilds == rebuilds:
                raise
        if (
            repository.index.rebuilds == rebuilds
        ):  # Otherwise damage came to light on the way, and the ids have changed.
            return findings


def _map(request: Request, repository: IndexedRepository, ledger: Ledger, guidance: Guidance) -> FileFindings:
    reading, purpose = guidance.reading, request.purpose
    result = rank_request(request, repository, reading.terms, guidance.shortlist)
    if guidance.semantic:
        result = result.with_order(rerank(result.query, result.ranking, repository))
    result = result.with_order(_with_chosen_files_first(result, repository, reading))
    given, unknown = _given_examples(reading.like, result, repository)
    if not given and (guidance.is_question or not result.is_grounded):
        return findings_of(request, result, repository, ledger, reading, unmatched=unknown)
    coverage = RequestCoverage(result, repository)
    located = bool(given or reading.files) or is_located(coverage, result, repository)

    is_change = not (guidance.is_question or request.is_question or request.upgrades)
    adds = purpose in (Purpose.FEATURE, Purpose.ADJUSTMENT)
    may_create = is_change and purpose not in (Purpose.BUG, Purpose.TIDYING, Purpose.UPGRADE)
    names = new_names(request, repository) if may_create else []
    if given:
        names = [name for name in names if not name.may_be_adjective]
    examples = given[:MAX_SIBLINGS]
    if located and not given and not request.is_repair and (joined := family_joined(names, result, repository)):
        names, examples = [joined[0]], [example_of(joined[1], repository)]
    followed = [example.footprint for example in given or examples]
    chances = file_chances(result, repository, followed, reading.terms)
    if followed or reading.terms or reading.files:
        listed = _by_probability(result.ranking.files, chances, main_files(reading.terms, repository))
        result = result.with_order(listed, runners_up=[path for path in chances if path not in listed])
    else:  # With no hint, the ranking's own order is as good on new repositories.
        result = result.with_order(result.ranking.files, runners_up=list(result.ranking.files))

    reasons = reasons_from(followed, result)
    likely = likely_change(examples, chances) if adds or given else None
    found = findings_of(request, result, repository, ledger, reading, reasons, likely, unknown)
    for entry in found.files:
        entry.sure = entry.sure or (located and not reading.files and chances.get(entry.path, 0) >= SURE)
    footprints = [example.footprint for example in examples]
    add_tests(found.files, footprints, result, repository)
    found.siblings = [as_sibling(example, repository, ledger) for example in examples]
    if may_create:
        found.new_files = propose_files(footprints, names[0].written if len(names) == 1 else None, ledger, repository)
    found.located = found.located and located
    found.unmatched += [] if found.located else unmatched_phrases(coverage, result)
    return found


def _given_examples(
    names: Sequence[str], result: RankingResult, repository: IndexedRepository
) -> tuple[list[Example], list[str]]:
    """Find what each name means. Also list the names that mean nothing here."""
    found = {name: find_named_member(name, result.ranking.files, repository) for name in names}
    distinct = {each[0]: (name, each) for name, each in found.items() if each}
    examples = [
        Example(TracedSibling(*each, repository), repository, names_owner=names_its_owner(name))
        for name, each in distinct.values()
    ]
    return examples, [name for name, each in found.items() if not each]


def _with_chosen_files_first(
    result: RankingResult, repository: IndexedRepository, reading: AgentChoices
) -> dict[str, float]:
    """Give the ranking's shares with the files that an agent chose in the lead, and without those that it dropped."""
    chosen = {
        file.path: 1 / place for place, file in enumerate(reading.files, 1) if file.path in repository.index.by_path
    }
    left = 1 - _CHOSEN_SHARE if chosen else 1
    beliefs = {path: belief * left for path, belief in result.ranking.files.items() if path not in reading.drop}
    beliefs |= {
        path: beliefs.get(path, 0) + _CHOSEN_SHARE * share / sum(chosen.values()) for path, share in chosen.items()
    }
    return dict(sorted(beliefs.items(), key=lambda pair: -pair[1])) if chosen else beliefs


def _by_probability(shares: dict[str, float], chances: dict[str, float], first: Sequence[str]) -> dict[str, float]:
    """Give the files that are likely enough to list, with their probabilities. Those of `first` lead."""
    kept = {path: max(chances.get(path, 0), _MAIN_FILE_CHANCE) for path in first}
    for path, chance in chances.items():
        if chance >= _MIN_LISTED_CHANCE or shares.get(path, 0) >= _MIN_LISTED_SHARE:
            kept.setdefault(path, chance)
    return kept
