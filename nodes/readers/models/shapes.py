"""The shapes of replies: JSON Schemas in the subset that every provider enforces, and reading what comes back."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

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
