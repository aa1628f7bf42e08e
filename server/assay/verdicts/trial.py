"""The runs that one verdict rests on."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import takewhile

from assay.draft.hunk import Kind
from assay.runners.results import TestStatus
from assay.verdicts.change import Change
from assay.verdicts.likeliest import Likeliest
from assay.verdicts.requirements import Requirements
from assay.verdicts.scheduler import Job, Run, Scheduler, end
from assay.verdicts.targets import Pair
from assay.verdicts.verdict import Verdict
from assay.workspace.snapshot import Snapshot

PATIENCE_SECONDS = 20.0
PATIENCE_FACTOR = 10
"""A run counts as hanging once it has taken both that long and this many times the draft's."""

_DECLARED = re.compile(
    r"\b(?:def|func) (?!TestMain\b)([Tt]est\w*)"
    r"|#\[(?:\w+::)*test\][^{]*?\bfn (\w+)"
    r"""|(?<![\w.])(?:test|it)\(\s*(?:"([^"\n]*)"|'([^'\n]*)'|(\S.*))"""
)


class Trial:
    def __init__(
        self, scheduler: Scheduler, requirements: Requirements, change: Change, likeliest: Likeliest
    ) -> None:
        self.requirements = requirements
        self.change = change
        self.after: dict[Job, Run] = {}
        """On the draft."""
        self.before: dict[Job, Run | None] = {}
        """On the baseline. None for a run that is taken to hang."""
        self.warnings: list[str] = []
        self.likeliest = likeliest
        self._scheduler = scheduler

    @property
    def checks(self) -> list[Job]:
        """The jobs that ran the project's own commands, which a draft can tamper with."""
        return [job for job in self.after if job.check]

    @property
    def pairs(self) -> list[Pair]:
        return [(run, self.before.get(job)) for job, run in self.after.items()]

    async def run(self, job: Job, snapshot: Snapshot) -> Run:
        return await self._scheduler.run(job, snapshot, is_baseline=snapshot is self.change.base)

    async def run_again(self, job: Job, snapshot: Snapshot) -> Run:
        return await self._scheduler.execute(job, snapshot)

    async def run_unless_hanging(
        self, job: Job, snapshot: Snapshot, may_leave: Callable[[], bool] = lambda: True
    ) -> Run | None:
        """None if it takes far longer than the draft's run and `may_leave`, in a thread, agrees."""
        patience = max(PATIENCE_SECONDS, PATIENCE_FACTOR * self.after[job].result.seconds)
        task = asyncio.create_task(self.run(job, snapshot))
        try:
            await asyncio.wait([task], timeout=0.1)
            while (
                not task.done()
                and (remaining := patience - self._scheduler.took(job, snapshot)) > 0
            ):
                await asyncio.wait([task], timeout=max(remaining, 0.1))
            if not task.done() and await asyncio.to_thread(may_leave):
                return None
            return await task
        finally:
            await end(task)

    async def compare(self, jobs: list[Job]) -> None:
        """Run `jobs` on the draft and on the baseline, side by side."""
        base = self.change.base

        async def baseline() -> None:
            for job in jobs:
                await self.run(job, base)

        beside = asyncio.create_task(baseline())
        try:
            for job in jobs:
                self.after[job] = await self.run(job, self.change.head)
            for job in takewhile(lambda job: not self.after[job].doubt, jobs):
                before = await self.run_unless_hanging(job, base, partial(self._stands, job))
                self.before[job] = before
                if before is None:
                    hangs = f"Without the change, {job.name} hangs. It counts as failing."
                    self.warnings.append(hangs)
                elif before.missing and (error := self.after[job].missing):
                    raise error
        finally:
            await end(beside)

    async def scout(self, job: Job, *, hasty: bool) -> Verdict | None:
        """Beside a slow check: an early failure if `hasty`, or else the runs that a pass needs."""
        change = self.change
        await self.likeliest.until_slow(job)
        if hasty and (failure := await self.likeliest.failure(job)):
            return failure
        trees = await asyncio.to_thread(change.less_its_tests)
        runs: list[Awaitable[object]] = [self.run(job, tree) for tree in trees]
        if change.changes_tests:
            runs += [self.likeliest.run(job, tree) for tree in (change.head, change.tests_alone)]
        # This only fills the pool. Whatever stops a run, the judge meets again and reports.
        await asyncio.gather(*runs, return_exceptions=True)
        return None

    def _stands(self, job: Job) -> bool:
        """Whether the baseline, were it only slow, could not overturn a pass."""
        after = self.after[job]
        if not after.passed:
            return True
        if self.requirements.require_tests:
            return False
        return job.check is None or (self._only_edits_source() and self._ran_all_declared(after))

    def _only_edits_source(self) -> bool:
        removes = any(hunk.kind in (Kind.DELETE, Kind.MOVE) for hunk in self.change.hunks)
        return not (removes or self.change.guard.flagged)

    def _ran_all_declared(self, after: Run) -> bool:
        """Whether the tests that ran are those that the files spell out, no fewer and no others."""
        tests = after.result.tests
        if after.unnamed_passes or TestStatus.SKIPPED in tests.values():
            return False
        ran = {re.split(r"::| > ", test)[-1] for test in tests}
        texts = self.change.test_texts()
        declared = {"".join(found) for text in texts for found in _DECLARED.findall(text)}
        return declared in (ran, {name.rpartition(".")[2] for name in ran})
