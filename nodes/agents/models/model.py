"""Asking a model for a value or for tool calls, whatever its server supports."""

import json
import logging
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from string import Template
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from configs.data_files import DATA
from nodes.agents.models.connection import Connection, Rejected, Unusable

# The shapes of replies: JSON Schemas in the subset that every provider enforces, and reading what comes back.


Schema = dict[str, Any]

BOOLEAN: Schema = {"type": "boolean"}

_STARTS_TRIED = 20
_MOST_ITEMS = 100
_LONGEST_REPLY = 100_000
_OBJECT_START = re.compile(r'\{\s*+"')


def record(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def many(item: Schema, most: int, fewest: int = 0) -> Schema:
    return {"type": "array", "items": item, "maxItems": most} | ({"minItems": fewest} if fewest else {})


def one_of(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(dict.fromkeys(values))}


def text(longest: int) -> Schema:
    return {"type": "string", "maxLength": longest}


def outline(schema: Schema) -> Any:
    """The shape as a prompt shows it. It is shorter than the schema, and has no words for a model to echo."""
    if "properties" in schema:
        return {name: outline(field) for name, field in schema["properties"].items()}
    if "items" in schema:
        return [outline(schema["items"])]
    return " | ".join(schema["enum"]) if "enum" in schema else True if schema == BOOLEAN else "..."


def object_in(reply: str, wanted: Iterable[str]) -> dict[str, Any] | None:
    """The first JSON object with one of the `wanted` keys. Reasoning, fences and prose around it are passed over."""
    reply = reply.rpartition("</think>")[2][:_LONGEST_REPLY]
    for _, start in zip(range(_STARTS_TRIED), _OBJECT_START.finditer(reply), strict=False):
        try:
            found: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(reply, start.start())[0]
        except (ValueError, RecursionError):
            continue
        if not found.keys().isdisjoint(wanted):
            return found
    return None


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with each of its strings changed, and each list cut to a length that no honest reply reaches."""
    if isinstance(value, dict):
        return {change(str(key)): with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts(item, change) for item in value[:_MOST_ITEMS]]
    return change(value) if isinstance(value, str) else value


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


# The prompts, which are files, and the marking of untrusted text within them.


_DATA_TAG = re.compile(r"<(?=\s{0,9}/?\s{0,9}data\b)", re.I)


class Prompts:
    """Building it reads the files, so that rendering does no I/O."""

    def __init__(self) -> None:
        files = (DATA / "prompts" / "steps").glob("*.md")
        self._templates = {file.stem: Template(file.read_text(encoding="utf-8").strip()) for file in files}

    def text(self, name: str, **values: str) -> str:
        """A value that is missing, or that the file does not use, is an error."""
        template = self._templates[name]
        if unused := values.keys() - template.get_identifiers():
            raise KeyError(f"the prompt {name} does not use {sorted(unused)}")
        return template.substitute(values)

    def prompt(self, name: str, role: str, **values: str) -> Prompt:
        """`role` is the agent's own system prompt."""
        system = self.text("system", role=role).strip()
        return Prompt(system, self.text(name, **values), self.text("shape"), self.text("again"))


def as_data(text: str, identifier: str = "") -> str:
    """Untrusted text, in a block that it cannot close."""
    opening = f'<data id="{identifier}">' if identifier else "<data>"
    return f"{opening}\n{_DATA_TAG.sub('&lt;', text.strip()) or '(none)'}\n</data>"
