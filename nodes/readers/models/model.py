"""Asking a model for a value or for tool calls, whatever its server supports."""

import json
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from nodes.readers.models.connection import Connection
from nodes.readers.models.failures import Rejected, Unusable
from nodes.readers.models.shapes import Schema, object_in, outline, with_texts

_LONGEST_TEXT = 4000
_TURNS_WITHOUT_A_CALL = 2

Reply = TypeVar("Reply", bound=BaseModel)

logger = logging.getLogger("blueprint")


@dataclass(frozen=True)
class Prompt:
    system: str
    task: str
    shape: str
    """Asks for a reply in JSON, whose outline follows it."""

    again: str
    """Added after a reply that could not be read."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Schema


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Any]


class Model:
    """All text that comes from here is masked."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.enforces_shapes = True
        self._turns_without_a_call = 0

    @property
    def calls_tools(self) -> bool:
        return self._turns_without_a_call < _TURNS_WITHOUT_A_CALL

    async def value(
        self,
        prompt: Prompt,
        schema: Schema,
        kind: type[Reply],
        until: float = math.inf,
        plain: dict[str, Reply] | None = None,
    ) -> Reply:
        """A reply in the shape of `schema`, read as `kind`. `plain` gives the meaning of one-word replies."""
        task = f"{prompt.task}\n\n{prompt.shape}\n{json.dumps(outline(schema), ensure_ascii=False)}"
        for asking in (task, f"{task}\n\n{prompt.again}"):
            said = await self._shaped(prompt.system, asking, schema, until)
            if meant := (plain or {}).get(said.strip(" \n.*").lower()):
                return meant
            try:
                return kind.model_validate(self._cleaned(object_in(said, schema["properties"])))
            except (ValidationError, RecursionError):
                logger.debug("the reply is not in the shape asked for: %.300s", self._clean(said))
        raise Unusable("twice, its reply was not the JSON that was asked for")

    async def tool_calls(self, prompt: Prompt, tools: Sequence[Tool], until: float = math.inf) -> list[ToolCall]:
        """None at all if the model or its server cannot call tools; `value` must then serve."""
        offered = [{"type": "function", "function": vars(tool)} for tool in tools]
        try:
            message = await self.connection.call(prompt.system, prompt.task, until, tools=offered)
            calls = [ToolCall(self._clean(call["name"]), self._cleaned(call["args"])) for call in message.tool_calls]
        except Rejected as refusal:
            logger.debug("tools were refused, so structured output stands in: %s", refusal)
            self._turns_without_a_call = _TURNS_WITHOUT_A_CALL
            return []
        except (Unusable, RecursionError):
            calls = []
        self._turns_without_a_call = 0 if calls else self._turns_without_a_call + 1
        return calls

    async def _shaped(self, system: str, task: str, schema: Schema, until: float) -> str:
        if self.enforces_shapes:
            shape = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema, "strict": True}}
            try:
                return (await self.connection.call(system, task, until, response_format=shape)).text
            except Rejected as refusal:
                logger.debug("a JSON Schema was refused, so the prompt alone asks for it: %s", refusal)
        try:
            said = (await self.connection.call(system, task, until)).text
        except Rejected as refusal:
            raise self.connection.fault(str(refusal)) from None
        self.enforces_shapes = False  # Only now is it plain that the schema, and nothing else, was refused.
        return said

    def _cleaned(self, value: Any) -> Any:
        return with_texts(value, self._clean)

    def _clean(self, text: str) -> str:
        return self.connection.hide(text[: 2 * _LONGEST_TEXT].encode(errors="replace").decode())[:_LONGEST_TEXT]
