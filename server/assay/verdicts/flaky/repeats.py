"""Running failing tests again, until they pass or have failed often enough to be believed.

A test that fails one run in three fails n more times with a chance of 1 in 3**n. The tests are run
alone first, which is quick and can confirm a failure. Only a whole run can clear one, since a test
may fail only in the company of others.
"""

import math
from collections.abc import Awaitable, Callable, Collection, Sequence, Set
from dataclasses import replace
from enum import IntEnum

from assay.core.ids import TestId
from assay.ecosystems.base.results import Failure
from assay.system.background import together
from assay.verdicts.comparison import new_failures
from assay.verdicts.flaky.memory import FlakyMemory
from assay.verdicts.flaky.merging import (
    failing,
    flaky_in,
    may_be_chance,
    merged,
    passed_in,
)
from assay.verdicts.jobs import Jobs
from assay.verdicts.runs import Job, Run
from assay.workspace.snapshot import Snapshot

RunOn = Callable[[Job, Snapshot], Awaitable[Run | None]]
"""Runs a job at the caller's priority. None stands for a run that hung."""

_MOST = 8
"""Repeats of one test that is known to be flaky, or whose failure shows nothing of the change."""
MAX_NAMED = 20
"""Failing tests that are run alone, and so the most that evidence can name."""
_SIDE_BY_SIDE = 3
_SECONDS = 30
"""Fewer repeats are made if they would take longer than this together."""
_WORTH_NARROWING_SECONDS = 1
_TRIALS, _FEWEST_TRIALS = 12, 6


class Purpose(IntEnum):
    """What a failure is to show. The value is its repeats, if it points to the changed code."""

    EVIDENCE = 2
    BLAME = 3


def repeat_of(job: Job, number: int) -> Job:
    """The same job, for which the scheduler makes a run of its own."""
    return replace(job, key=(job.key, number))


class Repeats:
    def __init__(
        self, jobs: Jobs, memory: FlakyMemory, run: RunOn, is_related: Callable[[Failure], bool]
    ) -> None:
        self._jobs, self._memory, self._run, self._is_related = jobs, memory, run, is_related

    async def settled(
        self,
        job: Job,
        tree: Snapshot,
        first: Run,
        purpose: Purpose,
        against: Run | None = None,
        *,
        whole: bool = True,
        each: bool = False,
    ) -> Run:
        """`first` without its failures that do not repeat, which are then its `flaky` tests.

        While it has failures that `against` lacks, only those are in question. A job that is
        not `whole` runs few tests already. With `each`, every failure has to be believed on its
        own, since its test is to be named.
        """
        runs, run = [first], first
        suspected: set[TestId] = set()
        while job.check and (failures := new_failures(run, against) or run.result.failures):
            if not may_be_chance(first, failures):
                break
            times = self._times(failures, purpose, run.flaky | suspected)
            if each and not all(map(self._points_to_change, failures[:MAX_NAMED])):
                times = _MOST
            if (
                whole
                and run is first
                and not suspected
                and (few := await self._few(job, first, failures))
            ):
                if not (suspected := await self._pass_alone(few, tree, failures, times)):
                    break
                continue
            fewest = 2 if suspected and against else 1
            if (left := max(fewest, _affordable(times, first.result.seconds)) - len(runs) + 1) < 1:
                break
            runs += await self._repeat(job, tree, len(runs), left, first)
            run = merged(runs)
        return run._replace(flaky=run.flaky | first.flaky)

    async def made_flaky(
        self, job: Job, after: Run, head: Snapshot, without: Snapshot, tests: Collection[TestId]
    ) -> frozenset[TestId]:
        """Those of `tests` that fail on `head` once more, and are never flaky `without` the change.

        A test that flakes only rarely does neither, and is not held against the change.
        """
        few = await self._few(job, after, [Failure(test, "") for test in tests]) or job
        seen: list[Run] = []
        suspects, trials = frozenset(tests), _TRIALS
        while suspects and len(seen) < trials:
            seen += await self._repeat(few, without, len(seen) + 1, trials, after)
            trials = _affordable(_TRIALS, seen[0].result.seconds / _SIDE_BY_SIDE)
            suspects -= flaky_in(seen) if trials >= _FEWEST_TRIALS else suspects
        # A test that never passes when it is run alone shows nothing by failing alone.
        seen += [after] if few is job else []
        for number in range(_MOST + 1, _MOST + 1 + trials, _SIDE_BY_SIDE) if suspects else ():
            seen += (runs := await self._repeat(few, head, number, trials, after))
            if again := suspects & flaky_in(seen) & set().union(*map(failing, runs)):
                return again
        return frozenset()

    async def _few(self, job: Job, whole: Run, failures: Sequence[Failure]) -> Job | None:
        is_named = all(failure.test in whole.result.tests for failure in failures)
        if not is_named or whole.result.seconds < _WORTH_NARROWING_SECONDS:
            return None
        return await self._jobs.narrowed(job, [failure.id for failure in failures[:MAX_NAMED]])

    def _times(self, failures: Sequence[Failure], purpose: Purpose, flaky: Set[TestId]) -> int:
        """Failures of one kind vouch for each other: those that point to the change, and the rest.

        Nothing vouches for a test that is known to be flaky.
        """
        some = failures[:MAX_NAMED]
        tests = {failure.test for failure in some}
        if tests & flaky or self._memory.among(tests):
            return _MOST
        related = sum(map(self._points_to_change, some))
        groups = (purpose, related), (_MOST, len(some) - related)
        return max(math.ceil(times / size) for times, size in groups if size)

    def _points_to_change(self, failure: Failure) -> bool:
        # A check that names no test never points anywhere, and is costly to repeat.
        return not failure.test.path or self._is_related(failure)

    async def _pass_alone(
        self, few: Job, tree: Snapshot, failures: Sequence[Failure], times: int
    ) -> set[TestId]:
        """The tests that do not fail every time that they are run without the rest."""
        tests, made = {failure.test for failure in failures[:MAX_NAMED]}, 0
        while made < times:
            numbers = range(made, made := min(times, made + _SIDE_BY_SIDE))
            for run in await together(self._run(repeat_of(few, n), tree) for n in numbers):
                if run is None or not failing(run):
                    return tests
                if passed := {test for test in tests if passed_in(run, test)}:
                    return passed
                times = _affordable(times, run.result.seconds)
        return set()

    async def _repeat(
        self, job: Job, tree: Snapshot, start: int, most: int, like: Run
    ) -> list[Run]:
        """A run that hangs shows nothing new, and so counts as one `like` the first."""
        numbers = range(start, start + min(most, _SIDE_BY_SIDE))
        runs = await together(self._run(repeat_of(job, number), tree) for number in numbers)
        return [run or like for run in runs]


def _affordable(times: int, seconds: float) -> int:
    return max(1, min(times, int(_SECONDS / max(seconds, 0.001))))
