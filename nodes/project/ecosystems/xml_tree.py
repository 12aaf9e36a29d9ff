"""XML manifests as small trees that know their lines."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from configs.reading import DEPTH_LIMIT, FileProblem


@dataclass(slots=True)
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    text: str = ""
    children: list["Element"] = field(default_factory=list)

    def all(self, *tags: str) -> list["Element"]:
        """The elements at the end of this path of tags."""
        level = [self]
        for tag in tags:
            level = [child for element in level for child in element.children if tag in ("*", child.tag)]
        return level

    def value(self, *tags: str) -> str:
        """The text at this path of tags, or the attribute of that name."""
        return next((element.text.strip() for element in self.all(*tags)), self.attributes.get(tags[0], ""))

    def walk(self, *tags: str) -> Iterator["Element"]:
        for child in self.children:
            if child.tag in tags:
                yield child
            yield from child.walk(*tags)


@lru_cache(maxsize=32)
def parse_xml(text: str, path: str) -> Element:
    """The root element. Entity declarations are refused, so nothing expands and nothing is fetched."""
    from xml.parsers import expat

    parser, opened = expat.ParserCreate("utf-8"), [Element("", {}, 0)]
    body = text.lstrip()
    skipped = text.count("\n", 0, len(text) - len(body))
    pieces: list[list[str]] = [[]]

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(opened) > DEPTH_LIMIT:
            refuse(f"is nested deeper than the limit of {DEPTH_LIMIT} levels")
        opened[-1].children.append(Element(tag, attributes, parser.CurrentLineNumber + skipped))
        opened.append(opened[-1].children[-1])
        pieces.append([])

    def end(_: str) -> None:
        opened.pop().text = "".join(pieces.pop())

    def refuse(cause: str) -> None:
        raise FileProblem(path, cause, parser.CurrentLineNumber + skipped)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda data: pieces[-1].append(data)
    parser.EntityDeclHandler = lambda *_: refuse("declares an XML entity, which is not read")
    parser.UseForeignDTD(True)  # Build tools accept names such as &oslash; that no file declares.
    try:
        parser.Parse(body.encode("utf-8", "replace"), True)
    except expat.ExpatError as error:
        cause = f"is not valid XML ({expat.ErrorString(error.code)})"
        raise FileProblem(path, cause, error.lineno + skipped, error.offset + 1) from error
    return opened[0].children[0]


def expand(value: str, properties: Mapping[str, str], reference: re.Pattern[str]) -> str:
    """`value` with each known property in place of its reference, whose last group is the property's name."""
    for _ in range(5):
        value = reference.sub(lambda match: properties.get(match[match.lastindex or 0], match[0])[:200], value[:300])
    return value
