"""What stands in the way of an upgrade, and the size of the job."""

import asyncio
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from nodes.common.markdown import MarkdownBlock, parse_markdown
from nodes.common.text_patterns import looks_like_code_in_docs
from nodes.common.versions import major_minor_patch
from nodes.common.wording import counted, listed, listed_as_code, one_line
from nodes.packages.api_changes import Change, Comparison, compare
from nodes.packages.archives import role_of
from nodes.packages.conflicts import (
    Excluder,
    excluders_among_dependencies,
    excluders_in_listings,
    excluders_in_locks,
    exclusion_passages,
    peer_conflicts,
    runtime_conflict,
)
from nodes.packages.declarations import FOLLOWS_IMPORTS
from nodes.packages.library import Library
from nodes.packages.project import Project
from nodes.packages.release import Release
from nodes.packages.versions import Wanted
from nodes.passages.claims import claim_of, sentences_of
from nodes.passages.section import TRAIL, Document, Section
from nodes.passages.source import Passage, Reply, SourceUnavailable
from state.evidence import Evidence
from state.research import ApiChange, Topic

# The entries of a release's changelog that bear on an upgrade.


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
    target, start = major_minor_patch(release.coordinates.version), major_minor_patch(current) if current else None
    entries = [
        entry
        for path, text in release.files.items()
        if role_of(path) == "changelog"
        for entry in _entries(Document(path, text))
        if (start < major_minor_patch(entry.version) <= target if start else major_minor_patch(entry.version) == target)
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
    for piece in _with_nested_items(parse_markdown(document.text)):
        title = piece.text.strip()
        opens_version = _VERSION_HEADING.match(title) and piece.kind != "item"
        if piece.kind == "heading" or (opens_version and piece.end - piece.first == 1 and len(title) < 60):
            found = _VERSION.search(title) if opens_version and not named else None
            version, heading = (found[1], "") if found else (version, title)
        elif version and (piece.kind == "item" or (piece.kind == "paragraph" and not title.startswith(("..", "[")))):
            for section in islice(document.cut((piece.first, piece.end), "", "", "prose"), 1):
                yield Entry(version, heading, section)


def _with_nested_items(parsed: list[MarkdownBlock]) -> list[MarkdownBlock]:
    """An item's own items, where they follow it directly, are part of its entry."""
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
    opens_major = major_minor_patch(entry.version)[1:] == (0, 0)
    return -1 if is_minor else weight + 0.4 * bool(in_code) + 0.5 * opens_major, used


def _passage(release: Release, entry: Entry, used: str) -> Passage:
    said = one_line(" ".join(_CREDIT.sub("", one).rstrip(" .,") + "." for one in sentences_of(entry.section)), 200)
    heading = f" ({entry.heading.replace('`', '')[:50]})" if _BREAKS.search(entry.heading) else ""
    touched = f" This project imports `{used}`." if used else ""
    return Passage(release.evidence(entry.section), f"Changed in {entry.version}{heading}: {said}{touched}")


def _guide(release: Release) -> list[Passage]:
    major = re.compile(
        rf"(?<![\d.])v?{major_minor_patch(release.coordinates.version)[0]}(?:\.[0x])?(?![\d]|\.\d)", re.I
    )
    for section in release.corpus.sections:
        place = f"{section.path.rpartition('/')[2]} {section.title.rpartition(TRAIL)[2]}"
        is_guide = section.kind == "prose" and _GUIDE.search(f"{section.path} {place}")
        if is_guide and major.search(place) and sentences_of(section):
            claim = f"It has a guide to upgrading, in `{section.path}`. {claim_of(section)}"
            return [Passage(release.evidence(section), claim)]
    return []


_MOST_MERGED, _MOST_CHANGES = 8, 200


async def upgrade_reply(topic: Topic, new: Release, library: Library, project: Project) -> Reply:
    """Blockers, then what changes for the project's code, then the changelog."""
    old = await _current_release(topic, library)
    excluders = await asyncio.to_thread(excluders_in_locks, new, project)
    if excluders is None and new.coordinates.ecosystem in FOLLOWS_IMPORTS:
        excluders = await excluders_among_dependencies(new.coordinates, library, project)
    return await asyncio.to_thread(_reply, old, new, topic.current_version, excluders or [], project)


def missing_target(topic: Topic, cause: str, project: Project) -> Passage | None:
    """An upgrade to a version that does not exist is blocked, and trying again will not mend it."""
    own = project.dependency(topic.ecosystem or "", topic.package or "") if topic.purpose == "upgrade" else None
    declaration = project.cite(own.manifest, own.line) if own and own.line else None
    return Passage(declaration, f"There is nothing to upgrade to: {cause}.", blocker=True) if declaration else None


def _reply(
    old: Release | None, new: Release, current: str | None, excluders: list[Excluder], project: Project
) -> Reply:
    blockers = [
        *runtime_conflict(new, project),
        *peer_conflicts(new, project),
        *exclusion_passages(new, [*excluders, *excluders_in_listings(new, project)], project),
    ]
    comparison = compare(old or new, new, project)
    told = [(change, _quotes(change, project)) for change in comparison.changes[:_MOST_CHANGES]]
    names = {
        *comparison.compared,
        *comparison.not_compared,
        *(each.name.rpartition(".")[2] for each in comparison.changes),
    }
    notes = changelog_passages(new, old.coordinates.version if old else current, names)
    breaking, lesser = (
        [pair for pair in told if pair[1] and (pair[0].kind == "deprecated") == is_lesser]
        for is_lesser in (False, True)
    )
    passages = [
        *blockers,
        *_size_of_the_job(breaking, "have to change"),
        *_size_of_the_job(lesser, "still work, but use what is deprecated"),
    ]
    extent = _extent(old, new, comparison, is_clear=not passages)
    return Reply(
        [*passages, *extent, *notes], changes=[(_as_value(change), quotes) for change, quotes in told if quotes]
    )


def _size_of_the_job(changes: list[tuple[Change, tuple[Evidence, ...]]], verdict: str) -> list[Passage]:
    if not changes:
        return []
    files = {use.path for change, _ in changes for use in change.uses}
    names = [
        f"`{change.name}` ({change.kind})" if change.kind != "deprecated" else f"`{change.name}`"
        for change, _ in changes
    ]
    first, *support = changes[0][1]
    return [
        Passage(
            first, f"Uses in {counted(len(files), 'file')} {verdict}: {listed(names, _MOST_MERGED)}.", tuple(support)
        )
    ]


def _quotes(change: Change, project: Project) -> tuple[Evidence, ...]:
    return tuple(filter(None, [change.evidence, project.cite(*change.uses[0])]))


def _as_value(change: Change) -> ApiChange:
    return ApiChange(
        name=change.name,
        kind=change.kind,
        how=change.how,
        replacement=change.replacement,
        count=len(change.uses),
        places=[f"{use.path}:{use.line}" for use in change.uses],
        by_name=change.is_by_name,
    )


def _extent(old: Release | None, new: Release, comparison: Comparison, *, is_clear: bool) -> list[Passage]:
    """How far the comparison went. It is an all-clear only if it took in every name that the project imports."""
    stated = new.manifest.runtime or new.manifest.version
    evidence = (
        new.cite(new.manifest.path, stated.line) if stated else next(map(new.evidence, new.corpus.sections), None)
    )
    opening = f"{new.coordinates} breaks no runtime or peer range that was found"
    if not old:
        said = "The present release could not be read, so what the upgrade removes or changes is not known."
    elif comparison.not_compared:
        said = (
            "Not compared, since the declarations could not be followed: "
            f"{listed_as_code(comparison.not_compared, _MOST_MERGED)}."
        )
    elif not comparison.compared:
        said = f"{opening}. No import of its names was found, so no use was compared." if is_clear else ""
    else:
        said = (
            f"{opening}, and no change was found in the declarations of the names that the project imports." * is_clear
        )
    return [Passage(evidence, said)] if evidence and said else []


async def _current_release(topic: Topic, library: Library) -> Release | None:
    if not (topic.current_version or topic.declared):
        return None
    wanted = Wanted(
        topic.ecosystem or "",
        topic.package or "",
        topic.current_version,
        declared=topic.declared,
        locked=bool(topic.current_version),
        public=topic.public,
        takes_any_installed=True,
    )
    try:
        return await library.release(wanted)
    except SourceUnavailable as cause:
        library.warnings.append(f"The declarations of {topic.package} were not compared: {cause}")
        return None
