"""Runs that start before a verdict asks for them, so that it has less to wait for.

Their results wait in the scheduler. Errors are not reported here: the verdict's own run hits the
same error and reports it.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from functools import partial

from assay.core.errors import SetupError
from assay.sandbox.isolation import Isolation
from assay.sandbox.policy.policy import Sharing
from assay.sandbox.process import to_the_end
from assay.system.background import BackgroundTasks, cancel_once, end, together
from assay.verdicts import runs
from assay.verdicts.baseline_cache import BaselineCache
from assay.verdicts.change import Change
from assay.verdicts.flaky.memory import FlakyMemory
from assay.verdicts.flaky.repeats import Purpose, Repeats
from assay.verdicts.jobs import Jobs
from assay.verdicts.runs import Job, Run
from assay.verdicts.scheduler import Priority, Scheduler
from assay.workspace.secrets import Secrets

RunFirstTests = Callable[[Change, Job], Awaitable[None]]


class EarlyRuns:
    def __init__(
        self, jobs: Jobs, scheduler: Scheduler, cache: BaselineCache, isolation: Isolation
    ) -> None:
        self._jobs, self._scheduler, self._cache = jobs, scheduler, cache
        self._isolation = isolation
        self.baselines, self.drafts = BackgroundTasks(), BackgroundTasks()
        self.obstacle: SetupError | None = None
        """What stopped the baseline, if that would stop every other run too."""
        self._asking_cache = asyncio.Lock()
        self._draft: str | None = None
        self._slow: set[Job] = set()

    def start_baseline(self, change: Callable[[], Change], secrets: Secrets) -> None:
        """When a task starts. `change` may block."""
        self.baselines.start(self._probe())
        self.baselines.start(self._run_baseline(change, secrets))

    def start_draft(self, change: Callable[[], Change], first: RunFirstTests) -> None:
        """Start the slow checks after an edit, and cancel the early runs of any older draft."""
        if self._slow:
            self._draft = None
            self.drafts.replace(self._run_draft(change, first))

    async def make_way_for(self, change: Change) -> None:
        """Cancel the early runs of other drafts, before a verdict on `change`.

        This first waits for the cache lookup, or the verdict would rerun a baseline that is cached.
        """
        async with self._asking_cache:
            if change.head.fingerprint != self._draft:
                cancel_once(*self.drafts.running)

    def note(self, job: Job, run: Run) -> None:
        """Record that a check is slow.

        Only finished runs count, so that early runs do not take CPU from the baseline.
        """
        if job.check and run.result.seconds >= runs.SLOW_SECONDS:
            self._slow.add(job)

    async def close(self) -> None:
        await self.drafts.stop()
        await end(*self.baselines.running)

    async def _probe(self) -> None:
        """Find out which sandbox works, in parallel with the scan of the files."""
        with contextlib.suppress(Exception):
            await self._isolation.method()

    async def _run_baseline(self, made: Callable[[], Change], secrets: Secrets) -> None:
        try:
            async with self._asking_cache:
                change = await asyncio.to_thread(made)
                jobs = self._jobs.concerned(change)
                cached = [job for job in jobs if await self._load_cached(job, change)]
            is_intact = change.view.disk_is_unchanged
            run_on = partial(self._scheduler.run, priority=Priority.BASELINE, is_intact=is_intact)

            async def run_and_keep(job: Job) -> Run:
                self.note(job, run := await run_on(job, change.base))
                if job.check and job not in cached:
                    adding = asyncio.to_thread(
                        self._cache.add, job.check, change.base, run, secrets
                    )
                    await to_the_end(adding)
                return run

            made_runs = await together(map(run_and_keep, jobs))
            # A failure that the task goes on to fix is evidence only once it has been repeated.
            repeats = Repeats(self._jobs, FlakyMemory(change.base.root), run_on, lambda _: True)
            for job, run in zip(jobs, made_runs, strict=True):
                if await job.sharing() is Sharing.NOTHING:
                    await repeats.settled(job, change.base, run, Purpose.EVIDENCE)
        except Exception as error:
            self.obstacle = error if isinstance(error, SetupError) else None

    async def _load_cached(self, job: Job, change: Change) -> bool:
        if not job.check or self._scheduler.has(job, change.base):
            return False
        method = await self._isolation.method()
        if run := await asyncio.to_thread(self._cache.find, job.check, change.base, method):
            self._scheduler.add_cached(job, change.base, run)
        return run is not None

    async def _run_draft(self, made: Callable[[], Change], first: RunFirstTests) -> None:
        with contextlib.suppress(Exception):
            # A run that is cut short must leave nothing behind, and must hold up no other.
            slow = [job for job in tuple(self._slow) if await job.sharing() is Sharing.NOTHING]
            if not slow:
                return
            change = await asyncio.to_thread(made)
            self._draft, is_intact = change.head.fingerprint, change.view.disk_is_unchanged
            trees = [change.head, *await asyncio.to_thread(change.without_test_changes)]
            for job in filter(slow.__contains__, self._jobs.concerned(change)):
                await first(change, job)
                started = (self._scheduler.run(job, t, Priority.EARLY, is_intact) for t in trees)
                await asyncio.gather(*started, return_exceptions=True)
