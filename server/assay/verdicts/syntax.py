"""What the syntax trees of Python, JavaScript, TypeScript, Go and Rust have in common."""

from collections.abc import Iterator

from tree_sitter import Node

from assay.system.parsing import as_source, call_in_child, language_of, parse

_LANGUAGES = ("python", "javascript", "typescript", "tsx", "go", "rust")
OPERATIONS = frozenset(
    {"binary_expression", "binary_operator", "boolean_operator", "comparison_operator"}
)
CALLS = frozenset({"call", "call_expression", "macro_invocation", "new_expression"})
IFS = frozenset({"if_statement", "elif_clause", "if_expression", "ternary_expression"})


_WITHOUT_EFFECT = frozenset(
    {"interface_declaration", "type_alias_declaration", "type_declaration"}
    | {"ambient_declaration", "package_clause", "import_declaration"}
)


def is_understood(path: str) -> bool:
    return language_of(path) in _LANGUAGES


def tree_of(path: str, text: str) -> Node:
    return parse(str(language_of(path)), as_source(text)).root_node


def nodes_in(root: Node, lines: range | None = None) -> Iterator[Node]:
    """In the text's order, those that touch `lines`, which count from 0."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if lines is None or (node.start_point[0] < lines.stop and node.end_point[0] >= lines.start):
            yield node
            waiting += reversed(node.named_children)


def lines_without_effect(path: str, text: str, *, declarations: bool) -> set[int]:
    """The lines, from 1, of docstrings and perhaps of declarations that nothing runs. It blocks."""
    types = " ".join(_WITHOUT_EFFECT if declarations else ())
    return set(call_in_child(_without_effect, path, text, types, seconds=10) or ())


def _without_effect(path: str, text: str, types: str) -> list[int]:
    return [
        row + 1
        for node in (nodes_in(tree_of(path, text)) if is_understood(path) else ())
        if node.type in types.split()
        or (node.type == "expression_statement" and [n.type for n in parts(node)] == ["string"])
        for row in range(node.start_point[0], node.end_point[0] + 1)
    ]


def parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if "comment" not in child.type]


def text_of(node: Node | None) -> str:
    return ((node and node.text) or b"").decode("utf-8", "replace")


def operator_of(node: Node) -> Node | None:
    """The operator of a binary operation, or of an assignment such as `+=`."""
    found = [child for child in node.children if not child.is_named]
    return found[0] if len(found) == 1 and len(parts(node)) == 2 else None


def condition_of(node: Node) -> Node | None:
    """The condition of any kind of `if` or ternary, without its parentheses."""
    if node.type == "conditional_expression":
        return bare(parts(node)[1])
    found = node.child_by_field_name("condition") if node.type in IFS else None
    return found and bare(found)


def bare(node: Node) -> Node:
    while node.type == "parenthesized_expression" and parts(node):
        node = parts(node)[0]
    return node
