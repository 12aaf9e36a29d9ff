"""All that a release declares for its users, in any language."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from nodes.code.outline import Outline
from nodes.common.evidence.quoting import numbered
from nodes.research.passages.sections.declarations import DEPRECATED
from nodes.research.passages.sections.xml_docs import xml_members
from nodes.research.sources.packages.exports.declared import Declared, declared_from
from nodes.research.sources.packages.release import Release
from nodes.research.sources.packages.selection import role_of
from state.code import UNNAMED

_NOT_FOR_USERS = re.compile(r"(?:^|/)(?:internal|cmd|examples?)/")
_EARLIER_API = re.compile(r"(?:^|/)v(\d+)/")
_WARNS = re.compile(r"Deprecat\w*Warning|[Dd]eprecated\w*\b|deprecate_|[Dd]eprecat\w+\.warn|E_USER_DEPRECATED")
_BRANCHES = re.compile(r"\b(?:if|elif|else|unless|for|while|try|with|switch|case|def|class|function)\b| = ")
_HOPS = 2
_STRING = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'")


@dataclass(frozen=True)
class Name:
    declared: Declared
    owner: str | None
    is_function: bool
    notice: tuple[int, int] | None
    """The lines that call it deprecated."""

    @property
    def label(self) -> str:
        return ".".join(filter(None, [self.owner, self.declared.name]))


class Surface:
    def __init__(self, release: Release) -> None:
        self.release = release

    @cached_property
    def sources(self) -> dict[str, str]:
        """Without a copy of an earlier major version's API, such as `pydantic/v1`."""
        major = self.release.coordinates.version.lstrip("v").partition(".")[0]
        code = {path: text for path, text in self.release.files.items() if role_of(path) in ("source", "types")}
        versioned = {path: found[1] for path in code if (found := _EARLIER_API.search(path))}
        copies = [path for path, number in versioned.items() if major.isdigit() and int(number) == int(major) - 1]
        return {path: text for path, text in code.items() if path not in copies or len(copies) > 0.6 * len(code)}

    @cached_property
    def names(self) -> dict[str, list[Name]]:
        names = defaultdict(list)
        for path, text in self.sources.items():
            for name in (
                ()
                if _NOT_FOR_USERS.search(path)
                else _documented(path, text)
                if path.endswith(".xml")
                else _declared(path, text)
            ):
                names[name.declared.name].append(name)
        return dict(names)

    def reached_from(self, imported: set[str]) -> set[str]:
        """The names that a user of these can get hold of, by what their declarations and their members' mention."""
        reached, lines = set(imported), {path: ["", *text.split("\n")] for path, text in self.sources.items()}
        for _ in range(_HOPS):
            held = [each for word, names in self.names.items() for each in names if (each.owner or word) in reached]
            for declared in (each.declared for each in held):
                above, *signature = lines[declared.path][declared.line - 1 : declared.last + 1]
                if "doc(hidden)" not in above + signature[0]:
                    reached.update(self.names.keys() & re.findall(r"\w+", " ".join(signature)))
        return reached


def _declared(path: str, text: str) -> Iterator[Name]:
    outline = Outline(path, text)
    for each in outline.declarations:
        found = each.definition
        if each.is_public and found.owner != UNNAMED and not found.is_test and found.kind != "namespace":
            above = "\n".join(outline.lines[each.comment_line - 1 : found.line])
            notice = (
                (each.comment_line, each.signature_end) if DEPRECATED.search(above) or "deprecated(" in above else None
            )
            is_function = found.kind == "function"
            yield Name(
                declared_from([each]),
                found.owner,
                is_function,
                notice or (_warning(outline.lines, each.signature_end, found.last_line) if is_function else None),
            )


def _warning(lines: list[str], start: int, end: int) -> tuple[int, int] | None:
    """A warning that a function gives on every call: it stands in no branch, and nothing returns before it."""
    docstring = re.match(r'\s*r?""".*?"""\n', "\n".join(lines[start:end]), re.S)
    first = start + (docstring[0].count("\n") if docstring else 0)
    body = "\n".join(lines[first:end])
    indent = body[: len(body) - len(body.lstrip())].rpartition("\n")[2]
    for line, call in numbered(re.compile(rf"^{indent}[\w.:@\\]+[( ].*(?:\n{indent}[ \t].*)*", re.M), body):
        if re.search(r"^\s*return\b", body[: call.start()], re.M):
            break
        if _WARNS.search(call[0]) and not _BRANCHES.search(_STRING.sub("", call[0])):
            return first + line, first + line + call[0].count("\n")
    return None


def _documented(path: str, text: str) -> Iterator[Name]:
    for each in xml_members(text):
        notice = (each.first, each.last) if each.is_deprecated else None
        yield Name(Declared(path, each.name, each.first, each.first), each.owner, each.is_method, notice)
