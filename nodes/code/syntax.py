"""Reading single nodes of a syntax tree, in ways that hold for every grammar."""

from tree_sitter import Node

TYPE_ARGUMENTS = ("type_arguments", "type_argument_list", "template_argument_list")
_NO_PART_OF_A_NAME = (*TYPE_ARGUMENTS, "comment", "parameter_list", "lifetime")


def text_of(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def first_line_of(node: Node) -> int:
    return node.start_point[0] + 1


def last_line_of(node: Node) -> int:
    row, column = node.end_point
    return max(row + (column > 0), first_line_of(node))


def name_node(node: Node) -> Node:
    """The part that names a path, a generic type or a declarator: `Cart` in `shop.Cart<T>`, `f` in `*f(int)`."""
    while node.named_child_count:
        parts = [child for child in node.named_children if child.type not in _NO_PART_OF_A_NAME]
        if not parts or node.type == "operator_name":
            break
        node = node.child_by_field_name("declarator") or parts[-1]
    return node


def name_of(node: Node) -> str:
    """Without the marks of a Ruby symbol or a private JavaScript member."""
    return text_of(name_node(node)).lstrip(":#")


def contains(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte
