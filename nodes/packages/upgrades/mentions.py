"""Find what the changelog between two releases says that matters to the project's code."""

import re
from collections.abc import Collection

from nodes.common.text_patterns import looks_like_code_in_docs
from nodes.common.versions import major_minor_patch
from nodes.common.wording import one_line
from nodes.packages.changelog import ChangelogEntry, entries_between
from nodes.packages.project import Project
from nodes.packages.release import Release
from nodes.packages.upgrades.changes import DetectedChange, Use
from nodes.passages.claims import claim_of, sentences_of
from nodes.passages.section import TITLE_SEPARATOR
from nodes.passages.source import Passage

_BREAKS = re.compile(r"breaking|backwards?[- ]incompatib|\bremov|\bdrop|no longer|renamed|now requires?|⚠", re.I)
_DEPRECATES = re.compile(r"deprecat", re.I)
_HOUSEKEEPING = re.compile(r"\b(?:docs?|documentation|typo|tests?|ci|chore|internal|translations?|readme)\b", re.I)
_GUIDE = re.compile(r"upgrad|migrat(?:ion|ing)[-_ ](?:guide|to|from)|migration\.md", re.I)
_CREDIT = re.compile(r" (?:by @[\w-]{1,40} in |\()?#\d{1,7}\)?,?(?: by @[\w-]{1,40})?| ?`\d{2,7}`")
_OPENING_LENGTH = 60

# What adds to a changelog entry's score.
_USED_NAME_SCORE = 3
_BREAKING_HEADING_SCORE = 2
_BREAKING_SCORE = 2
_DEPRECATION_SCORE = 1


def find_mentions(
    old: Release | None, new: Release, current: str | None, project: Project, known: list[DetectedChange]
) -> list[DetectedChange]:
    """Find the changelog entries between the versions that name something which the project uses.

    Names that are among the `known` changes are left out.
    """
    imports = project.imports_from(old or new)
    names = {each.name for each in imports} - {change.name.rpartition(".")[2] for change in known}
    mentions: dict[str, DetectedChange] = {}
    for entry in entries_between(new, old.coordinates.version if old else current):
        score, name = _score_entry(entry, names)
        if name and score > _USED_NAME_SCORE and name not in mentions:
            uses = sorted({Use(each.path, each.line) for each in imports if each.name == name})
            how = one_line(entry.section.text, 200)
            mentions[name] = DetectedChange("mentioned", name, uses, new.evidence(entry.section), how=how)
    return list(mentions.values())


def changelog_passages(release: Release, current: str | None, names: Collection[str]) -> list[Passage]:
    """Pick the changelog entries after version `current` that matter most, and the guide to upgrading.

    What breaks, or touches one of the `names` that the project imports, comes first.
    """
    target, start = major_minor_patch(release.coordinates.version), major_minor_patch(current) if current else None
    entries = entries_between(release, current)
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
