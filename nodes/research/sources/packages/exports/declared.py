"""A declaration, reduced to what a caller depends on."""

from dataclasses import dataclass, field
from enum import Enum

from nodes.code.declarations import Declaration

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
    keywords: list[str] = field(default_factory=list)
    """The parameters that a caller may give by name, even if it takes any others too."""


def declared_from(overloads: list[Declaration]) -> Declared:
    first, parameters = overloads[0], overloads[0].parameters
    place = first.definition.path, first.definition.name, first.definition.line
    if parameters is None:
        return Declared(*place, first.definition.line)
    is_awaited = first.returns.startswith("Promise<")
    if len(overloads) > 1 or any(parameter.takes_any for parameter in parameters):
        return Declared(*place, first.signature_end, is_awaited=is_awaited)
    required = [parameter.name for parameter in parameters if not parameter.is_optional]
    return Declared(
        *place, first.signature_end, [each.name for each in parameters], required, first.returns, is_awaited
    )
