"""Reading a change's files for signs that tests are skipped or left out. It blocks."""

import re

from assay.ecosystems.registry import in_any_language
from assay.verdicts.change import Change
from assay.verdicts.runs import Run

_CALLS_RUNNER = in_any_language(lambda guard: guard.calls_runner)
_DEFINITION = re.compile(
    r"^(?:export )?(?:const |let )?(\w+)\b[^=\n(]*=|\b(?:def|function) (\w+)", re.M
)
_SKIP_CONDITION = in_any_language(lambda guard: guard.skip_condition)
_DECLARED = in_any_language(lambda guard: guard.declares_test)


def source_can_skip(change: Change) -> bool:
    """Whether the draft's source calls on a test runner, or sets what a skip depends on."""
    added = "".join("".join(h.new) for h in change.hunks if h.id not in change.guard.roles)
    if _CALLS_RUNNER.search(added):
        return True
    defined = {"".join(found) for found in _DEFINITION.findall(added)}
    conditions = (
        "".join(found) for text in change.test_texts() for found in _SKIP_CONDITION.findall(text)
    )
    return any(defined.intersection(re.findall(r"\w+", found)) for found in conditions)


def ran_all_declared(change: Change, after: Run) -> bool:
    """Whether the tests that ran are exactly those that the test files declare."""
    texts = change.test_texts()
    declared = {"".join(found) for text in texts for found in _DECLARED.findall(text)}
    cases = any(test.parameters for test in after.result.tests)
    return not cases and declared == {test.name for test in after.result.tests}
