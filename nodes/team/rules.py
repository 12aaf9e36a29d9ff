"""The team's written rules that bear on one change."""

from nodes.common.evidence.ledger import Ledger
from nodes.common.words import terms
from nodes.repository.repository import Repository
from nodes.team.rulebook.change import Change
from nodes.team.rulebook.decisions import decision_in
from nodes.team.rulebook.files import rule_files
from nodes.team.rulebook.owners import owner_rules
from nodes.team.rulebook.rule_relevance import ENOUGH, Candidate, candidates_in
from state.findings import WrittenRule
from state.project import Rule
from state.ranked import FileEntry
from state.request import Request

MOST_RULES = 5


def find_rules(request: Request, repository: Repository, files: list[FileEntry], ledger: Ledger) -> list[Rule]:
    """Blockers first, then the rules that bear most, then who reviews the likely files."""
    change = Change(request, repository, files)
    found: list[Candidate] = []
    for file in rule_files(repository, change.paths, ledger):
        if not file.decision:
            found += candidates_in(file, change)
            continue
        if (decision := decision_in(file, change)) and decision.points >= ENOUGH:
            found.append(decision)
    owners = [] if change.is_question else owner_rules(repository, change.paths[:3], ledger)
    return [_rule(candidate, ledger) for candidate in _best(found, MOST_RULES - bool(owners))] + owners


def _best(found: list[Candidate], limit: int) -> list[Candidate]:
    """Few on one subject, and nothing twice, though teams restate their rules for each tool."""
    kept: list[Candidate] = []
    for candidate in sorted(found, key=lambda candidate: (not candidate.blocker, -candidate.points)):
        enough = candidate.subject and sum(other.subject == candidate.subject for other in kept) >= candidate.most
        if len(kept) < limit and not enough and not any(_repeats(candidate, other) for other in kept):
            kept.append(candidate)
    return kept


def _repeats(one: Candidate, other: Candidate) -> bool:
    if one.file.path == other.file.path and other.first <= one.first <= other.last:
        return True
    if len(_code_terms(one.text) & _code_terms(other.text)) >= 3 and not one.blocker:
        return True
    ours, theirs = set(terms(one.text)), set(terms(other.text))
    if one.file.path == other.file.path:
        return len(ours & theirs) >= 0.8 * len(ours | theirs)
    shorter = min(len(ours), len(theirs))
    return ours == theirs or len(ours & theirs) >= max(0.75 * shorter, 5)


def _code_terms(text: str) -> set[str]:
    """The words of the code that a rule names, but not of its paths, on which many rules may be made."""
    return set(terms(" ".join(span for span in text.split("`")[1::2] if "/" not in span)))


def _rule(candidate: Candidate, ledger: Ledger) -> Rule:
    file = candidate.file
    evidence = ledger.cite(file.path, file.text, candidate.first, candidate.last)
    finding = candidate.finding or WrittenRule(words=candidate.text, path=file.path, line=candidate.first)
    return Rule(finding=finding, path=file.path, blocker=candidate.blocker, evidence=evidence)
