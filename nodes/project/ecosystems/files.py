"""Reading a project's manifests and settings, and remembering which were read."""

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
from nodes.common.evidence import Ledger
from nodes.common.masking import mask
from nodes.repository.paths import folders_above
from nodes.repository.repository import MANIFEST_SIZE_LIMIT, SOURCE_SIZE_LIMIT, Repository

Parser = TypeVar("Parser")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")


class ProjectFiles:
    """`text` and the parsed forms are unmasked, since a mask could break the syntax: mask what you keep of them."""

    def __init__(self, repository: Repository, ledger: Ledger) -> None:
        self.repository = repository
        self.ledger = ledger
        self.opened: set[str] = set()
        self.not_understood: set[tuple[str, int | None]] = set()
        self.results: dict[Hashable, Any] = {}
        self._texts: dict[str, str] = {}
        self._rows: dict[str, list[str]] = {}
        self._parsed: dict[str, Any] = {}

    def text(self, path: str) -> str:
        """Raises `FileProblem`."""
        if path not in self._texts:
            self.opened.add(path)
            text = decode(self.repository.raw(path, MANIFEST_SIZE_LIMIT))
            if text is None:
                raise not_text(path)
            refuse_conflicts(text, path)
            self._texts[path] = _SURROGATE.sub(r"\\ufffd", text)  # Half of a pair could never be written out again.
        return self._texts[path]

    def read(self, path: str) -> str:
        """The masked text of an ordinary file, or nothing if it is missing or cannot be read."""
        if path not in self.repository:
            return ""
        self.opened.add(path)
        return self.repository.read(path) or ""

    def json(self, path: str) -> dict[str, Any]:
        return self._table(path, parse_json)

    def toml(self, path: str) -> dict[str, Any]:
        return self._table(path, parse_toml)

    def yaml(self, path: str) -> dict[str, Any]:
        return self._table(path, _parse_small_yaml)

    def parse_or_empty(self, path: str | None) -> dict[str, Any]:
        """A file that another leans on, parsed by its extension. If broken it is a warning, and counts as empty."""
        if path and path in self.repository:
            parse = {".json": self.json, ".toml": self.toml}.get(posixpath.splitext(path)[1], self.yaml)
            with self.warn_on_file_problem():
                return parse(path)
        return {}

    def mark_not_understood(self, path: str, line: int | None) -> None:
        """Record a place that may declare a dependency and is not understood. It is named under "Not covered"."""
        self.not_understood.add((path, line))

    def dependency_table(self, path: str, holder: dict[str, Any], key: str) -> dict[str, Any]:
        """Return the table of dependencies under `key`. A value that is no table is skipped."""
        if holder.get(key) and not isinstance(holder[key], dict):
            self.mark_not_understood(path, LineFinder(self.text(path)).find(key))
        return table(holder, key)

    def matching(self, parsers: Mapping[str, Parser]) -> dict[str, Parser]:
        """The repository's own files that fit one of the globs, each with the parser of the first that it fits."""
        named = self.repository.named(*(glob for glob in parsers if "/" not in glob))
        found: dict[str, Parser] = {}
        for glob, parser in parsers.items():
            folder, name = posixpath.split(glob)
            for path in self._in_folders_called(folder) if folder else named:
                if fnmatchcase(posixpath.basename(path), name) and not self.repository.classifier.is_foreign(path):
                    found.setdefault(path, parser)
        return found

    def is_aside(self, path: str) -> bool:
        return self.repository.classifier.is_aside(path)

    def find_upwards(self, path: str, name: str) -> Iterator[str]:
        """The files called `name` beside `path` and in the folders above it, the nearest first."""
        for folder in folders_above(path):
            if (candidate := posixpath.join(folder, name)) in self.repository:
                yield candidate

    def cite(self, path: str, first: int | None, last: int | None = None) -> list[str]:
        first = first or 1
        if text := self.read(path):
            return self.ledger.cite(path, text, first, last)
        if path not in self._rows:  # It is too large to be masked whole.
            self._rows[path] = self._texts.get(path, "").split("\n")
        quoted = "\n".join(self._rows[path][first - 1 : last or first])
        return self.ledger.cite(path, "\n" * (first - 1) + mask(quoted[:20_000]), first, last)

    @contextmanager
    def warn_on_file_problem(self) -> Iterator[None]:
        """Turn a file's problem into a warning."""
        try:
            yield
        except FileProblem as problem:
            self.ledger.warn(problem)
            self.mark_not_understood(problem.name, problem.line)

    def _in_folders_called(self, name: str) -> list[str]:
        paths = [path for path in self.repository.paths if f"{name}/" in path]
        return [path for path in paths if posixpath.basename(posixpath.dirname(path)) == name]

    def _table(self, path: str, parse: Any) -> dict[str, Any]:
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
    """Keep a function's results, so that a file which many packages share is worked through only once."""

    @wraps(read)
    def cached(files: ProjectFiles, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        key = read, arguments, tuple(keywords.items())
        if key not in files.results:
            files.results[key] = read(files, *arguments, **keywords)
        result: Result = files.results[key]
        return result

    return cached


class LineFinder:
    """Finds the line on which a parsed name stands, since the parsers do not say. One pass serves all look-ups."""

    _NAME = re.compile(r"[\w@][\w@./-]*")

    def __init__(self, text: str) -> None:
        self._text = text
        self._lines: dict[str, list[int]] = {}
        for number, line in enumerate(text.split("\n"), 1):
            if not line.lstrip().startswith(("#", "//")):
                for name in self._NAME.findall(line):
                    self._lines.setdefault(name, []).append(number)

    def find(self, name: str, after: int | None = None) -> int | None:
        """The first line with `name`, from line `after` on if there is one."""
        lines = self._lines.get(name) or self._lines.get(f"{name}.workspace") or []
        return next((line for line in lines if line >= (after or 0)), lines[0] if lines else None)

    def line_containing(self, text: str) -> int | None:
        """Return the first line that contains `text`, which need not be a name."""
        position = self._text.find(text)
        return self._text.count("\n", 0, position) + 1 if position >= 0 else None


def sanitize(value: str) -> str:
    """A value from an unmasked file: masked, short and on one line."""
    return " ".join((mask(value[:5000]) if len(value) > 14 else value).split())[:300]


def project_folder(path: str) -> str:
    """The folder of the project that a manifest or lock file serves: `api` for `api/requirements/base.txt`."""
    folder = posixpath.dirname(path)
    return posixpath.dirname(folder) if posixpath.basename(folder) == "requirements" else folder


def _parse_small_yaml(text: str, name: str) -> Any:
    if len(text) > SOURCE_SIZE_LIMIT:
        raise too_large(name, SOURCE_SIZE_LIMIT)
    # Tags such as GitLab's !reference and Compose's !reset mean something only to their own tool.
    return parse_yaml(re.sub(r"(?<=[:-] )![a-z]+(?=\s)", "", text), name)


# Reading XML manifests.


_HTML_ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)[A-Za-z]\w{1,10};")


