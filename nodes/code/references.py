"""Find the names that code uses and the modules that it imports.

Each name comes with its receiver and whether it is called, written or read. Those rules work on a run of tokens, so
that one set of them serves every language.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from tree_sitter import Node

from nodes.code.grammars import TYPE_ARGUMENTS, QueryMatch, contains, first_line_of, last_line_of, text_of
from state.code import UNNAMED

# What an import takes in place of a name: the module itself (`import os`), or all its names (`import *`).
WHOLE_MODULE = ""
EVERYTHING = "*"

Access = Literal["call", "write", "read"]

_NAME_TYPES = ("name", "constant", "simple_symbol", "shorthand_property_identifier_pattern")
_MEMBER_OPERATORS = (".", "?.", "&.", "::", "->", "?->")
_ASSIGNMENT_OPERATORS = ("=", "+=", "-=", "*=", "/=", "|=", "&=", "||=", "??=", "++", "--")
_WORD = re.compile(r"[@$#]*([^\W\d][\w$]*[?!]?)")
_PLAIN_TOKEN = re.compile(r"""("(?>[^"\\]|\\.)*+"|(?:^|\s)(?:#|//|--\s).*)|([^\W\d][\w$]*+)|::|->|[=!<>]=|\S""")
_MARKUP_TOKEN = re.compile(r"(<!--.*)|([^\W\d][\w$]*+)|::|\??\.|->|[=!<>]=+|=[\"'{]|\S")
_MAX_LINE_LENGTH = 400
_MAX_LOOKAHEAD_TOKENS = 40
_MAJOR_VERSION = re.compile(r"[/.]v\d+$")


@dataclass(frozen=True, slots=True)
class Token:
    """One word or symbol of source code."""

    text: str
    line: int
    is_name: bool = False
    is_type_argument: bool = False


@dataclass(frozen=True, slots=True)
class Reference:
    """One use of a name in code."""

    name: str
    receiver: str | None
    """The name before the dot, or `UNNAMED` if that is an expression."""

    line: int
    access: Access

    @property
    def is_call(self) -> bool:
        return self.access == "call"


def references_among(tokens: list[Token]) -> Iterator[Reference]:
    """Yield a reference for each name among the tokens. The token after it tells a call from a write or a read."""
    for position, token in enumerate(tokens):
        if not token.is_name:
            continue
        following = tokens[position + 1 : position + _MAX_LOOKAHEAD_TOKENS]
        after = next((later.text for later in following if not later.is_type_argument), "")
        access: Access = "read"
        if after == "(" and not token.is_type_argument:
            access = "call"
        elif after in _ASSIGNMENT_OPERATORS:
            access = "write"
        yield Reference(token.text, _receiver(tokens, position), token.line, access)


def tokens_of_tree(root: Node, first: int, last: int) -> list[Token]:
    """List the tokens of a syntax tree on lines `first` to `last`, without comments. A string's text is no name."""
    tokens = []
    pending = [(root.descendant_for_point_range((first - 1, 0), (last, 0)) or root, False)]
    while pending:
        node, is_type_argument = pending.pop()
        if node.start_point[0] >= last or node.end_point[0] < first - 1 or node.start_point[1] > _MAX_LINE_LENGTH:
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
    """Split a line that no parser covers into tokens, without comments and strings.

    In markup the strings are kept, since the code is inside the quotes of attributes.
    """
    matches = (_MARKUP_TOKEN if is_markup else _PLAIN_TOKEN).finditer(line[:_MAX_LINE_LENGTH])
    return [Token(match[0], number, is_name=bool(match[2])) for match in matches if not match[1]]


def _receiver(tokens: list[Token], position: int) -> str | None:
    """Return the name before the dot of the token at `position`: `cart` in `cart.total`.

    It is `UNNAMED` after an expression, as in `load().total`, and None if there is no dot.
    """
    if not position or tokens[position - 1].text not in _MEMBER_OPERATORS:
        return None
    before = [token.text for token in tokens[max(position - 3, 0) : position - 1] if token.text not in ("?", "!", "!!")]
    word = _WORD.fullmatch(before[-1]) if before else None
    return word[1] if word else UNNAMED


