"""Meet the critic's objections, topic by topic."""

import asyncio

from nodes.common.wording import counted
from nodes.steps.work import Update, Work, working
from state.research import MISSING, TopicResult
from state.run import RunState


async def refine(state: RunState) -> Update:
    async with working("refine", state, state.review.rounds) as work:
        objected = {objection.topic for objection in state.review.open}
        before = [result for result in state.research if result.id in objected]
        after = await asyncio.gather(*(_refined(state, work, result) for result in before))
        changed = sum(
            (old.status, old.findings) != (new.status, new.findings) for old, new in zip(before, after, strict=True)
        )
        results = {result.id: result for result in after}
        goes_on = changed > 0 or any(objection.check == MISSING for objection in state.review.open)
        return work.finish(f"changed {counted(changed, 'topic')}", results=results, refinement_changed=goes_on)


async def _refined(state: RunState, work: Work, result: TopicResult) -> TopicResult:
    services = work.services
    objections = [objection for objection in state.review.open if objection.topic == result.id]
    sources = await services.sources(state.scout)
    async with services.researchers:
        inquiry = services.inquiry(result, services.agents.refiner, sources, work.ledger)
        return await inquiry.conclude(services.judgement.refine(state, inquiry, result, objections), result.findings)
