"""Adds marks to a module's syntax tree. Each reports its number when a test first reaches it.

Unlike a trace function, marks cost next to nothing, and leave coverage.py and debuggers alone.
"""

import ast
import re
from typing import Any

SEEN, REPORT = "_assay_seen", "_assay_report"
"""The built-in names that marks use: `7 in _assay_seen or _assay_report(7)`."""
LINE, SHARED_LINE, FUNCTION = range(3)
"""A shared line runs once for many tests: at import, or in a function whose result is kept."""
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_NOT_FOR_TESTS = re.compile(rb"\s*if (\w+\.)?TYPE_CHECKING:|.*#\s*pragma:? no ?cover")
_KEEPS_RESULT = re.compile(rb"(?i)\s*@[\w.]*(cache|memo)")


class Marker:
    def __init__(self, source: bytes, first_number: int, by_line: bool) -> None:
        """Unless it is `by_line`, only functions are marked."""
        self.spans = []  # type: list[tuple[int, int, int]]
        """The kind, first line and last line of each mark."""
        self._text, self._first_number, self._by_line = source.splitlines(), first_number, by_line

    def mark(self, body: "list[Any]", kind: int = SHARED_LINE) -> None:
        marked = []
        for node in body:
            if self._by_line and _NOT_FOR_TESTS.match(self._text[node.lineno - 1]):
                marked.append(node)
                continue
            if self._by_line and _does_something(node):
                marked.append(self._statement(kind, node, _first_line(node), _header_end(node)))
            marked.append(node)
            if isinstance(node, _FUNCTIONS):
                self._mark_function(node)
            else:
                self._mark_blocks(node, kind)
        body[:] = marked

    def _mark_function(self, node: Any) -> None:
        decorators = (self._text[each.lineno - 1] for each in node.decorator_list)
        is_kept = any(map(_KEEPS_RESULT.match, decorators))
        after_docstring = int(not _does_something(node.body[0]))
        if self._by_line:
            self.mark(node.body, SHARED_LINE if is_kept else LINE)
        mark = self._statement(FUNCTION, node.body[0], _first_line(node), node.end_lineno)
        node.body.insert(after_docstring, mark)

    def _mark_blocks(self, node: Any, kind: int) -> None:
        for name in ("body", "orelse", "finalbody"):
            self.mark(getattr(node, name, []), kind)
        for case in getattr(node, "cases", ()):
            self.mark(case.body, kind)
        for handler in getattr(node, "handlers", ()):
            if _NOT_FOR_TESTS.match(self._text[handler.lineno - 1]):
                continue
            if self._by_line and handler.type:
                mark = self._expression(kind, handler, handler.lineno, _header_end(handler))
                handler.type = _at(handler, ast.BoolOp(ast.And(), [mark, handler.type]))
            self.mark(handler.body, kind)

    def _statement(self, kind: int, place: Any, first: int, last: int) -> Any:
        return _at(place, ast.Expr(self._expression(kind, place, first, last)))

    def _expression(self, kind: int, place: Any, first: int, last: int) -> Any:
        number = _at(place, ast.Constant(self._first_number + len(self.spans)))
        self.spans.append((kind, first, last))
        seen, report = (_at(place, ast.Name(name, ast.Load())) for name in (SEEN, REPORT))
        either = [ast.Compare(number, [ast.In()], [seen]), ast.Call(report, [number], [])]
        return _at(place, ast.BoolOp(ast.Or(), [_at(place, each) for each in either]))


def _at(place: Any, node: Any) -> Any:
    return ast.copy_location(node, place)


def _does_something(node: Any) -> bool:
    """A docstring and an import from `__future__` must also stay first."""
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_declared = isinstance(node, ast.AnnAssign) and node.value is None
    is_future = isinstance(node, ast.ImportFrom) and node.module == "__future__"
    is_scope = isinstance(node, (ast.Global, ast.Nonlocal))
    return not (is_constant or is_declared or is_future or is_scope)


def _first_line(node: Any) -> int:
    return int(min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))))


def _header_end(node: Any) -> int:
    """The last line of a statement, without the block that it opens."""
    if hasattr(node, "cases"):
        return int(node.subject.end_lineno)
    if hasattr(node, "body"):
        return int(max(node.lineno, _first_line(node.body[0]) - 1))
    return int(node.end_lineno)
