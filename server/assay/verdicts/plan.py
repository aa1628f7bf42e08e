"""Which runs one verdict needs. The plan asks the scheduler for them, and judges nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeVar

from assay.ecosystems.base.results import Failure
from assay.system.background import together
from assay.verdicts import judge
from assay.verdicts.built_files import built_since_change
from assay.verdicts.change import Change
from assay.verdicts.comparer import Comparer
from assay.verdicts.comparison import named, new_failures
from assay.verdicts.doubts import broken_without, is_known_by_exit_status, unexplained_skips
from assay.verdicts.flaky.repeats import Purpose
from assay.verdicts.guards.lowered_checks import lowered
from assay.verdicts.jobs import Jobs
from assay.verdicts.likely_tests import LikelyTests
from assay.verdicts.observations import CheckRuns, Observations
from assay.verdicts.runs import Job, Run
from assay.verdicts.scheduler import Priority, Scheduler
from assay.verdicts.skips import source_can_skip
from assay.verdicts.targets import is_known
from assay.verdicts.unread import needs_broken_run, readers
from assay.workspace.snapshot import Snapshot

T = TypeVar("T")


class Plan:
    def __init__(
        self,
        scheduler: Scheduler,
        jobs: Jobs,
        change: Change,
        likely: LikelyTests,
        comparer: Comparer,
    ) -> None:
        self._scheduler, self._jobs, self._change, self._likely = scheduler, jobs, change, likely
        self._requirements, self._facts, self._comparer = jobs.requirements, change.facts, comparer
        self._run = comparer.run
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
            await self._find_readers()
            await self._leave_out_builds()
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
            started.append(self._likely.start_new_tests(job))
        # Errors are ignored here, because `observe` hits them again and reports them.
        await asyncio.gather(*started, return_exceptions=True)

    @property
    def _commands(self) -> list[Job]:
        return [job for job in self.runs if job.check]

    async def _ask(self, question: Callable[[Observations], T]) -> T:
        return await asyncio.to_thread(question, self.observations)

    def _note(self, job: Job, **more: Any) -> None:
        self.runs[job] = replace(self.runs[job], **more)

    async def _run_unless_hanging(
        self, job: Job, tree: Snapshot, may_give_up: Callable[[], bool] = lambda: True
    ) -> Run | None:
        """Run `job`, and repeat it if it has failures that the draft's run lacks."""
        after = self.runs[job].after
        run = await self._comparer.run_unless_hanging(job, tree, after, may_give_up)
        if run and new_failures(run, after):
            run = await self._comparer.repeats.settled(job, tree, run, Purpose.EVIDENCE, after)
        return run

    async def _compare(self, jobs: list[Job]) -> None:
        self.runs |= zip(jobs, await together(map(self._comparer.compare, jobs)), strict=True)

    async def _find_readers(self) -> None:
        if await self._ask(needs_broken_run):
            tree = await asyncio.to_thread(self._change.with_broken_code)
            wanted = [check.name for check in readers(self.observations)]
            for job in (job for job in tuple(self.runs) if job.name in wanted):
                self._note(job, with_broken_code=await self._run(job, tree))

    async def _leave_out_builds(self) -> None:
        """An old failure may come from the user's own build of the change."""
        if failing := [job for job in self._commands if not self.runs[job].after.passed]:
            built = await asyncio.to_thread(built_since_change, self._change.head)
            self._facts = replace(self._facts, built=built)
            for job in failing if built else ():
                tree = self._change.base_without(built)
                self._note(job, before_builds=await self._run(job, tree))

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
        await self._run_without(every, self._commands)
        nameless = [job for job in self._commands if _names_no_tests(self.runs[job].after)]
        await self._run_without(self._facts.removals, nameless)
        await asyncio.to_thread(self._read_test_facts)
        if not any(broken_without(each, every, self._facts) for each in self.runs.values()):
            await self._run_without(self._facts.configuration, self._commands)

    async def _run_without(self, hunks: frozenset[str], jobs: list[Job]) -> None:
        if not (hunks and jobs):
            return
        tree = await asyncio.to_thread(self._change.view.snapshot, hunks)

        async def note(job: Job) -> None:
            run = await self._run_unless_hanging(job, tree)
            if run is None and not self._facts.flagged:
                # Tests that were only added seldom end a hang, so it may have been chance.
                run = await self._run(job, tree)
            self._note_flaky(job, run)
            self._note(job, without={**self.runs[job].without, hunks: run})

        await together(map(note, jobs))

    def _note_flaky(self, job: Job, run: Run | None) -> None:
        self._note(job, flaky=self.runs[job].flaky.union(run.flaky if run else ()))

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
        for narrowed in await self._likely.new_tests(job, after):
            if not (pair := await self._likely.on_old_and_new_code(job, narrowed)):
                continue
            few, with_change = pair
            self._note_flaky(job, few)
            if self._are_evidence(job, named(new_failures(few, with_change), few)):
                return True
            added = after.result.tests.keys() - (before.result.tests if before else ())
            covered = added and added <= few.result.tests.keys() and not change.guard.flagged
            if few.passed and covered and not is_required:
                return False
        run = await self._run_unless_hanging(job, change.tests_alone, lambda: not is_required)
        self._note_flaky(job, run)
        return run is None or self._are_evidence(job, new_failures(run, after))

    def _are_evidence(self, job: Job, failures: list[Failure]) -> bool:
        tests = {failure.test for failure in failures} - self.runs[job].flaky
        tests -= self._comparer.memory.among(tests)
        self._note(job, new_failures_before=tuple(each for each in failures if each.test in tests))
        return bool(tests)


def _names_no_tests(run: Run) -> bool:
    return is_known_by_exit_status(run) and not run.only_lints


def _needs_new_tests_on_baseline(seen: Observations) -> bool:
    changes_tests = seen.change is not None and seen.change.changes_tests
    return changes_tests and judge.passes(seen) and not judge.fixes_a_failure(seen)
