"""Whether old failures could be part of a task, and so are worth a turn of the model's."""

import posixpath

from assay.ecosystems.base.results import Failure, TestStatus
from assay.verdicts.namesakes import named_after
from assay.verdicts.observations import CheckRuns, Observations
from assay.verdicts.verdict import Verdict, VerdictStatus


def are_beside_the_task(verdict: Verdict, seen: Observations) -> bool:
    """Whether the change brings passing tests of its own, and has no link to the old failures."""
    if verdict.status is not VerdictStatus.NO_NEW_FAILURES or seen.change is None:
        return False
    if verdict.fixed or verdict.altered or not any(map(_gains_a_test, seen.checks)):
        return False
    return not any(_is_near(failure, seen.change.paths) for failure in verdict.failures)


def _gains_a_test(check: CheckRuns) -> bool:
    before, after = check.before, check.after.result.tests
    return before is not None and any(
        after[test] is TestStatus.PASSED for test in after.keys() - before.result.tests.keys()
    )


def _is_near(failure: Failure, changed: frozenset[str]) -> bool:
    """One that has no place could be anywhere."""
    files = set(filter(None, (failure.path, failure.test.file)))
    is_named = any(map(named_after(changed), map(posixpath.basename, files)))
    return not files or is_named or not files.isdisjoint(changed)
