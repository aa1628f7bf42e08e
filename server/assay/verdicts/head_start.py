"""Running a slow check on a draft while the model is still deciding whether it has finished."""

import asyncio
import contextlib
from collections.abc import Callable

from assay.sandbox.policy.policy import Sharing
from assay.system.background import BackgroundTasks, cancel_once
from assay.verdicts.change import Change
from assay.verdicts.likeliest import SLOW_SECONDS
from assay.verdicts.scheduler import Job, Run, Scheduler


class HeadStart:
    """It only fills the pool. Whatever stops a run, the verdict meets again and reports."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._runs = BackgroundTasks()
        self._fingerprint: str | None = None
        self._slow: set[Job] = set()

    def learn(self, job: Job, run: Run) -> None:
        """Only a run that has ended counts, since a baseline has more need of the cores."""
        if job.check and run.result.seconds >= SLOW_SECONDS:
            self._slow.add(job)

    def begin(self, change: Callable[[], Change], jobs: Callable[[Change], list[Job]]) -> None:
        """The runs of an earlier draft end. `change` may block."""
        if self._slow:
            self._fingerprint = None
            self._runs.replace(self._run(change, jobs))

    def end_unless_of(self, change: Change) -> None:
        if change.head.fingerprint != self._fingerprint:
            cancel_once(*self._runs.running)

    async def close(self) -> None:
        await self._runs.stop()

    async def _run(self, made: Callable[[], Change], jobs: Callable[[Change], list[Job]]) -> None:
        with contextlib.suppress(Exception):
            # A run that is cut short must leave nothing behind, and must hold up no other.
            slow = [job for job in tuple(self._slow) if await job.sharing() is Sharing.NOTHING]
            if not slow:
                return
            change = await asyncio.to_thread(made)
            self._fingerprint, view = change.head.fingerprint, change.view
            trees = [change.head, *await asyncio.to_thread(change.less_its_tests)]
            for job in filter(slow.__contains__, jobs(change)):
                runs = (
                    self._scheduler.try_run(job, tree, view.disk_is_unchanged, is_baseline=False)
                    for tree in trees
                )
                await asyncio.gather(*runs, return_exceptions=True)
