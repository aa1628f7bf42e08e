"""Finding out which hunks one check needs.

A failure among a few tests shows that a hunk is needed, so the tests that reach it run first. No
trace shows every way in which a test can depend on a line: a result may be cached, or the file read
as data. So a hunk is cleared only by a whole run without it. Those that are left share that run.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial

from assay.system.background import end, together
from assay.verdicts.change import Change
from assay.verdicts.comparison import may_have_missed_tests
from assay.verdicts.evidence.guesses import Guesses
from assay.verdicts.evidence.suspects import Lot, Named, Suspect, Suspects
from assay.verdicts.evidence.trials import PassedCheck, Trials, UnclearError
from assay.verdicts.flaky.related import ChangedNames
from assay.verdicts.runs import SLOW_SECONDS, Job, Run, patience
from assay.workspace.snapshot import Snapshot

Choose = Callable[[Lot], Awaitable[Sequence[str]]]
_GUESS_SHARE = 0.25


class Reverts:
    def __init__(
        self,
        trials: Trials,
        change: Change,
        check: PassedCheck,
        guesses: Guesses,
        on_needed: Callable[[dict[Lot, Named]], None],
    ) -> None:
        self._trials, self._change, self._check, self._guesses = trials, change, check, guesses
        self._on_needed, self._suspects = on_needed, Suspects(trials, change, check)
        self._patience = patience(check.result.seconds)
        self._trees: dict[Lot, Snapshot] = {}
        self._passed: dict[Lot, set[str]] = {}
        """The lots that are still in question, and the tests that have passed without each."""
        self.cleared: list[Lot] = []
        """The check passes without each of these."""

    async def weigh(self, code: Sequence[Lot], prose: Sequence[Lot]) -> None:
        """Taking out `prose` can hide no failure, and it has no tests of its own."""
        for lot in (*code, *prose):
            self._trees[lot], self._passed[lot] = await self._without([lot]), set()
        if not self._check.is_slow or self._trials.lanes == 1:
            await self._check.traced()
        if not self._check.is_slow:
            await self._try(self._passed, None)
            return
        made = [
            lot for lot in self._passed if self._trials.was_made(self._check.job, self._trees[lot])
        ]
        await self._try(made, None)
        await self._try(code, self._first_tests, is_guess=True)
        # It starts before the trace has ended, since it takes as long.
        left = list(self._passed)
        shared = asyncio.create_task(self._run(self._check.job, left))
        try:
            await self._check.traced()
            await self._try(code, self._first_tests, is_guess=True)
            alone = await self._try_reaching_tests(code, left) if left[1:] else []
            if sharing := [lot for lot in self._passed if lot not in alone]:
                await together([self._try(alone, None), self._clear(sharing, left, shared)])
            else:
                await end(shared)
                await self._try(alone, None)
        finally:
            await end(shared)

    async def _first_tests(self, lot: Lot) -> Sequence[str]:
        if not self._check.reach.done():
            return await asyncio.to_thread(self._guesses.of, lot[0])
        reaching = await asyncio.to_thread(self._check.reach.result().of_hunk, lot[0])
        if not reaching and not self._passed[lot] and not self._check.reach.result().seconds:
            return await asyncio.to_thread(self._guesses.of, lot[0])
        names = await asyncio.to_thread(ChangedNames, self._change, lot)
        changed = set(self._guesses.changed)
        first = self._check.first_of(reaching, lambda t: t in changed or names.are_in_name(t))
        return [] if self._passed[lot].issuperset(first) else first

    async def _try_reaching_tests(self, code: Sequence[Lot], left: Sequence[Lot]) -> list[Lot]:
        """Returns the lots that cannot share a run with those that are `left`."""
        reach, alone = self._check.reach.result(), []
        others = [hunk for lot in left if lot in code for hunk in lot]

        async def reaching(lot: Lot) -> Sequence[str]:
            tests = await asyncio.to_thread(reach.to_clear, lot[0], others)
            return [] if tests is None or others == [*lot] else sorted(tests - self._passed[lot])

        await self._try(code, reaching)
        for lot in (lot for lot in code if lot in self._passed and others != [*lot]):
            tests = await asyncio.to_thread(reach.to_clear, lot[0], others)
            alone += [lot] if tests is None or not tests <= self._passed[lot] else []
        return alone

    async def _clear(
        self, lots: Sequence[Lot], without: Sequence[Lot], running: Awaitable[Run | None]
    ) -> None:
        """Settle `lots` by a whole run, which may also be `without` others."""
        with suppress(UnclearError):
            run = await running
            if len(without) == 1:
                await self._judge([Suspect(lots[0], self._trees[lots[0]], self._check.job, run)])
                return
            if run is None or self._suspects.steady_failures(run) or run.opaque:
                lots = await self._explain(lots, without, run)
            self._settle(lots)

    async def _explain(
        self, lots: Sequence[Lot], without: Sequence[Lot], run: Run | None
    ) -> Sequence[Lot]:
        """After a shared run that failed. Returns the lots that it clears after all."""
        tests = [each.id for each in run.result.failures] if run else []
        few = await self._trials.narrowed(self._check, tests)

        async def failed(_: Lot) -> Sequence[str]:
            return tests

        async def is_due_to_others(lots: Sequence[Lot]) -> bool:
            if not (run and few and len(lots) < len(without)) or may_have_missed_tests(run):
                return False
            others = [lot for lot in without if lot not in lots]
            ours, theirs = await together([self._run(few, lots), self._run(few, others)])
            fails_there = theirs and {f.id for f in theirs.result.failures}.issuperset(tests)
            return bool(ours and ours.passed and fails_there)

        if await is_due_to_others(lots):
            return lots
        await self._try(lots, failed)
        left = [lot for lot in lots if lot in self._passed]
        if not left or (len(left) < len(lots) and await is_due_to_others(left)):
            return left
        half = len(left) if len(left) < len(without) else len(left) // 2
        parts = filter(None, [left[:half], left[half:]])
        await together(self._clear(p, p, self._run(self._check.job, p)) for p in parts)
        return []

    async def _try(
        self, lots: Iterable[Lot], choose: Choose | None, *, is_guess: bool = False
    ) -> None:
        """Run the chosen tests without each lot, or else the whole check."""
        suspects: list[Suspect] = []
        brief = max(SLOW_SECONDS, _GUESS_SHARE * self._check.result.seconds)

        async def attempt(lot: Lot) -> None:
            tests = await choose(lot) if choose else ()
            job = await self._trials.narrowed(self._check, tests) if choose else self._check.job
            if job is None:
                return
            seconds = brief if is_guess else self._patience
            run = await self._trials.run(job, self._trees[lot], seconds)
            if choose and run and run.passed:
                self._passed[lot].update(tests)
            elif not is_guess or (run and (run.result.tests or not run.opaque)):
                suspects.append(Suspect(lot, self._trees[lot], job, run))

        await self._trials.side_by_side(
            partial(attempt, lot) for lot in tuple(lots) if lot in self._passed
        )
        await self._judge(suspects)

    async def _judge(self, suspects: Sequence[Suspect]) -> None:
        needed: dict[Lot, Named] = {}
        with suppress(UnclearError):
            needed |= await self._suspects.believed_together(suspects)

        async def judge(suspect: Suspect) -> None:
            if (tests := await self._suspects.believed(suspect)) is not None:
                needed[suspect.lot] = tests
            elif suspect.job is self._check.job:
                self._settle([suspect.lot])

        await self._trials.side_by_side(partial(judge, s) for s in suspects if s.lot not in needed)
        for lot in needed:
            del self._passed[lot]
        self._on_needed(needed)

    def _settle(self, lots: Sequence[Lot]) -> None:
        for lot in lots:
            del self._passed[lot]
            self.cleared.append(lot)

    async def _run(self, job: Job, without: Sequence[Lot]) -> Run | None:
        if not without:
            raise UnclearError
        return await self._trials.run(job, await self._without(without), self._patience)

    async def _without(self, lots: Sequence[Lot]) -> Snapshot:
        return await asyncio.to_thread(self._change.without, [h.id for lot in lots for h in lot])
