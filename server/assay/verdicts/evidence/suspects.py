"""Deciding whether a run failed because a hunk was taken out, or for a reason of its own.

A failure counts only if it repeats, and only if the same tests pass with the hunk: some tests fail
whenever they are run without the rest.
"""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from assay.core.ids import TestId
from assay.draft.hunk import Hunk
from assay.ecosystems.base.results import Failure
from assay.system.background import together
from assay.verdicts.change import Change
from assay.verdicts.comparison import plain_message
from assay.verdicts.evidence.trials import PassedCheck, Trials
from assay.verdicts.flaky.memory import FlakyMemory
from assay.verdicts.flaky.merging import failing, may_be_chance, passed_in
from assay.verdicts.flaky.related import ChangedNames
from assay.verdicts.flaky.repeats import MAX_NAMED, Purpose, Repeats, repeat_of
from assay.verdicts.likely_tests import failing_tests
from assay.verdicts.runs import Job, Run, patience
from assay.verdicts.verdict import CheckStatus
from assay.workspace.snapshot import Snapshot

Lot = tuple[Hunk, ...]
"""Hunks that are taken out together."""
Named = tuple[TestId, ...]

_WORTH_A_BATCH, _EACH_IN_A_BATCH = 2, 5
"""Lots, and the tests of each."""
_IS_BROKEN = re.compile(r"\b(?:Name|Import|Attribute|Type|Reference|UnboundLocal|Syntax)Error\b")
_NAME = re.compile(r"[A-Za-z_]\w\w+")


class Suspect(NamedTuple):
    """A run without some hunks that did not pass. It is None if it hung."""

    lot: Lot
    tree: Snapshot
    job: Job
    run: Run | None


