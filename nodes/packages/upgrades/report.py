"""Report on an upgrade: what blocks it, what it changes for the project's code, and what its changelog says."""

import asyncio
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from nodes.common.markdown import MarkdownBlock, parse_markdown
from nodes.common.text_patterns import looks_like_code_in_docs
from nodes.common.versions import major_minor_patch
from nodes.common.wording import counted, listed, listed_as_code, one_line
from nodes.packages.archives import role_of
from nodes.packages.declarations import FOLLOWS_IMPORTS
from nodes.packages.library import ReleaseLoader
from nodes.packages.project import Project
from nodes.packages.release import Release
from nodes.packages.upgrades.changes import DetectedChange
from nodes.packages.upgrades.conflicts import (
    RangeConflict,
    conflicts_in_dependency_manifests,
    conflicts_in_gem_or_composer_locks,
    conflicts_in_npm_locks,
    peer_conflicts,
    range_conflict_passages,
    runtime_conflict,
)
from nodes.packages.upgrades.imported_names import Comparison, compare
from nodes.packages.upgrades.importers import find_importers
from nodes.packages.versions import ReleaseSpec
from nodes.passages.claims import claim_of, sentences_of
from nodes.passages.section import TITLE_SEPARATOR, FileSection, TextDocument
from nodes.passages.source import Passage, Reply, SourceUnavailable, UpgradeCoverage
from state.evidence import Evidence
from state.research import ApiChange, Topic

_VERSION = re.compile(r"(?<![\w.])v?(\d{1,4}\.\d{1,4}(?:\.\d{1,4})?)(?!\d)")
_VERSION_HEADING = re.compile(r"[\W_]{0,6}(?:[\w@/-]{1,30}[ @:]){0,3}?\[?v?\d{1,4}\.\d")
_BREAKS = re.compile(r"breaking|backwards?[- ]incompatib|\bremov|\bdrop|no longer|renamed|now requires?|⚠", re.I)
_DEPRECATES = re.compile(r"deprecat", re.I)
_HOUSEKEEPING = re.compile(r"\b(?:docs?|documentation|typo|tests?|ci|chore|internal|translations?|readme)\b", re.I)
_GUIDE = re.compile(r"upgrad|migrat(?:ion|ing)[-_ ](?:guide|to|from)|migration\.md", re.I)
_CREDIT = re.compile(r" (?:by @[\w-]{1,40} in |\()?#\d{1,7}\)?,?(?: by @[\w-]{1,40})?| ?`\d{2,7}`")
_OPENING_LENGTH = 60
_MAX_LISTED_NAMES = 8
_MAX_CHANGES = 200

# What adds to a changelog entry's score.
_USED_NAME_SCORE = 3
_BREAKING_HEADING_SCORE = 2
_BREAKING_SCORE = 2
_DEPRECATION_SCORE = 1


@dataclass(frozen=True)
class ChangelogEntry:
    """One item or paragraph of a changelog, with the version and the heading that it is under."""

    version: str
    heading: str
    section: FileSection


def _changelog_passages(release: Release, current: str | None, names: Collection[str]) -> list[Passage]:
    """Pick the changelog entries after version `current` that matter most, and the guide to upgrading.

    What breaks, or touches one of the `names` that the project imports, comes first.
    """
    target, start = major_minor_patch(release.coordinates.version), major_minor_patch(current) if current else None
    entries = [
        entry
        for path, text in release.files.items()
        if role_of(path) == "changelog"
        for entry in _changelog_entries(TextDocument(path, text))
        if (start < major_minor_patch(entry.version) <= target if start else major_minor_patch(entry.version) == target)
    ]
    scored = sorted(((*_score_entry(entry, names), entry) for entry in entries), key=lambda scored: -scored[0])
    # One entry for each name: the others tend to be the same change, announced and then made.
    scored = [
        item
        for index, item in enumerate(scored[:100])
        if not item[1] or all(item[1] != other[1] for other in scored[:index])
    ]
    important = [
        _changelog_passage(release, entry, used) for weight, used, entry in scored[:5] if weight >= _BREAKING_SCORE
    ]
    ordinary = [_changelog_passage(release, entry, used) for weight, used, entry in scored[:2] if weight >= 0]
    guide = _upgrade_guide(release) if start is None or start[0] < target[0] else []
    return [*(important or ordinary)[:1], *guide, *(important or ordinary)[1:]]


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


