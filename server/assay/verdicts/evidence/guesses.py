"""The tests that are likeliest to need a hunk, before any run has been traced. It blocks."""

import re
from collections.abc import Sequence

from assay.draft.hunk import Hunk, placed
from assay.draft.lines import split_lines
from assay.verdicts.change import Change
from assay.verdicts.coverage.function_map import FunctionMap
from assay.verdicts.coverage.quickest import quickest
from assay.verdicts.flaky.related import ChangedNames, defined
from assay.verdicts.likely_tests import likely_files
from assay.verdicts.verdict import CheckResult

_MOST = 60
_TITLE = re.compile(r"""\b(?:it|test)(?:\.\w+)?\(\s*(['"`])(.+?)\1""")


class Guesses:
    def __init__(self, change: Change, passed: CheckResult, functions: FunctionMap) -> None:
        self._change, self._passed, self._functions = change, passed, functions
        names = _changed_tests(change)
        self.changed = [test.text for test in passed.tests if names.intersection(test.path[-2:])]
        """The tests that the change adds or edits."""

    def of(self, hunk: Hunk) -> list[str]:
        change, passed = self._change, self._passed
        names = ChangedNames(change, [hunk])
        others = [each.id for each in change.hunks if each is not hunk]
        known, _ = self._functions.tests_of_changed(
            passed.name, [hunk.path], lambda path: change.view.text(path, others)
        )
        namesakes = [test.text for test in passed.tests if names.are_in_name(test.text)]
        found = [
            *_spread(self.changed),
            *(quickest(known, passed.seconds, names.are_in_name) or _spread(namesakes)),
        ]
        return list(dict.fromkeys(found)) or list(likely_files(change, [hunk.path]))


def _spread(tests: list[str]) -> list[str]:
    return tests[:: len(tests) // _MOST + 1]


def _changed_tests(change: Change) -> set[str]:
    """The names of the tests that hunks lie in, or lie just above, as their parameters do."""
    names: set[str] = set()
    for hunk, line in placed(change.hunks):
        if change.guard.is_test(hunk.path) and hunk.new:
            lines = split_lines(change.view.text(change.path_after(hunk.path)) or "")
            if own := _declared(hunk.new):
                names.update(own)
            else:
                names.update(_declared(lines[: line - 1])[-1:], _declared(lines[line - 1 :])[:1])
    return names


def _declared(lines: Sequence[str]) -> list[str]:
    found = (
        title[2] if (title := _TITLE.search(line[:300])) else next(defined([line], fold=False), "")
        for line in lines
    )
    return [name for name in found if name and (" " in name or "test" in name.lower())]
