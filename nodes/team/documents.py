"""YAML settings and front matter, read so that one bad value costs only itself."""

import re
from dataclasses import dataclass
from typing import Any

from configs.reading import FileProblem, as_list, parse_yaml
from nodes.common.evidence.ledger import Ledger
from nodes.common.evidence.quoting import line_of
from nodes.common.markdown import opens_front_matter, split_front_matter
from nodes.common.masking import MASK

_TIGHT_COLON = re.compile(r"^([\w-]+:)(?=[^\s/])", re.M)
_PLAIN_VALUE = re.compile(r"^([\w-]+:[ \t]++)([^\s\"'\[{>|&].*|\[REDACTED\].*)$", re.M)


@dataclass(frozen=True)
class Document:
    name: str
    text: str
    fields: dict[str, Any]
    ledger: Ledger

    def complain(self, near: str, cause: str) -> None:
        """Warn at the first line that holds `near`."""
        self.ledger.warn(FileProblem(self.name, cause, line_of(self.text, max(self.text.find(near), 0))))

    def table(self, parent: dict[str, Any], key: str) -> dict[str, Any]:
        value = parent.get(key)
        if value and not isinstance(value, dict):
            self.complain(f"{key}:", f"`{key}` should be a map, so it is ignored")
        return value if isinstance(value, dict) else {}

    def strings(self, parent: dict[str, Any], key: str) -> list[str]:
        """One value or a list of them, as text."""
        values = [value for value in as_list(parent.get(key)) if value is not None and value is not False]
        if any(isinstance(value, dict | list) for value in values):
            self.complain(f"{key}:", f"`{key}` should be text or a list of texts; the rest of it is ignored")
        return [str(value) for value in values if not isinstance(value, dict | list) and str(value).strip()]

    def names(self, parent: dict[str, Any], key: str) -> list[str]:
        """Like `strings`, in lower case, and split at commas."""
        parts = (part.strip() for value in self.strings(parent, key) for part in value.lower().split(","))
        return [part for part in parts if part]

    def string(self, parent: dict[str, Any], key: str) -> str:
        return " ".join(" ".join(self.strings(parent, key)).split())


def read_yaml(name: str, text: str, ledger: Ledger) -> Document:
    """Raises `FileProblem`."""
    return Document(name, text, _fields(text, name, 1), ledger)


def read_front_matter(name: str, text: str, ledger: Ledger) -> Document:
    """A file with no front matter has no fields. Raises `FileProblem`."""
    matter, _ = split_front_matter(text)
    if matter is None and opens_front_matter(text):
        raise FileProblem(name, "has front matter with no closing ---", 1)
    fields = _fields((matter or "").expandtabs(2), name, 2)
    return Document(name, text, {str(key).lower().replace(" ", "_"): value for key, value in fields.items()}, ledger)


def _fields(text: str, name: str, first_line: int) -> dict[str, Any]:
    try:
        fields = parse_yaml(_TIGHT_COLON.sub(r"\1 ", text), name, first_line)
    except FileProblem as problem:
        try:
            fields = parse_yaml(_PLAIN_VALUE.sub(_quoted, _TIGHT_COLON.sub(r"\1 ", text)), name, first_line)
        except FileProblem:
            raise problem from None
    if fields is not None and not isinstance(fields, dict):
        raise FileProblem(name, "should hold a map of settings", first_line)
    return fields or {}


def _quoted(match: re.Match[str]) -> str:
    """People leave colons unquoted in descriptions, and a mask looks like the start of a list."""
    needs_quotes = ": " in match[2] or match[2].startswith(MASK)
    return match[1] + "'" + match[2].replace("'", "''") + "'" if needs_quotes else match[0]
