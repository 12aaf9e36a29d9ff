"""Read the repository."""

import asyncio
from collections.abc import Sequence

from nodes.briefs.scout_part import scout_shortfall, state_of, write_scout_log
from nodes.common.wording import counted
from nodes.repository.fingerprint import fingerprint_of
from nodes.repository.repository import Repository
from nodes.research.signals import on_greenfield
from nodes.scout.survey import survey
from nodes.steps.work import Update, Work, working
from state.run import RunState
from state.scout import ScoutReport


async def scout(state: RunState) -> Update:
    async with working("scout", state) as work:
        repository, judgement = work.services.repository, work.services.judgement
        if not repository:
            if not state.settings.options.ask:
                work.ledger.leave_out("the repository (research.scout.enabled is false)")
            return work.finish("off")
        terms = await judgement.search_terms(state, work.ledger)
        report = await asyncio.to_thread(_survey, state, work, repository, terms)
        report = await judgement.rerank(state, report, work.ledger)
        return work.finish(
            f"read {counted(report.files_scanned, 'file')}"
            + (f"; first: {report.files[0].path}" if report.files else ""),
            scout=report,
            repository=await asyncio.to_thread(state_of, repository),
            fingerprint=await asyncio.to_thread(fingerprint_of, repository),
            signals=on_greenfield(state.signals) if report.kind == "greenfield" else state.signals,
        )


def _survey(state: RunState, work: Work, repository: Repository, terms: Sequence[str]) -> ScoutReport:
    services = work.services
    settings = services.settings.model_copy(deep=True)
    settings.research.scout.timeout_seconds = services.time_left(settings.research.scout.timeout_seconds)
    report = survey(state.parsed, repository, settings, services.layout.scout, work.ledger, extra_terms=terms)
    for cause in scout_shortfall(report):
        work.ledger.fall_short(cause)
    write_scout_log(services.layout, report, work.ledger)
    return report