def _score_entry(entry: ChangelogEntry, names: Collection[str]) -> tuple[float, str]:
    """Score how much a changelog entry matters, and return that with the one of `names` that it touches, if any.

    Breaking changes and deprecations score high. An entry on docs, tests or other housekeeping gets -1.
    """
    text = entry.section.text
    in_code = set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`\n]{1,200})`", text))))
    written = in_code | set(filter(looks_like_code_in_docs, re.findall(r"\w+", text)))
    # In `Field.include` the subject is the member, which the project may not use.
    written &= set(re.findall(r"\b\w++(?!\.\w)", text))
    used = min(written.intersection(names), key=lambda name: (-len(name), name), default="")
    breaking = _BREAKING_HEADING_SCORE * bool(_BREAKS.search(entry.heading))
    breaking += _BREAKING_SCORE * bool(_BREAKS.search(text if used else text[:_OPENING_LENGTH]))
    deprecating = _DEPRECATION_SCORE * bool(_DEPRECATES.search(entry.heading + text))
    is_minor = _HOUSEKEEPING.search(f"{entry.heading} {text[:_OPENING_LENGTH]}") or not sentences_of(entry.section)
    weight = breaking + deprecating + bool(used) * (_USED_NAME_SCORE if breaking or deprecating else 1)
    opens_major = major_minor_patch(entry.version)[1:] == (0, 0)
    return -1 if is_minor else weight + 0.4 * bool(in_code) + 0.5 * opens_major, used


def _changelog_passage(release: Release, entry: ChangelogEntry, used: str) -> Passage:
    """Summarise a changelog entry in one line, without author credits. `used` is the imported name that it touches."""
    summary = one_line(" ".join(_CREDIT.sub("", one).rstrip(" .,") + "." for one in sentences_of(entry.section)), 200)
    heading = f" ({entry.heading.replace('`', '')[:50]})" if _BREAKS.search(entry.heading) else ""
    touched = f" This project imports `{used}`." if used else ""
    return Passage(release.evidence(entry.section), f"Changed in {entry.version}{heading}: {summary}{touched}")


def _upgrade_guide(release: Release) -> list[Passage]:
    """Find the release's guide to upgrading to its major version, and return it as a passage."""
    major = re.compile(
        rf"(?<![\d.])v?{major_minor_patch(release.coordinates.version)[0]}(?:\.[0x])?(?![\d]|\.\d)", re.I
    )
    for section in release.corpus.sections:
        place = f"{section.path.rpartition('/')[2]} {section.title.rpartition(TITLE_SEPARATOR)[2]}"
        is_guide = section.kind == "prose" and _GUIDE.search(f"{section.path} {place}")
        if is_guide and major.search(place) and sentences_of(section):
            claim = f"It has a guide to upgrading, in `{section.path}`. {claim_of(section)}"
            return [Passage(release.evidence(section), claim)]
    return []


async def upgrade_reply(topic: Topic, new: Release, loader: ReleaseLoader, project: Project) -> Reply:
    """Report on upgrading to `new`: blockers, then what changes for the project's code, then the changelog."""
    old = await _current_release(topic, loader)
    conflicts = await asyncio.to_thread(conflicts_in_npm_locks, new, project)
    if conflicts is None and new.coordinates.ecosystem in FOLLOWS_IMPORTS:
        conflicts = await conflicts_in_dependency_manifests(new.coordinates, loader, project)
    return await asyncio.to_thread(_build_reply, old, new, topic.current_version, conflicts or [], project)


def missing_target(topic: Topic, cause: str, project: Project) -> Passage | None:
    """Return a blocker for an upgrade to a version that does not exist, quoting the project's dependency line."""
    dependency = project.dependency(topic.ecosystem or "", topic.package or "") if topic.purpose == "upgrade" else None
    declaration = project.cite(dependency.manifest, dependency.line) if dependency and dependency.line else None
    return Passage(declaration, f"There is nothing to upgrade to: {cause}.", blocker=True) if declaration else None


