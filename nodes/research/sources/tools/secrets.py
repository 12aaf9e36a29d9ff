"""Hiding the very keys that a tool was given, whatever they look like, in case its server repeats them."""

import base64
import html
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from nodes.common.masking import MASK, mask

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
