"""Driving the graph over a run's SQLite checkpoints, from wherever they leave off."""

from collections.abc import Callable
from pathlib import Path

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END
from langgraph.types import Overwrite
from langsmith import tracing_context

from configs.errors import BlueprintError, InputError
from graphs.blueprint.graph import Graph, build_graph
from nodes.steps.services import Attempt, attempt, release_attempt
from state.brief import Brief
from state.conclusion import Conclusion
from state.metrics import Progress
from state.run import RunInput, RunState
from state.stores.checkpoints import open_checkpoints
from state.stores.database import DamagedStore
from state.stores.runs import RunRecord

_CONFIG: RunnableConfig = {"configurable": {"thread_id": "run"}, "recursion_limit": 10_000}


async def drive(path: Path, record: RunRecord, this: Attempt, listen: Callable[[Progress], None]) -> Brief:
    token = attempt.set(this)
    try:
        async with open_checkpoints(path) as connection:
            # The state is plain JSON, so the serialiser is allowed to build nothing of ours or anyone's.
            saver = AsyncSqliteSaver(connection, serde=JsonPlusSerializer(allowed_msgpack_modules=None))
            with tracing_context(enabled=False):
                return await _to_the_end(build_graph(saver), record, this, listen)
    finally:
        attempt.reset(token)
        await release_attempt(this)


async def _to_the_end(graph: Graph, record: RunRecord, this: Attempt, listen: Callable[[Progress], None]) -> Brief:
    try:
        stored = await graph.aget_state(_CONFIG)
        state = RunState.model_validate({"request": record.request} | stored.values)
    except (ValueError, TypeError, KeyError, NotImplementedError) as error:
        raise DamagedStore(f"the checkpoints of run {record.run_id} are damaged") from error
    start = None if stored.created_at else RunInput(request=record.request)
    if this.conclusion:
        await _hand_in(graph, state, this.conclusion)
    elif state.brief and not stored.tasks and record.status == "partial":
        await _rewind(graph, state)
    flags = record.flags.model_copy(update=this.overrides)
    async for event in graph.astream(start, _CONFIG, context=flags, stream_mode="custom", durability="sync"):
        listen(Progress.model_validate(event))
    brief = (await graph.aget_state(_CONFIG)).values.get("brief")
    if not brief:
        raise BlueprintError(f"run {record.run_id} stopped at a step that this version does not have; start a new run")
    return Brief.model_validate(brief)


async def _hand_in(graph: Graph, state: RunState, conclusion: Conclusion) -> None:
    """A calling agent's conclusion enters where a model's does."""
    if not state.brief or not state.scout:
        raise InputError("that run has no brief of a repository to conclude on; start one with `research`")
    await graph.aupdate_state(_CONFIG, None, as_node=END)  # An earlier conclusion may have been cut off halfway.
    await graph.aupdate_state(_CONFIG, {"conclusion": conclusion.model_dump(mode="json")}, as_node="read")


async def _rewind(graph: Graph, state: RunState) -> None:
    """Set a partial run back to the first step that fell short, and to `cache_check` at the latest."""
    after = (
        "decide"
        if any(map(state.was_partial, ("scout", "read", "conclude")))
        else "lessons"
        if state.was_partial("plan")
        else "plan"
    )
    kept = {key: notes.model_dump() for key, notes in state.notes.items() if not key.startswith(("critic", "refine"))}
    await graph.aupdate_state(_CONFIG, {"brief": None, "notes": Overwrite(kept)}, as_node=after)
