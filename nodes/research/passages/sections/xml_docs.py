"""Sections of the XML documentation that a NuGet package ships in place of its source."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nodes.common.evidence.quoting import numbered
from nodes.research.passages.sections.section import Document, Kind, Section

_MEMBER = re.compile(r'<member name="(?P<sort>[TMPFE]):(?P<name>[^"(]{1,300})(?:\((?P<types>[^"]{0,2000})\))?[^"]*"')
_ARITY = re.compile(r"`+\d+")
_OBSOLETE = re.compile(r"\b(?:is|been|now) (?:obsolete|deprecated)\b|>\s*(?:Obsolete|Deprecated)\b", re.I)


class XmlMember(NamedTuple):
    name: str
    owner: str | None
    """None for a type."""

    is_method: bool
    first: int
    last: int
    is_deprecated: bool


def xml_members(text: str) -> Iterator[XmlMember]:
    found = list(numbered(_MEMBER, text))
    for (line, member), end in zip(found, [*(each.start() for _, each in found[1:]), len(text)], strict=False):
        *above, name = _ARITY.sub("", member["name"]).replace(".#ctor", "").split(".")
        body = text[member.start() : end].rpartition("</member>")[0]
        owner = above[-1] if above and member["sort"] != "T" and "#ctor" not in member["name"] else None
        yield XmlMember(name, owner, member["sort"] == "M", line, line + body.count("\n"), bool(_OBSOLETE.search(body)))


def xml_sections(document: Document) -> Iterator[Section]:
    for member in xml_members(document.text):
        title = ".".join(filter(None, [member.owner, member.name]))
        kind: Kind = "documented" if member.is_method or not member.owner else "option"
        yield from document.cut((member.first - 1, member.last), title, member.name, kind, member.is_deprecated)
