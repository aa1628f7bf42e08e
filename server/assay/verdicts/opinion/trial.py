"""Running a second opinion's tests on the base, and those that fail there on the change."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import replace

from assay.core.ids import TestId
from assay.core.text import count, one_line
from assay.ecosystems.base.results import Failure
from assay.sandbox.stand_in import StandInIsolation
from assay.system.background import together
from assay.verdicts.change import Change
from assay.verdicts.flaky.merging import failing, may_be_chance, passed_in
from assay.verdicts.flaky.repeats import repeat_of
from assay.verdicts.jobs import Jobs
from assay.verdicts.opinion.causes import Cause, cause_of, is_named_in
from assay.verdicts.opinion.records import Opinion, OpinionStatus, WrittenTests
from assay.verdicts.runs import SLOW_SECONDS, Job, Run, patience
from assay.verdicts.scheduler import Priority, Scheduler
from assay.verdicts.verdict import CheckStatus
from assay.workspace.patches import files_patch
from assay.workspace.snapshot import Content, Snapshot

_REPEATS, _REPEATS_IF_SLOW = 4, 2
_NAMED = 3
_BUILD_SECONDS = 40
"""The copy of the base may have to be built from nothing."""
TIMED_OUT = TestId("The run")
"""Stands among the written tests for one that did not end."""

_Results = dict[TestId, tuple[Failure, Cause] | None]
"""What became of each kept test on the change. None stands for a pass."""


class Trial:
    """Its runs have the lowest priority, so any run for a verdict goes first."""

    def __init__(self, scheduler: Scheduler, jobs: Jobs, change: Change) -> None:
        self._scheduler, self._jobs, self.change = scheduler, jobs, change

    async def on_base(self, tests: Sequence[WrittenTests]) -> dict[TestId, Failure | None]:
        """The failure of each written test without the change, or None for a pass."""
        return await self._endings(await self._jobs_for(tests), self._trees(tests)[0], tests)

    async def on_stand_in(
        self, isolation: StandInIsolation, tests: Sequence[WrittenTests]
    ) -> dict[TestId, Failure | None]:
        """The same where the change is out of sight, so without checks that reach any further."""
        base, _ = self._trees(tests)
        tree = replace(base, changes={each.path: base.changes[each.path] for each in tests})
        jobs = Jobs(self._jobs.requirements, base.root, isolation, self._scheduler)
        confined = [
            job
            for job in await self._jobs_for(tests, jobs)
            if job.check and not (job.check.network or job.check.writable or job.check.readable)
        ]
        return await self._endings(confined, tree, tests)

    async def _endings(
        self, jobs: Sequence[Job], tree: Snapshot, tests: Sequence[WrittenTests]
    ) -> dict[TestId, Failure | None]:
        found: dict[TestId, Failure | None] = {}
        for job in jobs:
            run = await self._run(job, tree)
            found |= {t: None for t in run.result.tests if _is_own(t, tests) and passed_in(run, t)}
            found |= {each.test: each for each in _own_failures(run, tests)}
            if run.result.status is CheckStatus.TIMEOUT:
                found[TIMED_OUT] = Failure(TIMED_OUT, run.result.summary)
        return found

    async def opinion(self, tests: Sequence[WrittenTests], task: str) -> Opinion:
        base, head = self._trees(tests)
        results: _Results = {}
        for job in await self._jobs_for(tests):
            results |= await self._compare(job, base, head, tests, task)
        diff = await asyncio.to_thread(files_patch, head.root, map(_contents, tests))
        found = _concluded(results)
        fingerprint = self.change.head.fingerprint
        return replace(found, fingerprint=fingerprint, tests=tuple(tests), diff=diff, task=task)

    async def _compare(
        self, job: Job, base: Snapshot, head: Snapshot, tests: Sequence[WrittenTests], task: str
    ) -> _Results:
        before = await self._run(job, base)
        if before.doubt or not (failed := _own_failures(before, tests)):
            return {}
        after = await self._run(job, head)
        if after.doubt:
            return {}
        kept = {failure.test for failure in failed}
        if any(failure.did_not_load for failure in failed):
            # Tests of a new function cannot even be loaded without it.
            unrun = (test for test in after.result.tests if test not in before.result.tests)
            kept |= {test for test in unrun if _is_own(test, tests)}
        sources = await asyncio.to_thread(self._sources)
        results: _Results = {
            t: None for t in kept if t in after.result.tests and passed_in(after, t)
        }
        for failure in _own_failures(after, tests):
            if failure.test in kept:
                results[failure.test] = failure, cause_of(failure, task, sources)
        real = [each[0] for each in results.values() if each and each[1] is Cause.BEHAVIOUR]
        suspects = [failure for failure in real if may_be_chance(after, [failure])]
        times = _REPEATS if after.result.seconds < SLOW_SECONDS else _REPEATS_IF_SLOW
        trees = [head] * times + [base] * (times // 2) if suspects else []
        runs = await together(self._run(repeat_of(job, n), tree) for n, tree in enumerate(trees))
        for failure in suspects:
            test = failure.test
            is_steady = all(test in failing(run) for run in runs[:times])
            if not is_steady or any(passed_in(run, test) for run in runs[times:]):
                results[test] = failure, Cause.FLAKY
        return results

    def _sources(self) -> list[str]:
        paths = self.change.paths.union(self.change.head.files)
        return [path for path in paths if not self.change.guard.is_test(path)]

    def _trees(self, tests: Sequence[WrittenTests]) -> tuple[Snapshot, Snapshot]:
        """The base and the head, each with the written files in place of its own."""
        files = {path: new for path, _, new in map(_contents, tests)}
        digest = hashlib.sha256(ascii(files).encode()).hexdigest()
        base, head = (
            replace(t, fingerprint=f"{t.fingerprint}/{digest}", changes={**t.changes, **files})
            for t in (self.change.base, self.change.head)
        )
        return base, head

    async def _jobs_for(self, tests: Sequence[WrittenTests], of: Jobs | None = None) -> list[Job]:
        """Each check, on those files alone if it can be."""
        paths, jobs = [each.path for each in tests], of or self._jobs
        limited = [self._impatient(job) for job in jobs.all if job.check]
        return [await jobs.narrowed(job, paths) or job for job in limited]

    def _impatient(self, job: Job) -> Job:
        """A written test may never end, and must not use up the check's whole timeout."""
        took = max(self._scheduler.took(each, self.change.head) for each in self._jobs.all)
        if not (job.check and took):
            return job
        timeout = min(job.check.timeout, _BUILD_SECONDS + patience(took))
        return replace(job, check=replace(job.check, timeout=timeout))

    async def _run(self, job: Job, tree: Snapshot) -> Run:
        return await self._scheduler.run(job, tree, Priority.EVIDENCE)


