"""Trying a model out, for `blueprint doctor`."""

import time

from langsmith import tracing_context
from pydantic import BaseModel

from configs.errors import BlueprintError
from nodes.agents.models.connection import Connection, ModelFailure
from nodes.agents.models.model import Model, Prompts, Tool, record, text
from nodes.agents.models.providers import choose
from nodes.common.event_loop import run_coroutine


class _Word(BaseModel):
    word: str


def probe(model: str) -> str:
    """What the model can do. It is sent two trial prompts, and nothing of the user's."""
    connection = Connection(choose(model), "a trial prompt")
    try:
        with tracing_context(enabled=False):
            return run_coroutine(_try_out(Model(connection), Prompts()))
    except ModelFailure as failure:
        raise BlueprintError(f"{connection.choice}: {failure}") from None


async def _try_out(model: Model, prompts: Prompts) -> str:
    prompt, shape, started = prompts.prompt("probe", ""), record(word=text(20)), time.monotonic()
    try:
        await model.value(prompt, shape, _Word)
        seconds = time.monotonic() - started
        calls = await model.tool_calls(prompt, [Tool("say", "Says one word.", shape)])
    finally:
        await model.connection.close()
    shapes = "structured output works" if model.enforces_shapes else "it writes JSON, but its server takes no schema"
    tools = "so do tool calls" if model.enforces_shapes else "tool calls work"
    if not calls:
        tools = "it made no tool call, so workers will use JSON instead"
    return f"{model.connection.choice} answered in {seconds:.1f} s; {shapes}; {tools}"
