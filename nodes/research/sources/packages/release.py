"""One version of a package, read and indexed."""

import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from nodes.common.evidence.quoting import quote_lines
from nodes.research.passages.corpus import Corpus
from nodes.research.passages.sections.section import Section
from nodes.research.passages.sections.splitting import split_passages
from nodes.research.sources.packages.manifest import Manifest, read_manifest
from nodes.research.sources.packages.selection import role_of
from state.evidence import Evidence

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
