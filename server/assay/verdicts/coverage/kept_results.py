"""Finding the tests that read a line's result without running the line. It blocks.

A result that is cached, or computed at import, shows in a trace only for whoever asked first. The
others are found in two ways: they call the same function later, or they use the name that holds it.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import PurePosixPath

from assay.draft.lines import split_lines
from assay.ecosystems.base.coverage import OUTSIDE, Coverage
from assay.verdicts.change import Change
from assay.verdicts.code import is_comment

_MOST_NAMES = 30
_MOST_CHARS = 300
_CACHES = re.compile(r"(?i)\s*@[\w.]*(?:cache|memo|lazy)|.*= *[\w.]*(?:cache|memo|lazy|once)\w*\(")
_DECLARES_TEST = re.compile(r"(?m)^[ \t]*(?:(?:async )?def test|func Test)")
_FUNCTION = re.compile(
    r"\b(?:def|function\*?|func)\s+(?:\([^)]*\)\s*)?(\w+)"
    r"|^\s*(?:(?:async|static|get) )*(?!(?:if|for|while|switch|catch)\b)(\w+)\([^()]*\)[^(){}]*\{$"
    r"|(\w+) *[:=] *(?:async )?(?:function\b|lambda\b|(?:\([^()]*\)|\w+) *=>)"
)
_VARIABLE = re.compile(
    r"\s*(?:(?:export|const|let|var) |(?:module\.)?exports\.)*(?!module\b|exports\b)"
    r"(\w+)(?:[.\[]|\s*(?::[^=]+| [\w.*\[\]]+ )?[-+*|]?=(?![=>]))"
)


class KeptResults:
    def __init__(self, change: Change, coverage: Coverage) -> None:
        self._change, self._coverage = change, coverage
        self._order = {test: at for at, test in enumerate(coverage.seconds)}
        self._text: Callable[[str], str] = cache(lambda path: change.view.text(path) or "")
        text = self._text
        self._lines = cache(lambda path: split_lines(text(path)))

    def readers(self, path: str, rows: Iterable[int]) -> set[str] | None:
        """The tests that may read what these lines computed earlier. None if any test may."""
        lines: dict[int, set[str]] = self._coverage.lines.get(path, {})
        names = {self._keeper(path, row) for row in rows if OUTSIDE in lines.get(row, [OUTSIDE])}
        found: set[str] = set()
        for ran in map(set, {frozenset(lines[row]) for row in rows if row in lines}):
            found |= self._later_callers(ran)
            callers = ((file, row) for file, row, _ in self._callers(ran))
            names |= {self._holder(*each)[0] for each in callers if self._caches(*each)}
        followed = {""}
        while new := {name for name in names - followed if not name.startswith("__")}:
            if len(followed := followed | new) > _MOST_NAMES:
                return None
            for file, row in self._mentions(new, path):
                found |= self._tests_at(file, row)
                names.add(self._keeper(file, row))
        return found - {OUTSIDE}

    def _later_callers(self, ran: set[str]) -> set[str]:
        """If the tests that `ran` a line may have filled a function's cache, its other tests.

        The first test to call a function fills its cache, so that one must have run the line.
        """
        last = len(self._order)
        found: set[str] = set()
        for _, _, tests in self._callers(ran):
            first = min(tests, key=lambda test: self._order.get(test, last))
            found |= tests if first in ran else set()
        return found - {OUTSIDE}

    def _callers(self, ran: set[str]) -> Iterator[tuple[str, int, set[str]]]:
        """The functions that ran in all of these tests, each with its file and its first line."""
        ran = ran - {OUTSIDE}
        for path, functions in self._coverage.functions.items() if ran else ():
            for (first, _), tests in functions.items():
                if ran <= tests:
                    yield path, first, tests

    def _mentions(self, names: set[str], path: str) -> Iterator[tuple[str, int]]:
        """In the files of the same language as `path`."""
        change, pattern = self._change, re.compile(rf"\b(?:{'|'.join(names)})\b")
        endings = {PurePosixPath(path).suffix, *self._coverage.suffixes} - {""}
        for file in change.paths.union(change.head.files):
            if file.endswith(tuple(endings)) and any(name in self._text(file) for name in names):
                rows = enumerate(self._lines(file), 1)
                yield from (
                    (file, row)
                    for row, line in rows
                    if pattern.search(line) and not is_comment(file, line)
                )

    def _tests_at(self, path: str, row: int) -> set[str]:
        """Those of the innermost function that ran, or else all those in the file."""
        functions: dict[tuple[int, int], set[str]] = self._coverage.functions.get(path, {})
        if around := [span for span in functions if span[0] <= row <= span[1]]:
            return functions[min(around, key=lambda span: span[1] - span[0])]
        has_tests = self._is_untraced_test(path) and _DECLARES_TEST.search(self._text(path))
        return {path} if has_tests else set()

    def _is_untraced_test(self, path: str) -> bool:
        """pytest and Go trace neither the tests themselves nor their fixtures."""
        return path not in self._coverage.functions and self._change.guard.is_test(path)

    def _keeper(self, path: str, row: int) -> str:
        """The name under which a line's result outlasts a test, or none if it does not."""
        name, function = self._holder(path, row)
        if function is None:
            return name
        if self._is_untraced_test(path):
            return "" if _DECLARES_TEST.match(self._lines(path)[function - 1]) else name
        is_kept = self._caches(path, function) or OUTSIDE in self._tests_at(path, row)
        return name if is_kept else ""

    def _holder(self, path: str, row: int) -> tuple[str, int | None]:
        """The function around a line and its first line, or else the variable that it sets."""
        lines, name, indent = self._lines(path), "", _MOST_CHARS
        while 0 < row < len(lines) and lines[row - 1].lstrip().startswith("@"):
            row += 1
        for at in range(min(row, len(lines)), 0, -1):
            line = lines[at - 1][:_MOST_CHARS].rstrip()
            depth = len(line) - len(line.lstrip())
            if depth >= indent or is_comment(path, line) or line[depth] in ")]}":
                continue
            if found := _FUNCTION.search(line):
                return next(filter(None, found.groups())), at
            name = found[1] if (found := _VARIABLE.match(line)) else name
            if not (indent := depth):
                break
        return name, None

    def _caches(self, path: str, row: int) -> bool:
        """Whether the function that begins at a line is wrapped in a cache."""
        lines = self._lines(path)
        first, last = row - 1, row - 1
        while 0 < first <= len(lines) and lines[first - 1].lstrip().startswith("@"):
            first -= 1
        while last < len(lines) and lines[last].lstrip().startswith("@"):
            last += 1
        return any(_CACHES.match(line[:_MOST_CHARS]) for line in lines[first : last + 1])
