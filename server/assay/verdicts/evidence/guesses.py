"""The tests that are likeliest to need a hunk, before any run has been traced. It blocks."""

from assay.draft.hunk import Hunk
from assay.verdicts.change import Change
from assay.verdicts.changed_tests import changed_tests
from assay.verdicts.coverage.function_map import FunctionMap
from assay.verdicts.coverage.quickest import quickest
from assay.verdicts.flaky.related import ChangedNames
from assay.verdicts.likely_tests import likely_files
from assay.verdicts.verdict import CheckResult

_MOST = 60


class Guesses:
    def __init__(self, change: Change, passed: CheckResult, functions: FunctionMap) -> None:
        self._change, self._passed, self._functions = change, passed, functions
        self.changed = changed_tests(change, passed)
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
