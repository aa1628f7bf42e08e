"""Finding hard-coded results for specific inputs in source code. Everything here blocks."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from assay.system.parsing import call_in_child
from assay.verdicts.evidence.literals import Literal, literals
from assay.verdicts.syntax import (
    CALLS,
    OPERATIONS,
    bare,
    condition_of,
    nodes_in,
    operator_of,
    parts,
    text_of,
    tree_of,
)

_SECONDS = 20
_MAX_CHARS = 2000
_CASES = frozenset({"switch_case", "expression_case", "match_arm", "case_clause"})
_PAIRS = frozenset({"pair", "keyed_element"})
_LISTS = frozenset(
    {"list", "tuple", "set", "array", "array_expression", "tuple_expression", "literal_value"}
    | {"object", "dictionary"}
)
_DEFINITIONS = frozenset(
    {"assignment", "variable_declarator", "const_spec", "var_spec", "short_var_declaration"}
    | {"const_item", "static_item", "let_declaration"}
)
_WRAPPERS = re.compile(r"block|statement_list|expression_statement|literal_element")
_ORDERS = frozenset({"<", ">", "<=", ">=", "!=", "!==", "not in"})
_INDEX = re.compile(r"(?<=[\w)\]])\[-?\d+\]")
_LENGTH = re.compile(r"(?:\blen\([\w.]*\)|\.length|\.size|\.count\(\))\s*===?\s*(\d+)")
_JOINED = re.compile(
    r"""["'][^"']?["']\.join|[jJ]oin\([^()]*["'][^"']?["']\)"""
    r"""|["'](?:\W?(?:\{[:?#!r]*\}|%[+#]?\w))+\W?["']"""
)
"""The separators and formats with which an input is turned into text."""


class FixedAnswer(NamedTuple):
    line: int
    """From 0."""
    group: int
    """The same for the rows of one table, and for the inputs that share one answer."""
    inputs: list[Literal]
    values: list[Literal]


def answers_in(path: str, text: str, start: int, end: int) -> list[FixedAnswer]:
    """The hard-coded answers in the lines from `start` to `end`, and some around them."""
    found = call_in_child(_answers, path, text, start, end, seconds=_SECONDS)
    return [FixedAnswer(*each) for each in found or ()]


def _answers(path: str, text: str, start: int, end: int) -> list[FixedAnswer]:
    root = tree_of(path, text)
    return list(_Source(root).answers(nodes_in(root, range(start, end))))


def _exception(node: Node) -> list[Literal]:
    """The number in `return rule(n) and n != 1900`."""
    if text_of(operator_of(node)) not in ("and", "or", "&&", "||"):
        return []
    is_answer = node.parent is not None and re.search("return|block|_list", node.parent.type)
    found = re.fullmatch(r"\(?\w+ [!=]==? (\d+)\)?", text_of(parts(node)[-1]))
    return literals(found[1]) if is_answer and found else []


