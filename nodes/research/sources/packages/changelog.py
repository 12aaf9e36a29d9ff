"""The entries of a release's changelog that bear on an upgrade."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from nodes.common.markdown import Piece, pieces
from nodes.common.text_patterns import looks_like_code_in_docs
from nodes.common.versions import padded
from nodes.common.wording import one_line
from nodes.research.passages.claims import claim_of
from nodes.research.passages.sections.section import TRAIL, Document, Section
from nodes.research.passages.sentences import sentences_of
from nodes.research.sources.packages.release import Release
from nodes.research.sources.packages.selection import role_of
from nodes.research.sources.source import Passage

_VERSION = re.compile(r"(?<![\w.])v?(\d{1,4}\.\d{1,4}(?:\.\d{1,4})?)(?!\d)")
_VERSION_HEADING = re.compile(r"[\W_]{0,6}(?:[\w@/-]{1,30}[ @:]){0,3}?\[?v?\d{1,4}\.\d")
_BREAKS = re.compile(r"breaking|backwards?[- ]incompatib|\bremov|\bdrop|no longer|renamed|now requires?|⚠", re.I)
_DEPRECATES = re.compile(r"deprecat", re.I)
_HOUSEKEEPING = re.compile(r"\b(?:docs?|documentation|typo|tests?|ci|chore|internal|translations?|readme)\b", re.I)
_GUIDE = re.compile(r"upgrad|migrat(?:ion|ing)[-_ ](?:guide|to|from)|migration\.md", re.I)
_CREDIT = re.compile(r" (?:by @[\w-]{1,40} in |\()?#\d{1,7}\)?,?(?: by @[\w-]{1,40})?| ?`\d{2,7}`")
_OPENING = 60
_USED, _BREAKING_HEADING, _BREAKING, _DEPRECATING = 3, 2, 2, 1


@dataclass(frozen=True)
class Entry:
    version: str
    heading: str
    section: Section


def changelog_passages(release: Release, current: str | None, names: Collection[str]) -> list[Passage]:
    """What breaks, or touches a name that the project imports, comes first. Then the guide to upgrading."""
    target, start = padded(release.coordinates.version), padded(current) if current else None
    entries = [
        entry
        for path, text in release.files.items()
        if role_of(path) == "changelog"
        for entry in _entries(Document(path, text))
        if (start < padded(entry.version) <= target if start else padded(entry.version) == target)
    ]
    weighed = sorted(((*_weight(entry, names), entry) for entry in entries), key=lambda weighed: -weighed[0])
    # One entry for each name: the others tend to be the same change, announced and then made.
    weighed = [
        one for at, one in enumerate(weighed[:100]) if not one[1] or all(one[1] != other[1] for other in weighed[:at])
    ]
    telling = [_passage(release, entry, used) for weight, used, entry in weighed[:5] if weight >= _BREAKING]
    ordinary = [_passage(release, entry, used) for weight, used, entry in weighed[:2] if weight >= 0]
    guide = _guide(release) if start is None or start[0] < target[0] else []
    return [*(telling or ordinary)[:1], *guide, *(telling or ordinary)[1:]]


def _entries(document: Document) -> Iterator[Entry]:
    """Each list item and paragraph, under the version that a heading above it or the file's name gives."""
    named = _VERSION.search(document.path.rpartition("/")[2].replace("_", " "))
    version, heading = named[1] if named else "", ""
    for piece in _with_nested_items(pieces(document.text)):
        title = piece.text.strip()
        opens_version = _VERSION_HEADING.match(title) and piece.kind != "item"
        if piece.kind == "heading" or (opens_version and piece.end - piece.first == 1 and len(title) < 60):
            found = _VERSION.search(title) if opens_version and not named else None
            version, heading = (found[1], "") if found else (version, title)
        elif version and (piece.kind == "item" or (piece.kind == "paragraph" and not title.startswith(("..", "[")))):
            for section in islice(document.cut((piece.first, piece.end), "", "", "prose"), 1):
                yield Entry(version, heading, section)


def _with_nested_items(parsed: list[Piece]) -> list[Piece]:
    """An item's own items, where they follow it directly, are part of its entry."""
    entries: list[Piece] = []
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


def _weight(entry: Entry, names: Collection[str]) -> tuple[float, str]:
    """How much an entry matters, and the project's name that it touches, if any."""
    text = entry.section.text
    in_code = set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`\n]{1,200})`", text))))
    written = in_code | set(filter(looks_like_code_in_docs, re.findall(r"\w+", text)))
    # In `Field.include` the subject is the member, which the project may not use.
    written &= set(re.findall(r"\b\w++(?!\.\w)", text))
    used = min(written.intersection(names), key=lambda name: (-len(name), name), default="")
    breaking = _BREAKING_HEADING * bool(_BREAKS.search(entry.heading))
    breaking += _BREAKING * bool(_BREAKS.search(text if used else text[:_OPENING]))
    deprecating = _DEPRECATING * bool(_DEPRECATES.search(entry.heading + text))
    is_minor = _HOUSEKEEPING.search(f"{entry.heading} {text[:_OPENING]}") or not sentences_of(entry.section)
    weight = breaking + deprecating + bool(used) * (_USED if breaking or deprecating else 1)
    opens_major = padded(entry.version)[1:] == (0, 0)
    return -1 if is_minor else weight + 0.4 * bool(in_code) + 0.5 * opens_major, used


def _passage(release: Release, entry: Entry, used: str) -> Passage:
    said = one_line(" ".join(_CREDIT.sub("", one).rstrip(" .,") + "." for one in sentences_of(entry.section)), 200)
    heading = f" ({entry.heading.replace('`', '')[:50]})" if _BREAKS.search(entry.heading) else ""
    touched = f" This project imports `{used}`." if used else ""
    return Passage(release.evidence(entry.section), f"Changed in {entry.version}{heading}: {said}{touched}")


def _guide(release: Release) -> list[Passage]:
    major = re.compile(rf"(?<![\d.])v?{padded(release.coordinates.version)[0]}(?:\.[0x])?(?![\d]|\.\d)", re.I)
    for section in release.corpus.sections:
        place = f"{section.path.rpartition('/')[2]} {section.title.rpartition(TRAIL)[2]}"
        is_guide = section.kind == "prose" and _GUIDE.search(f"{section.path} {place}")
        if is_guide and major.search(place) and sentences_of(section):
            claim = f"It has a guide to upgrading, in `{section.path}`. {claim_of(section)}"
            return [Passage(release.evidence(section), claim)]
    return []
