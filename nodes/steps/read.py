"""The `read` step."""

from nodes.common.wording import counted
from nodes.steps.context import Update, step_context
from state.conclusion import Conclusion
from state.run import RunState


async def read(state: RunState) -> Update:
    """Give the model one turn to explore the repository: it makes more lookups, or gives its final account of the code.

    Each turn is a step of its own, and so a checkpoint, so that a resumed run pays for none twice.
    """
    async with step_context("read", state) as context:
        outcome = await context.services.judgement.read_one_turn(
            state, context.services.indexed_repository, context.evidence_log
        )
        if isinstance(outcome, Conclusion):
            chosen = counted(len(outcome.files or []), "file")
            return context.finish(f"chose {chosen}", conclusion=outcome, lookups=[], scout=state.scout)
        new_lookups = outcome[len(state.lookups) :]
        return context.finish("; ".join(f"{lookup.tool} {lookup.argument}" for lookup in new_lookups), lookups=outcome)
