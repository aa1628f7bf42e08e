"""Tests that live inside Rust source files. Lines are counted from 0."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from assay.draft.lines import Lines
from assay.system.parsing import parse

_TEST_ATTRIBUTE = re.compile(
    rb"#!?\[\s*(cfg(_attr)?\s*\(.*\btest\b|(\w+::)*\w*test(_case)?\b)", re.S
)
_STRING = re.compile(rb'"[^"]*"')
_TRIVIA = frozenset({"attribute_item", "line_comment", "block_comment"})


def rust_tests(lines: Lines, nested: bool = True) -> set[int]:
    """The lines of items that have a test attribute, such as `#[test]` or `#[cfg(test)]`."""
    source = "".join(lines).encode("utf-8", "replace")
    if b"test" not in source:
        return set()
    return {line for span in _test_items(parse("rust", source).root_node, nested) for line in span}


def rust_examples(lines: Lines) -> set[int]:
    """The lines of code blocks in doc comments, which cargo runs as tests."""
    found, inside = set(), False
    for number, line in enumerate(lines):
        comment = re.match(r"\s*//[/!]\s*(```)?", line)
        if comment and (inside or comment[1]):
            found.add(number)
        inside = comment is not None and inside != bool(comment[1])
    return found


def _test_items(root: Node, nested: bool) -> Iterator[range]:
    parents = [root]
    while parents:
        parent = parents.pop()
        first, marked = None, False
        for node in parent.named_children:
            if node.type == "inner_attribute_item" and _marks_test(node):
                yield _lines(parent, parent)
            elif node.type == "attribute_item":
                first, marked = first or node, marked or _marks_test(node)
            elif node.type not in _TRIVIA:
                if first and marked:
                    yield _lines(first, node)
                elif nested and b"test" in (node.text or b""):
                    parents.append(node)
                first, marked = None, False


def _marks_test(attribute: Node) -> bool:
    return bool(_TEST_ATTRIBUTE.match(_STRING.sub(b"", attribute.text or b"")))


def _lines(first: Node, last: Node) -> range:
    return range(first.start_point[0], last.end_point[0] + 1)
