"""Which runs one verdict needs. The plan asks the scheduler for them, and judges nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from assay.draft.hunk import Kind
from assay.ecosystems.base.results import TestStatus
from assay.system.background import end
from assay.verdicts import judge
from assay.verdicts.change import Change
from assay.verdicts.comparison import named, new_failures
from assay.verdicts.doubts import broken_without, is_known_by_exit_status, unexplained_skips
from assay.verdicts.guards.lowered_checks import lowered
from assay.verdicts.jobs import Jobs
from assay.verdicts.likely_tests import LikelyTests
from assay.verdicts.observations import CheckRuns, Observations
from assay.verdicts.runs import Job, Run, patience
from assay.verdicts.scheduler import Priority, Scheduler
from assay.verdicts.skips import ran_all_declared, source_can_skip
from assay.verdicts.targets import is_known
from assay.workspace.snapshot import Snapshot

T = TypeVar("T")


class Plan:
    def __init__(
        self, scheduler: Scheduler, jobs: Jobs, change: Change, likely: LikelyTests
    ) -> None:
        self._scheduler, self._jobs, self._change, self._likely = scheduler, jobs, change, likely
        self._requirements, self._facts = jobs.requirements, change.facts
        self.runs: dict[Job, CheckRuns] = {}

    @property
    def observations(self) -> Observations:
        not_run = tuple(job.name for job in self._jobs.all if job not in self.runs)
        checks, fingerprint = tuple(self.runs.values()), self._change.head.fingerprint
        return Observations(fingerprint, checks, self._requirements, self._facts, not_run)

    async def observe(self) -> Observations:
        """Raises SetupError if a program is missing both with and without the change."""
        await self._compare(self._jobs.concerned(self._change))
        if not all(is_known(target, self.runs.values()) for target in self._requirements.targets):
            await self._compare([job for job in self._jobs.all if job not in self.runs])
        for job in self._jobs.evaluators(self._change.paths):
            self.runs[job] = CheckRuns(await self._run(job, self._change.head), is_command=False)
        if await self._ask(judge.finds_no_fault):
            await self._mark_exits()
            if not self._requirements.allow_test_changes:
                await self._undo_test_changes()
        if await self._ask(_needs_new_tests_on_baseline):
            for job in self._commands:
                if await self._new_tests_fail(job):
                    self._note(job, new_tests_fail_before=True)
                    break
        if to_agree := (await self._ask(judge.judge)).to_agree:
            digests = await asyncio.to_thread(self._change.digests, to_agree.files)
            self._facts = replace(self._facts, digests=digests)
        return self.observations

    async def look_ahead(self, job: Job) -> None:
        """Once a check proves slow, start beside it the further runs that a pass would need."""
        change = self._change
        await self._likely.until_slow(job)
        trees = await asyncio.to_thread(change.without_test_changes)
        started: list[Awaitable[object]] = [
            self._scheduler.run(job, t, Priority.EARLY) for t in trees
        ]
        if change.facts.changes_tests:
            started += [self._likely.run(job, tree) for tree in (change.head, change.tests_alone)]
        # Errors are ignored here, because `observe` hits them again and reports them.
        await asyncio.gather(*started, return_exceptions=True)

    @property
    def _commands(self) -> list[Job]:
        return [job for job in self.runs if job.check]

    async def _ask(self, question: Callable[[Observations], T]) -> T:
        return await asyncio.to_thread(question, self.observations)

    def _note(self, job: Job, **more: Any) -> None:
        self.runs[job] = replace(self.runs[job], **more)

    async def _run(self, job: Job, tree: Snapshot) -> Run:
        priority = Priority.BASELINE if tree is self._change.base else Priority.VERDICT
        return await self._scheduler.run(job, tree, priority)

    async def _run_unless_hanging(
        self, job: Job, tree: Snapshot, may_give_up: Callable[[], bool] = lambda: True
    ) -> Run | None:
        """Run `job`, or return None if it takes far longer than it did on the draft.

        It is abandoned only if `may_give_up`, called in a thread, returns True.
        """
        seconds = partial(patience, self.runs[job].after.result.seconds)
        running = asyncio.create_task(self._run(job, tree))
        try:
            hangs = await self._scheduler.outlasts(running, job, tree, seconds)
            return None if hangs and await asyncio.to_thread(may_give_up) else await running
        finally:
            await end(running)

    async def _compare(self, jobs: list[Job]) -> None:
        """Run `jobs` on the draft and on the baseline, side by side."""
        base = self._change.base

        async def baselines() -> None:
            for job in jobs:
                await self._run(job, base)

        beside = asyncio.create_task(baselines())
        try:
            for job in jobs:
                self.runs[job] = CheckRuns(await self._run(job, self._change.head), bool(job.check))
            for job in jobs:
                if (after := self.runs[job].after).doubt:
                    break
                before = await self._run_unless_hanging(
                    job, base, partial(self._can_do_without, job)
                )
                if before and self._scheduler.is_cached(job, base) and _excuses(before, after):
                    # It may have failed by chance, or while a service was down.
                    before = await self._scheduler.run(job, base)
                self._note(job, before=before, hangs_before=before is None)
                if before and before.missing and after.missing:
                    raise after.missing
        finally:
            await end(beside)

    def _can_do_without(self, job: Job) -> bool:
        """Whether the verdict can be given without waiting for this check's baseline."""
        after, change = self.runs[job].after, self._change
        if not after.passed:
            return True
        if self._requirements.require_tests:
            return False
        removes = any(hunk.kind in (Kind.DELETE, Kind.MOVE) for hunk in change.hunks)
        skips = after.unnamed_passes or TestStatus.SKIPPED in after.result.tests.values()
        may_lose_tests = removes or change.guard.flagged or skips
        return not job.check or (not may_lose_tests and ran_all_declared(change, after))

    async def _mark_exits(self) -> None:
        """Detect checks that pass only because the draft adds an `exit(0)`.

        This matters for checks that name no tests, and are judged by exit status alone.
        """
        tree, hunks = await asyncio.to_thread(self._change.with_marked_exits)
        self._facts = replace(self._facts, adds_exits=hunks)
        for job in self._commands if hunks else ():
            if is_known_by_exit_status(self.runs[job].after):
                self._note(job, with_marked_exits=await self._run(job, tree))

    async def _undo_test_changes(self) -> None:
        """Run the checks without the changes to tests, to see whether the result rests on them."""
        every = frozenset(self._facts.roles)
        await self._run_without(every)
        await asyncio.to_thread(self._read_test_facts)
        if not any(broken_without(each, every, self._facts) for each in self.runs.values()):
            await self._run_without(self._facts.configuration)

    async def _run_without(self, hunks: frozenset[str]) -> None:
        if not hunks:
            return
        tree = await asyncio.to_thread(self._change.view.snapshot, hunks)
        for job in self._commands:
            run = await self._run_unless_hanging(job, tree)
            if not self._facts.flagged and (run is None or new_failures(run, self.runs[job].after)):
                # Tests that were only added seldom fix another, so a flaky one is likelier.
                self._scheduler.forget(job, tree)
                run = await self._run(job, tree)
            self._note(job, without={**self.runs[job].without, hunks: run})

    def _read_test_facts(self) -> None:
        """These take reading many files, so each is found only where it could matter."""
        change, checks = self._change, self.runs.values()
        with_old_tests = [
            replace(check, after=run) for check in checks for run in check.without.values() if run
        ]
        has_skips = any(map(unexplained_skips, (*checks, *with_old_tests)))
        self._facts = replace(
            self._facts,
            base_has_tests=not with_old_tests or any(map(change.guard.is_test, change.base.files)),
            source_can_skip=has_skips and source_can_skip(change),
            lowered_checks=lowered(change.view, self._requirements),
        )

    async def _new_tests_fail(self, job: Job) -> bool:
        """Whether the draft's tests fail on the baseline's code.

        The likely tests are enough to decide if they fail, or if they include every new test.
        """
        change, after, before = self._change, self.runs[job].after, self.runs[job].before
        is_required = self._requirements.require_tests
        few = await self._likely.run(job, change.tests_alone)
        if few and (with_change := await self._likely.run(job, change.head)):
            if named(new_failures(few, with_change), few):
                return True
            added = after.result.tests.keys() - (before.result.tests if before else ())
            covered = added and added <= few.result.tests.keys() and not change.guard.flagged
            if few.passed and covered and not is_required:
                return False
        run = await self._run_unless_hanging(job, change.tests_alone, lambda: not is_required)
        return run is None or bool(new_failures(run, after))


def _excuses(before: Run, after: Run) -> bool:
    return len(new_failures(after, before)) < len(after.result.failures)


def _needs_new_tests_on_baseline(seen: Observations) -> bool:
    changes_tests = seen.change is not None and seen.change.changes_tests
    return changes_tests and judge.passes(seen) and not judge.fixes_a_failure(seen)
