"""Turn the matches of a tree-sitter query into definitions, and read each one's comment, signature and visibility."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tree_sitter import Node

from nodes.code.grammars import QueryMatch, contains, first_line_of, last_line_of, name_node, name_of, text_of
from state.code import TYPE_KINDS, UNNAMED, Definition

_DECORATORS = ("decorator", "attribute_item")
_MAX_NAME_LENGTH = 120
_MAX_SIGNATURE_LINES = 16
_ABOVE_A_DECLARATION = ("comment", "attribute_item", "decorator")
_PARAMETER_LISTS = (
    "formal_parameters",
    "parameters",
    "parameter_list",
    "method_parameters",
    "function_value_parameters",
)
_VARIADIC = re.compile(r"rest|variadic|spread|splat")
_NOT_PUBLIC = re.compile(r"\b(?:private|internal)\b|\bpub\(")


@dataclass
class _Block:
    """A definition, or a `scope` that only lends its name to those inside, as Rust's `impl` does."""

    node: Node
    kind: str
    name: Node | None
    owner: Node | None
    pattern: int


def defining_nodes(matches: list[QueryMatch], path: str) -> list[tuple[Definition, Node]]:
    """Build a file's definitions from the matches of its query, each with its syntax node, in the order of lines."""
    test_nodes = [match.captures["tests"] for match in matches if "tests" in match.captures]
    definitions: list[tuple[Definition, Node]] = []
    seen_fields: set[tuple[str | None, str]] = set()
    enclosing: list[_Block] = []
    for block in _blocks(matches):
        while enclosing and (not contains(enclosing[-1].node, block.node) or enclosing[-1].node == block.node):
            enclosing.pop()
        kind, owner = _kind_and_owner(block, enclosing)
        enclosing.append(block)
        name = name_of(block.name) if block.name else ""
        if not kind or not block.name or not 0 < len(name) <= _MAX_NAME_LENGTH:
            continue
        if kind == "field":  # Of several assignments to a field, the first defines it.
            if (owner, name) in seen_fields:
                continue
            seen_fields.add((owner, name))
        definition = Definition(
            name=name,
            path=path,
            line=first_line_of(name_node(block.name)),
            kind=kind,
            owner=owner,
            first_line=first_line_of(_first_decorator(block.node)),
            last_line=last_line_of(block.node),
            is_test=any(contains(test, block.node) for test in test_nodes),
        )
        definitions.append((definition, block.node))
    return sorted(definitions, key=lambda pair: pair[0].line)


def scope_names(matches: list[QueryMatch]) -> list[tuple[Node, str]]:
    """List the nodes of types, and of blocks such as Rust's `impl`, with the type's name. The outermost come first."""
    blocks = [block for block in _blocks(matches) if block.kind in (*TYPE_KINDS, "scope")]
    return [(block.node, name_of(block.name)) for block in blocks if block.name]


def _blocks(matches: list[QueryMatch]) -> list[_Block]:
    """Collect the definitions and scopes that a query matched, outermost first.

    Where several patterns match one name, the earliest pattern in the query counts.
    """
    blocks: dict[tuple[int, bool], _Block] = {}
    for match in sorted(matches, key=lambda match: match.pattern):
        name = match.captures.get("name")
        for capture, node in match.captures.items():
            if capture == "scope" or capture.startswith("definition."):
                block = _Block(node, capture.rpartition(".")[2], name, match.captures.get("owner"), match.pattern)
                blocks.setdefault((name_node(name).start_byte if name else node.start_byte, bool(name)), block)
    return sorted(blocks.values(), key=lambda block: (block.node.start_byte, -block.node.end_byte))


def _kind_and_owner(block: _Block, enclosing: list[_Block]) -> tuple[str | None, str | None]:
    """Decide what a block defines, and which type owns it, from the blocks that enclose it.

    The kind is None for what is no definition, such as a local variable.
    """
    parents = [outer for outer in enclosing if outer.kind != "namespace"]
    if block.kind == "attribute":  # A field that a method sets, as `self.total = 0` does.
        types = [outer.name for outer in parents if outer.kind in TYPE_KINDS and outer.name]
        return ("field", name_of(types[-1])) if types else (None, None)
    is_local = bool(parents) and parents[-1].kind in ("function", "attribute")
    if block.kind == "scope" or (block.kind == "field" and (is_local or not parents)):
        return None, None
    if written_owner := block.owner or _qualifier(block):
        return block.kind, name_of(written_owner)
    if not parents or block.kind in TYPE_KINDS:
        return block.kind, None
    return block.kind, UNNAMED if is_local or not parents[-1].name else name_of(parents[-1].name)


def _qualifier(block: _Block) -> Node | None:
    """Return the class that qualifies a function's name, such as `Cart` in C++'s `int Cart::total()`."""
    parent = name_node(block.name).parent if block.name and block.kind == "function" else None
    return parent.child_by_field_name("scope") if parent and parent.type == "qualified_identifier" else None


def _first_decorator(node: Node) -> Node:
    """Return the first decorator or attribute directly above a node, or the node itself if it has none."""
    while (before := node.prev_named_sibling) and before.type in _DECORATORS:
        node = before
    return node


# Declarations: definitions as their callers see them


