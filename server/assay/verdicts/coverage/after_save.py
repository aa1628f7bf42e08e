"""Failures to show after a save, while a slow check has yet to run whole.

A failure is shown early only if it repeats, and if the same few tests do not have it at the last
commit, since some tests fail whenever they run without the others. Any other waits for the whole
check, so a doubt here costs only time.
"""

import asyncio
from collections.abc import Callable, Collection, Sequence, Set
from dataclasses import replace
from functools import partial

from assay.core.ids import TestId
from assay.ecosystems.base.results import Failure
from assay.sandbox.policy.policy import Sharing
from assay.system.background import end
from assay.verdicts.comparison import named
from assay.verdicts.coverage.first_tests import FirstTests, first_tests
from assay.verdicts.coverage.function_map import FunctionMap
from assay.verdicts.flaky.memory import FlakyMemory
from assay.verdicts.flaky.merging import failing, passed_in
from assay.verdicts.flaky.repeats import MAX_NAMED, Purpose, Repeats, repeat_of
from assay.verdicts.jobs import Jobs
from assay.verdicts.judge import judge
from assay.verdicts.observations import CheckRuns, Observations
from assay.verdicts.runs import Job, Run, patience
from assay.verdicts.scheduler import Priority, Scheduler
from assay.verdicts.verdict import Verdict
from assay.workspace.snapshot import Snapshot
from assay.workspace.view import View

LastCommit = Callable[[], Snapshot | None]
"""The files as they were committed, if they have been. It blocks."""


class AfterSave:
    def __init__(self, scheduler: Scheduler, jobs: Jobs, functions: FunctionMap) -> None:
        self._scheduler, self._jobs, self._functions = scheduler, jobs, functions
        self._repeated: dict[tuple[Job, str], Run] = {}
        """By check and fingerprint, the run whose failures were repeated."""

    async def first_failures(
        self, view: View, saved: Collection[str], known: Sequence[Failure], commit: LastCommit
    ) -> Verdict | None:
        """A partial verdict, if a test of the functions in `saved` fails and was not `known` to."""
        old, functions = [each.id for each in known][:MAX_NAMED], self._functions
        for job in self._jobs.all:
            if first := await first_tests(functions, self._jobs, job, view, saved, old):
                tree = await asyncio.to_thread(view.live)
                if run := await self._failure(job, first, tree, {f.test for f in known}, commit):
                    return judge(Observations(tree.fingerprint, (CheckRuns(run),), is_partial=True))
        return None

    def flaky(self, job: Job, tree: Snapshot, whole: Run) -> frozenset[TestId]:
        """The first tests that both failed and passed on `tree`, counting the `whole` check's run.

        They are not remembered: the change may have made them flaky, which its verdict must find.
        """
        if not (run := self._repeated.get((job, tree.fingerprint))):
            return frozenset()
        return run.flaky.union(test for test in failing(run) if passed_in(whole, test))

    async def _failure(
        self, job: Job, first: FirstTests, tree: Snapshot, known: Set[TestId], commit: LastCommit
    ) -> Run | None:
        few, memory = first.job, FlakyMemory(tree.root)
        limit = partial(patience, first.suite_seconds)
        run_on = partial(self._scheduler.run_within, priority=Priority.VERDICT, seconds=limit)

        async def failing_before() -> set[TestId]:
            base = await asyncio.to_thread(commit)
            return failing(before) if base and (before := await run_on(few, base)) else set()

        running = asyncio.create_task(run_on(few, tree))
        # Where runs may overlap, those that a failure would wait for begin at once.
        overlaps = await job.sharing() is Sharing.NOTHING
        again = [asyncio.create_task(run_on(repeat_of(few, 1), tree))] if overlaps else []
        control = [asyncio.create_task(failing_before())] if overlaps else []
        try:
            if not (run := await running) or run.doubt:
                return None
            new = {each.test for each in named(list(run.result.failures), run)} - known
            if new := new - memory.among(new):
                new -= await (control[0] if control else failing_before())
            if not new:
                return None
            # These tests were chosen because they run the edited functions.
            repeats = Repeats(self._jobs, memory, run_on, lambda _: True)
            settled = await repeats.settled(few, tree, _only(run, new), Purpose.BLAME, whole=False)
        finally:
            await end(running, *again, *control)
        self._repeated[job, tree.fingerprint] = settled
        return _only(run, new | known) if (new := new - settled.flaky) else None


def _only(run: Run, tests: Set[TestId]) -> Run:
    failures = tuple(each for each in run.result.failures if each.test in tests)
    return run._replace(result=replace(run.result, failures=failures))
