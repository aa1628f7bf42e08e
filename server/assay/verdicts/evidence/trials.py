"""The runs that evidence makes: a few at a time, and within a time budget."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from assay.system.background import together
from assay.verdicts.coverage.function_map import Timed
from assay.verdicts.coverage.quickest import quickest
from assay.verdicts.coverage.reach import Reach, file_of
from assay.verdicts.jobs import Jobs
from assay.verdicts.runs import Job, Run
from assay.verdicts.scheduler import Priority, Scheduler
from assay.verdicts.verdict import CheckResult
from assay.workspace.snapshot import Snapshot

LANES = min(max(os.cpu_count() or 1, 2), 4)
_ENOUGH_TESTS = 20


class UnclearError(Exception):
    """The time is up, or a run cannot be believed."""


class PassedCheck(NamedTuple):
    job: Job
    result: CheckResult
    is_slow: bool
    """A quick check is mostly its start-up, and is always run whole."""
    reach: asyncio.Future[Reach]

    async def traced(self) -> Reach:
        return await asyncio.shield(self.reach)

    def first_of(self, tests: Iterable[str], is_likely: Callable[[str], bool]) -> list[str]:
        """Call it once the check has been traced."""
        reach = self.reach.result()
        if reach.start_up > reach.took / 2 and not reach.builds_each_package:
            # A second run would cost more than the tests that the first leaves out.
            return sorted(tests)
        usual = self.result.seconds / max(len(self.result.tests), 1)
        timed = {test: reach.seconds.get(test, usual) for test in tests}
        enough = 1 if reach.builds_each_package else _ENOUGH_TESTS
        return quickest([_in_few_files(timed, is_likely, enough)], self.result.seconds, is_likely)


def _in_few_files(timed: Timed, is_likely: Callable[[str], bool], enough: int) -> Timed:
    """Those in the likeliest files. Loading a file or linking a package costs more than a test."""
    files: dict[str, Timed] = {}
    for test in sorted(timed):
        files.setdefault("" if file_of(test) == test else file_of(test), {})[test] = timed[test]

    def rank(some: Timed) -> tuple[int, int, float]:
        return -sum(map(is_likely, some)), -len(some), sum(some.values())

    found: Timed = {}
    for some in sorted(files.values(), key=rank):
        found |= some if len(found) < enough else {}
    return found


class Trials:
    def __init__(self, scheduler: Scheduler, jobs: Jobs, budget: float, lanes: int) -> None:
        self.jobs, self.lanes, self.spent = jobs, lanes, 0.0
        self._scheduler, self._budget = scheduler, budget
        self._free = asyncio.Semaphore(lanes)
        self._urgent, self._step_ended = 0, asyncio.Event()

    def time_left(self) -> float:
        """Waiting for the user's own runs takes none. Raises UnclearError if there is none."""
        if self.spent >= self._budget:
            raise UnclearError
        return self._budget - self.spent

    def was_made(self, job: Job, tree: Snapshot) -> bool:
        return self._scheduler.ended(job, tree) is not None

    async def trace(self, tracing: Callable[[float], Awaitable[Reach]]) -> Reach:
        """`tracing` is given the seconds that it may take."""
        async with self._free:
            began = asyncio.get_running_loop().time()
            reach = await tracing(max(self._budget - self.spent, 0))
            self.spent += min(asyncio.get_running_loop().time() - began, reach.took) / self.lanes
            return reach

    async def run(self, job: Job, tree: Snapshot, seconds: float) -> Run | None:
        """None if it takes longer than `seconds`. Raises UnclearError."""
        self.time_left()
        if not (run := self._scheduler.ended(job, tree)):
            async with self._free:
                limit = min(seconds, self.time_left())
                run = await self._scheduler.run_within(job, tree, Priority.EVIDENCE, lambda: limit)
            self.spent += (run.result.seconds if run else limit) / self.lanes
            if limit < seconds and (run is None or run.result.seconds > limit):
                raise UnclearError
        if run and (run.doubt or run.missing):
            raise UnclearError
        return run

    async def narrowed(self, check: PassedCheck, tests: Sequence[str]) -> Job | None:
        return await self.jobs.narrowed(check.job, tests) if tests and check.is_slow else None

    async def side_by_side(
        self, work: Iterable[Callable[[], Awaitable[object]]], *, can_wait: bool = False
    ) -> None:
        """Each step begins when a lane is free, and one that is unclear is left out.

        Work that `can_wait` gets only the lanes for which no other work has a step.
        """
        waiting = iter(work)

        async def lane() -> None:
            for step in waiting:
                while can_wait and self._urgent >= self.lanes:
                    self._step_ended.clear()
                    await self._step_ended.wait()
                self._urgent += not can_wait
                try:
                    with suppress(UnclearError):
                        await step()
                finally:
                    self._urgent -= not can_wait
                    self._step_ended.set()

        await together(lane() for _ in range(self.lanes))