# Imports


@dataclass
class Import:
    """What one import statement takes from one module."""

    module: str
    """As written: `..core.db`, `@/lib/db`, `net/http`, `crate::db`, `java.util`, `App\\Models`."""

    line: int
    last_line: int
    bound: dict[str, str] = field(default_factory=dict)
    """Each name that the importing file gains, with the module's name for it or `WHOLE_MODULE`."""

    defaults: set[str] = field(default_factory=set)
    """Those of the bound names that refer to a JavaScript module's default export."""

    @property
    def names(self) -> list[str]:
        """What is taken from the module, under its own names. Empty if the module itself is taken."""
        return list(dict.fromkeys(name for name in self.bound.values() if name != WHOLE_MODULE))


def imports_from(matches: list[QueryMatch]) -> list[Import]:
    """Build a file's imports from the matches of its query: one for each module of each statement, in order."""
    groups = [(match.captures["group"], match.captures["prefix"]) for match in matches if "group" in match.captures]
    statements = [match.captures[key] for match in matches for key in ("statement", "import") if key in match.captures]
    imports: dict[tuple[int, str], Import] = {}
    for match in sorted((match for match in matches if match.captures.keys() & {"module", "path"}), key=_position):
        source = match.captures.get("module") or match.captures["path"]
        statement = match.captures.get("import") or next(
            (node for node in statements if contains(node, source)), source
        )
        module, name = _split_path(match, groups) if "path" in match.captures else _module_and_name(match)
        key = (source.start_byte if "module" in match.captures else statement.start_byte, module)
        entry = imports.setdefault(key, Import(module, first_line_of(statement), last_line_of(statement)))
        if local := _local_name(match, module, name):
            entry.bound[local] = local if name == "default" else name
            if name == "default" or _is_default_import(match.captures.get("name")):
                entry.defaults.add(local)
    return list(imports.values())


def _is_default_import(name: Node | None) -> bool:
    """Tell whether a JavaScript import takes the default export, as `import round from "./money"` does."""
    return name is not None and name.parent is not None and name.parent.type == "import_clause"


def _position(match: QueryMatch) -> tuple[int, int]:
    """Return the offsets of an import's module and name, by which imports are sorted."""
    source = match.captures.get("module") or match.captures["path"]
    return source.start_byte, match.captures.get("name", source).start_byte


def _module_and_name(match: QueryMatch) -> tuple[str, str]:
    """Read the module and the imported name from an import that writes them apart, as `from a import b` does."""
    module = text_of(match.captures["module"]).strip('"<>')
    if (prefix := match.settings.get("prefix")) and not module.startswith("."):
        module = prefix + module.lstrip("/")
    if "all" in match.captures:
        return module, EVERYTHING
    return module, text_of(match.captures["name"]) if "name" in match.captures else WHOLE_MODULE


def _split_path(match: QueryMatch, groups: list[tuple[Node, Node]]) -> tuple[str, str]:
    """Split an import written as one path, such as `a::b::c`, into the module and the name at its end.

    In `a::{b::c}` the path begins with the prefix of its group.
    """
    path = match.captures["path"]
    separator = match.settings.get("separator") or "."
    prefixes = sorted((prefix for group, prefix in groups if contains(group, path)), key=lambda node: node.start_byte)
    whole = separator.join(text_of(node) for node in (*prefixes, path))
    module, _, name = "".join(whole.split()).removesuffix(f"{separator}self").strip(separator).rpartition(separator)
    return (module, name) if module else (name, WHOLE_MODULE)


def _local_name(match: QueryMatch, module: str, name: str) -> str:
    """Return the name that an import adds to the importing file, or nothing if it adds none."""
    if "alias" in match.captures:
        return text_of(match.captures["alias"])
    if match.settings.get("binds") == "last":
        return _MAJOR_VERSION.sub("", module).rpartition("/")[2]
    binds_module = "path" in match.captures or match.settings.get("binds") == "module"
    return name or (module if binds_module else "")
