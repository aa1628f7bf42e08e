"""The traced runs of a change. Each is a run of its own, so tracing cannot alter a verdict."""

import asyncio
import contextlib
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial

from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.linting import Linting, linting_of
from assay.ecosystems.registry import ecosystem_of
from assay.sandbox.policy.policy import Sharing
from assay.system.background import BackgroundTasks, cancel_once, together
from assay.verdicts import runs
from assay.verdicts.change import Change
from assay.verdicts.coverage.function_map import FunctionMap
from assay.verdicts.coverage.reach import Reach, uncovered
from assay.verdicts.jobs import Jobs
from assay.verdicts.runs import Job, Run, patience
from assay.verdicts.scheduler import Priority, Scheduler
from assay.verdicts.verdict import CheckResult
from assay.workspace.snapshot import Snapshot
from assay.workspace.view import View


class Tracing:
    def __init__(self, scheduler: Scheduler, jobs: Jobs, functions: FunctionMap) -> None:
        self._scheduler, self._jobs, self.functions = scheduler, jobs, functions
        self._early, self._mapping = BackgroundTasks(), BackgroundTasks()
        self._mapped: dict[str, float] = {}
        """For each check, when the run began from which its map was last made."""

    @contextlib.contextmanager
    def beside(self, change: Change, is_wanted: bool) -> Iterator[None]:
        """Begin beside a verdict's own runs, as soon as a core is free, and go on after them."""
        if is_wanted:
            self._early.replace(self._trace_early(change))
        try:
            yield
        except BaseException:
            self.cancel()
            raise

    def cancel(self) -> None:
        cancel_once(*self._early.running)

    def start_mapping(self, view: View, tree: Callable[[], Snapshot]) -> None:
        """Make the map of each check that proves slow on `tree`, unless it has a recent one."""
        if not self._mapping.running:
            self._mapping.start(self.map_all(view, tree))

    async def reach(
        self, change: Change, job: Job, passed: CheckResult, seconds: float, *, asked: bool = False
    ) -> Reach:
        """What is known within that many more seconds of which of a check's tests run the change.

        Unless the user has `asked`, a check that reaches their services or files is not run again.
        """
        own = self._scheduler.ended(job, change.head)
        if not (traced := await self._traced(job, change, asked=asked)):
            return await asyncio.to_thread(Reach, change, None, own)
        tree = await asyncio.to_thread(change.watching_all)
        limit = min(patience(passed.seconds), self._scheduler.took(traced, tree) + seconds)
        run = await self._scheduler.run_within(traced, tree, Priority.TRACE, lambda: limit)
        if not (run and _went_like(run, passed)):
            return await asyncio.to_thread(Reach, change, None, own)
        is_new = self._mapped.get(job.name) != run.began
        if passed.seconds >= runs.SLOW_SECONDS and run.coverage and is_new:
            self._mapped[job.name] = run.began
            await asyncio.to_thread(self.functions.keep, run, tree, change.view.text)
        return await asyncio.to_thread(Reach, change, run, own)

    async def uncovered(
        self, change: Change, passes: Mapping[Job, CheckResult]
    ) -> dict[str, list[int]]:
        reaches = await together(self.reach(change, *each, math.inf) for each in passes.items())
        return await asyncio.to_thread(_by_file, change, reaches)

    async def close(self) -> None:
        await self._early.stop()
        await self._mapping.stop()

    async def _trace_early(self, change: Change) -> None:
        async def trace(job: Job) -> None:
            if await job.sharing() is Sharing.NOTHING and (
                traced := await self._traced(job, change, asked=False)
            ):
                tree = await asyncio.to_thread(change.watching_all)
                is_intact = change.view.disk_is_unchanged
                await self._scheduler.run(traced, tree, Priority.TRACE, is_intact)

        # Whoever needs the run meets its error again.
        with contextlib.suppress(Exception):
            await together(map(trace, self._jobs.concerned(change)))

    async def map_all(self, view: View, made: Callable[[], Snapshot]) -> None:
        with contextlib.suppress(Exception):
            tree = await asyncio.to_thread(made)
            await together(self._map(job, view, tree) for job in self._jobs.all)

    async def _map(self, job: Job, view: View, tree: Snapshot) -> None:
        scheduler = self._scheduler
        while (left := runs.SLOW_SECONDS - scheduler.took(job, tree)) > 0:
            if scheduler.ended(job, tree):
                return
            await asyncio.sleep(max(left, 0.1))
            if not scheduler.has(job, tree):
                return
        if await asyncio.to_thread(self.functions.is_recent, job.name):
            return
        if await self._may_trace(job, tree, tree.files, asked=False):
            traced, pending = (
                self._jobs.traced(job, (), lambda: True),
                [hunk.id for hunk in view.hunks],
            )
            run = await scheduler.run(traced, tree, Priority.TRACE, view.disk_is_unchanged)
            if run.coverage and not run.opaque:
                text = partial(view.text, without=pending)
                await asyncio.to_thread(self.functions.keep, run, tree, text)

    async def _traced(self, job: Job, change: Change, *, asked: bool) -> Job | None:
        paths = change.facts.code
        is_wanted = await self._may_trace(job, change.head, paths, asked=asked)
        took, trees = self._scheduler.took, (change.base, change.head)

        def is_slow() -> bool:
            return any(took(job, tree) >= runs.SLOW_SECONDS for tree in trees)

        return self._jobs.traced(job, paths, is_slow) if is_wanted else None

    async def _may_trace(
        self, job: Job, tree: Snapshot, paths: Collection[str], *, asked: bool
    ) -> bool:
        if not job.check or (await job.sharing() is Sharing.SERVICES and not asked):
            return False
        if not await asyncio.to_thread(_has_tracer, paths):
            return False
        return await asyncio.to_thread(linting_of, job.check, tree.root) is not Linting.ONLY


def _by_file(change: Change, reaches: Collection[Reach]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for hunk in (each for each in change.hunks if each.id not in change.guard.roles):
        if lines := uncovered(hunk, reaches):
            found.setdefault(change.path_after(hunk.path), []).extend(lines)
    return found


def _has_tracer(paths: Iterable[str]) -> bool:
    return any(each.read_coverage for path in paths for each in ecosystem_of(path).runners)


def _went_like(traced: Run, passed: CheckResult) -> bool:
    """A test that ended early may have missed lines. A threshold of coverage does not matter."""
    if traced.doubt or traced.unfinished or traced.result.exit_code is None:
        return False
    named = [test for test, status in passed.tests.items() if status is TestStatus.PASSED]
    statuses = list(traced.result.tests.values())
    has_all = statuses.count(TestStatus.PASSED) >= len(named) and TestStatus.FAILED not in statuses
    return has_all and (traced.passed or bool(named))