class _Source:
    def __init__(self, root: Node) -> None:
        self._constants: dict[str, Node | None] = {}
        for node in (each for each in nodes_in(root) if each.type in _DEFINITIONS):
            names = [each for each in parts(node) if each.type != "mutable_specifier"]
            if len(names) > 1:
                name, is_fixed = text_of(names[0]), self._is_fixed(names[-1])
                # A name that is set twice is a variable.
                self._constants[name] = (
                    names[-1] if is_fixed and name not in self._constants else None
                )

    def answers(self, nodes: Iterator[Node]) -> Iterator[FixedAnswer]:
        for node in nodes:
            inner, line = parts(node), node.start_point[0]
            if condition := condition_of(node):
                then = node.child_by_field_name("consequence") or inner[0]
                yield from self._branch(node, list(self._alternatives(condition)), [then])
            elif node.type in _CASES and len(inner) > 1:
                guarded = node.type == "case_clause" and inner[1].type == "if_clause"
                pattern = parts(inner[1])[0] if guarded else inner[0]
                choices = list(self._alternatives(pattern))
                yield from self._branch(node, choices, inner[1 + guarded :])
            elif node.type in OPERATIONS and (number := _exception(node)):
                yield FixedAnswer(line, node.start_byte, number, [None])
            elif node.parent and (row := self._row(node, node.parent)):
                yield FixedAnswer(line, node.parent.start_byte, *row)

    def _branch(
        self, node: Node, inputs: list[list[Literal]], then: list[Node]
    ) -> list[FixedAnswer]:
        while len(then) == 1 and _WRAPPERS.search(then[0].type):
            then = parts(then[0])
        then = [each for each in then if each.type != "break_statement"]
        if len(then) != 1 or re.match(r"raise|throw|panic", text_of(then[0])):
            return []
        values = self._values(then[0]) if self._is_fixed(then[0]) else []
        line, group = node.start_point[0], node.start_byte
        return [FixedAnswer(line, group, each, values) for each in inputs if each and values]

    def _alternatives(self, condition: Node) -> Iterator[list[Literal]]:
        """The inputs that a condition singles out, each as the values that it names."""
        condition = bare(condition)
        inner, operator = parts(condition), text_of(operator_of(condition))
        if condition.type in ("case_pattern", "match_pattern") and len(inner) == 1:
            yield from self._alternatives(inner[0])
        elif operator in ("or", "||") or re.match(
            "(or|union)_pattern|expression_list", condition.type
        ):
            yield from (found for each in inner for found in self._alternatives(each))
        elif members := self._members(condition, operator):
            yield from map(self._values, members)
        elif not any(
            text_of(operator_of(each)) in _ORDERS or each.type.startswith("range")
            for each in nodes_in(condition)
        ):
            yield self._values(condition)

    def _members(self, condition: Node, operator: str) -> list[Node]:
        """The elements of the collection in `x in (…)` or `[…].includes(x)`."""
        holder: Node | None = parts(condition)[-1] if operator == "in" else None
        method = condition.child_by_field_name("function")
        if method and re.search(r"\.(includes|has|contains)$", text_of(method)):
            holder = parts(method)[0]
        holder = holder and (self._constants.get(text_of(holder)) or holder)
        found = next((n for n in nodes_in(holder) if n.type in _LISTS), None) if holder else None
        return parts(found) if found else []

    def _row(self, node: Node, parent: Node) -> tuple[list[Literal], list[Literal]] | None:
        """A key with its value, a row that ends in its answer, or `table.insert(key, value)`."""
        inner = parts(node)
        outer = parent.parent if parent.type == "literal_element" else parent
        is_row = node.type in _LISTS and outer is not None and outer.type in _LISTS
        inserts = node.type == "arguments" and re.search(r"\.(insert|set)\(", text_of(parent)[:80])
        if not (node.type in _PAIRS or is_row or inserts) or len(inner) < 2:
            return None
        if node.end_byte - node.start_byte > _MAX_CHARS or not self._is_fixed(inner[-1]):
            return None
        # A record's keys are its fields' names, and no part of any input.
        inner = [parts(each)[-1] if each.type in _PAIRS else each for each in inner]
        inputs = [value for each in inner[:-1] for value in self._values(each)]
        are_options = parent.parent is not None and parent.parent.type == "arguments"
        if not (inputs or are_options) and inner[0].type == "property_identifier":
            inputs = [text_of(inner[0])]
        values = self._values(inner[-1])
        return (inputs, values) if inputs and values else None

    def _values(self, node: Node) -> list[Literal]:
        names = {text_of(each) for each in nodes_in(node) if each.type == "identifier"}
        texts = [text_of(node), *(text_of(self._constants.get(name)) for name in sorted(names))]
        text = " ".join(texts)[:_MAX_CHARS]
        sizes: list[Literal] = [f"\0{size}" for size in _LENGTH.findall(text)]
        return literals(_JOINED.sub("", _LENGTH.sub("", _INDEX.sub("", text)))) + sizes

    def _is_fixed(self, node: Node) -> bool:
        """Whether it computes nothing: every name in it is a constant, a type or a function."""
        for each in nodes_in(node):
            parent = each.parent
            if each.type in OPERATIONS or "interpolation" in each.type or "subst" in each.type:
                return False
            if each.type != "identifier" or parent is None or self._constants.get(text_of(each)):
                continue
            is_first = parts(parent)[0] == each
            names_a_call = is_first and (parent.type in CALLS or parent.type == "keyword_argument")
            holder = parent.parent if parent.type == "expression_list" else parent
            is_set = holder is not None and "assignment" in holder.type and is_first
            if not (names_a_call or is_set or text_of(each)[0].isupper()):
                return False
        return True
