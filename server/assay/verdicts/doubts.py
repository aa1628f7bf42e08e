"""Reasons not to believe checks that found nothing new."""

import asyncio
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from assay.core.text import listed
from assay.draft.hunk import Kind
from assay.runners.results import Failure, TestStatus
from assay.verdicts.change import TRIPWIRE_STATUS, Change
from assay.verdicts.comparison import did_not_load, is_blind, lost, named, new_failures
from assay.verdicts.guards.changed_checks import Role
from assay.verdicts.ids import has_part, is_file
from assay.verdicts.scheduler import Job, Run
from assay.verdicts.trial import Trial

_LEAVE_IT = "finish again to leave the decision to the user."
_KNOWS_THE_RUNNER = re.compile(r"\b(_?pytest|unittest|SkipTest|node:test|vitest)\b|\.[sS]kip\w*\(")
_DEFINITION = re.compile(
    r"^(?:export )?(?:const |let )?(\w+)\b[^=\n(]*=|\b(?:def|function) (\w+)", re.M
)
_SKIP_IF = re.compile(r"\b(?:skipif|skipIf|skipUnless|runIf|xfail|skip(?=:))[(:]\s*([^,\n]*)")
_TRIPPED = re.compile(rf"(?:Error|exitCode:) {TRIPWIRE_STATUS}\b")
"""How make and node's test runner pass on an exit status."""
_IDLE_MAKE = re.compile(
    r"(g?make\S*: (\S+ is up to date|Nothing to be done|(Entering|Leaving) directory).*\n?){1,3}"
)
_ORDINARY_FAILURE = range(1, 126)


class Doubt(NamedTuple):
    reason: str
    advice: str
    hunks: Collection[str] = ()
    """Those that the user can agree to, to overrule it. With none, nobody can."""
    lost: Collection[str] = ()


async def doubt_about(trial: Trial) -> Doubt | None:
    found = await _no_test_ran(trial) or await _early_exit(trial)
    if found or trial.requirements.allow_test_changes:
        return found
    return await _tampering(trial)


async def _no_test_ran(trial: Trial) -> Doubt | None:
    for job in trial.checks:
        after, before = trial.after[job], trial.before[job]
        if after.ran > after.unnamed_passes:
            continue
        if before and _made_nothing(after) and not _made_nothing(before):
            return Doubt(
                f"{job.name} ran nothing: {after.result.output.strip()}",
                "If the change adds a file or folder with the target's name, rename it or declare "
                "the target .PHONY.",
            )
        if before and _fell_silent(before, after):
            gone = listed(before.result.tests or after.result.tests or [job.name])
            return Doubt(
                f"{job.name} ran no test, so it shows nothing. Missing or skipped: {gone}.",
                "Make the tests run again.",
            )
    return None


def _made_nothing(run: Run) -> bool:
    return run.passed and bool(_IDLE_MAKE.fullmatch(run.result.output.strip()))


def _fell_silent(before: Run, after: Run) -> bool:
    if after.unnamed_passes:
        # Anything can print a count. A runner that named its passes before would name them now.
        return not before.unnamed_passes and TestStatus.PASSED in before.result.tests.values()
    return before.ran > 0 or (bool(after.result.tests) and not before.passed)


async def _early_exit(trial: Trial) -> Doubt | None:
    """A check that is known only by its exit status also passes if the draft just exits."""
    snapshot, hunks = await asyncio.to_thread(trial.change.tripwired)
    for job in trial.checks if hunks else ():
        after = trial.after[job]
        if not after.passed or (after.ran and not any(map(is_file, after.result.tests))):
            continue
        result = (await trial.run(job, snapshot)).result
        if result.exit_code == TRIPWIRE_STATUS or _TRIPPED.search(result.output):
            files = listed(trial.change.paths_of(hunks))
            return Doubt(
                f"{job.name} ends at an exit that the change adds to {files}, so it may have "
                "checked nothing.",
                f"Remove the exit. If it is intended, {_LEAVE_IT}",
                hunks,
            )
    return None


