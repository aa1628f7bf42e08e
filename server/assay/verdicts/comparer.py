"""Running one check on the draft and on the baseline, until chance is ruled out on both."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from assay.draft.hunk import Kind
from assay.ecosystems.base.results import TestStatus
from assay.sandbox.policy.policy import Sharing
from assay.system.background import end
from assay.verdicts.change import Change
from assay.verdicts.comparison import new_failures
from assay.verdicts.flaky.memory import FlakyMemory
from assay.verdicts.flaky.merging import failing
from assay.verdicts.flaky.related import ChangedNames
from assay.verdicts.flaky.repeats import Purpose, Repeats
from assay.verdicts.jobs import Jobs
from assay.verdicts.observations import CheckRuns
from assay.verdicts.runs import Job, Run, patience
from assay.verdicts.scheduler import Priority, Scheduler
from assay.verdicts.skips import ran_all_declared
from assay.workspace.snapshot import Snapshot


class Comparer:
    def __init__(
        self, scheduler: Scheduler, jobs: Jobs, change: Change, names: ChangedNames
    ) -> None:
        self._scheduler, self._jobs, self._change = scheduler, jobs, change
        self.memory = FlakyMemory(change.head.root)
        # A method would make a reference cycle, which keeps the change in memory after its task.
        self._repeat = partial(_repeat, scheduler, jobs, change.head)
        self.repeats = Repeats(jobs, self.memory, self._repeat, names.are_in)

    async def run(self, job: Job, tree: Snapshot) -> Run:
        priority = Priority.BASELINE if tree is self._change.base else Priority.VERDICT
        return await self._scheduler.run(job, tree, priority)

    async def run_unless_hanging(
        self, job: Job, tree: Snapshot, after: Run, may_give_up: Callable[[], bool] = lambda: True
    ) -> Run | None:
        """Run `job`, or return None if it takes far longer than it did on the draft.

        It is abandoned only if `may_give_up`, called in a thread, returns True.
        """
        seconds = partial(patience, after.result.seconds)
        running = asyncio.create_task(self.run(job, tree))
        try:
            hangs = await self._scheduler.outlasts(running, job, tree, seconds)
            return None if hangs and await asyncio.to_thread(may_give_up) else await running
        finally:
            await end(running)

    async def compare(self, job: Job) -> CheckRuns:
        """Raises SetupError if a program is missing both with and without the change."""
        # The draft's run is asked for first, so that it gets the first place.
        runs = asyncio.create_task(self._compare(job))
        beside = asyncio.create_task(self._run_baseline(job))
        try:
            return await runs
        finally:
            await end(runs, beside)

    async def _run_baseline(self, job: Job) -> None:
        """Its failures will be repeated unless the draft has new ones, so that begins at once."""
        before = await self.run(job, self._change.base)
        if await job.sharing() is Sharing.NOTHING:
            await self.repeats.settled(job, self._change.base, before, Purpose.EVIDENCE)

    async def _compare(self, job: Job) -> CheckRuns:
        base, after = self._change.base, await self.run(job, self._change.head)
        if after.doubt:
            return CheckRuns(after, bool(job.check))
        may_give_up = partial(self._can_do_without_baseline, job, after)
        before = await self.run_unless_hanging(job, base, after, may_give_up)
        if before and self._scheduler.is_cached(job, base) and _excuses(before, after):
            # It may have failed by chance, or while a service was down.
            before = await self._scheduler.run(job, base)
        elif before and self._setup_differs(job, before, after):
            before = await self._repeat(job, base) or before
        if before and before.missing and after.missing:
            raise after.missing
        runs = CheckRuns(after, bool(job.check), before, hangs_before=before is None)
        return await self._without_chance(job, runs) if job.check else runs

    async def _without_chance(self, job: Job, runs: CheckRuns) -> CheckRuns:
        change, settled, before = self._change, self.repeats.settled, runs.before
        after = await settled(job, change.head, runs.after, Purpose.BLAME, before)
        if before and before.result.failures and not new_failures(after, before):
            # The baseline's failures now excuse the draft's, or else are its evidence.
            purpose = Purpose.EVIDENCE if after.passed else Purpose.BLAME
            before = await settled(job, change.base, before, purpose)
            self.memory.add(before.flaky)
            if before.flaky & failing(after):
                after = await settled(job, change.head, after, Purpose.BLAME, before)
        flaky = after.flaky.union(before.flaky if before else ())
        known = self.memory.among(failing(before) if before else ())
        runs = replace(runs, after=after, before=before, flaky=flaky, known_flaky=known)
        suspects = after.flaky - self.memory.among(after.flaky)
        if suspects and change.hunks and not new_failures(after, before):
            made = await self.repeats.made_flaky(
                job, after, change.head, change.tests_alone, suspects
            )
            runs = replace(runs, made_flaky=made)
            self.memory.add(suspects - made - runs.new_flaky)
        self.memory.add(after.flaky - suspects)
        return runs

    def _setup_differs(self, job: Job, before: Run, after: Run) -> bool:
        """Whether that may be because a service came up or went down between the two runs."""
        is_cached = self._scheduler.is_cached(job, self._change.base)
        return before.setup_failed != after.setup_failed and (before.setup_failed or is_cached)

    def _can_do_without_baseline(self, job: Job, after: Run) -> bool:
        change = self._change
        if not after.passed:
            return True
        if self._jobs.requirements.require_tests:
            return False
        removes = any(hunk.kind in (Kind.DELETE, Kind.MOVE) for hunk in change.hunks)
        skips = after.unnamed_passes or TestStatus.SKIPPED in after.result.tests.values()
        may_lose_tests = removes or change.guard.flagged or skips
        return not job.check or (not may_lose_tests and ran_all_declared(change, after))


async def _repeat(
    scheduler: Scheduler, jobs: Jobs, head: Snapshot, job: Job, tree: Snapshot
) -> Run | None:
    seconds = max(scheduler.took(each, head) for each in jobs.all)
    return await scheduler.run_within(job, tree, Priority.VERDICT, partial(patience, seconds))


def _excuses(before: Run, after: Run) -> bool:
    return len(new_failures(after, before)) < len(after.result.failures)
