"""Turning what a tool returned into text that can be quoted."""

import json
import re
from collections.abc import Iterator
from typing import Any

from nodes.research.passages.sections.splitting import split_passages
from nodes.research.sources.documents import READ_LIMIT, Text, now
from nodes.research.sources.markup import read_html
from nodes.research.sources.tools.secrets import Secrets
from state.evidence import Evidence

DEPTH_LIMIT = 20
SMALLEST_RECORD = 100
"""What a record counts for at least, so that a million tiny ones are not all searched."""

_HTML = re.compile(r"\s*<(?:!doctype html|html|head|body)\b", re.I)


def reply_text(tool: str, content: Any, secrets: Secrets) -> Text:
    """JSON becomes `key: value` lines, and each record of a list stands apart, so that no passage mixes two."""
    records, room = [], READ_LIMIT
    for text in _records(content, 0):
        if record := _clean(secrets.hide(text)):
            records.append(record[:room])
            if (room := room - max(len(record), SMALLEST_RECORD)) <= 0:
                break
    sections = [
        section for number, record in enumerate(records) for section in split_passages(f"tool://{number}", record)
    ]
    origin = Evidence(kind="tool", tool=tool, retrieved=now(), quote="")
    return Text(tool, "\n\n".join(records), sections, origin, cut=room <= 0)


def _clean(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\r\n", "\n").strip()


def _records(value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        value = _parsed(value)
    if depth > DEPTH_LIMIT or value is None:
        return
    if isinstance(value, list):
        for item in value:
            yield from _records(item, depth + 1)
    elif isinstance(value, dict):
        lists: list[Any] = []
        yield "\n".join(_fields(value, "", lists, depth))
        yield from _records(lists, depth + 1)
    else:
        text = _scalar(value)
        yield read_html(text[:READ_LIMIT]).text if _HTML.match(text) else text


def _fields(record: dict[str, Any], prefix: str, lists: list[Any], depth: int) -> Iterator[str]:
    """The record's own lines. Its lists of records are added to `lists`."""
    for key, value in record.items():
        if value in (None, "", [], {}) or depth > DEPTH_LIMIT:
            continue
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key}.", lists, depth + 1)
        elif not isinstance(value, list):
            yield f"{prefix}{key}: {_scalar(value)}"
        elif any(isinstance(item, dict | list) or len(_scalar(item)) > 80 for item in value):
            lists.append(value)
        else:
            yield f"{prefix}{key}: {', '.join(map(_scalar, value))}"


def _scalar(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _parsed(text: str) -> Any:
    """MCP tools, and HTTP tools declared as text, often send JSON as a string."""
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else text
    except (ValueError, RecursionError):
        return text
