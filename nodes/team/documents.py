"""YAML settings and front matter, read so that one bad value costs only itself."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from textwrap import dedent
from typing import Any, NamedTuple

from configs.data_files import DATA
from configs.parsing import FileProblem, as_list, parse_yaml
from nodes.common.evidence import Ledger, line_of
from nodes.common.markdown import MarkdownBlock, opens_front_matter, parse_markdown, split_front_matter
from nodes.common.masking import MASK
from nodes.common.wording import sentences
from nodes.common.words import STOP_WORDS, stem, words

_TIGHT_COLON = re.compile(r"^([\w-]+:)(?=[^\s/])", re.M)
_PLAIN_VALUE = re.compile(r"^([\w-]+:[ \t]++)([^\s\"'\[{>|&].*|\[REDACTED\].*)$", re.M)


@dataclass(frozen=True)
class YamlDocument:
    name: str
    text: str
    fields: dict[str, Any]
    ledger: Ledger

    def complain(self, near: str, cause: str) -> None:
        """Warn at the first line that holds `near`."""
        self.ledger.warn(FileProblem(self.name, cause, line_of(self.text, max(self.text.find(near), 0))))

    def table(self, parent: dict[str, Any], key: str) -> dict[str, Any]:
        value = parent.get(key)
        if value and not isinstance(value, dict):
            self.complain(f"{key}:", f"`{key}` should be a map, so it is ignored")
        return value if isinstance(value, dict) else {}

    def strings(self, parent: dict[str, Any], key: str) -> list[str]:
        """One value or a list of them, as text."""
        values = [value for value in as_list(parent.get(key)) if value is not None and value is not False]
        if any(isinstance(value, dict | list) for value in values):
            self.complain(f"{key}:", f"`{key}` should be text or a list of texts; the rest of it is ignored")
        return [str(value) for value in values if not isinstance(value, dict | list) and str(value).strip()]

    def names(self, parent: dict[str, Any], key: str) -> list[str]:
        """Like `strings`, in lower case, and split at commas."""
        parts = (part.strip() for value in self.strings(parent, key) for part in value.lower().split(","))
        return [part for part in parts if part]

    def string(self, parent: dict[str, Any], key: str) -> str:
        return " ".join(" ".join(self.strings(parent, key)).split())


def read_yaml(name: str, text: str, ledger: Ledger) -> YamlDocument:
    """Raises `FileProblem`."""
    return YamlDocument(name, text, _fields(text, name, 1), ledger)


def read_front_matter(name: str, text: str, ledger: Ledger) -> YamlDocument:
    """A file with no front matter has no fields. Raises `FileProblem`."""
    matter, _ = split_front_matter(text)
    if matter is None and opens_front_matter(text):
        raise FileProblem(name, "has front matter with no closing ---", 1)
    fields = _fields((matter or "").expandtabs(2), name, 2)
    return YamlDocument(
        name, text, {str(key).lower().replace(" ", "_"): value for key, value in fields.items()}, ledger
    )


def _fields(text: str, name: str, first_line: int) -> dict[str, Any]:
    try:
        fields = parse_yaml(_TIGHT_COLON.sub(r"\1 ", text), name, first_line)
    except FileProblem as problem:
        try:
            fields = parse_yaml(_PLAIN_VALUE.sub(_quoted, _TIGHT_COLON.sub(r"\1 ", text)), name, first_line)
        except FileProblem:
            raise problem from None
    if fields is not None and not isinstance(fields, dict):
        raise FileProblem(name, "should hold a map of settings", first_line)
    return fields or {}


def _quoted(match: re.Match[str]) -> str:
    """People leave colons unquoted in descriptions, and a mask looks like the start of a list."""
    needs_quotes = ": " in match[2] or match[2].startswith(MASK)
    return match[1] + "'" + match[2].replace("'", "''") + "'" if needs_quotes else match[0]


# The paragraphs, list items and table rows of a team's document, each with the headings above it.


BLOCK_LIMIT = 1500
CROSS = r"(?:[❌❎🚫⛔🛑👎✗✘✖]\ufe0f?|:(?:x|no_entry|no_entry_sign|-1):)"
"""A pattern for the signs that say "not this"."""

_NOT_PROSE = ("|", ".. ", "![", "[!", "@")
_TAG = re.compile(r"^\s*(?:</?[a-zA-Z][^<>]{0,200}>\s*)+|(?:\s*</[a-zA-Z][^<>]{0,40}>){1,5}\s*$")
_CHECKBOX = re.compile(r"\[[ xX]\] +")
_RUNS_ON = re.compile(r"(?:[,(-]|\b(?:an?|the|and|or|of|to|in|on|for|with|by|from|as|is|are|use|not|like))$")
_REFUSING_COLUMN = re.compile(
    rf"{CROSS}|\b(?:don['’]?ts?|not|never|avoid|instead of|bad|wrong|forbidden|banned|prohibited)\b", re.I
)
_RULE_AS_HEADING = re.compile(
    r"[\W\d]*(?:(?:never|always|do not|don['’]t) \w+ (?!(?:this|these|the following)\W*$)\S|no \S)", re.I
)
_LINK_TARGET = re.compile(r"\[[^\]\n]{1,200}\]: ")
_LINK = re.compile(r"!?\[([^\[\]]{0,200})\](?:\([^()\s]{0,500}\)|\[[^\[\]]{0,100}\])")
_EMPHASIS = re.compile(r"(`[^`]*`)|\*\*|(?<!\w)[*_]{1,2}(?=[A-Za-z])|(?<=[A-Za-z.!:])[*_]{1,2}(?![\w/.*])")


class ProseBlock(NamedTuple):
    text: str
    first: int
    last: int
    headings: tuple[str, ...]
    heading_line: int
    lead_in: str
    """For a list item, the line with a colon that introduces its list."""

    listed: bool
    columns: tuple[str, ...] = ()
    """For a table's row, the titles of its columns."""

    has_title: bool = True
    """Whether one heading stands above all the others of the document."""

    is_heading: bool = False
    explanation: str = ""
    """For a heading, the text under it, which may make exceptions."""

    @property
    def heading(self) -> str:
        return self.headings[-1] if self.headings else ""


