"""Choosing a few mutations of a hunk's new lines, the most useful first. It blocks."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from assay.core.text import one_line
from assay.system.parsing import as_source, call_in_child, language_of
from assay.verdicts.syntax import (
    CALLS,
    IFS,
    OPERATIONS,
    condition_of,
    nodes_in,
    operator_of,
    parts,
    text_of,
    tree_of,
)

MAX_PER_HUNK = 3
_SECONDS = 20
_ASSIGNMENTS = frozenset(
    {"augmented_assignment", "augmented_assignment_expression", "compound_assignment_expr"}
    | {"assignment_statement"}
)
_INTEGERS = frozenset({"integer", "number", "int_literal", "integer_literal"})
# Each keeps the expression's type, so that it still builds. The first are the likeliest slips.
_SWAPS = (
    {">=": ">", ">": ">=", "<=": "<", "<": "<="},
    {"and": "or", "or": "and", "&&": "||", "||": "&&"},
    {"+": "-", "-": "+", "*": "/", "/": "*", "//": "*", "%": "*", "+=": "-=", "-=": "+="},
    {"==": "!=", "!=": "==", "===": "!==", "!==": "===", "is": "is not", "is not": "is"}
    | {"not in": "in"},
)
_NEVER, _CONSTANT, _CALL = 1.5, 2.5, 4
"""The ranks of the other mutations. An operator swap's rank is its index in `_SWAPS`."""
_FLIPS = {"true": "false", "false": "true", "True": "False", "False": "True"}
_LOGS = re.compile(
    r"(?i)(?:\w+(?:\(\))?(?:\.|::))*?_?(?:\w*logg(?:er|ing)|s?logf?|logrus|console|tracing|warnings?"
    r"|debug|trace|info|warn|dbg|e?print(?:f|ln)?|(?:debug_)?assert\w*|sleep|with_capacity|make"
    r"|reserve|grow)\b"
)
"""Calls whose arguments change nothing that a test should hold the code to."""
_NOT_WORTH_MUTATING = frozenset(
    {"type", "type_annotation", "type_alias_declaration", "interface_declaration", "array_type"}
    | {"decorator", "attribute_item", "token_tree", "assert_statement", "enum_declaration"}
    | {"raise_statement", "throw_statement", "literal_type"}
)
_NEVER_RUN_BY_TESTS = re.compile(r"__name__|TYPE_CHECKING|version_info|sys\.platform|\bGOOS\b")


class Mutant(NamedTuple):
    line: int
    """From 1."""
    change: str
    start: int
    end: int
    """`start` and `end` are byte offsets into `as_source(text)`."""
    new: str

    def applied(self, text: str) -> str:
        source = as_source(text)
        return (source[: self.start] + self.new.encode() + source[self.end :]).decode()


def mutants_in(
    path: str, text: str, hunks: Sequence[tuple[Sequence[int], str]]
) -> list[list[Mutant]]:
    """The mutants of each hunk.

    A hunk is given as its line numbers in `text`, from 0, and its old text.
    """
    found = call_in_child(_best, path, text, json.dumps(hunks), seconds=_SECONDS)
    return [[Mutant(*each) for each in some] for some in found or [[] for _ in hunks]]


def _best(path: str, text: str, hunks: str) -> list[list[Mutant]]:
    root, language, chosen = tree_of(path, text), str(language_of(path)), []
    source = as_source(text)
    for lines, old in json.loads(hunks):
        span, rows = range(min(lines, default=0), max(lines, default=-1) + 1), set(lines)
        ranked = [
            # Code that the hunk did not change sorts last.
            (text_of(node) in old, rank, row, start, end, new, change)
            for node in nodes_in(root, span)
            for rank, start, end, new, change in _changes(node, language)
            if (row := source.count(b"\n", 0, start)) in rows and not _is_not_worth_mutating(node)
        ]
        best: dict[int, Mutant] = {}
        for _, _, row, start, end, new, change in sorted(ranked):
            best.setdefault(row, Mutant(row + 1, change, start, end, new))
        chosen.append(list(best.values())[:MAX_PER_HUNK])
    return chosen


def _changes(node: Node, language: str) -> Iterator[tuple[float, int, int, str, str]]:
    def change(rank: float, at: Node, new: str, said: str = "") -> tuple[float, int, int, str, str]:
        words = f"`{one_line(text_of(at), 40)}` to {said or f'`{new}`'}"
        return rank, at.start_byte, at.end_byte, new, words

    text, parent = text_of(node), node.parent
    if node.type in OPERATIONS | _ASSIGNMENTS and (operator := operator_of(node)):
        for rank, swaps in enumerate(_SWAPS):
            new = swaps.get(text_of(operator))
            if new and not (rank == 2 and _joins_text(node)):
                yield change(rank, operator, new)
    elif (condition := condition_of(node)) and not condition.type.startswith("let_"):
        # Go refuses a variable that is not used, so the condition stays.
        never = "False" if language == "python" else f"false && ({text_of(condition)})"
        yield change(_NEVER, condition, never, "false")
    elif text in _FLIPS and not parts(node) and "string" not in node.type:
        yield change(_CONSTANT, node, _FLIPS[text])
    elif node.type in _INTEGERS and text.isdecimal() and len(text) < 10:
        yield change(_CONSTANT, node, str(int(text) + 1))
    elif node.type == "expression_statement" and parent and _is_lone_call(node):
        yield change(_CALL, node, "pass" if language == "python" else "{}", "nothing")


def _is_lone_call(statement: Node) -> bool:
    return [each.type for each in parts(statement)] in (["call"], ["call_expression"])


def _joins_text(node: Node) -> bool:
    return any("string" in each.type for each in nodes_in(node))


def _is_not_worth_mutating(node: Node) -> bool:
    around: Node | None = node
    while around is not None:
        if around.type in _NOT_WORTH_MUTATING or _only_logs(around):
            return True
        if _NEVER_RUN_BY_TESTS.search(text_of(condition_of(around))):
            return True
        around = around.parent
    return False


def _only_logs(node: Node) -> bool:
    """Whether this is a call that logs, or a statement or a branch with nothing else in it."""
    if node.type in CALLS:
        return bool(_LOGS.match(text_of(node)[:200]))
    if node.type in IFS:
        inner = [each for each in parts(node) if each != node.child_by_field_name("condition")]
    elif re.search(r"block|statement_list|expression_statement|else_clause", node.type):
        inner = parts(node)
    else:
        return False
    return bool(inner) and all(map(_only_logs, inner))
