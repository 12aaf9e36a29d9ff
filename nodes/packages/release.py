"""One version of a package, read and indexed."""

import json
import re
import tomllib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from configs.data_files import DATA
from configs.parsing import table
from nodes.common.evidence import line_of, quote_lines
from nodes.packages.archives import role_of
from nodes.passages.section import Corpus, Section
from nodes.passages.splitting import split_passages
from nodes.project.ecosystems.python_requirements import marker_applies
from state.evidence import Evidence

# What a release's manifest says about it, and on which lines.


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
            if marker_applies(marker, python):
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


FORMAT = 2
_MANIFESTS = {
    "pypi": ("PKG-INFO", "METADATA"),
    "npm": ("package.json",),
    "composer": ("composer.json",),
    "go": ("go.mod",),
    "cargo": ("Cargo.toml",),
    "gem": ("metadata.yml",),
    "nuget": (".nuspec",),
    "maven": ("pom.xml",),
}


@dataclass(frozen=True)
class Coordinates:
    ecosystem: str
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


@dataclass
class Release:
    coordinates: Coordinates
    files: dict[str, str]
    """Masked text by path."""

    corpus: Corpus
    digests: dict[str, str] = field(default_factory=dict)
    left_out: int = 0
    """How many files did not fit the limit on text."""

    @classmethod
    def of(cls, coordinates: Coordinates, files: dict[str, str], left_out: int, digests: dict[str, str]) -> "Release":
        return cls(coordinates, files, Corpus.of(list(_distinct_sections(files))), digests, left_out)

    @classmethod
    def unindexed(cls, coordinates: Coordinates, files: dict[str, str]) -> "Release":
        return cls(coordinates, files, Corpus.of([]))

    @cached_property
    def manifest(self) -> Manifest:
        """A source archive may also hold the manifest of a part that is written in another language."""
        endings = _MANIFESTS.get(self.coordinates.ecosystem, ())
        path = next((path for path in self.files if path.endswith(endings) and role_of(path) == "manifest"), "")
        return read_manifest(path, self.files.get(path, ""))

    def evidence(self, section: Section) -> Evidence:
        return self._evidence(section.path, section.text.rstrip(), [section.first, section.last])

    def cite(self, path: str, first: int, last: int | None = None) -> Evidence | None:
        quoted = quote_lines(self.files.get(path, ""), first, last or first)
        return self._evidence(path, *quoted) if quoted else None

    def text(self, path: str) -> str | None:
        """An installed copy and a source archive hold the same file under different folders."""
        if path in self.files:
            return self.files[path]
        return next((text for name, text in self.files.items() if name.endswith(f"/{path}")), None)

    def _evidence(self, path: str, quote: str, lines: list[int]) -> Evidence:
        at = self.coordinates
        return Evidence(
            kind="package",
            ecosystem=at.ecosystem,
            package=at.name,
            version=at.version,
            path=path,
            lines=lines,
            quote=quote,
        )

    def to_bytes(self) -> bytes:
        numbers = {path: number for number, path in enumerate(self.files)}
        rows = [
            (numbers[s.path], s.title, s.first, s.last, len(s.text), s.name, s.kind, s.deprecated, s.start)
            for s in self.corpus.sections
        ]
        stored = (FORMAT, self.files, rows, self.corpus.postings, self.corpus.mentions, self.digests, self.left_out)
        return zlib.compress(json.dumps(stored, separators=(",", ":")).encode(), 1)

    @classmethod
    def from_bytes(cls, coordinates: Coordinates, data: bytes) -> "Release | None":
        """None if the data is damaged or of another format."""
        try:
            written_format, files, rows, postings, mentions, digests, left_out = json.loads(zlib.decompress(data))
            paths, texts = list(files), list(files.values())
            sections = [
                Section(paths[file], title, first, last, texts[file][start : start + size], name, kind, old, start)
                for file, title, first, last, size, name, kind, old, start in rows
            ]
        except (zlib.error, ValueError, TypeError, LookupError, AttributeError):
            return None
        corpus = Corpus(sections, postings, mentions)
        return cls(coordinates, files, corpus, digests, left_out) if written_format == FORMAT else None


def _distinct_sections(files: dict[str, str]) -> Iterator[Section]:
    """Builds for several module systems repeat a file, and overloads repeat a parameter: the first stands for all."""
    has_readme = any(role_of(path) == "readme" for path in files)
    seen_files: set[str] = set()
    seen: set[tuple[str, str]] = set()
    for path, text in files.items():
        holds_readme = not has_readme and path.endswith(("PKG-INFO", "METADATA"))
        if text in seen_files or (role_of(path) == "manifest" and not holds_readme):
            continue
        seen_files.add(text)
        after_headers = text.find("\n\n") if holds_readme else 0
        for section in split_passages(path, text):
            key = (section.name, re.sub(r"\s+", "", section.text))
            if key not in seen and section.start >= after_headers >= 0:
                seen.add(key)
                yield section
