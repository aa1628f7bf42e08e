"""Running a slow check on a draft while the model is still deciding whether it has finished."""

import asyncio
import contextlib
from collections.abc import Callable

from assay.chores import Chores, cancel_once
from assay.sandbox.isolation import Isolation
from assay.verdicts.change import Change
from assay.verdicts.likeliest import SLOW_SECONDS
from assay.verdicts.pool import Job, Pool


class HeadStart:
    """It only fills the pool. Whatever stops a run, the verdict meets again and reports."""

    def __init__(self, isolation: Isolation, pool: Pool) -> None:
        self._isolation, self._pool = isolation, pool
        self._runs = Chores()
        self._fingerprint: str | None = None

    def begin(self, change: Callable[[], Change], jobs: Callable[[Change], list[Job]]) -> None:
        """The runs of an earlier draft end. `change` may block."""
        self._fingerprint = None
        self._runs.replace(self._run(change, jobs))

    def end_unless_of(self, change: Change) -> None:
        if change.head.fingerprint != self._fingerprint:
            cancel_once(*self._runs.running)

    async def close(self) -> None:
        await self._runs.stop()

    async def _run(self, made: Callable[[], Change], jobs: Callable[[Change], list[Job]]) -> None:
        with contextlib.suppress(Exception):
            change = await asyncio.to_thread(made)
            self._fingerprint, view = change.head.fingerprint, change.view
            slow = [job for job in jobs(change) if self._gains(job, change)]
            # A run that is cut short must leave nothing behind, in a database or anywhere else.
            if not slow or await self._isolation.method() != "overlay":
                return
            trees = [change.head, *await asyncio.to_thread(change.less_its_tests)]
            for job in slow:
                runs = (
                    self._pool.try_run(job, tree, view.disk_is_unchanged, is_baseline=False)
                    for tree in trees
                )
                await asyncio.gather(*runs, return_exceptions=True)

    def _gains(self, job: Job, change: Change) -> bool:
        """A baseline that is still running has more need of the cores."""
        before = self._pool.kept(job, change.base)
        is_slow = before is not None and before.result.seconds >= SLOW_SECONDS
        return is_slow and job.check is not None and not job.check.network
