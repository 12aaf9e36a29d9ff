"""The spec review by rules: what this repository makes worth asking about this request."""

from nodes.common.evidence.ledger import Ledger
from nodes.project.ecosystems.locked import find_locked
from nodes.repository.indexed import IndexedRepository
from nodes.repository.repository import Repository
from nodes.review.checklists.facts import Facts
from nodes.review.checklists.library import Research, load_library
from nodes.review.checklists.selection import Applied, applicable
from state.evidence import Statement
from state.request import Request
from state.research import Topic, TopicResult
from state.review import SpecFindings
from state.scout import ScoutReport

MOST = {"question": 5, "gap": 3, "edge_case": 3}


def package_questions(
    request: Request, repository: IndexedRepository, report: ScoutReport, decided: list[str]
) -> list[Topic]:
    """What the items that apply would ask of the packages that this project locks."""
    library = load_library()
    items = _kept(request, decided, Facts(library.facts, repository, report))
    names = dict.fromkeys(applied.item.research for applied in items if applied.item.research)
    return [topic for name in names if (topic := _topic(library.research[name], repository))]


def review_spec(
    request: Request,
    repository: IndexedRepository,
    report: ScoutReport,
    research: list[TopicResult],
    decided: list[str],
    ledger: Ledger,
) -> SpecFindings:
    """Return the questions, gaps and edge cases of the checklists that apply, each with its evidence."""
    facts = Facts(load_library().facts, repository, report)
    findings = SpecFindings()
    lists = {"question": findings.questions, "gap": findings.gaps, "edge_case": findings.edge_cases}
    for applied in _kept(request, decided, facts):
        evidence = [key for fact in applied.facts.values() for key in facts.cite(fact, ledger)]
        evidence += _answer(applied, research)
        lists[applied.item.kind].append(Statement(text=applied.text, evidence=list(dict.fromkeys(evidence))))
    return findings


def _kept(request: Request, decided: list[str], facts: Facts) -> list[Applied]:
    kept: list[Applied] = []
    for applied in applicable(request, decided, load_library().checklists, facts):
        if sum(other.item.kind == applied.item.kind for other in kept) < MOST[applied.item.kind]:
            kept.append(applied)
    return kept


def _topic(research: Research, repository: Repository) -> Topic | None:
    for ask in research.ask:
        if dependency := find_locked(repository, ask.ecosystem, ask.package):
            return Topic(
                question=ask.question,
                kind="docs",
                subject=research.subject,
                ecosystem=ask.ecosystem,
                package=dependency.name,
                version=dependency.version,
                locked=True,
                declared=dependency.declared,
                public=dependency.origin == "registry",
                reason="an item of the spec review depends on it",
            )
    return None


def _answer(applied: Applied, results: list[TopicResult]) -> list[str]:
    """The evidence of the best finding on the item's question for a package."""
    if not applied.item.research:
        return []
    questions = {ask.question for ask in load_library().research[applied.item.research].ask}
    answered = (result for result in results if result.question in questions and result.findings)
    return next((result.findings[0].evidence[:1] for result in answered), [])
