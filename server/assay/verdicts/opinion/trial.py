"""Running a second opinion's tests on the base, and those that fail there on the change."""

import asyncio
import hashlib
from collections.abc import Callable, Collection, Sequence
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
from assay.verdicts.opinion.causes import Cause, Given, cause_of
from assay.verdicts.opinion.records import Opinion, OpinionStatus, WrittenTests
from assay.verdicts.opinion.written import is_named_in, is_own, own_failures
from assay.verdicts.runs import SLOW_SECONDS, Job, Run, patience
from assay.verdicts.scheduler import Priority, Scheduler
from assay.verdicts.verdict import CheckStatus
from assay.workspace.content import load
from assay.workspace.patches import files_patch
from assay.workspace.snapshot import Content, Snapshot
from assay.workspace.two_trees import UNREAD, on_disk

_REPEATS, _REPEATS_IF_SLOW = 4, 2
_NAMED = _RUN_ALONE = 3
_BUILD_SECONDS = 40
"""The copy of the base may have to be built from nothing."""
TIMED_OUT = TestId("The run")
"""Stands among the written tests for one that did not end."""
_NONE_RAN = (
    "The checks named none of its tests. They must run every test file, and their runner must "
    "name each test."
)

_Results = dict[TestId, tuple[Failure, Cause] | None]
"""What became of each kept test on the change. None stands for a pass."""


