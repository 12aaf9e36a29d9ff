"""Decide whether to look outside, and plan the topics."""

import asyncio

from langgraph.types import Overwrite
from pydantic_core import to_jsonable_python

from nodes.critique.checklists import package_questions
from nodes.research.assignment import assign
from nodes.research.decision import decide_on_research
from nodes.research.topics import topics_for_change, topics_for_question
from nodes.steps.services import Services
from nodes.steps.work import Update, Work, logger, working
from state.brief import Decision
from state.research import Topic, TopicResult
from state.run import RunState


async def plan(state: RunState) -> Update:
    async with working("plan", state) as work:
        decision, reason = await asyncio.to_thread(_decision, state)
        topics, deferred = await _topics(state, work) if decision == "RUN_EXTERNAL" else ([], [])
        # When a partial run is planned again its answers stay. A gap may be one for lack of a source that is back now.
        kept = ("answered",) if state.was_partial("plan") else ("answered", "gap")
        results = {result.id: result for result in deferred}
        results |= {key: result for key, result in state.results.items() if result.status in kept}
        update = work.finish(
            f"{decision}: {reason}", research_decision=decision, research_decision_reason=reason, topics=topics
        )
        return update | {"results": Overwrite(to_jsonable_python(results))}


def _decision(state: RunState) -> tuple[Decision, str]:
    if state.settings.options.ask:
        return "RUN_EXTERNAL", "a question was asked"
    return decide_on_research(state.parsed, state.settings, state.signals, state.scout)


async def _topics(state: RunState, work: Work) -> tuple[list[Topic], list[TopicResult]]:
    services = work.services
    sources = await services.sources(state.scout)
    services.note_sources(work.ledger)
    questions = await services.judgement.questions(state, sources, work.ledger)
    candidates = await asyncio.to_thread(_candidates, state, services, questions)
    topics, deferred = assign(candidates, sources, services.agents, services.settings)
    causes = {result.id: f"deferred: {result.cause}" for result in deferred}
    for topic in topics:
        about = f"{topic.kind} on {topic.package}" if topic.package else topic.kind
        logger.debug(
            "topic (%s) for %s: %s [%s]", about, topic.worker, topic.question, causes.get(topic.id, topic.reason)
        )
    return topics, deferred


def _candidates(state: RunState, services: Services, questions: list[Topic]) -> list[Topic]:
    options, repository = state.settings.options, services.repository
    if options.ask:
        return topics_for_question(state.parsed, options.libraries, questions)
    from_checklists = []
    signals = state.signals
    is_cautious = options.fresh or options.deep or signals.topic_risk == "high" or signals.user_familiarity == "low"
    if repository and state.scout:
        with services.indexed_repository() as indexed:
            from_checklists = package_questions(state.parsed, indexed, state.scout, options.decided)
    return topics_for_change(
        state.parsed,
        options,
        repository,
        state.scout,
        state.toolbox,
        from_checklists,
        questions,
        is_cautious=is_cautious,
    )