class Suspects:
    """For one check."""

    def __init__(self, trials: Trials, change: Change, check: PassedCheck) -> None:
        self._trials, self._change, self._check = trials, change, check
        self._run = partial(trials.run, seconds=patience(check.result.seconds))
        self._memory, self._seen_flaky = FlakyMemory(change.head.root), set[TestId]()
        self._repeated: set[TestId] = set()
        """The tests whose failure has repeated without some hunk, and is more easily believed."""
        self.names = cache(partial(ChangedNames, change))
        """What a lot changes. It blocks."""

    def steady_failures(self, run: Run) -> set[TestId]:
        return failing(run) - self._seen_flaky - self._memory.among(failing(run))

    async def believed_together(self, suspects: Sequence[Suspect]) -> dict[Lot, Named]:
        """Those that three runs can settle between them, however many they are.

        One has every hunk, and in the other two a test must fail in the same words as before.
        """
        if not self._check.is_slow:
            return {}
        told = {each.lot: found for each in suspects if (found := await self._telling(each))}
        told = {
            lot: told[lot][:_EACH_IN_A_BATCH]
            for lot in told
            if not any(_misses_name(lot, f) for f in told[lot])
        }
        tests = list(dict.fromkeys(failure.id for some in told.values() for failure in some))
        if len(told) < _WORTH_A_BATCH or not (
            few := await self._trials.narrowed(self._check, tests)
        ):
            return {}
        tree = await asyncio.to_thread(self._change.without, [h.id for lot in told for h in lot])
        again = [self._run(repeat_of(few, n), tree) for n in range(Purpose.EVIDENCE)]
        control, *repeats = await together([self._run(few, self._change.head), *again])

        def holds(failure: Failure) -> bool:
            again = all(
                run and _said(failure) in map(_said, run.result.failures) for run in repeats
            )
            return control is not None and passed_in(control, failure.test) and again

        held = {lot: tuple(f.test for f in told[lot] if holds(f)) for lot in told}
        return {lot: tuple(dict.fromkeys(tests)) for lot, tests in held.items() if tests}

    async def believed(self, suspect: Suspect) -> Named | None:
        """The tests that need the hunks, which may have no names. None if nothing does."""
        failures = suspect.run.result.failures if suspect.run else ()
        is_sure = any(_misses_name(suspect.lot, f) or _is_diagnostic(suspect, f) for f in failures)
        if suspect.job is self._check.job or is_sure:
            return await self._repeats(suspect)
        tests, control = await together(
            [self._repeats(suspect), self._passes(suspect.job, self._change.head)]
        )
        return tests if isinstance(tests, tuple) and control else None

    async def _passes(self, job: Job, tree: Snapshot) -> bool:
        run = await self._run(job, tree)
        return (
            run is not None
            and run.result.status is not CheckStatus.TIMEOUT
            and not self.steady_failures(run)
        )

    async def _repeats(self, suspect: Suspect) -> Named | None:
        lot, tree, job, run = suspect
        if run is None or run.result.status is CheckStatus.TIMEOUT:
            return ()
        if self._check.is_slow and (telling := await self._telling(suspect)):
            if certain := [each.test for each in telling if _misses_name(lot, each)]:
                return tuple(dict.fromkeys(certain))
            # The others would each need many more repeats, only to be named beside these.
            run = run._replace(result=replace(run.result, failures=tuple(telling)))
        if not self.steady_failures(run):
            return None
        is_likely = await self._likely(lot)
        repeats = Repeats(self._trials.jobs, self._memory, self._run, is_likely)
        whole, unproven = job is self._check.job, set()
        run = await repeats.settled(job, tree, run, Purpose.EVIDENCE, whole=whole, each=True)
        if may_be_chance(run, run.result.failures):
            self._repeated.update(failing_tests(run)[:MAX_NAMED])
        else:
            # A file that does not load settles it without a repeat, but vouches for no test.
            failures = run.result.failures
            unproven = {f.test for f in failures if may_be_chance(run, [f]) and not is_likely(f)}
        self._seen_flaky |= run.flaky
        if not (steady := self.steady_failures(run) - unproven):
            return None
        return tuple(test for test in failing_tests(run) if test in steady)[:MAX_NAMED]

    async def _telling(self, suspect: Suspect) -> list[Failure]:
        """The failing tests that point to the hunks, if chance may have had a part in the run."""
        run = suspect.run
        if run is None or run.opaque or not may_be_chance(run, run.result.failures):
            return []
        is_likely, steady = await self._likely(suspect.lot), self.steady_failures(run)
        return [f for f in run.result.failures if f.test in steady and is_likely(f)][:MAX_NAMED]

    async def _likely(self, lot: Lot) -> Callable[[Failure], bool]:
        """Says whether a failure points to the hunks."""
        names, reach = await asyncio.to_thread(self.names, lot), self._check.reach
        reaching: set[str] = set()
        if reach.done() and len(lot) == 1:
            reaching = await asyncio.to_thread(reach.result().of_hunk, lot[0])
        return lambda f: f.test in self._repeated or f.id in reaching or names.are_in(f)


def _is_diagnostic(suspect: Suspect, failure: Failure) -> bool:
    """Whether it is a compiler's or a linter's, which no choice of tests can bring about."""
    tests = suspect.run.result.tests if suspect.run else {}
    return bool(failure.path and failure.line) and not (
        failure.test in tests or failure.did_not_load
    )


def _misses_name(lot: Lot, failure: Failure) -> bool:
    """Whether it is an error about a name that the hunks bring or take away, which is no chance."""
    changed: set[str] = set()
    for hunk in lot:
        changed |= set(_NAME.findall("".join(hunk.old))) ^ set(_NAME.findall("".join(hunk.new)))
    said = failure.message[:1000]
    quoted = re.findall(r"'(\w+)'(?! object)|(\w+) is not (?:defined|a function)", said)
    return bool(_IS_BROKEN.search(said)) and any(a in changed or b in changed for a, b in quoted)


def _said(failure: Failure) -> tuple[str, str]:
    return failure.id, plain_message(failure)
