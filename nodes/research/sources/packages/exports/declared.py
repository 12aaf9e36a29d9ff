"""A declaration, reduced to what a caller depends on."""

from dataclasses import dataclass, field
from enum import Enum

MOST_HOPS = 12


class Lookup(Enum):
    MISSING = "the module certainly has no such name"
    UNKNOWN = "the import could not be followed"


@dataclass(frozen=True)
class Declared:
    path: str
    name: str
    line: int
    last: int
    """The last line of its signature."""

    parameters: list[str] | None = None
    """Those that a caller may name or count on; None if it is not one plain function, or takes any."""

    required: list[str] = field(default_factory=list)
    returns: str = ""
    is_awaited: bool = False
