"""Turning the matches of a query into definitions, each with its owner and its extent."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tree_sitter import Node

from nodes.code.grammars import QueryMatch, contains, first_line_of, last_line_of, name_node, name_of, text_of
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


def defining_nodes(matches: list[QueryMatch], path: str) -> list[tuple[Definition, Node]]:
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


def scope_names(matches: list[QueryMatch]) -> list[tuple[Node, str]]:
    """The types and the scopes of types, outermost first."""
    blocks = [block for block in _blocks(matches) if block.kind in (*TYPE_KINDS, "scope")]
    return [(block.node, name_of(block.name)) for block in blocks if block.name]


def _blocks(matches: list[QueryMatch]) -> list[_Block]:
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


# A definition as its callers see it: its comment, its signature, and whether it is public.


_LONGEST_SIGNATURE = 16
_ABOVE_A_DECLARATION = ("comment", "attribute_item", "decorator")
_PARAMETER_LISTS = (
    "formal_parameters",
    "parameters",
    "parameter_list",
    "method_parameters",
    "function_value_parameters",
)
_TAKES_ANY = re.compile(r"rest|variadic|spread|splat")
_NOT_PUBLIC = re.compile(r"\b(?:private|internal)\b|\bpub\(")


class DeclaredParameter(NamedTuple):
    name: str
    is_optional: bool
    takes_any: bool
    """It takes all the remaining arguments."""


@dataclass(frozen=True)
class Declaration:
    definition: Definition
    comment_line: int
    """Where the comment above it begins. With no comment, it is the definition's first line."""

    signature_end: int
    is_public: bool
    parameters: list[DeclaredParameter] | None
    """None if it is no function."""

    returns: str


def declaration_of(definition: Definition, node: Node, root: Node, lines: list[str]) -> Declaration:
    function = _function_in(node)
    listed = _parameter_list(function) if function else None
    returns = function and next(
        filter(None, map(function.child_by_field_name, ("return_type", "result", "returns", "type"))), None
    )
    return Declaration(
        definition,
        _start_of_comment(definition.first_line, root, lines),
        _signature_end(definition, function or node),
        _is_public(definition, node, lines),
        list(_parameters(listed)) if listed else None,
        " ".join(text_of(returns).lstrip(": ").split()) if returns else "",
    )


def comment_runs(root: Node) -> list[tuple[int, int]]:
    """The first and last line of each run of comments at the top level."""
    runs: list[tuple[int, int]] = []
    for comment in (node for node in root.children if node.type.endswith("comment")):
        joins = runs and runs[-1][1] + 1 >= first_line_of(comment)
        runs.append((runs.pop()[0] if joins else first_line_of(comment), last_line_of(comment)))
    return runs


def _start_of_comment(line: int, root: Node, lines: list[str]) -> int:
    while line > 1 and (content := lines[line - 2].lstrip()):
        point = (line - 2, len(lines[line - 2]) - len(content))
        node = root.named_descendant_for_point_range(point, (point[0], point[1] + 1))
        while node and node.parent and node.parent.type.endswith(_ABOVE_A_DECLARATION):
            node = node.parent
        if not node or not node.type.endswith(_ABOVE_A_DECLARATION) or first_line_of(node) >= line:
            break
        line = first_line_of(node)
    return line


def _function_in(node: Node) -> Node | None:
    """The node that has the parameters: this one, or the function or function type that it names."""
    inner: Node | None = node
    while inner and not _parameter_list(inner):
        is_annotation = inner.type == "type_annotation"
        named = (inner.child_by_field_name(field) for field in ("value", "declarator", "type"))
        inner = inner.named_child(0) if is_annotation else next(filter(None, named), None)
    return inner


def _parameter_list(node: Node) -> Node | None:
    unnamed = (child for child in node.named_children if child.type in _PARAMETER_LISTS)
    return node.child_by_field_name("parameters") or next(unnamed, None)


def _parameters(listed: Node) -> Iterator[DeclaredParameter]:
    for node in listed.named_children:
        if node.type.endswith((*_ABOVE_A_DECLARATION, "self_parameter", "separator")):
            continue
        names = node.children_by_field_name("name") or node.children_by_field_name("pattern") or [node]
        is_optional = "optional" in node.type or any(child.type == "=" for child in node.children)
        for name in names:
            takes_any = bool(_TAKES_ANY.search(f"{node.type} {name.type}"))
            yield DeclaredParameter(
                "options" if name.type == "object_pattern" else name_of(name), is_optional, takes_any
            )


def _signature_end(definition: Definition, node: Node) -> int:
    body = node.child_by_field_name("body")
    before_body = body and body.prev_sibling
    last = last_line_of(before_body) if before_body else definition.last_line
    return max(min(last, definition.line + _LONGEST_SIGNATURE), definition.line)


def _is_public(definition: Definition, node: Node, lines: list[str]) -> bool:
    modifiers = lines[definition.line - 1].partition(definition.name)[0]
    if definition.name.startswith("_") or modifiers.endswith("#") or _NOT_PUBLIC.search(modifiers):
        return False
    if definition.path.endswith(".go"):
        return definition.name[0].isupper()
    if definition.path.endswith(".rs"):  # What a trait or an enum holds is as public as it is itself.
        holder = node.parent and node.parent.parent
        is_inherited = holder and (holder.type in ("trait_item", "enum_item") or holder.child_by_field_name("trait"))
        return "pub" in modifiers or "macro_rules" in modifiers or bool(is_inherited)
    return True
