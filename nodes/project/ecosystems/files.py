"""Reads and parses a project's manifests and settings files, and records which ones were read."""

import html
import posixpath
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from lxml import etree

from configs.parsing import (
    FileProblem,
    decode,
    not_text,
    parse_json,
    parse_toml,
    parse_yaml,
    refuse_conflicts,
    table,
    too_large,
)
from nodes.common.evidence import EvidenceLog
from nodes.common.masking import mask
from nodes.repository.paths import folders_above
from nodes.repository.repository import MANIFEST_SIZE_LIMIT, SOURCE_SIZE_LIMIT, Repository

Parser = TypeVar("Parser")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")

_HTML_ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)[A-Za-z]\w{1,10};")
_MAX_QUOTED_CHARS = 20_000
_MAX_CHARS_TO_MASK = 5000
_MAX_HARMLESS_CHARS = 14  # A value this short, such as a version, is not searched for secrets.
_MAX_SANITIZED_CHARS = 300
_MAX_EXPANSION_DEPTH = 5
_MAX_PROPERTY_CHARS = 200
_MAX_EXPANDED_CHARS = 300


class ProjectFiles:
    """Reads, parses and cites the repository's files, with a cache and a record of which were opened.

    `text` and the parsed forms still contain any secrets, since masking could break the syntax. Pass each value that
    you keep through `sanitize`.
    """

    def __init__(self, repository: Repository, evidence_log: EvidenceLog) -> None:
        self.repository = repository
        self.evidence_log = evidence_log
        self.opened: set[str] = set()
        self.not_understood: set[tuple[str, int | None]] = set()
        self.results: dict[Hashable, Any] = {}
        self._texts: dict[str, str] = {}
        self._rows: dict[str, list[str]] = {}
        self._parsed: dict[str, Any] = {}

    def text(self, path: str) -> str:
        """Return a file's unmasked text. Raises `FileProblem` if it is binary, too large or has merge conflicts."""
        if path not in self._texts:
            self.opened.add(path)
            text = decode(self.repository.raw(path, MANIFEST_SIZE_LIMIT))
            if text is None:
                raise not_text(path)
            refuse_conflicts(text, path)
            self._texts[path] = _SURROGATE.sub(r"\\ufffd", text)  # Half of a pair could never be written out again.
        return self._texts[path]

    def read(self, path: str) -> str:
        """Return a file's text with secrets masked, or "" if it is missing or cannot be read."""
        if path not in self.repository:
            return ""
        self.opened.add(path)
        return self.repository.read(path) or ""

    def json(self, path: str) -> dict[str, Any]:
        """Return a JSON file's top-level object. Raises `FileProblem` if it is invalid."""
        return self._parse_mapping(path, parse_json)

    def toml(self, path: str) -> dict[str, Any]:
        """Return a TOML file's top-level table. Raises `FileProblem` if it is invalid."""
        return self._parse_mapping(path, parse_toml)

    def yaml(self, path: str) -> dict[str, Any]:
        """Return a YAML file's top-level mapping. Raises `FileProblem` if it is invalid."""
        return self._parse_mapping(path, _parse_small_yaml)

    def parse_or_empty(self, path: str | None) -> dict[str, Any]:
        """Parse a JSON, TOML or YAML file. A missing file gives an empty dictionary, and so does a broken one, with a
        warning.
        """
        if path and path in self.repository:
            parse = {".json": self.json, ".toml": self.toml}.get(posixpath.splitext(path)[1], self.yaml)
            with self.warn_on_file_problem():
                return parse(path)
        return {}

    def mark_not_understood(self, path: str, line: int | None) -> None:
        """Record a place that may declare a dependency and is not understood. It is named under "Not covered"."""
        self.not_understood.add((path, line))

    def dependency_table(self, path: str, parent: dict[str, Any], key: str) -> dict[str, Any]:
        """Return the table of dependencies under `key`. A value that is not a table is recorded as not understood."""
        if parent.get(key) and not isinstance(parent[key], dict):
            self.mark_not_understood(path, LineFinder(self.text(path)).find(key))
        return table(parent, key)

    def matching(self, parsers: Mapping[str, Parser]) -> dict[str, Parser]:
        """Map each file that matches one of the globs to the parser of the first such glob. Vendored files are left
        out.
        """
        named = self.repository.named(*(glob for glob in parsers if "/" not in glob))
        parser_by_path: dict[str, Parser] = {}
        for glob, parser in parsers.items():
            folder, name = posixpath.split(glob)
            for path in self._in_folders_called(folder) if folder else named:
                if fnmatchcase(posixpath.basename(path), name) and not self.repository.classifier.is_foreign(path):
                    parser_by_path.setdefault(path, parser)
        return parser_by_path

    def is_auxiliary(self, path: str) -> bool:
        """Tell whether a file is outside the product, as a test fixture, an example or the docs are."""
        return self.repository.classifier.is_auxiliary(path)

    def find_upwards(self, path: str, name: str) -> Iterator[str]:
        """Yield the files called `name` beside `path` and in the folders above it, the nearest first."""
        for folder in folders_above(path):
            if (candidate := posixpath.join(folder, name)) in self.repository:
                yield candidate

    def cite(self, path: str, first: int | None, last: int | None = None) -> list[str]:
        """Record lines `first` to `last` of a file as evidence for the brief, and return the evidence's ids."""
        first = first or 1
        if text := self.read(path):
            return self.evidence_log.cite(path, text, first, last)
        if path not in self._rows:  # It is too large to be masked whole.
            self._rows[path] = self._texts.get(path, "").split("\n")
        quoted = "\n".join(self._rows[path][first - 1 : last or first])
        return self.evidence_log.cite(path, "\n" * (first - 1) + mask(quoted[:_MAX_QUOTED_CHARS]), first, last)

    @contextmanager
    def warn_on_file_problem(self) -> Iterator[None]:
        """Catch a `FileProblem`, warn of it, and record its line as not understood."""
        try:
            yield
        except FileProblem as problem:
            self.evidence_log.warn(problem)
            self.mark_not_understood(problem.name, problem.line)

    def _in_folders_called(self, name: str) -> list[str]:
        """List the files whose parent folder has this name."""
        paths = [path for path in self.repository.paths if f"{name}/" in path]
        return [path for path in paths if posixpath.basename(posixpath.dirname(path)) == name]

    def _parse_mapping(self, path: str, parse: Any) -> dict[str, Any]:
        """Parse a file once and cache it. Raises `FileProblem` unless its top level holds keys and values."""
        if path not in self._parsed:
            value = parse(self.text(path), path)
            if value is not None and not isinstance(value, dict):
                raise FileProblem(path, "does not hold keys and values", 1)
            self._parsed[path] = value or {}
        parsed: dict[str, Any] = self._parsed[path]
        return parsed


