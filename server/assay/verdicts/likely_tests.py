"""Running first those tests of a slow check that a change is likeliest to break."""

import asyncio
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from assay.core.ids import TestId
from assay.ecosystems.base.results import Failure
from assay.sandbox.policy.policy import Sharing
from assay.verdicts import runs
from assay.verdicts.change import Change
from assay.verdicts.comparison import named, new_failures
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
        change: Change,
        failed: Sequence[str],
        repeats: Repeats,
    ) -> None:
        """`failed` are tests that have failed lately, or that the task must make pass."""
        self._scheduler, self._jobs, self._change, self._failed = scheduler, jobs, change, failed
        self._repeats = repeats
        self._narrowed: dict[Job, Job | None] = {}

    async def until_slow(self, job: Job, seconds: float = 0) -> None:
        """Returns once a run of `job` has been seen to take that long, which may be never."""
        while (left := (seconds or runs.SLOW_SECONDS) - self._seconds(job)) > 0:  # noqa: ASYNC110
            await asyncio.sleep(max(left, 0.1))

    async def run(self, job: Job, tree: Snapshot) -> Run | None:
        """Run the likely tests of `job`.

        None if the check is quick, has no likely tests, or they are slow themselves.
        """
        if not (few := await self._few(job)):
            return None

        def limit() -> float:
            return max(runs.SLOW_SECONDS, self._seconds(job) / _SPEED_UP)

        priority = Priority.BASELINE if tree is self._change.base else Priority.VERDICT
        if (run := await self._scheduler.run_within(few, tree, priority, limit)) is None:
            self._narrowed[job] = None
        return None if run is None or run.doubt else run

    async def settled(self, job: Job, tree: Snapshot, run: Run, against: Run) -> Run:
        """A run of the likely tests, without its new failures that do not repeat."""
        if (few := self._narrowed.get(job)) and new_failures(run, against):
            return await self._repeats.settled(
                few, tree, run, Purpose.EVIDENCE, against, whole=False
            )
        return run

    async def failure(self, job: Job, *, beside_whole: bool) -> Observations | None:
        """The runs of the likely tests, if they fail and the whole check probably would too."""
        scheduler, change = self._scheduler, self._change
        if beside_whole:
            await self.until_slow(job)
        after = None if scheduler.ended(job, change.head) else await self.run(job, change.head)
        if not (after and named(list(after.result.failures), after)):
            return None
        if not (before := await self.run(job, change.base)):
            return None
        after = await self.settled(job, change.head, after, before)
        if not _would_fail_in_whole(after, before, scheduler.ended(job, change.base)):
            return None
        if beside_whole:
            await self.until_slow(job, _SPEED_UP * after.result.seconds)
        checks = (CheckRuns(after, before=before),)
        return Observations(change.head.fingerprint, checks, is_partial=True)

    async def _few(self, job: Job) -> Job | None:
        if await job.sharing() is Sharing.SERVICES:
            return None
        if job not in self._narrowed and self._seconds(job) >= runs.SLOW_SECONDS:
            change, before = self._change, self._scheduler.ended(job, self._change.base)
            tests = [*self._failed, *map(str, failing_tests(before))][:_MOST]
            tests += await asyncio.to_thread(likely_files, change, change.paths)
            self._narrowed[job] = await self._jobs.narrowed(job, tests)
        return self._narrowed.get(job)

    def _seconds(self, job: Job) -> float:
        trees = (self._change.base, self._change.head)
        return max(self._scheduler.took(job, tree) for tree in trees)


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
