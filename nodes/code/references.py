"""The names that code uses, each with its receiver and whether it is called, written or read.

The rules work on a run of tokens, so that one set of them serves every language.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from tree_sitter import Node

from nodes.code.grammars import TYPE_ARGUMENTS, QueryMatch, contains, first_line_of, last_line_of, text_of
from state.code import UNNAMED

Access = Literal["call", "write", "read"]

_NAME_TYPES = ("name", "constant", "simple_symbol", "shorthand_property_identifier_pattern")
_MEMBER_OF = (".", "?.", "&.", "::", "->", "?->")
_ASSIGNS = ("=", "+=", "-=", "*=", "/=", "|=", "&=", "||=", "??=", "++", "--")
_WORD = re.compile(r"[@$#]*([^\W\d][\w$]*[?!]?)")
_PLAIN_TOKEN = re.compile(r"""("(?>[^"\\]|\\.)*+"|(?:^|\s)(?:#|//|--\s).*)|([^\W\d][\w$]*+)|::|->|[=!<>]=|\S""")
_MARKUP_TOKEN = re.compile(r"(<!--.*)|([^\W\d][\w$]*+)|::|\??\.|->|[=!<>]=+|=[\"'{]|\S")
_LONGEST_LINE = 400


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    line: int
    is_name: bool = False
    is_type_argument: bool = False


@dataclass(frozen=True, slots=True)
class Reference:
    name: str
    receiver: str | None
    """The name before the dot, or `UNNAMED` if what stands there has none."""

    line: int
    access: Access

    @property
    def is_call(self) -> bool:
        return self.access == "call"


def references_among(tokens: list[Token]) -> Iterator[Reference]:
    for place, token in enumerate(tokens):
        if token.is_name:
            after = next((later.text for later in tokens[place + 1 : place + 40] if not later.is_type_argument), "")
            is_call = after == "(" and not token.is_type_argument
            access: Access = "call" if is_call else "write" if after in _ASSIGNS else "read"
            yield Reference(token.text, _receiver(tokens, place), token.line, access)


def tokens_of_tree(root: Node, first: int, last: int) -> list[Token]:
    """The leaves on those lines. A comment, or the text of a string, is one token and no name."""
    tokens = []
    pending = [(root.descendant_for_point_range((first - 1, 0), (last, 0)) or root, False)]
    while pending:
        node, is_type_argument = pending.pop()
        if node.start_point[0] >= last or node.end_point[0] < first - 1 or node.start_point[1] > _LONGEST_LINE:
            continue
        if "comment" in node.type:
            continue
        if node.child_count:
            pending += [(child, is_type_argument or node.type in TYPE_ARGUMENTS) for child in reversed(node.children)]
        elif node.type != "$":
            is_name = node.type.endswith("identifier") or node.type in _NAME_TYPES
            text = text_of(node).lstrip(":#") if is_name else text_of(node)
            tokens.append(Token(text, first_line_of(node), is_name, is_type_argument))
    return tokens


def tokens_of_line(line: str, number: int, *, is_markup: bool) -> list[Token]:
    """For text that is not parsed. In markup the code stands inside the quotes of attributes."""
    matches = (_MARKUP_TOKEN if is_markup else _PLAIN_TOKEN).finditer(line[:_LONGEST_LINE])
    return [Token(match[0], number, is_name=bool(match[2])) for match in matches if not match[1]]


def _receiver(tokens: list[Token], place: int) -> str | None:
    if not place or tokens[place - 1].text not in _MEMBER_OF:
        return None
    before = [token.text for token in tokens[max(place - 3, 0) : place - 1] if token.text not in ("?", "!", "!!")]
    word = _WORD.fullmatch(before[-1]) if before else None
    return word[1] if word else UNNAMED


# Turning the matches of a query into imports.


WHOLE_MODULE = ""
EVERYTHING = "*"
_MAJOR_VERSION = re.compile(r"[/.]v\d+$")


@dataclass
class Import:
    module: str
    """As written: `..core.db`, `@/lib/db`, `net/http`, `crate::db`, `java.util`, `App\\Models`."""

    line: int
    last_line: int
    bound: dict[str, str] = field(default_factory=dict)
    """Each name that the importing file gains, with the module's name for it or `WHOLE_MODULE`."""

    defaults: set[str] = field(default_factory=set)
    """Those of the bound names that stand for a JavaScript module's default export."""

    @property
    def names(self) -> list[str]:
        """What is taken from the module, under its own names. Empty if the module itself is taken."""
        return list(dict.fromkeys(name for name in self.bound.values() if name != WHOLE_MODULE))


def imports_from(matches: list[QueryMatch]) -> list[Import]:
    """One for each module of each statement, in the order of the file."""
    groups = [(match.captures["group"], match.captures["prefix"]) for match in matches if "group" in match.captures]
    statements = [match.captures[key] for match in matches for key in ("statement", "import") if key in match.captures]
    imports: dict[tuple[int, str], Import] = {}
    for match in sorted((match for match in matches if match.captures.keys() & {"module", "path"}), key=_position):
        source = match.captures.get("module") or match.captures["path"]
        statement = match.captures.get("import") or next((s for s in statements if contains(s, source)), source)
        module, name = _split_path(match, groups) if "path" in match.captures else _module_and_name(match)
        key = (source.start_byte if "module" in match.captures else statement.start_byte, module)
        found = imports.setdefault(key, Import(module, first_line_of(statement), last_line_of(statement)))
        if local := _local_name(match, module, name):
            found.bound[local] = local if name == "default" else name
            if name == "default" or _stands_outside_braces(match.captures.get("name")):
                found.defaults.add(local)
    return list(imports.values())


def _stands_outside_braces(name: Node | None) -> bool:
    """As `round` does in `import round from "./money"`."""
    return name is not None and name.parent is not None and name.parent.type == "import_clause"


def _position(match: QueryMatch) -> tuple[int, int]:
    source = match.captures.get("module") or match.captures["path"]
    return source.start_byte, match.captures.get("name", source).start_byte


def _module_and_name(match: QueryMatch) -> tuple[str, str]:
    module = text_of(match.captures["module"]).strip('"<>')
    if (prefix := match.settings.get("prefix")) and not module.startswith("."):
        module = prefix + module.lstrip("/")
    if "all" in match.captures:
        return module, EVERYTHING
    return module, text_of(match.captures["name"]) if "name" in match.captures else WHOLE_MODULE


def _split_path(match: QueryMatch, groups: list[tuple[Node, Node]]) -> tuple[str, str]:
    """A path's last part is the name that is taken. In `a::{b::c}` the path of `c` begins with its group's prefix."""
    path, separator = match.captures["path"], match.settings.get("separator") or "."
    prefixes = sorted((prefix for group, prefix in groups if contains(group, path)), key=lambda node: node.start_byte)
    whole = separator.join(text_of(node) for node in (*prefixes, path))
    module, _, name = "".join(whole.split()).removesuffix(f"{separator}self").strip(separator).rpartition(separator)
    return (module, name) if module else (name, WHOLE_MODULE)


def _local_name(match: QueryMatch, module: str, name: str) -> str:
    if "alias" in match.captures:
        return text_of(match.captures["alias"])
    if match.settings.get("binds") == "last":
        return _MAJOR_VERSION.sub("", module).rpartition("/")[2]
    return name or (module if "path" in match.captures or match.settings.get("binds") == "module" else "")
