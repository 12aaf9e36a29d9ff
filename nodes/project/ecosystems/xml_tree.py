"""Reading XML manifests."""

import html
import re
from collections.abc import Iterator, Mapping

from lxml import etree

from configs.reading import FileProblem
from nodes.project.ecosystems.files import ProjectFiles, read_once

_HTML_ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)[A-Za-z]\w{1,10};")


class Element:
    """An element whose tags are told without their namespace."""

    def __init__(self, element: "etree._Element", path: str, skipped_lines: int) -> None:
        self.path = path
        self._element, self._skipped_lines = element, skipped_lines
        self.tag = str(element.tag).rpartition("}")[2]
        self.text, self.line = (element.text or "").strip(), (element.sourceline or 1) + skipped_lines

    def all(self, *tags: str) -> list["Element"]:
        """The elements at the end of this path of tags."""
        found = self._element.iterfind("/".join(f"{{*}}{tag}" for tag in tags))
        return [Element(each, self.path, self._skipped_lines) for each in found]

    def value(self, *tags: str) -> str:
        """The text at this path of tags, or the attribute of that name."""
        return next((element.text for element in self.all(*tags)), self._element.get(tags[0], ""))

    def walk(self, *tags: str) -> Iterator["Element"]:
        found = self._element.iterdescendants(*(f"{{*}}{tag}" for tag in tags))
        return (Element(each, self.path, self._skipped_lines) for each in found)

    def conditions(self) -> list[str]:
        """MSBuild's, on it and on the elements around it."""
        return [each.get("Condition", "") for each in (self._element, *self._element.iterancestors())]


@read_once
def read_xml(files: ProjectFiles, path: str) -> Element:
    """Return the root element of one of the project's files. Raises `FileProblem`."""
    return parse_xml(files.text(path), path)


def parse_xml(text: str, path: str) -> Element:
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
        return Element(etree.fromstring(body.encode("utf-8", "replace"), parser), path, skipped)
    except etree.XMLSyntaxError as error:
        cause = str(error.msg).partition(", line ")[0]
        raise FileProblem(
            path, f"is not valid XML ({cause})", (error.lineno or 1) + skipped, error.position[1]
        ) from error


def expand(value: str, properties: Mapping[str, str], reference: re.Pattern[str]) -> str:
    """`value` with each known property in place of its reference, whose last group is the property's name."""
    for _ in range(5):
        value = reference.sub(lambda match: properties.get(match[match.lastindex or 0], match[0])[:200], value[:300])
    return value
