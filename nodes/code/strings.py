"""Find the strings that tie files together: routes, the names of templates and the ids of messages."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from tree_sitter import Node

from configs.data_files import DATA
from nodes.code.grammars import QueryMatch, first_line_of, text_of
from nodes.common.evidence import matches_with_lines
from nodes.common.masking import mask

KeyKind = Literal["route", "template", "message"]

_QUOTED = re.compile(r"""[a-zA-Z@$]{0,2}(["'`])([^\n]{1,200})\1""")
_METHOD_OR_ANCHOR = re.compile(r"^(?:[A-Z]+ |\^)")
_ROUTE_SIGN = re.compile(
    r"""["'`](?:[A-Z]+ )?/[\w{:<"'`]|path\(\s*r?["']|Route|Mapping\(|\[Http|@(?:Path|Get|Post|Put|Patch|Delete)\("""
    r"""|\n[ \t]*(?:get|post|put|patch|delete)[( ]["']"""
)
_MAX_LEVELS_TO_ARGUMENTS = 3
_MAX_CALLEE_LENGTH = 80
_FILE_ROUTE = re.compile(
    r"(?:^|/)(?:app(/.*)/route|pages(/api/.*?)(?:/index)?|routes(/.*)/\+server"
    r"|server(/api/.*?)(?:\.(?:get|post|put|patch|delete))?)\.[jt]s$"
)


@dataclass(frozen=True)
class StringKey:
    """A string in the code that is a route, the name of a template or the id of a message."""

    kind: KeyKind
    text: str
    line: int


@dataclass(frozen=True)
class _Argument:
    """How a string is passed to a call: the called expression, its keyword if any, and whether it comes first."""

    callee: str
    label: str
    is_first: bool


@dataclass(frozen=True)
class _Rule:
    """An entry of configs/data/code/strings.toml."""

    kind: KeyKind
    callee: str = ""
    label: str = ""
    value: str = ""
    extensions: list[str] = field(default_factory=list)
    anywhere: bool = False

    def fits(self, value: str, argument: _Argument | None) -> bool:
        """Tell whether a string has the form that this rule asks for, and is passed to the call that it names."""
        if not re.match(self.value, value):
            return False
        if self.anywhere or not argument:
            return self.anywhere
        is_called = argument.is_first and re.search(f"(?:{self.callee})$", argument.callee)
        return bool(is_called and re.fullmatch(self.label, argument.label))


def keys_from(matches: list[QueryMatch], extension: str) -> Iterator[StringKey]:
    """Yield the string literals that a rule for this language takes for a route, a template name or a message id."""
    rules = [rule for rule in _rules() if not rule.extensions or extension in rule.extensions]
    for node in (match.captures["string"] for match in matches):
        if quoted := _QUOTED.fullmatch(text_of(node)):
            value = quoted[2]
            argument = _as_argument(node)
            if kind := next((rule.kind for rule in rules if rule.fits(value, argument)), None):
                text = _METHOD_OR_ANCHOR.sub("", value) if kind == "route" else value
                yield StringKey(kind, mask(text), first_line_of(node))


def keys_in_markup(text: str) -> Iterator[StringKey]:
    """Yield the template names and message ids in a template's text, which no parser covers."""
    for kind, patterns in _data()["markup"].items():
        for pattern in patterns:
            yield from (
                StringKey(kind, mask(match[1]), line) for line, match in matches_with_lines(re.compile(pattern), text)
            )


def may_hold_routes(path: str, text: str) -> bool:
    """Tell cheaply whether a file could declare routes, so that most files need not be parsed."""
    return bool(route_by_path(path) or _ROUTE_SIGN.search(text))


def route_by_path(path: str) -> str | None:
    """Return the route that a framework such as Next.js derives from the file's path, or None."""
    match = _FILE_ROUTE.search(path)
    return re.sub(r"/\([^/]*\)", "", match[match.lastindex or 0]) if match else None


def _as_argument(string: Node) -> _Argument | None:
    """Describe the call to which a string literal is passed. Return None if it is no argument."""
    argument = string
    for _ in range(_MAX_LEVELS_TO_ARGUMENTS):
        if not (arguments := argument.parent):
            break
        if arguments.type.endswith(("arguments", "argument_list", "token_tree")) and (call := arguments.parent):
            callee = (call.text or b"")[: arguments.start_byte - call.start_byte].decode("utf-8", "replace")
            callee = f"@{callee}" if call.parent and call.parent.type in ("decorator", "annotation") else callee
            label = (argument.text or b"")[: string.start_byte - argument.start_byte].decode("utf-8", "replace")
            return _Argument(
                callee.strip()[-_MAX_CALLEE_LENGTH:], label.strip(" :={["), arguments.named_child(0) == argument
            )
        argument = arguments
    return None


@cache
def _rules() -> list[_Rule]:
    """Load the rules that tell which strings are routes, template names or message ids."""
    return [_Rule(**entry) for entry in _data()["string"]]


@cache
def _data() -> dict[str, Any]:
    """Load the patterns for routes, template names and message ids from their data file."""
    return tomllib.loads((DATA / "code" / "strings.toml").read_text(encoding="utf-8"))