class DeclaredParameter(NamedTuple):
    """One parameter in a function's signature."""

    name: str
    is_optional: bool
    takes_any: bool
    """It takes all the remaining arguments."""


@dataclass(frozen=True)
class Declaration:
    """A definition as its callers see it: its comment, its signature, and whether it is public."""

    definition: Definition
    comment_line: int
    """Where the comment above it begins. With no comment, it is the definition's first line."""

    signature_end: int
    """The last line of its signature. A very long one is cut."""

    whole_signature_end: int
    """The last line of its whole signature. With no body, it is the definition's last line."""

    is_public: bool
    parameters: list[DeclaredParameter] | None
    """None if it is no function."""

    returns: str


def declaration_of(definition: Definition, node: Node, root: Node, lines: list[str]) -> Declaration:
    """Read a definition's comment, signature and visibility from its syntax node. `root` is the file's node."""
    function = _function_in(node)
    parameter_list = _parameter_list(function) if function else None
    whole_signature_end = _signature_end(definition, function or node)
    return Declaration(
        definition=definition,
        comment_line=_start_of_comment(definition.first_line, root, lines),
        signature_end=min(whole_signature_end, definition.line + _MAX_SIGNATURE_LINES),
        whole_signature_end=whole_signature_end,
        is_public=_is_public(definition, node, lines),
        parameters=list(_parameters(parameter_list)) if parameter_list else None,
        returns=_return_type(function) if function else "",
    )


def _return_type(function: Node) -> str:
    """Return a function's declared result type on one line, or nothing if it declares none."""
    for field in ("return_type", "result", "returns", "type"):  # Each grammar has its own name for it.
        if node := function.child_by_field_name(field):
            return " ".join(text_of(node).lstrip(": ").split())
    return ""


def comment_runs(root: Node) -> list[tuple[int, int]]:
    """Find the first and last line of each group of adjacent comments at a file's top level."""
    runs: list[tuple[int, int]] = []
    for node in root.children:
        if not node.type.endswith("comment"):
            continue
        first = first_line_of(node)
        if runs and runs[-1][1] + 1 >= first:
            first, _ = runs.pop()
        runs.append((first, last_line_of(node)))
    return runs


def _start_of_comment(line: int, root: Node, lines: list[str]) -> int:
    """Find the first line of the comments and decorators directly above `line`. With none, that is `line`."""
    while line > 1 and (content := lines[line - 2].lstrip()):
        # This is the first character of the line above. Tree-sitter counts rows from 0.
        point = (line - 2, len(lines[line - 2]) - len(content))
        node = root.named_descendant_for_point_range(point, (point[0], point[1] + 1))
        while node and node.parent and node.parent.type.endswith(_ABOVE_A_DECLARATION):
            node = node.parent
        if not node or not node.type.endswith(_ABOVE_A_DECLARATION) or first_line_of(node) >= line:
            break
        line = first_line_of(node)
    return line


def _function_in(node: Node) -> Node | None:
    """Find the node that has the parameters: this one, or the function or function type that it gives a name to."""
    inner: Node | None = node
    while inner and not _parameter_list(inner):
        is_annotation = inner.type == "type_annotation"
        named = (inner.child_by_field_name(field) for field in ("value", "declarator", "type"))
        inner = inner.named_child(0) if is_annotation else next(filter(None, named), None)
    return inner


def _parameter_list(node: Node) -> Node | None:
    """Return the child node that lists a function's parameters, if there is one."""
    unnamed = (child for child in node.named_children if child.type in _PARAMETER_LISTS)
    return node.child_by_field_name("parameters") or next(unnamed, None)


def _parameters(parameter_list: Node) -> Iterator[DeclaredParameter]:
    """Yield the parameters in a parameter list, without comments, separators and Rust's `self`."""
    for node in parameter_list.named_children:
        if node.type.endswith((*_ABOVE_A_DECLARATION, "self_parameter", "separator")):
            continue
        names = node.children_by_field_name("name") or node.children_by_field_name("pattern") or [node]
        is_optional = "optional" in node.type or any(child.type == "=" for child in node.children)
        for name in names:
            takes_any = bool(_VARIADIC.search(f"{node.type} {name.type}"))
            yield DeclaredParameter(
                "options" if name.type == "object_pattern" else name_of(name), is_optional, takes_any
            )


def _signature_end(definition: Definition, node: Node) -> int:
    """Return the last line of a definition's signature, which ends before its body."""
    body = node.child_by_field_name("body")
    before_body = body and body.prev_sibling
    last = last_line_of(before_body) if before_body else definition.last_line
    return max(last, definition.line)


def _is_public(definition: Definition, node: Node, lines: list[str]) -> bool:
    """Tell whether code outside the definition's module or class may use it, by its language's conventions."""
    modifiers = lines[definition.line - 1].partition(definition.name)[0]
    if definition.name.startswith("_") or modifiers.endswith("#") or _NOT_PUBLIC.search(modifiers):
        return False
    if definition.path.endswith(".go"):
        return definition.name[0].isupper()
    if definition.path.endswith(".rs"):  # The members of a trait or an enum need no `pub` of their own.
        container = node.parent and node.parent.parent
        is_inherited = container and (
            container.type in ("trait_item", "enum_item") or container.child_by_field_name("trait")
        )
        return "pub" in modifiers or "macro_rules" in modifiers or bool(is_inherited)
    return True