def cache_per_project(
    read: Callable[Concatenate[ProjectFiles, Arguments], Result],
) -> Callable[Concatenate[ProjectFiles, Arguments], Result]:
    """Cache a function's results in its `ProjectFiles`, so that a file which many packages share is processed once."""

    @wraps(read)
    def cached(files: ProjectFiles, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        key = read, arguments, tuple(keywords.items())
        if key not in files.results:
            files.results[key] = read(files, *arguments, **keywords)
        result: Result = files.results[key]
        return result

    return cached


class LineFinder:
    """Finds the line on which a name occurs, since JSON and TOML parsers do not report line numbers."""

    _NAME = re.compile(r"[\w@][\w@./-]*")

    def __init__(self, text: str) -> None:
        self._text = text
        self._lines: dict[str, list[int]] = {}
        for number, line in enumerate(text.split("\n"), 1):
            if not line.lstrip().startswith(("#", "//")):
                for name in self._NAME.findall(line):
                    self._lines.setdefault(name, []).append(number)

    def find(self, name: str, after: int | None = None) -> int | None:
        """Return the first line with `name` at or after line `after`, or else the first in the file.

        A Cargo key such as `serde.workspace` counts as `serde`.
        """
        lines = self._lines.get(name) or self._lines.get(f"{name}.workspace") or []
        return next((line for line in lines if line >= (after or 0)), lines[0] if lines else None)

    def line_containing(self, text: str) -> int | None:
        """Return the first line that contains `text`, which need not be a name."""
        position = self._text.find(text)
        return self._text.count("\n", 0, position) + 1 if position >= 0 else None


def sanitize(value: str) -> str:
    """Make a value from an unmasked file safe to store and print: secrets masked, short and on one line."""
    if len(value) > _MAX_HARMLESS_CHARS:
        value = mask(value[:_MAX_CHARS_TO_MASK])
    return " ".join(value.split())[:_MAX_SANITIZED_CHARS]


def project_folder(path: str) -> str:
    """Return the folder of the project that a manifest or lock file belongs to: `api` for
    `api/requirements/base.txt`.
    """
    folder = posixpath.dirname(path)
    return posixpath.dirname(folder) if posixpath.basename(folder) == "requirements" else folder


def _parse_small_yaml(text: str, name: str) -> Any:
    """Parse YAML without its custom tags. Raises `FileProblem` if the text is too large."""
    if len(text) > SOURCE_SIZE_LIMIT:
        raise too_large(name, SOURCE_SIZE_LIMIT)
    # Tags such as GitLab's !reference and Compose's !reset mean something only to their own tool.
    return parse_yaml(re.sub(r"(?<=[:-] )![a-z]+(?=\s)", "", text), name)


# XML manifests


class XmlElement:
    """An XML element that knows its file and line, and whose tags are matched without their namespace."""

    def __init__(self, element: "etree._Element", path: str, skipped_lines: int) -> None:
        self.path = path
        self._element = element
        self._skipped_lines = skipped_lines
        self.tag = str(element.tag).rpartition("}")[2]
        self.text = (element.text or "").strip()
        self.line = (element.sourceline or 1) + skipped_lines

    def all(self, *tags: str) -> list["XmlElement"]:
        """Return the elements at the end of this path of tags."""
        children = self._element.iterfind("/".join(f"{{*}}{tag}" for tag in tags))
        return [XmlElement(child, self.path, self._skipped_lines) for child in children]

    def value(self, *tags: str) -> str:
        """Return the text at this path of tags, or else the attribute of that name, or else ""."""
        return next((element.text for element in self.all(*tags)), self._element.get(tags[0], ""))

    def walk(self, *tags: str) -> Iterator["XmlElement"]:
        """Iterate over the descendants, at any depth, that have one of these tags."""
        descendants = self._element.iterdescendants(*(f"{{*}}{tag}" for tag in tags))
        return (XmlElement(descendant, self.path, self._skipped_lines) for descendant in descendants)

    def conditions(self) -> list[str]:
        """Return the MSBuild `Condition` attributes of this element and of its ancestors."""
        return [element.get("Condition", "") for element in (self._element, *self._element.iterancestors())]


@cache_per_project
def read_xml(files: ProjectFiles, path: str) -> XmlElement:
    """Return the root element of one of the project's files. Raises `FileProblem`."""
    return parse_xml(files.text(path), path)


def parse_xml(text: str, path: str) -> XmlElement:
    """Parse XML and return its root element. Entity declarations are refused, so nothing expands or is fetched."""
    body = text.lstrip()
    skipped_lines = text.count("\n", 0, len(text) - len(body))
    if (declaration := body.find("<!ENTITY")) >= 0:
        raise FileProblem(
            path, "declares an XML entity, which is not read", body.count("\n", 0, declaration) + skipped_lines + 1
        )
    # Build tools accept names such as &oslash; that no file declares.
    body = _HTML_ENTITY.sub(lambda entity: html.escape(html.unescape(entity[0])), body)
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True)
    try:
        return XmlElement(etree.fromstring(body.encode("utf-8", "replace"), parser), path, skipped_lines)
    except etree.XMLSyntaxError as error:
        cause = str(error.msg).partition(", line ")[0]
        raise FileProblem(
            path, f"is not valid XML ({cause})", (error.lineno or 1) + skipped_lines, error.position[1]
        ) from error


def expand_properties(value: str, properties: Mapping[str, str], reference: re.Pattern[str]) -> str:
    """Replace references such as `${version}` in `value` with the values of those properties.

    The last group of `reference` is the property's name, and unknown ones stay as they are. Depth and length are
    limited, because properties may refer to each other in a cycle.
    """

    def property_value(match: re.Match[str]) -> str:
        return properties.get(match[match.lastindex or 0], match[0])[:_MAX_PROPERTY_CHARS]

    for _ in range(_MAX_EXPANSION_DEPTH):
        value = reference.sub(property_value, value[:_MAX_EXPANDED_CHARS])
    return value
