"""The `scout` step."""

import asyncio

from nodes.briefs.scout_brief import repository_state
from nodes.common.wording import counted
from nodes.repository.freshness import fingerprint_of
from nodes.research.decision import signals_for_greenfield
from nodes.steps.context import Update, step_context
from state.conclusion import VerifiedConclusion
from state.ranked import AgentChoices
from state.run import RunState


async def scout(state: RunState) -> Update:
    """Search the repository for what the request concerns, and record its state so that later edits are noticed."""
    async with step_context("scout", state) as context:
        repository = context.services.repository
        judgement = context.services.judgement
        if not repository:
            if not state.settings.options.ask:
                context.evidence_log.record_not_covered("the repository (research.scout.enabled is false)")
            return context.finish("off")
        paths = await asyncio.to_thread(lambda: repository.paths)
        reading = AgentChoices(terms=await judgement.search_terms(state, paths, context.evidence_log))
        report = await asyncio.to_thread(context.services.run_scout, context.evidence_log, reading)
        return context.finish(
            f"read {counted(report.files_scanned, 'file')}"
            + (f"; first: {report.files[0].path}" if report.files else ""),
            scout=report,
            verified=VerifiedConclusion(reading=reading),
            repository=await asyncio.to_thread(repository_state, repository),
            fingerprint=await asyncio.to_thread(fingerprint_of, repository),
            signals=signals_for_greenfield(state.signals) if report.kind == "greenfield" else state.signals,
        )
