"""Turning what a tool returned into text that can be quoted."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from nodes.common.masking import MASK, mask
from nodes.passages.splitting import split_passages
from nodes.research.documents import READ_LIMIT, Text, now, read_html
from state.evidence import Evidence

# Hiding the very keys that a tool was given, whatever they look like, in case its server repeats them.


SHORT = 8
_SECRET_NAME = re.compile(r"key(?![a-z])|token(?!s)|secret|passw|credential|auth(?!or(?!iz))|cookie|_pat$", re.I)


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        # A small number is a setting, such as a page size, that happens to be kept among the keys.
        forms = {form for value in values if len(value) >= (6 if value.isdigit() else 3) for form in _forms(value)}
        # A short key is hidden only as a word of its own, or it would eat into ordinary words.
        patterns = [
            re.escape(form) if len(form) >= SHORT else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
            for form in sorted(forms, key=len, reverse=True)
        ]
        self._pattern = re.compile("|".join(patterns)) if patterns else None

    def hide(self, text: str) -> str:
        """`text` without these keys, or any other credential."""
        return mask(self._pattern.sub(MASK, text) if self._pattern else text)

    def hide_within(self, value: Any) -> Any:
        """The same for every string of a JSON value."""
        if isinstance(value, dict):
            return {key: self.hide_within(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide_within(item) for item in value]
        return self.hide(value) if isinstance(value, str) else value


def secret_values(settings: Mapping[str, object]) -> list[str]:
    """The values of those headers, parameters or variables whose names say that they are secret."""
    values = [value for name, value in settings.items() if _SECRET_NAME.search(name) and isinstance(value, str)]
    return [last_word for value in values if len(last_word := value.rpartition(" ")[2]) >= SHORT]


def _forms(value: str) -> set[str]:
    data = value.encode(errors="replace")
    escaped = json.dumps(value)[1:-1]
    encoded = {quote(data), quote(data, safe=""), quote_plus(data), base64.b64encode(data).decode().rstrip("=")}
    return {value, escaped, escaped.replace("/", "\\/"), html.escape(value), *encoded}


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
