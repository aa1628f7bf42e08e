"""The definitions in a source file, with their signatures."""

import re
from typing import NamedTuple

from tree_sitter import Node

from assay.system.parsing import as_source, language_of, parse

_MAX_SIGNATURE_CHARS = 160
_MAX_VALUE_CHARS = 80
_MAX_SYMBOLS = 2_000
_MAX_DEPTH = 40


def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


# The grammars name their nodes differently enough for one table to serve them all.
_SCOPES = _kinds(
    """class_definition class_declaration abstract_class_declaration interface_declaration
    internal_module module enum_declaration record_declaration annotation_type_declaration
    impl_item trait_item mod_item class_specifier struct_specifier namespace_definition class
    singleton_class trait_declaration struct_declaration namespace_declaration"""
)
_VALUES = _kinds("assignment variable_declarator const_spec var_spec const_item static_item")
_FUNCTIONS_ONLY = _kinds(
    "assignment_expression field_definition public_field_definition declaration field_declaration"
)
_LEAVES = _kinds(
    """function_definition function_declaration generator_function_declaration function_signature
    method_definition method_signature abstract_method_signature method_declaration
    constructor_declaration type_alias_declaration type_alias_statement type_spec type_alias
    function_item function_signature_item struct_item enum_item union_item type_item
    macro_definition enum_specifier union_specifier type_definition alias_declaration
    preproc_function_def method singleton_method property_declaration delegate_declaration"""
)
_WRAPPERS = _kinds(
    """decorated_definition expression_statement if_statement else_clause try_statement block
    export_statement ambient_declaration lexical_declaration variable_declaration
    type_declaration const_declaration var_declaration var_spec_list enum_body_declarations
    template_declaration linkage_specification declaration_list preproc_if preproc_ifdef
    preproc_else preproc_elif call argument_list ERROR"""
)
_DEFINITIONS = _SCOPES | _VALUES | _FUNCTIONS_ONLY | _LEAVES
_AFTER_KEYWORD = _kinds("type_spec type_alias const_spec var_spec")
"""Go's nodes that leave out their keyword, which is the first word of their kind."""
_CLOSED_BY_END = _kinds("class module method singleton_method")
"""Ruby's nodes, which have no body when they are empty."""
_LAST_NAME = re.compile(r"([\w$]+)[?!=]?\s*(?:[<\[].*)?$", re.DOTALL)


class Symbol(NamedTuple):
    name: str
    signature: str
    line: int
    """Counted from 1."""
    last_line: int
    parent: int
    """The index of the enclosing symbol, or -1."""
    is_value: bool


def symbols_in(path: str, text: str) -> list[Symbol]:
    """In order of appearance. What is local to a function is left out."""
    found: list[Symbol] = []
    if language := language_of(path):
        source = as_source(text)
        _collect(parse(language, source).root_node, source, found, parent=-1, depth=0)
    return found


def _collect(node: Node, source: bytes, found: list[Symbol], parent: int, depth: int) -> None:
    for child in node.named_children if depth < _MAX_DEPTH else ():
        kind = child.type
        if kind in _WRAPPERS:
            _collect(child, source, found, parent, depth + 1)
        elif kind in _DEFINITIONS and len(found) < _MAX_SYMBOLS:
            symbol = _symbol(child, source, parent)
            if symbol:
                found.append(symbol)
            if kind in _SCOPES and (body := child.child_by_field_name("body")):
                _collect(body, source, found, len(found) - 1 if symbol else parent, depth + 1)


def _symbol(node: Node, source: bytes, parent: int) -> Symbol | None:
    kind = node.type
    value = _field(node, "value", "right")
    body = _field(node, "body") or (value and _field(value, "body"))
    named, is_prototype = _declared(node)
    is_function = is_prototype or bool(body)
    if named is None or (kind in _FUNCTIONS_ONLY and not is_function):
        return None
    name = _LAST_NAME.search(_text(source, named.start_byte, named.end_byte))
    is_value = kind in _VALUES and not is_function
    signature = _text(source, node.start_byte, _header_end(body) if body else node.end_byte)
    if name is None or (is_value and (parent >= 0 or "require(" in signature)):
        return None
    if kind in _CLOSED_BY_END:
        signature = signature.removesuffix(" end")
    keyword = f"{kind.partition('_')[0]} " if kind in _AFTER_KEYWORD else ""
    signature = keyword + signature.rstrip(":;{ ")
    limit = _MAX_VALUE_CHARS if is_value else _MAX_SIGNATURE_CHARS
    if len(signature) > limit:
        signature = f"{signature[:limit]}..."
    return Symbol(
        name[1], signature, node.start_point[0] + 1, node.end_point[0] + 1, parent, is_value
    )


def _header_end(body: Node) -> int:
    while (before := body.prev_sibling) and before.type == "comment":
        body = before
    return body.start_byte


def _declared(node: Node) -> tuple[Node | None, bool]:
    """The node that holds the name, and whether it declares a C or C++ function."""
    if node.type == "impl_item":
        return _field(node, "type"), False
    if named := _field(node, "name", "left", "property"):
        return named, False
    named, is_function = _field(node, "declarator"), False
    while named and named.type.endswith("_declarator") and named.named_child_count:
        is_function |= named.type == "function_declarator"
        named = _field(named, "declarator") or named.named_children[0]
    return named, is_function


def _field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _text(source: bytes, start: int, end: int) -> str:
    text = " ".join(source[start : min(end, start + 600)].decode("utf-8", "ignore").split())
    return text.replace("( ", "(").replace(", )", ")").replace(" )", ")")