def _is_own(test: TestId, tests: Sequence[WrittenTests]) -> bool:
    """Whether the second conversation wrote this test, and not just another in its file."""
    return any(
        (test.file == each.path and each.old is None)
        or (test.file in (None, each.path) and is_named_in(each.added, test.name))
        for each in tests
    )


def _own_failures(run: Run, tests: Sequence[WrittenTests]) -> list[Failure]:
    """Those of the written tests, and the errors that keep their files from loading or building."""
    paths, found = {each.path for each in tests}, []
    for failure in () if run.only_lints else run.result.failures:
        if failure.did_not_load:
            said = f"{failure.id} {failure.path} {failure.detail}"
            found += [failure] if any(path.rpartition("/")[2] in said for path in paths) else []
        elif failure.test in run.result.tests:
            found += [failure] if _is_own(failure.test, tests) else []
        elif failure.path in paths:
            found.append(replace(failure, did_not_load=True))
    return found


def _contents(file: WrittenTests) -> tuple[str, Content | None, Content]:
    old = None if file.old is None else Content(file.old.encode(errors="replace"))
    return file.path, old, Content(file.new.encode(errors="replace"))


def _concluded(results: _Results) -> Opinion:
    found = [each for _, each in sorted(results.items(), key=lambda item: item[0].text) if each]
    failures = tuple(failure for failure, cause in found if cause is Cause.BEHAVIOUR)
    aside = [f"{one_line(f.test.title)} {why}" for f, why in found if why is not Cause.BEHAVIOUR]
    passes = len(results) - len(found)
    more = f"; and {len(aside) - _NAMED} more" if aside[_NAMED:] else ""
    note = f" Not counted: {'; '.join(aside[:_NAMED])}{more}." if aside else ""
    tests = count(passes + len(failures), "independent test")
    if failures:
        reason = f"The change fails {len(failures)} of {tests}.{note}"
        return Opinion(OpinionStatus.DISAGREES, reason, failures=failures)
    if passes:
        return Opinion(
            OpinionStatus.AGREES, f"The change passes {tests} that the base fails.{note}"
        )
    reason = "No test that it wrote says anything about the change."
    note = note or " The checks named none that fails on the base and runs on the change."
    return Opinion(OpinionStatus.UNKNOWN, reason + note)
