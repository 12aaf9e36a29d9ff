"""The values that the checks of an upgrade give to its report."""

from dataclasses import dataclass, field
from typing import NamedTuple

from state.evidence import Evidence
from state.research import ChangeKind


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

    is_by_name: bool = False
    """The uses were matched by the member's name, whatever it is called on."""


@dataclass
class TypeCheck:
    """What a type checker reports with the new release and not with the old one."""

    checked_with: str | None = None
    """The checker and its version. It is None if nothing was checked."""

    changes: list[DetectedChange] = field(default_factory=list)
    checked_files: int = 0
    not_checked: list[str] = field(default_factory=list)
    """A whole sentence on each thing that the checker could not see."""
