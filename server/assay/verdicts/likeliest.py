"""Running first those tests of a slow check that a change is likeliest to break."""

import asyncio
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import PurePosixPath

from assay.config.settings import Check
from assay.runners.selection import narrowed
from assay.sandbox.policy.policy import Sharing
from assay.verdicts.change import Change
from assay.verdicts.comparison import marked, named, new_failures
from assay.verdicts.scheduler import Job, Run, Scheduler, end
from assay.verdicts.verdict import Verdict, VerdictStatus
from assay.workspace.snapshot import Snapshot

SLOW_SECONDS = 3.0
"""A quicker check is mostly its start-up, so a few of its tests would be no sooner done."""
_HEAD_START = 3
"""A few tests speak for a check only if the whole takes this many times as long as they do."""
_MOST = 20
_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs)$")
_NAMED_BY_FOLDER = ("__init__", "index", "mod")


def likely_files(change: Change, paths: Collection[str]) -> tuple[str, ...]:
    """The test files that have changed, then those named after `paths`, or else that name them."""
    guard, sources = change.guard, map(PurePosixPath, filter(_CODE.search, paths))
    stems = {
        (path.parent.name if path.stem in _NAMED_BY_FOLDER else path.stem).strip("_")
        for path in sources
        if not guard.is_test(str(path))
    } - {""}
    files = sorted(filter(_CODE.search, change.paths.union(change.head.files)))
    tests = list(filter(guard.is_test, files))
    found = [path for path in tests if path in change.paths]
    for stem in sorted(stems):
        name = re.compile(rf"(?<![a-z]){re.escape(stem)}s?(?![a-z])", re.IGNORECASE)
        found += [path for path in tests if name.search(PurePosixPath(path).stem)] or [
            path for path in tests if name.search(change.view.text(path) or "")
        ]
    return tuple(filter(change.view.text, list(dict.fromkeys(found))[:_MOST]))


class Likeliest:
    def __init__(
        self,
        scheduler: Scheduler,
        change: Change,
        job_for: Callable[[Check], Job],
        failed: Sequence[str],
    ) -> None:
        """`failed` are tests that have failed lately, or that the task must make pass."""
        self._scheduler, self._change, self._job_for, self._failed = (
            scheduler,
            change,
            job_for,
            failed,
        )
        self._parts: dict[Job, Job | None] = {}

    async def until_slow(self, job: Job, seconds: float = SLOW_SECONDS) -> None:
        """Returns once a run of `job` has been seen to take that long, which may be never."""
        while (left := seconds - self._seconds(job)) > 0:  # noqa: ASYNC110
            await asyncio.sleep(max(left, 0.1))

    async def run(self, job: Job, tree: Snapshot) -> Run | None:
        """Those tests of `job`. None if it is quick, has none, or they are slow themselves."""
        if not (part := await self._part(job)):
            return None
        scheduler = self._scheduler
        running = asyncio.create_task(
            scheduler.run(part, tree, is_baseline=tree is self._change.base)
        )
        try:
            while not running.done():
                if scheduler.took(part, tree) > max(SLOW_SECONDS, self._seconds(job) / _HEAD_START):
                    self._parts[job] = None
                    return None
                await asyncio.wait([running], timeout=0.25)
            return None if running.result().doubt else running.result()
        finally:
            await end(running)

    async def failure(self, job: Job, *, beside_whole: bool = True) -> Verdict | None:
        """A partial verdict, if they fail and the whole check probably would."""
        scheduler, change = self._scheduler, self._change
        after = None if scheduler.known(job, change.head) else await self.run(job, change.head)
        if not (after and (failures := named(list(after.result.failures), after))):
            return None
        if not (before := await self.run(job, change.base)):
            return None
        if whole := scheduler.kept(job, change.base):
            # Some tests fail whenever they are run without the others.
            loners = {each.id for each in new_failures(before, whole)}
            if all(each.id in loners for each in failures):
                return None
        if beside_whole:
            await self.until_slow(job, _HEAD_START * after.result.seconds)
        result = marked(after, before)
        reason = f"Only the likeliest tests ran, and some fail. {job.name}: {result.summary}."
        status = VerdictStatus.FAILED
        return Verdict(status, change.head.fingerprint, reason, (result,), partial=True)

    async def _part(self, job: Job) -> Job | None:
        if await job.sharing() is Sharing.SERVICES:
            return None
        if job not in self._parts and job.check and self._seconds(job) >= SLOW_SECONDS:
            change, before = self._change, self._scheduler.kept(job, self._change.base)
            tests = [*self._failed, *failing_tests(before)][:_MOST]
            tests += await asyncio.to_thread(likely_files, change, change.paths)
            check = await asyncio.to_thread(narrowed, job.check, tests, change.head.root)
            self._parts[job] = self._job_for(check) if check else None
        return self._parts.get(job)

    def _seconds(self, job: Job) -> float:
        return max(
            self._scheduler.took(job, tree) for tree in (self._change.base, self._change.head)
        )


def failing_tests(run: Run | None) -> list[str]:
    return [each.id for each in run.result.failures if each.id in run.result.tests] if run else []
