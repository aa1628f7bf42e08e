"""Showing that a change has no uncovered line, without tracing the whole of a slow check.

If a few tests run every changed line, the other tests cannot add to that. If they do not,
only the whole traced run can say which lines are uncovered.
"""

import asyncio
from collections.abc import Awaitable, Mapping
from functools import partial

from assay.sandbox.policy.policy import Sharing
from assay.system.background import end
from assay.verdicts import runs
from assay.verdicts.change import Change
from assay.verdicts.coverage.function_map import FunctionMap
from assay.verdicts.coverage.reach import Reach
from assay.verdicts.evidence.guesses import Guesses
from assay.verdicts.jobs import Jobs
from assay.verdicts.runs import Job, Run
from assay.verdicts.scheduler import Priority, Scheduler
from assay.verdicts.verdict import CheckResult

_SHARE_OF_SUITE = 0.25
_MOST_HUNKS = 20


class FewTraced:
    def __init__(
        self, scheduler: Scheduler, jobs: Jobs, functions: FunctionMap, change: Change
    ) -> None:
        self._scheduler, self._jobs, self._functions = scheduler, jobs, functions
        self._change = change
        self._hunks = [h for h in change.hunks if change.path_after(h.path) in change.facts.code]

    async def unless_covered(
        self, passes: Mapping[Job, CheckResult], whole: Awaitable[dict[str, list[int]]]
    ) -> dict[str, list[int]]:
        """The uncovered lines that `whole` finds, unless a few tests first show there are none."""
        found = asyncio.ensure_future(whole)
        few = asyncio.create_task(self._run_every_line(passes))
        try:
            await asyncio.wait([found, few], return_when=asyncio.FIRST_COMPLETED)
            return {} if not found.done() and few.result() else await found
        finally:
            await end(found, few)

    async def _run_every_line(self, passes: Mapping[Job, CheckResult]) -> bool:
        for job, passed in passes.items() if 0 < len(self._hunks) <= _MOST_HUNKS else ():
            run = await self._run(job, passed)
            if run and run.passed and await asyncio.to_thread(self._covers, run):
                return True
        return False

    async def _run(self, job: Job, passed: CheckResult) -> Run | None:
        if passed.seconds < runs.SLOW_SECONDS or await job.sharing() is not Sharing.NOTHING:
            return None
        change, tests = self._change, await asyncio.to_thread(self._likeliest, passed)
        if not (few := await self._jobs.narrowed(job, tests, traced=change.facts.code)):
            return None
        tree = await asyncio.to_thread(change.watching_all)
        limit = partial(max, runs.SLOW_SECONDS, _SHARE_OF_SUITE * passed.seconds)
        return await self._scheduler.run_within(few, tree, Priority.TRACE, limit)

    def _likeliest(self, passed: CheckResult) -> list[str]:
        guesses = Guesses(self._change, passed, self._functions)
        return list(dict.fromkeys(test for hunk in self._hunks for test in guesses.of(hunk)))

    def _covers(self, run: Run) -> bool:
        reach = Reach(self._change, run, None)
        return all(reach.uncovered(hunk) == set() for hunk in self._hunks)