class XmlElement:
    """An element whose tags are told without their namespace."""

    def __init__(self, element: "etree._Element", path: str, skipped_lines: int) -> None:
        self.path = path
        self._element, self._skipped_lines = element, skipped_lines
        self.tag = str(element.tag).rpartition("}")[2]
        self.text, self.line = (element.text or "").strip(), (element.sourceline or 1) + skipped_lines

    def all(self, *tags: str) -> list["XmlElement"]:
        """The elements at the end of this path of tags."""
        found = self._element.iterfind("/".join(f"{{*}}{tag}" for tag in tags))
        return [XmlElement(each, self.path, self._skipped_lines) for each in found]

    def value(self, *tags: str) -> str:
        """The text at this path of tags, or the attribute of that name."""
        return next((element.text for element in self.all(*tags)), self._element.get(tags[0], ""))

    def walk(self, *tags: str) -> Iterator["XmlElement"]:
        found = self._element.iterdescendants(*(f"{{*}}{tag}" for tag in tags))
        return (XmlElement(each, self.path, self._skipped_lines) for each in found)

    def conditions(self) -> list[str]:
        """MSBuild's, on it and on the elements around it."""
        return [each.get("Condition", "") for each in (self._element, *self._element.iterancestors())]


@cache_per_project
def read_xml(files: ProjectFiles, path: str) -> XmlElement:
    """Return the root element of one of the project's files. Raises `FileProblem`."""
    return parse_xml(files.text(path), path)


def parse_xml(text: str, path: str) -> XmlElement:
    """The root element. Entity declarations are refused, so nothing expands and nothing is fetched."""
    body = text.lstrip()
    skipped = text.count("\n", 0, len(text) - len(body))
    if (declaration := body.find("<!ENTITY")) >= 0:
        raise FileProblem(
            path, "declares an XML entity, which is not read", body.count("\n", 0, declaration) + skipped + 1
        )
    # Build tools accept names such as &oslash; that no file declares.
    body = _HTML_ENTITY.sub(lambda entity: html.escape(html.unescape(entity[0])), body)
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True)
    try:
        return XmlElement(etree.fromstring(body.encode("utf-8", "replace"), parser), path, skipped)
    except etree.XMLSyntaxError as error:
        cause = str(error.msg).partition(", line ")[0]
        raise FileProblem(
            path, f"is not valid XML ({cause})", (error.lineno or 1) + skipped, error.position[1]
        ) from error


def expand_properties(value: str, properties: Mapping[str, str], reference: re.Pattern[str]) -> str:
    """`value` with each known property in place of its reference, whose last group is the property's name."""
    for _ in range(5):
        value = reference.sub(lambda match: properties.get(match[match.lastindex or 0], match[0])[:200], value[:300])
    return value
