"""The jobs that a task's requirements ask for."""

import asyncio
import posixpath
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from assay.ecosystems.base.coverage import EVERY_FUNCTION
from assay.ecosystems.selection import select
from assay.sandbox.isolation import Isolation
from assay.verdicts.case_job import case_job
from assay.verdicts.change import Change
from assay.verdicts.check_job import check_job
from assay.verdicts.evaluator_job import evaluator_job
from assay.verdicts.requirements import Requirements
from assay.verdicts.runs import Job, Run, Started
from assay.verdicts.scheduler import Scheduler
from assay.verdicts.targets import EVERY_FAILURE
from assay.workspace.patterns import matcher
from assay.workspace.snapshot import Snapshot


class Jobs:
    def __init__(
        self, requirements: Requirements, root: Path, isolation: Isolation, scheduler: Scheduler
    ) -> None:
        self.requirements, self._began = requirements, time.monotonic()
        self._root, self._isolation, self._scheduler = root, isolation, scheduler
        self.all = [self._own(check_job(isolation, c, scheduler)) for c in requirements.checks]
        """The checks, and the cases as one more."""
        if requirements.cases:
            self.all.append(self._own(case_job(isolation, requirements.cases)))

    def concerned(self, change: Change) -> list[Job]:
        """All but the checks of which the change touches neither the `paths` nor a dependency."""

        def is_concerned(job: Job) -> bool:
            if not job.check or not job.check.paths or EVERY_FAILURE in self.requirements.targets:
                return True
            is_dependent = posixpath.normpath(job.check.cwd) in change.dependents
            return is_dependent or any(map(matcher(job.check.paths), change.paths))

        return list(filter(is_concerned, self.all))

    def evaluators(self, changed: Collection[str]) -> list[Job]:
        evaluator = self.requirements.evaluator
        return [] if evaluator is None else [evaluator_job(evaluator, changed, self)]

    async def narrowed(
        self, job: Job, tests: Sequence[str], traced: tuple[str, ...] | None = None
    ) -> Job | None:
        """A job that runs only `tests`, or None if it cannot run any of them alone.

        With `traced`, it sees which of them run those files.
        """
        if job.check and (only := await asyncio.to_thread(select, job.check, tests, self._root)):
            return self._own(check_job(self._isolation, job.check, self._scheduler, only, traced))
        return None

    def traced(self, job: Job, paths: Collection[str], is_slow: Callable[[], bool]) -> Job:
        """The same check, made to see which tests run `paths`.

        If it `is_slow` by the time that it starts, every function is worth tracing too.
        """
        assert job.check is not None
        mapping = replace(job.check, env={**job.check.env, EVERY_FUNCTION: "1"})
        plain, whole = (
            check_job(self._isolation, each, self._scheduler, traced=tuple(sorted(paths)))
            for each in (job.check, mapping)
        )

        def execute(tree: Snapshot, started: Started) -> Awaitable[Run]:
            return (whole if is_slow() else plain).execute(tree, started)

        return self._own(replace(plain, execute=execute))

    def _own(self, job: Job) -> Job:
        return replace(job, since=self._began)
