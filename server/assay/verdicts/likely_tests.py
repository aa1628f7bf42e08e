"""Running first those tests of a slow check that a change is likeliest to break."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from assay.core.ids import TestId
from assay.ecosystems.base.results import Failure
from assay.sandbox.policy.policy import Sharing
from assay.system.background import end, together
from assay.verdicts import runs
from assay.verdicts.change import Change
from assay.verdicts.changed_tests import changed_tests, changes_a_large_test_file
from assay.verdicts.comparison import named, new_failures
from assay.verdicts.coverage.first_tests import FirstTests, first_tests
from assay.verdicts.coverage.function_map import FunctionMap
from assay.verdicts.flaky.repeats import Purpose, Repeats
from assay.verdicts.guards.disarming import is_source
from assay.verdicts.jobs import Jobs
from assay.verdicts.namesakes import mention, stem_of
from assay.verdicts.observations import CheckRuns, Observations
from assay.verdicts.runs import Job, Run
from assay.verdicts.scheduler import Priority, Scheduler
from assay.workspace.snapshot import Snapshot

_SPEED_UP = 3
"""A subset of tests is used only if the whole check takes this many times as long."""
_MOST = 20
_MOST_BY_NAME = 200
_HEAD_START = 0.15
"""The longest that a whole check waits for its first tests, as a share of its own time."""


def likely_files(change: Change, paths: Collection[str]) -> tuple[str, ...]:
    """The test files that have changed, then those named after `paths`, or else that name them."""
    guard = change.guard
    stems = {stem_of(path) for path in paths if is_source(path) and not guard.is_test(path)} - {""}
    files = sorted(filter(is_source, change.paths.union(change.head.files)))
    tests = list(filter(guard.is_test, files))
    found = [path for path in tests if path in change.paths]
    for stem in sorted(stems):
        name = mention(stem)
        found += [path for path in tests if name.search(PurePosixPath(path).stem)] or [
            path for path in tests if name.search(change.view.text(path) or "")
        ]
    return tuple(filter(change.view.text, list(dict.fromkeys(found))[:_MOST]))


class LikelyTests:
    """For one change, the few tests of each slow check that it is likeliest to break."""

    def __init__(
        self,
        scheduler: Scheduler,
        jobs: Jobs,
        functions: FunctionMap,
        change: Change,
        failed: Sequence[str],
        repeats: Repeats,
    ) -> None:
        """`failed` are tests that have failed lately, or that the task must make pass."""
        self._scheduler, self._jobs, self._change, self._failed = scheduler, jobs, change, failed
        self._functions, self._repeats = functions, repeats
        self._narrowed: dict[Job, Job | None] = {}
        self._first: dict[Job, FirstTests | None] = {}
        self._choosing = asyncio.Lock()
        self._first_passed: dict[Job, asyncio.Event] = defaultdict(asyncio.Event)

    async def until_slow(self, job: Job, seconds: float = 0) -> None:
        """Returns once a run of `job` has been seen to take that long, which may be never."""
        while (left := (seconds or runs.SLOW_SECONDS) - self._seconds(job)) > 0:  # noqa: ASYNC110
            await asyncio.sleep(max(left, 0.1))

    async def head_start(self, job: Job) -> None:
        """Wait while `failure` runs the first tests, if a whole run would take their core."""
        # They run on the draft and on the baseline.
        if not self._scheduler.has_cores_for(3) and (first := await self._first_tests(job)):
            with suppress(TimeoutError):
                async with asyncio.timeout(_HEAD_START * first.suite_seconds):
                    await self._first_passed[job].wait()

    async def _first_tests(self, job: Job) -> FirstTests | None:
        """The tests that the map of functions chooses."""
        async with self._choosing:
            if job not in self._first:
                change, failed = self._change, self._lately_failed(job)
                self._first[job] = await first_tests(
                    self._functions, self._jobs, job, change.view, sorted(change.paths), failed
                )
        return self._first[job]

    async def run(self, job: Job, tree: Snapshot) -> Run | None:
        """Run the likely tests of `job`.

        None if the check is quick, has no likely tests, or they are slow themselves.
        """
        if not (few := await self._few(job)):
            return None
        if (run := await self._run(job, few, tree)) is None:
            self._narrowed[job] = None
        return run

    async def start_new_tests(self, job: Job) -> None:
        """Make the runs for the first of `new_tests`, if it is plain yet which that is."""
        change = self._change
        if not await asyncio.to_thread(changes_a_large_test_file, change):
            await together(self.run(job, tree) for tree in (change.head, change.tests_alone))

    async def new_tests(self, job: Job, after: Run) -> list[Job]:
        """Ways to run the draft's new and edited tests without the whole check, quickest first."""
        likely = await self._few(job)
        if likely and not await asyncio.to_thread(changes_a_large_test_file, self._change):
            return [likely]
        return list(filter(None, [await self._changed(job, after), likely]))

    async def on_old_and_new_code(self, job: Job, few: Job) -> tuple[Run, Run] | None:
        """None if they are slow. The first run lacks its new failures that do not repeat."""
        trees = (self._change.tests_alone, self._change.head)
        old, new = await together(self._run(job, few, tree) for tree in trees)
        return (await self._settled(few, trees[0], old, new), new) if old and new else None

    async def failure(self, job: Job, *, beside_whole: bool) -> Observations | None:
        """The runs of the likely tests, if they fail and the whole check probably would too."""
        head = self._change.head
        if seen := await self.first_failure(job, beside_whole=beside_whole):
            return seen
        self._first_passed[job].set()
        if beside_whole:
            await self.until_slow(job)
        after = None if self._scheduler.ended(job, head) else await self.run(job, head)
        few = self._narrowed.get(job)
        seen = await self._failure(job, few, after) if few else None
        if seen and after and beside_whole:
            # Nothing may be known yet of the whole check, which could be about to end.
            await self.until_slow(job, _SPEED_UP * after.result.seconds)
        return seen

    async def first_failure(self, job: Job, *, beside_whole: bool) -> Observations | None:
        """The same, of only the quickest tests that run the edited functions."""
        head, first = self._change.head, await self._first_tests(job)
        if not first or self._scheduler.ended(job, head):
            return None
        # Where runs may overlap, the one that a failure will be compared with begins at once.
        trees = (head, self._change.base) if beside_whole else (head,)
        started = [asyncio.create_task(self._run(job, first.job, tree)) for tree in trees]
        try:
            return await self._failure(job, first.job, await started[0])
        finally:
            await end(*started)

    async def _failure(self, job: Job, few: Job, after: Run | None) -> Observations | None:
        change = self._change
        if not (after and named(list(after.result.failures), after)):
            return None
        if not (before := await self._run(job, few, change.base)):
            return None
        # So many tests do not fail together by chance, and this is no final verdict.
        if len({each.test.family for each in new_failures(after, before)}) <= Purpose.EVIDENCE:
            after = await self._settled(few, change.head, after, before)
        if not _would_fail_in_whole(after, before, await self._whole_before(job, after, before)):
            return None
        checks = (CheckRuns(after, before=before),)
        return Observations(change.head.fingerprint, checks, is_partial=True)

    async def _whole_before(self, job: Job, after: Run, before: Run) -> Run | None:
        """The baseline. One that is under way is awaited if only it can tell, as it ends first."""
        base, scheduler = self._change.base, self._scheduler
        is_old = after.result.failures and not _would_fail_in_whole(after, before, None)
        if is_old and scheduler.took(job, base) > scheduler.took(job, self._change.head):
            return await scheduler.run(job, base, Priority.BASELINE)
        return scheduler.ended(job, base)

    async def _run(self, job: Job, few: Job, tree: Snapshot) -> Run | None:
        def limit() -> float:
            return max(runs.SLOW_SECONDS, self._seconds(job) / _SPEED_UP)

        priority = Priority.BASELINE if tree is self._change.base else Priority.VERDICT
        run = await self._scheduler.run_within(few, tree, priority, limit)
        return None if run is None or run.doubt else run

    async def _settled(self, few: Job, tree: Snapshot, run: Run, against: Run) -> Run:
        if not new_failures(run, against):
            return run
        return await self._repeats.settled(few, tree, run, Purpose.EVIDENCE, against, whole=False)

    async def _few(self, job: Job) -> Job | None:
        if await job.sharing() is Sharing.SERVICES:
            return None
        if job not in self._narrowed and self._seconds(job) >= runs.SLOW_SECONDS:
            change, first = self._change, await self._first_tests(job)
            tests = self._lately_failed(job)
            if first:
                changed = filter(change.guard.is_test, sorted(change.paths))
                tests += [*filter(change.view.text, changed), *first.all]
            else:
                tests += await asyncio.to_thread(likely_files, change, change.paths)
            self._narrowed[job] = await self._jobs.narrowed(job, tests)
        return self._narrowed.get(job)

    async def _changed(self, job: Job, after: Run) -> Job | None:
        if await job.sharing() is Sharing.SERVICES or self._seconds(job) < runs.SLOW_SECONDS:
            return None
        tests = await asyncio.to_thread(changed_tests, self._change, after.result)
        return await self._jobs.narrowed(job, tests) if 0 < len(tests) <= _MOST_BY_NAME else None

    def _lately_failed(self, job: Job) -> list[str]:
        before = self._scheduler.ended(job, self._change.base)
        return [*self._failed, *map(str, failing_tests(before))][:_MOST]

    def _seconds(self, job: Job) -> float:
        trees, first = (self._change.base, self._change.head), self._first.get(job)
        known = first.suite_seconds if first else 0
        return max(known, *(self._scheduler.took(job, tree) for tree in trees))


def _would_fail_in_whole(after: Run, before: Run, whole_before: Run | None) -> bool:
    """Some tests fail whenever they are run without the others, and that must not be reported.

    So a test that fails alone on the baseline too must have failed there just as in the whole run.
    Until that has ended, it is enough that the change alters how it fails.
    """
    alone = {each.test: each.message for each in before.result.failures}
    whole = {each.test: each.message for each in (whole_before or before).result.failures}

    def counts(failure: Failure) -> bool:
        if failure.test not in alone:
            return True
        if whole_before:
            return whole.get(failure.test) == alone[failure.test]
        return failure.message != alone[failure.test]

    return any(map(counts, named(list(after.result.failures), after)))


def failing_tests(run: Run | None) -> list[TestId]:
    return (
        [each.test for each in run.result.failures if each.test in run.result.tests] if run else []
    )
