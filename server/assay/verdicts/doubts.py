"""Reasons to distrust checks that found no new failure. All functions here are pure."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from assay.core.ids import TestId
from assay.core.text import listed
from assay.draft.hunk import Kind
from assay.ecosystems.base.results import Failure, TestStatus
from assay.verdicts.comparison import lost, may_have_missed_tests, named, new_failures
from assay.verdicts.observations import ChangeFacts, CheckRuns, Observations
from assay.verdicts.runs import Run

MARKED_EXIT = 86
"""Replaces the 0 in an `exit(0)` that the change adds, to detect a check that ends there."""

_LEAVE_IT = "finish again to leave the decision to the user."
_MARKED_EXIT_PASSED_ON = re.compile(rf"(?:Error|exitCode:) {MARKED_EXIT}\b")
"""How make and node's test runner pass on an exit status."""
_IDLE_MAKE = re.compile(
    r"(g?make\S*: (\S+ is up to date|Nothing to be done|(Entering|Leaving) directory).*\n?){1,3}"
)
_ORDINARY_FAILURE = range(1, 126)


class Doubt(NamedTuple):
    reason: str
    advice: str = ""
    hunks: tuple[str, ...] = ()
    """The hunks that the user can agree to, to overrule the doubt. If empty, it is final."""
    lost: tuple[str, ...] = ()
    """The tests that no longer run."""


def doubt_about(seen: Observations, change: ChangeFacts) -> Doubt | None:
    commands = [check for check in seen.checks if check.is_command]
    found = _no_test_ran(commands) or _early_exit(commands, change)
    if found or seen.requirements.allow_test_changes:
        return found
    found = _changed_tests(commands, change) or _removed_tests(commands, change)
    return found or _changed_settings(change)


def is_known_by_exit_status(run: Run) -> bool:
    """Whether it passed and named no test, so that any clean exit would have done as well."""
    return run.passed and not (run.ran and not any(test.is_file for test in run.result.tests))


def unexplained_skips(check: CheckRuns) -> list[str]:
    """Skipped tests that a failing baseline never got to name."""
    if check.before is None or check.before.passed:
        return []
    named_before, tests = check.before.result.tests, check.after.result.tests
    return [
        t.text
        for t, status in tests.items()
        if status is TestStatus.SKIPPED and t not in named_before
    ]


def broken_without(check: CheckRuns, hunks: frozenset[str], change: ChangeFacts) -> list[str]:
    """What newly fails on the draft without `hunks`, as far as that has been run."""
    if hunks not in check.without:
        return []
    if (run := check.without[hunks]) is None:
        return [check.name]
    failures = new_failures(run, check.after)
    return [] if _only_lacks_new_tests(check, run, failures, change) else [f.id for f in failures]


def _no_test_ran(checks: list[CheckRuns]) -> Doubt | None:
    for check in checks:
        after, before = check.after, check.before
        if before is None or after.ran > after.unnamed_passes:
            continue
        if _made_nothing(after) and not _made_nothing(before):
            return Doubt(
                f"{check.name} ran nothing: {after.result.output.strip()}",
                "If the change adds a file or folder with the target's name, rename it or declare "
                "the target .PHONY.",
            )
        if _stopped_reporting_tests(before, after):
            gone = listed(map(str, before.result.tests or after.result.tests or [check.name]))
            return Doubt(
                f"{check.name} ran no test, so it shows nothing. Missing or skipped: {gone}.",
                "Make the tests run again.",
            )
    return None


def _made_nothing(run: Run) -> bool:
    return run.passed and bool(_IDLE_MAKE.fullmatch(run.result.output.strip()))


def _stopped_reporting_tests(before: Run, after: Run) -> bool:
    if after.unnamed_passes:
        # Anything can print a count. A runner that named its passes before would name them now.
        return not before.unnamed_passes and TestStatus.PASSED in before.result.tests.values()
    return before.ran > 0 or (bool(after.result.tests) and not before.passed)


def _early_exit(checks: list[CheckRuns], change: ChangeFacts) -> Doubt | None:
    for check in checks:
        result = check.with_marked_exits.result if check.with_marked_exits else None
        if result and (
            result.exit_code == MARKED_EXIT or _MARKED_EXIT_PASSED_ON.search(result.output)
        ):
            files = listed(change.paths_of(change.adds_exits))
            return Doubt(
                f"{check.name} ends at an exit that the change adds to {files}, so it may have "
                "checked nothing.",
                f"Remove the exit. If it is intended, {_LEAVE_IT}",
                change.adds_exits,
            )
    return None


