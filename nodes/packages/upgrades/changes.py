"""The changes that the checks of an upgrade find, and how those of several checks are merged."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from nodes.repository.kinds import kind_of
from state.evidence import Evidence
from state.research import ChangeKind

_KINDS_BY_SEVERITY: tuple[ChangeKind, ...] = ("removed", "renamed", "changed", "deprecated", "mentioned")
_BREAKING_KINDS = ("removed", "renamed", "changed")


class Use(NamedTuple):
    """A line of the project that uses a name of the release."""

    path: str
    line: int


@dataclass(frozen=True)
class DetectedChange:
    """One change to the API between two releases, with the project's lines that it affects."""

    kind: ChangeKind
    name: str
    uses: list[Use]
    evidence: Evidence | None
    """From the new release, or else the old one's declaration."""

    replacement: str | None = None
    how: str = ""
    """What a caller must do otherwise, or the type checker's or changelog's own words."""

    replacement_evidence: Evidence | None = None
    """The release's words that name the replacement, where `evidence` does not."""


@dataclass
class TypeCheck:
    """What a type checker reports with the new release and not with the old one."""

    checked_with: str | None = None
    """The checker and its version. It is None if nothing was checked."""

    changes: list[DetectedChange] = field(default_factory=list)
    checked_files: int = 0
    not_checked: list[str] = field(default_factory=list)
    """A whole sentence on each thing that the checker could not see."""


def split_name(name: str) -> tuple[str, str]:
    """Split a change's name into what it belongs to and its last word: `a.b.c` and `a.b(c=)` give `a.b` and `c`."""
    match = re.fullmatch(r"(.*)[.(]([\w$]+)(?:=\))?", name)
    return (match[1], match[2]) if match else ("", name)


def merge_changes(*checks: list[DetectedChange]) -> list[DetectedChange]:
    """Merge what several checks found into one change for each name, the most serious first.

    The checks come in order of trust. A later check's use is dropped if an earlier one reported on that line the same
    last word, which may be one name spelled differently, or the name's whole module. A line that breaks is not also
    "mentioned".
    """
    changes_by_name: dict[str, list[DetectedChange]] = {}
    reported: set[tuple[str, Use]] = set()
    breaking = {use for check in checks for change in check if change.kind in _BREAKING_KINDS for use in change.uses}
    for check in checks:
        for change in check:
            owner, word = split_name(change.name)
            uses = [use for use in change.uses if reported.isdisjoint({(word, use), (owner, use)})]
            if change.kind == "mentioned":
                uses = [use for use in uses if use not in breaking]
            if uses:
                changes_by_name.setdefault(change.name, []).append(replace(change, uses=uses))
        for change in check:
            reported |= {(name, use) for name in (change.name, split_name(change.name)[1]) for use in change.uses}
    merged = map(_most_serious, changes_by_name.values())
    return sorted(merged, key=lambda change: (_KINDS_BY_SEVERITY.index(change.kind), -len(change.uses), change.name))


def _most_serious(changes: list[DetectedChange]) -> DetectedChange:
    """Return the most serious of one name's changes, with the uses of all that break, or else of all of its kind."""
    first = min(changes, key=lambda change: _KINDS_BY_SEVERITY.index(change.kind))
    kinds = _BREAKING_KINDS if first.kind in _BREAKING_KINDS else (first.kind,)
    kept = [change for change in changes if change.kind in kinds]
    uses = {use for change in kept for use in change.uses}
    how = first.how
    # One name can break in several ways, and then no one message is true of all its places.
    if first.kind == "changed" and (count := len({change.how for change in kept})) > 1:
        how = f"{count} different errors, such as: {how}"
    return replace(first, how=how, uses=sorted(uses, key=lambda use: (kind_of(use.path) == "test", use)))