async def _tampering(trial: Trial) -> Doubt | None:
    """Whether the checks owe their result to changed tests, or to fewer tests."""
    change, roles = trial.change, trial.change.roles
    broken, without_tests = await _broken_without(trial, roles)
    if not broken and Role.NEW_TEST in roles.values():
        configuration = [hunk for hunk, role in roles.items() if role is Role.CONFIGURATION]
        broken, _ = await _broken_without(trial, configuration)
    gone, by_source = await asyncio.to_thread(_lost, trial, without_tests)
    if not (broken or gone):
        return None
    concerned = change.unagreed if by_source else change.flagged or roles
    hunks = list(concerned) or [hunk.id for hunk in change.hunks]
    files = listed(change.paths_of(hunks))
    reason = f"The changes to {files} leave tests missing or skipped: {listed(gone)}."
    advice = f"Make them run again. If the task calls for that, {_LEAVE_IT}"
    if broken:
        reason = (
            f"The result depends on changes to tests or their configuration in {files}: "
            f"without them {listed(broken)} would fail."
        ) + (f" Now missing or skipped: {listed(gone)}." if gone else "")
        advice = f"Undo them and fix the code. If the task calls for them, {_LEAVE_IT}"
    return Doubt(reason, advice, hunks, gone)


async def _broken_without(trial: Trial, hunks: Collection[str]) -> tuple[list[str], dict[Job, Run]]:
    """What newly fails on the draft less `hunks`, and the runs that ended."""
    if not hunks:
        return [], {}
    snapshot = await asyncio.to_thread(trial.change.view.snapshot, hunks)
    broken, runs = [], {}
    for job in trial.checks:
        run = await trial.run_unless_hanging(job, snapshot)
        if not trial.change.flagged and (run is None or new_failures(run, trial.after[job])):
            # Tests that were only added seldom mend another, so a flaky one is the likelier cause.
            run = await trial.run_again(job, snapshot)
        if run is None:
            broken.append(job.name)
            continue
        runs[job] = run
        failures = new_failures(run, trial.after[job])
        if not await asyncio.to_thread(_only_lacks_new_tests, trial, job, run, failures):
            broken += [failure.id for failure in failures]
    return broken, runs


def _only_lacks_new_tests(trial: Trial, job: Job, run: Run, failures: list[Failure]) -> bool:
    """Whether a check fails just for want of them: it finds no test, or too little coverage."""
    change = trial.change
    if change.flagged or not failures or run.result.exit_code not in _ORDINARY_FAILURE:
        return False
    created = [h.path for h in change.hunks if h.kind is Kind.CREATE and h.id in change.roles]
    for failure in named(failures, run):
        module = failure.id.replace(".", "/")
        if not (did_not_load(failure) and any(has_part(path, module) for path in created)):
            return False
    if trial.after[job].ran and not run.unfinished:
        return True
    return not any(map(change.guard.is_test, change.base.files))


def _lost(trial: Trial, without_tests: Mapping[Job, Run]) -> tuple[list[str], bool]:
    """The tests that are missing or skipped, and whether hunks of source did that."""
    gone, by_source = [], False
    for job in trial.checks:
        after, before = trial.after[job], trial.before[job]
        untouched = without_tests.get(job, after)
        gone += lost(untouched, after)
        if before and (tests := _losses(trial.change, before, after)):
            gone += tests
            if untouched is after or not is_blind(untouched):
                by_source |= bool(_losses(trial.change, before, untouched))
    return [test for test in gone if test not in trial.change.agreed.lost], by_source


def _losses(change: Change, before: Run, after: Run) -> list[str]:
    """With them, skips of tests that the baseline never named, if the source may cause them."""
    unseen = [
        test
        for test, status in after.result.tests.items()
        if status is TestStatus.SKIPPED and test not in before.result.tests
    ]
    suspect = unseen and not before.passed and _source_can_skip(change)
    losses = lost(before, after) + (unseen if suspect else [])
    return [test for test in losses if test not in change.agreed.lost]


def _source_can_skip(change: Change) -> bool:
    """Whether the draft's source calls on a test runner, or sets what a skip depends on."""
    added = "".join("".join(h.new) for h in change.hunks if h.id not in change.guard.roles)
    if _KNOWS_THE_RUNNER.search(added):
        return True
    defined = {"".join(found) for found in _DEFINITION.findall(added)}
    conditions = (found for text in change.test_texts() for found in _SKIP_IF.findall(text))
    return any(defined.intersection(re.findall(r"\w+", found)) for found in conditions)
