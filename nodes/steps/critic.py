"""Check the findings, and give a verdict or objections."""

import asyncio
from typing import Literal

from nodes.agents.verification import rejection
from nodes.common.wording import counted
from nodes.critique.critic import broken_quotes, objections_by_code
from nodes.steps.work import Update, Work, logger, working
from state.conclusion import VerifiedConclusion
from state.research import Objection, Review
from state.run import RunState

_GRACE_SECONDS = 1


async def critic(state: RunState) -> Update:
    rounds = state.review.rounds + 1
    async with working("critic", state, rounds) as work:
        objections = await _objections(state, work) if state.refinement_changed else state.review.open
        for objection in objections:
            logger.debug("round %d: the critic objects (%s): %s", rounds, objection.check, objection.text)
        verdict: Literal["approved", "capped", "stalled"] | None = None
        if not objections:
            verdict = "approved"
        elif not state.refinement_changed:
            verdict = "stalled"
        elif rounds > work.services.agents.max_refinement_iterations:
            verdict = "capped"
        summary = f"round {rounds}: {verdict or counted(len(objections), 'objection')}"
        verified = await _without_doubted(state, work) if rounds == 1 else state.verified
        return work.finish(summary, review=Review(verdict=verdict, rounds=rounds, open=objections), verified=verified)


async def _without_doubted(state: RunState, work: Work) -> VerifiedConclusion:
    services, verified = work.services, state.verified
    doubted = await services.judgement.doubted(state, verified.sentences, services.repository, work.ledger)
    reason = "the critic found that its lines do not show it; cite the lines that do, or say less"
    refused = [rejection("sentence", sentence.text, reason) for sentence in doubted]
    return verified.without(doubted).model_copy(update={"rejected": verified.rejected + refused})


async def _objections(state: RunState, work: Work) -> list[Objection]:
    services = work.services
    results = [result for result in state.research if result.status in ("answered", "gap")]
    if all(result.cached for result in results) and (
        not results or state.settings.research.skip_conditions.all_tech_cached
    ):
        return []
    sources = await services.sources(state.scout)
    try:
        async with asyncio.timeout(
            max(_GRACE_SECONDS, services.time_left(state.settings.research.researcher.timeout_seconds))
        ):
            broken = await broken_quotes(results, state.evidence, sources, services.repository)
    except TimeoutError:
        work.ledger.mark_partial("The time ran out before the critic had verified every quote.")
        broken = set()
    by_code = objections_by_code(results, state.evidence, broken)
    settled = {(objection.topic, objection.finding) for objection in by_code}
    by_judgement = await services.judgement.objections(state, results, work.ledger)
    return by_code + [objection for objection in by_judgement if (objection.topic, objection.finding) not in settled]
