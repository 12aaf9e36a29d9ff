"""Trying a model out, for `blueprint doctor`."""

import time

from langsmith import tracing_context
from pydantic import BaseModel

from configs.errors import BlueprintError
from nodes.agents.models.connection import ModelConnection, ModelFailure
from nodes.agents.models.model import LanguageModel, Prompts, Tool, object_schema, string_schema
from nodes.agents.models.providers import choose_model
from nodes.common.event_loop import run_coroutine


class _WordReply(BaseModel):
    word: str


def probe(model: str) -> str:
    """Send the model two trial prompts, with nothing of the user's, and describe in a sentence what it can do."""
    connection = ModelConnection(choose_model(model), "a trial prompt")
    try:
        with tracing_context(enabled=False):
            return run_coroutine(_try_out(LanguageModel(connection), Prompts()))
    except ModelFailure as failure:
        raise BlueprintError(f"{connection.choice}: {failure}") from None


async def _try_out(model: LanguageModel, prompts: Prompts) -> str:
    """Ask the model for JSON and for a tool call, close the connection, and describe how it did."""
    prompt = prompts.prompt("probe", "")
    shape = object_schema(word=string_schema(20))
    started = time.monotonic()
    try:
        await model.ask_for_json(prompt, shape, _WordReply)
        seconds = time.monotonic() - started
        calls = await model.tool_calls(prompt, [Tool("say", "Says one word.", shape)])
    finally:
        await model.connection.close()
    shapes = "structured output works" if model.enforces_shapes else "it writes JSON, but its server takes no schema"
    tools = "so do tool calls" if model.enforces_shapes else "tool calls work"
    if not calls:
        tools = "it made no tool call, so workers will use JSON instead"
    return f"{model.connection.choice} answered in {seconds:.1f} s; {shapes}; {tools}"
