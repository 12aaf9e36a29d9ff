"""What a model is told of the request and of the run so far."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from configs.agents import AgentSet
from nodes.agents.models.model import Model, Prompts
from nodes.briefs import page_repository
from nodes.briefs.page_repository import occurrence_items
from nodes.briefs.page_research import topic_label
from nodes.common.wording import one_line
from state.evidence import Statement
from state.research import Finding, Topic
from state.run import RunState
from state.scout import ScoutReport

# What every step by a model works with.


@dataclass(frozen=True)
class Panel:
    model: Model
    prompts: Prompts
    agents: AgentSet


_REQUEST_LIMIT = 3000
_MOST_FACTS = 24


def request_of(state: RunState) -> str:
    """Of a long request both ends, since a trace has its point at the end."""
    ruled_out = f"\nRuled out: {'; '.join(state.parsed.ruled_out)}" if state.parsed.ruled_out else ""
    text, half = state.parsed.searched.strip() + ruled_out, _REQUEST_LIMIT // 2
    return text if len(text) <= _REQUEST_LIMIT else f"{text[:half]}\n…\n{text[-half:]}"


def question_shown(topic: Topic) -> str:
    library = " ".join(filter(None, [topic.package, topic.version]))
    return f"{topic.question}\n(Asked of the library {library}.)" if library else topic.question


def known_of(state: RunState) -> str:
    """What is so, but has no quote to cite."""
    lines = [f"Decided: {decision}" for decision in state.settings.options.decided]
    if report := state.scout:
        stack = report.stack
        parts = [f"{entry.name} {entry.version or ''}".strip() for entry in stack.frameworks[:4]]
        parts += [entry.name for entry in stack.languages[:2]] + [entry.label for entry in stack.databases[:3]]
        lines += [f"The project uses {', '.join(parts)}."] if parts else []
        lines += map_of(state).split("\n")
        lines += [f"Not found in the repository: {', '.join(absence.terms)}." for absence in report.absences[:6]]
    lines += [
        f"Research found nothing on: {topic_label(result)}" for result in state.research if result.status == "gap"
    ]
    return "\n".join(one_line(line, 400) for line in lines)


def map_of(state: RunState) -> str:
    """What the page will show of the repository."""
    if not (report := state.scout):
        return ""
    lines = [item.text for item in [*occurrence_items(report), *page_repository.sibling_items(report)]]
    lines += [f"It may exist already: {report.already_exists.text}"] if report.already_exists else []
    lines += [f"Suggested: {item.text}" for item in page_repository.file_items(report)]
    lines += [f"Precedent {each.commit[:8]} {each.subject}: {', '.join(each.files[:6])}" for each in report.precedents]
    lines += [f"Rule: {rule.text}" for rule in report.rules[:5]]
    return "\n".join(one_line(line, 400) for line in lines)


def is_settled(topic: Topic, finding: Finding) -> bool:
    """Code worked it out from a release or an advisory, so a model may neither reword nor drop it."""
    is_release_fact = topic.purpose != "usage" and finding.source == "packages"
    return finding.blocker or finding.deprecated or finding.source == "advisories" or is_release_fact


def facts_of(state: RunState) -> list[Statement]:
    """The best of what was found, without any finding that the critic still objects to."""
    disputed = {(objection.topic, objection.finding) for objection in state.review.open}
    kinds: list[Sequence[Statement]] = [
        [
            Statement(
                text=f"{topic_label(result)}: {each.text}" if result.package else each.text, evidence=each.evidence
            )
            for rank, each in enumerate(result.findings)
            if (result.id, rank) not in disputed
        ]
        for result in state.research
    ]
    kinds = [*(_local_facts(state.scout) if state.scout else []), state.verified.claims, *kinds, state.lessons]
    in_turn = (fact for row in zip_longest(*kinds) for fact in row if fact and fact.evidence)
    return list(in_turn)[:_MOST_FACTS]


def _local_facts(report: ScoutReport) -> Iterator[Sequence[Statement]]:
    yield [*filter(None, [report.already_exists]), *report.observations[:3]]
    yield [Statement(text=item.text, evidence=item.evidence) for item in page_repository.sibling_items(report)[:1]]
    yield [
        Statement(text=f"`{file.path}` ({file.role}) {file.why}", evidence=file.evidence) for file in report.files[:5]
    ]
    yield [Statement(text=item.text, evidence=item.evidence) for item in occurrence_items(report)]
    yield sorted(report.rules, key=lambda rule: not rule.blocker)[:4]
    yield [constraint for constraint in report.constraints if constraint.relevant][:5]
    yield [
        Statement(
            text=f"Commit {each.commit[:8]} ({each.subject}) changed {', '.join(each.files[:6])}",
            evidence=each.evidence,
        )
        for each in report.precedents
    ]
