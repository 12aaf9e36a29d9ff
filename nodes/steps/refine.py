"""The `refine` step."""

import asyncio

from nodes.common.wording import counted
from nodes.steps.context import StepContext, Update, step_context
from state.research import MISSING, TopicResult
from state.run import RunState


async def refine(state: RunState) -> Update:
    """Rework, in parallel, each topic (one research question) that the critic objected to, and note whether the critic
    should look again.
    """
    async with step_context("refine", state, state.review.rounds) as context:
        objected_topics = {objection.topic for objection in state.review.open}
        before = [result for result in state.research if result.id in objected_topics]
        after = await asyncio.gather(*(_refine_topic(state, context, result) for result in before))
        changed = sum(
            (old.status, old.findings) != (new.status, new.findings) for old, new in zip(before, after, strict=True)
        )
        results = {result.id: result for result in after}
        needs_another_review = changed > 0 or any(objection.check == MISSING for objection in state.review.open)
        return context.finish(
            f"changed {counted(changed, 'topic')}", results=results, refinement_changed=needs_another_review
        )


async def _refine_topic(state: RunState, context: StepContext, result: TopicResult) -> TopicResult:
    """Have the refiner agent address the objections to one topic (one research question), and return the topic's new
    result.
    """
    services = context.services
    objections = [objection for objection in state.review.open if objection.topic == result.id]
    sources = await services.sources(state.scout)
    async with services.researcher_slots:
        topic_research = services.start_inquiry(result, services.agents.refiner, sources, context.evidence_log)
        return await topic_research.conclude(
            services.judgement.refine(state, topic_research, result, objections), result.findings
        )
