"""Reasons not to believe checks that found nothing new."""

import asyncio
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from assay.checks.comparison import is_blind, lost, named, new_failures
from assay.checks.guard import Role
from assay.checks.runs import Job, Run
from assay.checks.trial import Trial
from assay.checks.variants import TRIPWIRE_STATUS
from assay.checks.verdict import TestStatus
from assay.checks.wording import listed

_LEAVE_IT = "finish again to leave the decision to the user."
_KNOWS_THE_RUNNER = re.compile(r"\b(_?pytest|unittest|SkipTest|node:test|vitest)\b|\.[sS]kip\w*\(")


@dataclass(frozen=True)
class Objection:
    reason: str
    hunks: tuple[str, ...] = ()
    """Those that the user can accept to overrule it. With none, nobody can."""


async def objection(trial: Trial) -> Objection | None:
    found = await _no_test_ran(trial) or await _early_exit(trial)
    if found or trial.standard.allow_test_changes:
        return found
    return await _Tampering(trial).objection()


async def _no_test_ran(trial: Trial) -> Objection | None:
    for job in trial.checks:
        after, before = trial.after[job], trial.before[job]
        if after.ran:
            continue
        if trial.variants.agreed:
            before = await trial.run(job, await asyncio.to_thread(trial.variants.original))
        if before and (before.ran or (after.result.tests and not before.passed)):
            gone = listed(lost(before, after) or after.result.tests)
            return Objection(
                f"{job.name} ran no test, so it shows nothing. Missing or skipped: {gone}. "
                "Make the tests run again."
            )
    return None


async def _early_exit(trial: Trial) -> Objection | None:
    """A check that is known only by its exit status also passes if the draft just exits."""
    jobs = [job for job in trial.checks if trial.after[job].passed and not trial.after[job].ran]
    snapshot, hunks = await asyncio.to_thread(trial.variants.tripwired)
    for job in jobs if hunks else ():
        result = (await trial.run(job, snapshot)).result
        if result.exit_code == TRIPWIRE_STATUS or f"Error {TRIPWIRE_STATUS}" in result.output:
            return Objection(
                f"{job.name} ends at an exit that the draft adds to {paths_of(trial, hunks)}, so "
                f"it may have checked nothing. Remove the exit. If it is intended, {_LEAVE_IT}",
                hunks,
            )
    return None


class _Tampering:
    """Whether the checks owe their result to changed tests, or to fewer tests."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._variants = trial.variants
        self._guard = trial.variants.guard
        self._without_tests: dict[Job, Run] = {}

    async def objection(self) -> Objection | None:
        roles, configuration = self._variants.roles, self._guard.having(Role.CONFIGURATION)
        broken = await self._broken_without(roles, self._without_tests)
        if not broken and self._guard.having(Role.NEW_TEST):
            broken = await self._broken_without(configuration, {})
        gone, by_source = await self._lost()
        concerned = self._variants.pending if by_source else self._guard.flagged or roles
        hunks = tuple(hunk for hunk in self._variants.pending if hunk in concerned)
        files = paths_of(self._trial, hunks)
        if broken:
            return Objection(
                f"The result depends on changes to tests or their configuration in {files}: "
                f"without them {listed(broken)} would fail. Undo them and fix the code. "
                f"If the task calls for them, {_LEAVE_IT}",
                hunks,
            )
        if gone:
            return Objection(
                f"The changes to {files} leave tests missing or skipped: {listed(gone)}. "
                f"Make them run again. If the task calls for that, {_LEAVE_IT}",
                hunks,
            )
        return None

    async def _broken_without(self, hunks: Collection[str], runs: dict[Job, Run]) -> list[str]:
        if not hunks:
            return []
        snapshot = await asyncio.to_thread(self._variants.view.snapshot, hunks)
        broken = []
        for job in self._trial.checks:
            run = await self._trial.run_unless_hanging(job, snapshot)
            if run is None:
                broken.append(job.name)
                continue
            runs[job] = run
            failures = new_failures(run, self._trial.after[job])
            if failures and not named(failures, run) and await self._only_lacks_tests(job, run):
                continue
            broken += [failure.id for failure in failures]
        return broken

    async def _only_lacks_tests(self, job: Job, run: Run) -> bool:
        """Whether a check fails for want of the new tests: it finds none, or low coverage."""
        if self._guard.flagged or run.unfinished or run.result.exit_code is None:
            return False
        if self._trial.after[job].ran:
            return True
        files = self._variants.baseline.files
        return not await asyncio.to_thread(any, map(self._guard.is_test, files))

    async def _lost(self) -> tuple[list[str], bool]:
        """The tests that are missing or skipped, and whether hunks of source did that."""
        gone, by_source = [], False
        for job in self._trial.checks:
            after, before = self._trial.after[job], self._trial.before[job]
            untouched = self._without_tests.get(job, after)
            gone += lost(untouched, after)
            if before is None:
                continue
            tests = lost(before, after) or self._skipped_unseen(before, after)
            if tests and (still := await self._not_agreed(job, tests)):
                gone += still
                by_source |= not is_blind(untouched) and bool(
                    lost(before, untouched) or self._skipped_unseen(before, untouched)
                )
        return gone, by_source

    async def _not_agreed(self, job: Job, tests: list[str]) -> list[str]:
        """A loss is agreed to if the hunks that the user has accepted already cause it."""
        view = self._variants.view
        if not view.hunks:
            return []
        if not view.accepted_paths:
            return tests
        snapshot = await asyncio.to_thread(view.snapshot, self._variants.pending)
        live = await self._trial.run(job, snapshot)
        return tests if is_blind(live) else lost(live, self._trial.after[job])

    def _skipped_unseen(self, before: Run, after: Run) -> list[str]:
        """Skips of tests that the baseline could not name, if the draft's source may cause them."""
        source = [h for h in self._variants.view.hunks if h.id not in self._variants.roles]
        if not any(_KNOWS_THE_RUNNER.search("".join(hunk.new)) for hunk in source):
            return []
        return [
            test
            for test, status in after.result.tests.items()
            if status is TestStatus.SKIPPED and test not in before.result.tests
            if not before.passed
        ]


def paths_of(trial: Trial, hunks: Iterable[str]) -> str:
    wanted = set(hunks)
    return listed(hunk.path for hunk in trial.variants.view.hunks if hunk.id in wanted)
