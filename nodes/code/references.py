"""The names that code uses, each with its receiver and whether it is called, written or read.

The rules work on a run of tokens, so that one set of them serves every language.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node

from nodes.code.syntax import TYPE_ARGUMENTS, first_line_of, text_of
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