def _build_reply(
    old: Release | None, new: Release, current: str | None, conflicts: list[RangeConflict], project: Project
) -> Reply:
    """Compare the releases, and put the blockers, API changes and changelog entries in one reply."""
    blockers = [
        *runtime_conflict(new, project),
        *peer_conflicts(new, project),
        *range_conflict_passages(new, [*conflicts, *conflicts_in_gem_or_composer_locks(new, project)], project),
    ]
    comparison = compare(old or new, new, project)
    cited_changes = [(change, _evidence_for(change, project)) for change in comparison.changes[:_MAX_CHANGES]]
    names = {
        *comparison.compared,
        *comparison.not_compared,
        *(each.name.rpartition(".")[2] for each in comparison.changes),
    }
    notes = _changelog_passages(new, old.coordinates.version if old else current, names)
    breaking, deprecations = (
        [pair for pair in cited_changes if pair[1] and (pair[0].kind == "deprecated") == is_deprecation]
        for is_deprecation in (False, True)
    )
    passages = [
        *blockers,
        *_summarize_changes(breaking, "have to change"),
        *_summarize_changes(deprecations, "still work, but use what is deprecated"),
    ]
    extent = _comparison_coverage(old, new, comparison, is_clear=not passages)
    return Reply(
        [*passages, *extent, *notes],
        changes=[(_to_api_change(change), quotes) for change, quotes in cited_changes if quotes],
        coverage=UpgradeCoverage(
            importers=find_importers([old or new], project), compared_names=len(comparison.compared) if old else 0
        ),
    )


def _summarize_changes(changes: list[tuple[DetectedChange, tuple[Evidence, ...]]], verdict: str) -> list[Passage]:
    """Sum up API changes in one passage: how many files use them, the `verdict` on those uses, and their names."""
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
            first,
            f"Uses in {counted(len(files), 'file')} {verdict}: {listed(names, _MAX_LISTED_NAMES)}.",
            tuple(support),
        )
    ]


def _evidence_for(change: DetectedChange, project: Project) -> tuple[Evidence, ...]:
    """Quote the release's evidence for a change, and the project's first use of the changed name."""
    return tuple(filter(None, [change.evidence, project.cite(*change.uses[0])]))


def _to_api_change(change: DetectedChange) -> ApiChange:
    """Convert a detected change to the value that the brief stores."""
    return ApiChange(
        name=change.name,
        kind=change.kind,
        how=change.how,
        replacement=change.replacement,
        count=len(change.uses),
        places=[f"{use.path}:{use.line}" for use in change.uses],
        by_name=change.is_by_name,
    )


def _comparison_coverage(old: Release | None, new: Release, comparison: Comparison, *, is_clear: bool) -> list[Passage]:
    """Say how far the comparison of the two releases went. `is_clear` means that nothing else was reported.

    It is an all-clear only if every name that the project imports was compared.
    """
    stated = new.manifest.runtime or new.manifest.version
    evidence = (
        new.cite(new.manifest.path, stated.line) if stated else next(map(new.evidence, new.corpus.sections), None)
    )
    opening = f"{new.coordinates} breaks no runtime or peer range that was found"
    if not old:
        summary = "The present release could not be read, so what the upgrade removes or changes is not known."
    elif comparison.not_compared:
        summary = (
            "Not compared, since the declarations could not be followed: "
            f"{listed_as_code(comparison.not_compared, _MAX_LISTED_NAMES)}."
        )
    elif not comparison.compared:
        summary = f"{opening}. No import of its names was found, so no use was compared." if is_clear else ""
    else:
        summary = (
            f"{opening}, and no change was found in the declarations of the names that the project imports." * is_clear
        )
    return [Passage(evidence, summary)] if evidence and summary else []


async def _current_release(topic: Topic, loader: ReleaseLoader) -> Release | None:
    """Load the release that the project uses now. Return None, with a warning, if it is unavailable."""
    if not (topic.current_version or topic.declared):
        return None
    wanted = ReleaseSpec(
        topic.ecosystem or "",
        topic.package or "",
        topic.current_version,
        declared=topic.declared,
        locked=bool(topic.current_version),
        public=topic.public,
        takes_any_installed=True,
    )
    try:
        return await loader.release(wanted)
    except SourceUnavailable as cause:
        loader.warnings.append(f"The declarations of {topic.package} were not compared: {cause}")
        return None
