"""What a release's manifest says about it, and on which lines."""

import json
import re
import tomllib
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from configs.data_files import DATA
from configs.reading import table
from nodes.common.evidence.quoting import line_of
from nodes.project.ecosystems.markers import holds

_HEADER = re.compile(r"^([A-Za-z-]{1,40}): *(.*)$", re.M)
_DOCS_LABELS = ("documentation", "docs", "homepage", "home")
_LONGEST_LICENCE = 60
_GEM_BOUND = re.compile(r"- - ['\"]?([<>=~!]{1,2})['\"]?\n.*\n +version: ['\"]?([\w.]+)")
_COMPOSER_NEED = re.compile(r'"([\w.-]+/[\w.-]+)": *"([^"]{1,256})"')
_PATTERNS: dict[str, dict[str, str]] = tomllib.loads((DATA / "release_manifests.toml").read_text(encoding="utf-8"))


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
    conditional: list[tuple[str, str, Stated]] = field(default_factory=list)
    """Requirements under a marker of the Python or the platform: each with its name and the marker."""

    def needs_on(self, python: str | None) -> list[tuple[str, list[Stated]]]:
        """Each package with its ranges. If the Python is not known there may be several, of which one will hold."""
        ranges = {name: [needed] for name, needed in self.needs.items()}
        for name, marker, needed in self.conditional:
            if holds(marker, python):
                ranges.setdefault(name, []).append(needed)
        return [(name, found) for name, found in ranges.items() if python or len(found) > 1 or name in self.needs]


def read_manifest(path: str, text: str) -> Manifest:
    if path.endswith(("PKG-INFO", "METADATA")):
        return _core_metadata(path, text)
    if path.endswith("package.json"):
        return _package_json(path, text)
    return next(
        (_by_patterns(path, text, each) for ending, each in _PATTERNS.items() if path.endswith(ending)), Manifest(path)
    )


def _by_patterns(path: str, text: str, patterns: dict[str, str]) -> Manifest:
    def stated(name: str) -> Stated | None:
        found = re.search(patterns[name], text, re.M) if name in patterns else None
        return found and Stated(_range_in(found), line_of(text, found.start("value")))

    needed = islice(re.finditer(patterns.get("needs", "(?!)"), text, re.M), 200)
    needs = {found["name"]: Stated(_range_in(found), line_of(text, found.start("name"))) for found in needed}
    docs, runtime = stated("docs"), stated("runtime")
    if runtime and runtime.value[:1].isdigit():  # Go and Rust state the oldest that will do.
        runtime = Stated(f">={runtime.value}", runtime.line)
    if required := re.search(r'"require": *\{[^{}]*', text) if path.endswith("composer.json") else None:
        listed = _COMPOSER_NEED.finditer(text, *required.span())
        needs = {found[1]: Stated(found[2], line_of(text, found.start())) for found in listed}
    return Manifest(
        path, stated("version"), stated("licence"), runtime, needs, list(needs), docs.value if docs else None
    )


def _range_in(found: re.Match[str]) -> str:
    """A gem writes each bound as an operator and a version on lines of their own."""
    bounds = _GEM_BOUND.findall(found["value"])
    return ", ".join(map(" ".join, bounds)) if bounds else found["value"][:256]


def _core_metadata(path: str, text: str) -> Manifest:
    headers: dict[str, list[Stated]] = {}
    for number, line in enumerate(text.partition("\n\n")[0].split("\n"), 1):
        if header := _HEADER.match(line):
            headers.setdefault(header[1].lower(), []).append(Stated(header[2].strip(), number))
    first = {name: values[0] for name, values in headers.items()}
    required = list(filter(None, map(_requirement, headers.get("requires-dist", []))))
    needs = {name: needed for name, marker, needed in required if not marker}
    links = {
        label.strip().lower(): url.strip()
        for label, _, url in (link.value.partition(",") for link in headers.get("project-url", []))
    }
    addresses = [*(links.get(label) for label in _DOCS_LABELS), first.get("home-page", Stated("", 0)).value]
    docs_url = next(filter(_is_address, addresses), None)
    licence = _licence(first, headers.get("classifier", []))
    return Manifest(
        path,
        first.get("version"),
        licence,
        first.get("requires-python"),
        needs,
        list(needs),
        docs_url,
        conditional=[each for each in required if each[1]],
    )


def _licence(first: dict[str, Stated], classifiers: list[Stated]) -> Stated | None:
    named = [first[header] for header in ("license-expression", "license") if header in first]
    named += [Stated(c.value.rpartition(":: ")[2], c.line) for c in classifiers if c.value.startswith("License ::")]
    is_name = re.compile(rf"(?!UNKNOWN|Copyright).{{2,{_LONGEST_LICENCE}}}").fullmatch
    return next((licence for licence in named if is_name(licence.value)), None)


def _requirement(header: Stated) -> tuple[str, str, Stated] | None:
    """None for what only an extra needs."""
    try:
        requirement = Requirement(header.value[:500])
    except InvalidRequirement:
        return None
    if "extra" in (marker := str(requirement.marker or "")):
        return None
    return canonicalize_name(requirement.name), marker, Stated(str(requirement.specifier), header.line)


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