class Trial:
    """Its runs have the lowest priority, so any run for a verdict goes first."""

    def __init__(self, scheduler: Scheduler, jobs: Jobs, change: Change) -> None:
        self._scheduler, self._jobs, self.change = scheduler, jobs, change

    async def on_base(self, tests: Sequence[WrittenTests]) -> dict[TestId, Failure | None]:
        """The failure of each written test without the change, or None for a pass."""
        base = await asyncio.to_thread(self._with, tests, self.change.base)
        return await self._endings(await self._jobs_for(tests), base, tests)

    async def on_stand_in(
        self, isolation: StandInIsolation, tests: Sequence[WrittenTests]
    ) -> dict[TestId, Failure | None]:
        """The same where the change is out of sight, so without checks that reach any further."""
        base = await asyncio.to_thread(self._with, tests, self.change.base)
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
            found |= {t: None for t in run.result.tests if is_own(t, tests) and passed_in(run, t)}
            found |= {each.test: each for each in own_failures(run, tests)}
            if run.result.status is CheckStatus.TIMEOUT:
                found[TIMED_OUT] = Failure(TIMED_OUT, run.result.summary)
        return found

    async def opinion(
        self, tests: Sequence[WrittenTests], task: str, hide: Callable[[str], str]
    ) -> Opinion:
        """`hide` redacts secrets, which has to be done before any text is shortened."""
        base = await asyncio.to_thread(self._with, tests, self.change.base)
        head = await asyncio.to_thread(self._with, tests, self.change.head)
        given = Given(task, tests, await asyncio.to_thread(self._sources), self.base_has)
        results: _Results = {}
        none_counts = _NONE_RAN
        for job in await self._jobs_for(tests):
            before = await self._run(job, base)
            if not before.doubt and (failed := own_failures(before, tests)):
                results |= await self._compare(job, before, failed, (base, head), given)
            elif before.doubt or before.result.status is CheckStatus.TIMEOUT:
                none_counts = f"Without the change: {before.doubt or before.result.summary}"
            elif any(is_own(test, tests) for test in before.result.tests):
                none_counts = "None of its tests fails without the change."
        diff = await asyncio.to_thread(files_patch, head.root, map(self._contents, tests))
        found = _concluded(results, none_counts, hide)
        fingerprint = self.change.head.fingerprint
        found = replace(found, fingerprint=fingerprint, tests=tuple(tests), diff=diff, task=task)
        return found.redacted(hide)

    def base_has(self, name: str, paths: Collection[str] | None = None) -> bool:
        """Whether the old text of those files, or of any, has this name. It blocks."""
        paths = self.change.base.files if paths is None else paths
        return any(is_named_in(self.change.text_before(path), name) for path in paths)

    async def _compare(
        self,
        job: Job,
        before: Run,
        failed: Sequence[Failure],
        trees: tuple[Snapshot, Snapshot],
        given: Given,
    ) -> _Results:
        (base, head), tests, kept = trees, given.tests, {each.test: each for each in failed}
        head, after = await self._on_head(job, head, tests)
        failures = {} if after.doubt else {each.test: each for each in own_failures(after, tests)}
        unrun = [t for t in after.result.tests if t not in before.result.tests]
        unrun = [test for test in unrun if test in failures or is_own(test, tests)]
        if any(failure.did_not_load for failure in failed):
            # Tests of a new function cannot even be loaded without it.
            counted = {*kept, *unrun}
        else:
            # A crash on the base, such as a panic in Go, ends the run before the later tests.
            kept |= await self._alone(job, base, [test for test in unrun if test in failures])
            counted = set(kept)
        ran = {} if after.doubt else after.result.tests
        results: _Results = {t: None for t in counted if t in ran and passed_in(after, t)}
        for test, failure in failures.items():
            if test in counted or failure.did_not_load:
                cause = await asyncio.to_thread(cause_of, failure, given, kept.get(test))
                results[test] = failure, cause
        if not any(failure.did_not_load for failure in failures.values()):
            lost = (f for f in failed if not (f.test in ran or (f.did_not_load and ran)))
            results |= {failure.test: (failure, Cause.UNFINISHED) for failure in lost}
        return results | await self._flaky(job, after, results, base, head)

    async def _on_head(
        self, job: Job, head: Snapshot, tests: Sequence[WrittenTests]
    ) -> tuple[Snapshot, Run]:
        """The change's own tests are left out if they clash, as two of one name do in Go."""
        run, change = await self._run(job, head), self.change
        if change.facts.changes_tests and any(f.did_not_load for f in own_failures(run, tests)):
            in_tests = [hunk.id for hunk in change.hunks if change.guard.is_test(hunk.path)]
            tree = await asyncio.to_thread(lambda: self._with(tests, change.without(in_tests)))
            other = await self._run(job, tree)
            if other.ran and not any(f.did_not_load for f in own_failures(other, tests)):
                return tree, other
        return head, run

    async def _alone(
        self, job: Job, base: Snapshot, tests: Sequence[TestId]
    ) -> dict[TestId, Failure]:
        """Those of the first few tests that fail when they are run one by one."""
        found: dict[TestId, Failure] = {}
        for test in tests[:_RUN_ALONE]:
            if only := await self._jobs.narrowed(job, [test.text]):
                run = await self._run(only, base)
                found |= {
                    f.test: f for f in run.result.failures if f.test == test and not run.doubt
                }
        return found

    async def _flaky(
        self, job: Job, after: Run, results: _Results, base: Snapshot, head: Snapshot
    ) -> _Results:
        flaky: _Results = {}
        real = [each[0] for each in results.values() if each and each[1] is Cause.BEHAVIOUR]
        suspects = [failure for failure in real if may_be_chance(after, [failure])]
        times = _REPEATS if after.result.seconds < SLOW_SECONDS else _REPEATS_IF_SLOW
        trees = [head] * times + [base] * (times // 2) if suspects else []
        runs = await together(self._run(repeat_of(job, n), tree) for n, tree in enumerate(trees))
        for failure in suspects:
            test = failure.test
            is_steady = all(test in failing(run) for run in runs[:times])
            if not is_steady or any(passed_in(run, test) for run in runs[times:]):
                flaky[test] = failure, Cause.FLAKY
        return flaky

    def _sources(self) -> list[str]:
        paths = self.change.paths.union(self.change.head.files)
        return [path for path in paths if not self.change.guard.is_test(path)]

    def _with(self, tests: Sequence[WrittenTests], tree: Snapshot) -> Snapshot:
        """The tree with the written files in place of its own. It blocks."""
        files = {path: new for path, _, new in map(self._contents, tests)}
        fingerprint = f"{tree.fingerprint}/{hashlib.sha256(ascii(files).encode()).hexdigest()}"
        return replace(tree, fingerprint=fingerprint, changes={**tree.changes, **files})

    def _contents(self, file: WrittenTests) -> tuple[str, Content | None, Content]:
        """A file that the base has keeps its encoding and its mode. It blocks."""
        base, path = self.change.base, file.path
        old = base.changes[path] if path in base.changes else on_disk(base.root, path)
        if file.old is None or old is None or old is UNREAD:
            return path, None, Content(file.new.encode(errors="replace"))
        return path, old, old._replace(data=load(old.data)[1].encode_anyhow(file.new))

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


def _concluded(results: _Results, none_counts: str, hide: Callable[[str], str]) -> Opinion:
    found = [each for _, each in sorted(results.items(), key=lambda item: item[0].text) if each]
    failures = tuple(failure for failure, cause in found if cause is Cause.BEHAVIOUR)
    aside = [(f, why) for f, why in found if why is not Cause.BEHAVIOUR]
    aside.sort(key=lambda each: each[1] is not Cause.UNFINISHED)
    named = [*dict.fromkeys(f"{one_line(hide(_title(f)))} {why}" for f, why in aside)]
    passes = len(results) - len(found)
    more = f"; and {len(named) - _NAMED} more" if named[_NAMED:] else ""
    note = f" Not counted: {'; '.join(named[:_NAMED])}{more}." if named else ""
    tests = count(passes + len(failures), "independent test")
    if failures:
        reason = f"The change fails {len(failures)} of {tests}.{note}"
        return Opinion(OpinionStatus.DISAGREES, reason, failures=failures)
    if any(why is Cause.UNFINISHED for _, why in aside):
        reason = f"Its tests ended without the change, but hung or stopped early with it.{note}"
        return Opinion(OpinionStatus.UNKNOWN, reason)
    if passes:
        reason = f"The change passes {tests} that the base fails.{note}"
        return Opinion(OpinionStatus.AGREES, reason)
    reason = f"No test that it wrote says anything about the change.{note}" if note else none_counts
    return Opinion(OpinionStatus.UNKNOWN, reason)


def _title(failure: Failure) -> str:
    return (failure.did_not_load and failure.path) or failure.test.title
