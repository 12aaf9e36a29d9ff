"""The `conclude` step."""

import asyncio

from nodes.agents.verification import Verifier, make_rejection
from nodes.common.wording import counted
from nodes.steps.context import StepContext, Update, step_context
from state.conclusion import Conclusion
from state.research import Review
from state.run import RunState


async def conclude(state: RunState) -> Update:
    """Verify what a model or the calling agent concluded from reading the code, and update the scout's report."""
    async with step_context("conclude", state) as context:
        return await asyncio.to_thread(_apply_conclusion, state, context)


def _apply_conclusion(state: RunState, context: StepContext) -> Update:
    """Keep the parts of an agent's conclusion (its claims, files and questions) that the code supports, and return the
    state update.

    If that changes the suggested files or names, the repository is searched again with them. A name given as similar to
    the change (`like`) is rejected if the search cannot find it.
    """
    repository = context.services.repository
    report = state.scout
    assert repository and report
    verified = Verifier(state, repository, context.evidence_log).verify(state.conclusion or Conclusion())
    if verified.reading != state.verified.reading:
        model_reading = report.search.model_reading
        report = context.services.run_scout(context.evidence_log, verified.reading)
        report.search.model_reading = model_reading
    for name in set(verified.reading.like).intersection(report.unmatched):
        verified.reading.like.remove(name)
        report.unmatched.remove(name)
        verified.rejected.append(
            make_rejection("like", name, "the code has no such name; give a name or a path that it has")
        )
    return context.finish(
        f"kept {counted(len(verified.reading.files), 'file')}; refused {counted(len(verified.rejected), 'item')}",
        scout=report,
        verified=verified,
        conclusion=None,
        review=Review(),
        refinement_changed=True,
    )
