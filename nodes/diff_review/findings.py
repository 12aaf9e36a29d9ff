"""What a review finds, as values."""

from dataclasses import dataclass
from enum import Enum, auto

from nodes.repository.index.history import Commit


class Cause(Enum):
    """Why a file is reported. Each value says what the fields of its `DiffFinding` mean."""

    SIBLINGS = auto()
    """The file names existing things of the same kind as the new `name`, such as `other`, and not it."""

    UNDEFINED = auto()
    """`name` is used at `origin`, and this file, which should define it, does not."""

    REMOVED = auto()
    """It still uses `name`, which the change took out of `origin`."""

    SIGNATURE = auto()
    """It uses `name`, whose declaration changed at `origin`."""

    MIGRATION = auto()
    """The new field `name`, at `origin`, needs this migration. `other` is an earlier one to follow."""

    HABIT = auto()
    """It changed in `times` of the last `total` commits to `origin`."""

    DEMANDED = auto()
    """The rule `other` asks for it."""

    FORBIDDEN = auto()
    """The rule `other` forbids `name`, which the change adds here."""

    BRIEF = auto()
    """The brief was sure of it, for the reason `other`."""


@dataclass(frozen=True)
class DiffFinding:
    """A file that the change may still have to edit, or a line of it that breaks a rule. `cause` says which."""

    path: str
    line: int
    cause: Cause
    chance: float = 0
    """The estimated probability that the finding is right."""

    name: str = ""
    other: str = ""
    origin: tuple[str, int] | None = None
    times: int = 0
    total: int = 0
    commit: Commit | None = None
