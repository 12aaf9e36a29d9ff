"""Turning the matches of a query into definitions, each with its owner and its extent."""

from dataclasses import dataclass

from tree_sitter import Node

from nodes.code.grammars import Match
from nodes.code.syntax import contains, first_line_of, last_line_of, name_node, name_of
from state.code import TYPE_KINDS, UNNAMED, Definition

_DECORATORS = ("decorator", "attribute_item")
_LONGEST_NAME = 120


@dataclass
class _Block:
    """A definition, or a `scope` that only lends its name to those inside, as Rust's `impl` does."""

    node: Node
    kind: str
    name: Node | None
    owner: Node | None
    pattern: int


def defining_nodes(matches: list[Match], path: str) -> list[tuple[Definition, Node]]:
    """Each definition with its node, in the order of their lines."""
    tests = [match.captures["tests"] for match in matches if "tests" in match.captures]
    definitions: list[tuple[Definition, Node]] = []
    fields: set[tuple[str | None, str]] = set()
    around: list[_Block] = []
    for block in _blocks(matches):
        while around and (not contains(around[-1].node, block.node) or around[-1].node == block.node):
            around.pop()
        kind, owner = _kind_and_owner(block, around)
        around.append(block)
        name = name_of(block.name) if block.name else ""
        if not kind or not block.name or not 0 < len(name) <= _LONGEST_NAME:
            continue
        if kind == "field":
            if (owner, name) in fields:
                continue
            fields.add((owner, name))
        line, is_test = first_line_of(name_node(block.name)), any(contains(test, block.node) for test in tests)
        first, last = first_line_of(_with_decorators(block.node)), last_line_of(block.node)
        definitions.append((Definition(name, path, line, kind, owner, first, last, is_test), block.node))
    return sorted(definitions, key=lambda pair: pair[0].line)


def scope_names(matches: list[Match]) -> list[tuple[Node, str]]:
    """The types and the scopes of types, outermost first."""
    blocks = [block for block in _blocks(matches) if block.kind in (*TYPE_KINDS, "scope")]
    return [(block.node, name_of(block.name)) for block in blocks if block.name]


def _blocks(matches: list[Match]) -> list[_Block]:
    """Outermost first, and one for each name."""
    blocks: dict[tuple[int, bool], _Block] = {}
    for match in sorted(matches, key=lambda match: match.pattern):
        name = match.captures.get("name")
        for capture, node in match.captures.items():
            if capture == "scope" or capture.startswith("definition."):
                block = _Block(node, capture.rpartition(".")[2], name, match.captures.get("owner"), match.pattern)
                blocks.setdefault((name_node(name).start_byte if name else node.start_byte, bool(name)), block)
    return sorted(blocks.values(), key=lambda block: (block.node.start_byte, -block.node.end_byte))


def _kind_and_owner(block: _Block, around: list[_Block]) -> tuple[str | None, str | None]:
    """The kind is None for what is no definition, such as a local variable."""
    holders = [outer for outer in around if outer.kind != "namespace"]
    if block.kind == "attribute":  # A field that a method sets, as `self.total = 0` does.
        types = [outer.name for outer in holders if outer.kind in TYPE_KINDS and outer.name]
        return ("field", name_of(types[-1])) if types else (None, None)
    is_local = bool(holders) and holders[-1].kind in ("function", "attribute")
    if block.kind == "scope" or (block.kind == "field" and (is_local or not holders)):
        return None, None
    if stated := block.owner or _qualifier(block):
        return block.kind, name_of(stated)
    if not holders or block.kind in TYPE_KINDS:
        return block.kind, None
    return block.kind, UNNAMED if is_local or not holders[-1].name else name_of(holders[-1].name)


def _qualifier(block: _Block) -> Node | None:
    """`Cart` in C++'s `int Cart::total()`."""
    parent = name_node(block.name).parent if block.name and block.kind == "function" else None
    return parent.child_by_field_name("scope") if parent and parent.type == "qualified_identifier" else None


def _with_decorators(node: Node) -> Node:
    while (before := node.prev_named_sibling) and before.type in _DECORATORS:
        node = before
    return node
