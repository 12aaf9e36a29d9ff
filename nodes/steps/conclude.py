"""Verify a reader's conclusion, and complete the map from it."""

import asyncio

from nodes.agents.verification import Verifier, rejection
from nodes.common.wording import counted
from nodes.steps.work import Update, Work, working
from state.conclusion import Conclusion
from state.research import Review
from state.run import RunState


async def conclude(state: RunState) -> Update:
    async with working("conclude", state) as work:
        return await asyncio.to_thread(_conclude, state, work)


def _conclude(state: RunState, work: Work) -> Update:
    repository, report = work.services.repository, state.scout
    assert repository and report
    verified = Verifier(state, repository, work.ledger).verify(state.conclusion or Conclusion())
    if verified.reading != state.verified.reading:
        model_reading = report.search.model_reading
        report = work.services.survey(work.ledger, verified.reading)
        report.search.model_reading = model_reading
    for name in set(verified.reading.like).intersection(report.unmatched):
        verified.reading.like.remove(name)
        report.unmatched.remove(name)
        verified.rejected.append(
            rejection("like", name, "the code has no such name; give a name or a path that it has")
        )
    return work.finish(
        f"kept {counted(len(verified.reading.files), 'file')}; refused {counted(len(verified.rejected), 'item')}",
        scout=report,
        verified=verified,
        conclusion=None,
        review=Review(),
        refinement_changed=True,
    )