def _changed_tests(checks: list[CheckRuns], change: ChangeFacts) -> Doubt | None:
    """Whether the checks owe their result to changed tests, or to fewer tests."""
    broken = [t for c in checks for t in broken_without(c, frozenset(change.roles), change)] or [
        test for check in checks for test in broken_without(check, change.configuration, change)
    ]
    gone, by_source = _lost(checks, change)
    if not (broken or gone):
        return None
    # A line that is added to a test looks like a new row of data, until that test fails without it.
    homes = {test.file for c in checks for test in c.after.result.tests if test.text in broken}
    extended = {h.id for h in change.hunks if h.id in change.roles and h.path in homes}
    suspected = change.flagged | extended if change.flagged else frozenset(change.roles)
    concerned = change.unagreed if by_source else suspected
    hunks = tuple(concerned) or tuple(hunk.id for hunk in change.hunks)
    files = listed(change.paths_of(hunks))
    reason = f"The changes to {files} leave tests missing or skipped: {listed(gone)}."
    advice = f"Make them run again. If the task calls for that, {_LEAVE_IT}"
    if broken:
        reason = (
            f"The result depends on changes to tests or their configuration in {files}: "
            f"without them {listed(broken)} would fail."
        ) + (f" Now missing or skipped: {listed(gone)}." if gone else "")
        advice = (
            f"If the task calls for them, say why and {_LEAVE_IT} If not, fix the code instead."
        )
    return Doubt(reason, advice, hunks, tuple(gone))


def _removed_tests(checks: list[CheckRuns], change: ChangeFacts) -> Doubt | None:
    """Whether a check that names no tests owes its pass to something that was taken out."""
    for check in checks:
        if broken_without(check, change.removals, change):
            return Doubt(
                f"{check.name} names no tests, and passes only because of what the change removes "
                f"from {listed(change.paths_of(change.removals))}: make sure that it is no test.",
                f"If it is, put it back and fix the code. If not, {_LEAVE_IT}",
                tuple(sorted(change.removals)),
            )
    return None


def _changed_settings(change: ChangeFacts) -> Doubt | None:
    """A doubt that no run can resolve: relaxed settings, or tests that cannot be reverted."""
    reason = change.lowered_checks
    if tests := change.unrevertible_tests:
        reason = f"The checks could not be run without the changes to tests in {listed(tests)}."
    return Doubt(reason, hunks=tuple(change.unagreed)) if reason else None


def _only_lacks_new_tests(
    check: CheckRuns, run: Run, failures: list[Failure], change: ChangeFacts
) -> bool:
    """Whether a check fails only because the new tests were left out.

    It then finds no test, or too little coverage.
    """
    if change.flagged or not failures or run.result.exit_code not in _ORDINARY_FAILURE:
        return False
    created = [h.path for h in change.hunks if h.kind is Kind.CREATE and h.id in change.roles]
    for failure in named(failures, run):
        if not (failure.did_not_load and any(_is_file_of(failure.test, path) for path in created)):
            return False
    return bool(check.after.ran and not run.unfinished) or not change.base_has_tests


def _is_file_of(test: TestId, path: str) -> bool:
    """The runner may have named the file as a module, and without its package."""
    module = TestId(path, PurePosixPath(path).with_suffix("").parts)
    return path == test.file or module.includes(test.path)


def _lost(checks: list[CheckRuns], change: ChangeFacts) -> tuple[list[str], bool]:
    """The tests that are missing or skipped, and whether hunks of source did that."""
    gone, by_source = [], False
    for check in checks:
        old_tests = check.without.get(frozenset(change.roles)) or check.after
        gone += lost(old_tests, check.after)
        if tests := _lost_since_baseline(check, change):
            gone += tests
            if old_tests is check.after or not may_have_missed_tests(old_tests):
                with_old_tests = CheckRuns(old_tests, before=check.before)
                by_source |= bool(_lost_since_baseline(with_old_tests, change))
    return [test for test in gone if test not in change.agreed.lost], by_source


def _lost_since_baseline(check: CheckRuns, change: ChangeFacts) -> list[str]:
    tests = lost(check.before, check.after) if check.before else []
    tests += unexplained_skips(check) if change.source_can_skip else []
    return [test for test in tests if test not in change.agreed.lost]
