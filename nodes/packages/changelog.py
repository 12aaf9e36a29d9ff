"""Read the entries of a release's changelog between two versions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from nodes.common.markdown import MarkdownBlock, parse_markdown
from nodes.common.versions import major_minor_patch
from nodes.packages.archives import role_of
from nodes.packages.release import Release
from nodes.passages.section import FileSection, TextDocument

_VERSION = re.compile(r"(?<![\w.])v?(\d{1,4}\.\d{1,4}(?:\.\d{1,4})?)(?!\d)")
_VERSION_HEADING = re.compile(r"[\W_]{0,6}(?:[\w@/-]{1,30}[ @:]){0,3}?\[?v?\d{1,4}\.\d")


@dataclass(frozen=True)
class ChangelogEntry:
    """One item or paragraph of a changelog, with the version and the heading that it is under."""

    version: str
    heading: str
    section: FileSection


def entries_between(release: Release, since: str | None) -> list[ChangelogEntry]:
    """List the changelog's entries after version `since`, up to the release's own. Without `since`, only its own."""
    target, start = major_minor_patch(release.coordinates.version), major_minor_patch(since) if since else None
    return [
        entry
        for path, text in release.files.items()
        if role_of(path) == "changelog"
        for entry in _changelog_entries(TextDocument(path, text))
        if (start < major_minor_patch(entry.version) <= target if start else major_minor_patch(entry.version) == target)
    ]


def _changelog_entries(document: TextDocument) -> Iterator[ChangelogEntry]:
    """Yield each list item and paragraph of a changelog, under the version that a heading or the file's name gives."""
    named = _VERSION.search(document.path.rpartition("/")[2].replace("_", " "))
    version, heading = named[1] if named else "", ""
    for piece in _with_nested_items(parse_markdown(document.text)):
        title = piece.text.strip()
        opens_version = _VERSION_HEADING.match(title) and piece.kind != "item"
        if piece.kind == "heading" or (opens_version and piece.end - piece.first == 1 and len(title) < 60):
            found = _VERSION.search(title) if opens_version and not named else None
            version, heading = (found[1], "") if found else (version, title)
        elif version and (piece.kind == "item" or (piece.kind == "paragraph" and not title.startswith(("..", "[")))):
            for section in islice(document.cut((piece.first, piece.end), "", "", "prose"), 1):
                yield ChangelogEntry(version, heading, section)


def _with_nested_items(parsed: list[MarkdownBlock]) -> list[MarkdownBlock]:
    """Merge each list item with the nested items that directly follow it."""
    entries: list[MarkdownBlock] = []
    for piece in parsed:
        if (
            entries
            and piece.kind == entries[-1].kind == "item"
            and piece.level > entries[-1].level
            and piece.first == entries[-1].end
        ):
            entries[-1] = entries[-1]._replace(end=piece.end)
        else:
            entries.append(piece)
    return entries