def prose_blocks(text: str, *, with_rules_in_headings: bool = False) -> list[ProseBlock]:
    """The prose of a document, without its front matter, code and comments.

    `with_rules_in_headings` makes a heading such as "Never use Redis" the first block of its own section.
    """
    found: list[ProseBlock] = []
    outline: list[tuple[int, str]] = []
    heading_line, lead_in = 0, ""
    parsed = parse_markdown(dedent(text))
    for piece in parsed:
        if piece.kind == "heading":
            outline = [*(entry for entry in outline if entry[0] < piece.level), (piece.level, strip_markup(piece.text))]
            heading_line, lead_in = piece.first + 1, ""
            if with_rules_in_headings and _RULE_AS_HEADING.match(said := outline[-1][1]):
                above = tuple(title for _, title in outline[:-1])
                found.append(
                    ProseBlock(said, heading_line, heading_line, above, heading_line, "", False, is_heading=True)
                )
        elif piece.kind not in ("fence", "code"):
            for body, first, last, listed in _statements(piece):
                headings = tuple(title for _, title in outline)
                block = ProseBlock(body, first, last, headings, heading_line, lead_in if listed else "", listed)
                found.append(block._replace(columns=tuple(title for title, _ in piece.cells)))
                if not listed:
                    lead_in = sentences(strip_markup(body))[-1] if body.rstrip("*_").endswith(":") else ""
    levels = [piece.level for piece in parsed if piece.kind == "heading"]
    has_title = levels.count(min(levels, default=0)) < 2
    return found if has_title else [block._replace(has_title=False) for block in found]


def _statements(piece: MarkdownBlock) -> Iterator[tuple[str, int, int, bool]]:
    """Its text with its first and last line, and whether it is one of a list. Some write one rule to a line."""
    if any(_REFUSING_COLUMN.search(title) for title, _ in piece.cells):
        # Without its column's title, a cell under "Don't" would say the opposite.
        piece = piece._replace(
            text=" | ".join(f"{strip_markup(title)}: {cell}".lstrip(": ") for title, cell in piece.cells)
        )
    numbered = (
        (number, _TAG.sub("", line[:BLOCK_LIMIT]).strip())
        for number, line in enumerate(piece.text.split("\n"), piece.first + 1)
    )
    lines = {
        n: line for n, line in numbered if line and not line.startswith(_NOT_PROSE) and not _LINK_TARGET.match(line)
    }
    if len(lines) > 1 and not any(line[0].islower() or _RUNS_ON.search(line[-10:]) for line in lines.values()):
        yield from ((line, number, number, not line.endswith(":")) for number, line in lines.items())
    elif lines:
        body = _CHECKBOX.sub("", " ".join(lines.values())[:BLOCK_LIMIT], count=1)
        yield (
            body.replace(" | ", "; ") if piece.kind == "row" else body,
            min(lines),
            max(lines),
            piece.kind != "paragraph",
        )


def title_of(prose: list[ProseBlock]) -> str:
    return next((block.headings[0] for block in prose if block.headings), "")


def strip_markup(text: str) -> str:
    """Without links and emphasis; code keeps its backticks."""
    text = text.replace("``", "`")
    if "]" in text:
        text = _LINK.sub(r"\1", text)
    if "*" in text or "_" in text:
        text = _EMPHASIS.sub(lambda match: match[1] or "", text)
    return " ".join(text.split())


# The words and subjects by which rules and lessons are held against a request.


@cache
def vocabulary() -> dict[str, Any]:
    return tomllib.loads((DATA / "rule_words.toml").read_text("utf-8"))


def distinctive_terms(text: str) -> dict[str, str]:
    """Each stem that could not stand in any request, with the word as it was written."""
    common = listed_stems("common")
    pairs = ((stem(word), word) for word in words(text) if len(word) > 1 and word not in STOP_WORDS)
    return {term: word for term, word in pairs if term not in common and not term.isdigit()}


@cache
def listed_stems(word_list: str) -> frozenset[str]:
    return frozenset(map(stem, vocabulary()[word_list].split()))
