"""Turns what a tool returned into text that can be quoted, with the tool's own keys masked in case it repeats them."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from nodes.common.masking import MASK, mask
from nodes.passages.splitting import split_passages
from nodes.research.documents import MAX_READ_CHARS, SourceText, now, read_html
from state.evidence import Evidence

MIN_LONG_KEY_CHARS = 8
_SECRET_NAME = re.compile(r"key(?![a-z])|token(?!s)|secret|passw|credential|auth(?!or(?!iz))|cookie|_pat$", re.I)

MAX_DEPTH = 20
MIN_RECORD_COST = 100
"""What a record counts for at least, so that a million tiny ones are not all searched."""

_HTML = re.compile(r"\s*<(?:!doctype html|html|head|body)\b", re.I)


class Secrets:
    """Masks a tool's own keys and passwords, whatever they look like, and also in their encoded forms."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        """Build one pattern that matches every form of these secret values."""
        # A small number is a setting, such as a page size, that happens to be kept among the keys.
        forms = {
            form for value in values if len(value) >= (6 if value.isdigit() else 3) for form in _encoded_forms(value)
        }
        # A short key is hidden only as a word of its own, or it would eat into ordinary words.
        patterns = [
            re.escape(form) if len(form) >= MIN_LONG_KEY_CHARS else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
            for form in sorted(forms, key=len, reverse=True)
        ]
        self._pattern = re.compile("|".join(patterns)) if patterns else None

    def hide(self, text: str) -> str:
        """Mask these keys in the text, and any other credential."""
        return mask(self._pattern.sub(MASK, text) if self._pattern else text)

    def hide_within(self, value: Any) -> Any:
        """Mask the secrets in every string of a JSON value."""
        if isinstance(value, dict):
            return {key: self.hide_within(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide_within(item) for item in value]
        return self.hide(value) if isinstance(value, str) else value


def secret_values(settings: Mapping[str, object]) -> list[str]:
    """Return the values of the headers, parameters or variables whose names mark them as secret.

    Of a value such as `Bearer abc`, only the last word is the secret.
    """
    values = [value for name, value in settings.items() if _SECRET_NAME.search(name) and isinstance(value, str)]
    return [last_word for value in values if len(last_word := value.rpartition(" ")[2]) >= MIN_LONG_KEY_CHARS]


def _encoded_forms(value: str) -> set[str]:
    """Return the forms in which a server may repeat a secret: plain, JSON- or HTML-escaped, URL-encoded, and base64."""
    data = value.encode(errors="replace")
    escaped = json.dumps(value)[1:-1]
    encoded = {quote(data), quote(data, safe=""), quote_plus(data), base64.b64encode(data).decode().rstrip("=")}
    return {value, escaped, escaped.replace("/", "\\/"), html.escape(value), *encoded}


def reply_text(tool: str, content: Any, secrets: Secrets) -> SourceText:
    """Turn a tool's reply into masked text in sections, up to the size limit.

    JSON becomes `key: value` lines, and each record of a list is kept apart, so that no passage mixes two.
    """
    records = []
    chars_left = MAX_READ_CHARS
    for text in _records(content, 0):
        if record := _clean(secrets.hide(text)):
            records.append(record[:chars_left])
            chars_left -= max(len(record), MIN_RECORD_COST)
            if chars_left <= 0:
                break
    sections = [
        section for number, record in enumerate(records) for section in split_passages(f"tool://{number}", record)
    ]
    origin = Evidence(kind="tool", tool=tool, retrieved=now(), quote="")
    return SourceText(tool, "\n\n".join(records), sections, origin, cut=chars_left <= 0)


def _clean(text: str) -> str:
    """Replace invalid Unicode, normalise line ends and strip the text."""
    return text.encode(errors="replace").decode().replace("\r\n", "\n").strip()


def _records(value: Any, depth: int) -> Iterator[str]:
    """Flatten a tool's reply into one text for each object or plain value in it. HTML is converted to Markdown."""
    if isinstance(value, str):
        value = _parse_if_json(value)
    if depth > MAX_DEPTH or value is None:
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
        yield read_html(text[:MAX_READ_CHARS]).text if _HTML.match(text) else text


def _fields(record: dict[str, Any], prefix: str, lists: list[Any], depth: int) -> Iterator[str]:
    """Yield an object's fields as `key: value` lines.

    Lists of objects or of long texts are appended to `lists` instead.
    """
    for key, value in record.items():
        if value in (None, "", [], {}) or depth > MAX_DEPTH:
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
    """Return a string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value)


def _parse_if_json(text: str) -> Any:
    """Parse a string that contains a JSON object or list, as tools often send. Return any other string unchanged."""
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else text
    except (ValueError, RecursionError):
        return text
