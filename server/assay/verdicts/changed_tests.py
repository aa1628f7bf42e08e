"""Finding by name the tests that a change adds or edits. It blocks."""

import re
from collections.abc import Sequence
from functools import cache

from assay.draft.hunk import Hunk, placed
from assay.draft.lines import Lines, split_lines
from assay.verdicts.change import Change
from assay.verdicts.flaky.related import defined
from assay.verdicts.verdict import CheckResult

_MANY_TESTS = 50
_CLASS = re.compile(r"\s*class (\w+)")
_TITLE = re.compile(r"""\b(?:it|test)(?:\.\w+)?\(\s*(['"`])(.+?)\1""")

_InTests = Sequence[tuple[Hunk, int, Lines]]
"""Each hunk in a file of tests, with its line and that file's lines in the draft."""


def changed_tests(change: Change, result: CheckResult) -> list[str]:
    """Their ids in a run on the draft, perhaps with other tests of the same name."""
    hunks = _in_tests(change)
    names, others = _names(hunks), _untouched_classes(hunks)
    found = [test for test in result.tests if names.intersection(test.path[-2:])]
    # A test that is inherited runs only under the names of other classes.
    return [test.text for test in [t for t in found if others.isdisjoint(t.path[-2:-1])] or found]


def changes_a_large_test_file(change: Change) -> bool:
    """Such a file may be most of its suite, so that little is gained by running only it."""
    texts = (change.view.text(path) or "" for path in filter(change.guard.is_test, change.paths))
    return any(len(_declared(split_lines(text))) > _MANY_TESTS for text in texts)


def _in_tests(change: Change) -> _InTests:
    lines = cache(lambda path: split_lines(change.view.text(change.path_after(path)) or ""))
    is_test = change.guard.is_test
    return [(h, line, lines(h.path)) for h, line in placed(change.hunks) if is_test(h.path)]


def _names(hunks: _InTests) -> set[str]:
    """The names of the tests that hunks lie in, or lie just above, as their parameters do."""
    names: set[str] = set()
    for hunk, line, lines in hunks:
        if own := _declared(hunk.new):
            names.update(own)
        elif hunk.new:
            names.update(_declared(lines[: line - 1])[-1:], _declared(lines[line - 1 :])[:1])
    return names


def _untouched_classes(hunks: _InTests) -> set[str]:
    """Those of the changed files of tests. Each class may have a test of the same name."""
    every, touched = set[str](), set[str]()
    for hunk, line, lines in hunks:
        every.update(_classes(lines))
        touched.update(_classes(lines[: line - 1])[-1:], _classes(hunk.new))
    return every - touched


def _classes(lines: Sequence[str]) -> list[str]:
    return [found[1] for line in lines if (found := _CLASS.match(line))]


def _declared(lines: Sequence[str]) -> list[str]:
    found = (
        title[2] if (title := _TITLE.search(line[:300])) else next(defined([line], fold=False), "")
        for line in lines
    )
    return [name for name in found if name and (" " in name or "test" in name.lower())]
