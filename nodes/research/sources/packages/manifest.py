"""What a release's package.json or core metadata says about it, and on which lines."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from configs.reading import table
from nodes.common.evidence.quoting import line_of

_HEADER = re.compile(r"^([A-Za-z-]{1,40}): *(.*)$", re.M)
_DOCS_LABELS = ("documentation", "docs", "homepage", "home")
_LONGEST_LICENCE = 60


@dataclass(frozen=True)
class Stated:
    value: str
    line: int


@dataclass
class Manifest:
    path: str = ""
    version: Stated | None = None
    licence: Stated | None = None
    runtime: Stated | None = None
    """The range of Python or Node that it needs."""

    needs: dict[str, Stated] = field(default_factory=dict)
    """Ranges that the project's own copy of another package must fit: npm's peers, Python's requirements."""

    dependencies: list[str] = field(default_factory=list)
    docs_url: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)


def read_manifest(path: str, text: str) -> Manifest:
    if path.endswith(("PKG-INFO", "METADATA")):
        return _core_metadata(path, text)
    return _package_json(path, text) if path.endswith(".json") else Manifest(path)


def _core_metadata(path: str, text: str) -> Manifest:
    headers: dict[str, list[Stated]] = {}
    for number, line in enumerate(text.partition("\n\n")[0].split("\n"), 1):
        if header := _HEADER.match(line):
            headers.setdefault(header[1].lower(), []).append(Stated(header[2].strip(), number))
    first = {name: values[0] for name, values in headers.items()}
    needs = dict(filter(None, map(_requirement, headers.get("requires-dist", []))))
    links = {
        label.strip().lower(): url.strip()
        for label, _, url in (link.value.partition(",") for link in headers.get("project-url", []))
    }
    addresses = [*(links.get(label) for label in _DOCS_LABELS), first.get("home-page", Stated("", 0)).value]
    docs_url = next(filter(_is_address, addresses), None)
    licence = _licence(first, headers.get("classifier", []))
    return Manifest(path, first.get("version"), licence, first.get("requires-python"), needs, list(needs), docs_url)


def _licence(first: dict[str, Stated], classifiers: list[Stated]) -> Stated | None:
    named = [first[header] for header in ("license-expression", "license") if header in first]
    named += [Stated(c.value.rpartition(":: ")[2], c.line) for c in classifiers if c.value.startswith("License ::")]
    is_name = re.compile(rf"(?!UNKNOWN|Copyright).{{2,{_LONGEST_LICENCE}}}").fullmatch
    return next((licence for licence in named if is_name(licence.value)), None)


def _requirement(header: Stated) -> tuple[str, Stated] | None:
    """A requirement that always holds: one under a marker depends on an extra or the platform."""
    try:
        requirement = Requirement(header.value[:500])
    except InvalidRequirement:
        return None
    if requirement.marker:
        return None
    return canonicalize_name(requirement.name), Stated(str(requirement.specifier), header.line)


def _package_json(path: str, text: str) -> Manifest:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        return Manifest(path)

    def stated(key: str, within: str = "") -> Stated | None:
        value = (table(fields, within) if within else fields).get(key)
        if not isinstance(value, str):
            return None
        pair = re.compile(rf"{re.escape(json.dumps(key))}\s*:\s*{re.escape(json.dumps(value))}")
        start = max(text.find(f'"{within}"'), 0) if within else 0
        found = pair.search(text, start)
        return Stated(value[:256], line_of(text, found.start() if found else start))

    peers = list(table(fields, "peerDependencies"))[:200]
    return Manifest(
        path,
        stated("version"),
        stated("license") or stated("type", "license"),
        stated("node", "engines"),
        {name: peer for name in peers if (peer := stated(name, "peerDependencies"))},
        list(table(fields, "dependencies")),
        fields["homepage"] if _is_address(fields.get("homepage")) else None,
        fields,
    )


def _is_address(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("https://", "http://"))
