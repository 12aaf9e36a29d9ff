"""One turn of a model's reading of the repository. Each is a checkpoint, so none is paid for twice."""

from nodes.common.wording import counted
from nodes.steps.work import Update, working
from state.conclusion import Conclusion
from state.run import RunState


async def read(state: RunState) -> Update:
    async with working("read", state) as work:
        outcome = await work.services.judgement.read_on(state, work.services.indexed_repository, work.ledger)
        if isinstance(outcome, Conclusion):
            chosen = counted(len(outcome.files or []), "file")
            return work.finish(f"chose {chosen}", conclusion=outcome, lookups=[], scout=state.scout)
        turn = outcome[len(state.lookups) :]
        return work.finish("; ".join(f"{each.tool} {each.argument}" for each in turn), lookups=outcome)
