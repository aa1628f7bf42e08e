"""Finding out which hunks one check needs.

A failure among a few tests shows that a hunk is needed, so the tests that reach it run first. No
trace shows every way in which a test can depend on a line: a result may be cached, or the file read
as data. So a hunk is cleared only by a whole run without it. Those that are left share that run, in
which two could cancel out. So the tests that may depend on each must also pass without it alone.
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
from assay.verdicts.runs import SLOW_SECONDS, Job, Run, patience
from assay.workspace.snapshot import Snapshot

Choose = Callable[[Lot], Awaitable[Sequence[str]]]
_GUESS_SHARE = 0.25
_AT_A_TIME = 16
"""Lots that are tried before any is judged, so that some are known if the time runs out."""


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
        self._passed: dict[Lot, set[str]] = {}
        """The lots that are still in question, and the tests that have passed without each."""
        self._guesses_are_slow = False
        self.cleared: list[Lot] = []
        """The check passes without each of these."""

    async def weigh(self, code: Sequence[Lot], prose: Sequence[Lot]) -> None:
        """Taking out `prose` can hide no failure, and it has no tests of its own."""
        self._passed = {lot: set() for lot in (*code, *prose)}
        if not self._check.is_slow or self._trials.lanes == 1:
            await self._check.traced()
        if not self._check.is_slow:
            await self._try(self._passed, None)
            return
        # The verdict may have run the check without a lone hunk.
        with suppress(UnclearError):
            if len(code) == 1 and self._trials.was_made(self._check.job, await self._without(code)):
                await self._try(code, None)
        await self._try(code, self._guess, is_guess=True)
        if is_traced := self._check.reach.done():
            await self._try(code, self._first_tests)
        # A whole run takes as long as the trace, so those that seem to need one do not wait.
        early = [lot for lot, tests in self._passed.items() if tests or is_traced or lot in prose]
        if is_traced:
            # The prose can go with any one of those that need a run of their own.
            due = await self._due([lot for lot in early if lot in code])
            alone = [lot for lot, tests in due.items() if tests is None]
            apart = alone[1:] if len(alone) == len(due) else alone
            early = [lot for lot in early if lot not in apart]
        shared = asyncio.create_task(self._run(self._check.job, early))
        try:
            await self._check.traced()
            # The whole run of a lone lot says all that there is to say of it.
            untried = [lot for lot in code if not is_traced and early != [lot]]
            await self._try(untried, self._first_tests)
            late = [lot for lot in self._passed if lot not in early]
            await together([self._share(early, code, shared), self._share(late, code, None)])
        finally:
            await end(shared)

    async def _share(
        self, lots: Sequence[Lot], code: Sequence[Lot], begun: asyncio.Task[Run | None] | None
    ) -> None:
        """Settle `lots` in as few whole runs as can be. One without them all may have `begun`."""
        alone = await self._try_reaching_tests([lot for lot in lots if lot in code])
        sharing = [lot for lot in lots if lot in self._passed and lot not in alone]
        work = [self._try(alone, None)]
        if sharing and begun:
            work.append(self._clear(sharing, lots, begun))
        elif sharing:
            work.append(self._clear(sharing, sharing, self._run(self._check.job, sharing)))
        elif begun:
            await end(begun)
        await together(work)

    async def _guess(self, lot: Lot) -> Sequence[str]:
        """Only while no trace says better, and not if starting a run takes too long."""
        reach = self._check.reach
        if self._guesses_are_slow or (reach.done() and reach.result().knows_tests_of(lot[0])):
            return []
        return await asyncio.to_thread(self._guesses.of, lot[0])

    async def _first_tests(self, lot: Lot) -> Sequence[str]:
        reach = self._check.reach.result()
        reaching = await asyncio.to_thread(reach.of_hunk, lot[0])
        reaching = reaching or set(filter(None, [await asyncio.to_thread(reach.loader, lot[0])]))
        names = await asyncio.to_thread(self._suspects.names, lot)
        # A test that was written for the change is the likeliest of all, if it runs the hunk.
        changed = reach.running(lot[0]).intersection(self._guesses.changed)
        first = self._check.first_of(
            reaching, changed.__contains__ if changed else names.are_in_name
        )
        return [] if self._passed[lot].issuperset(first) else first

    async def _try_reaching_tests(self, lots: Sequence[Lot]) -> list[Lot]:
        """Returns those of `lots` that cannot share a run with the others."""
        due = await self._due([lot for lot in lots if lot in self._passed], lots)

        async def untried(lot: Lot) -> Sequence[str]:
            return sorted((due[lot] or set()) - self._passed[lot])

        await self._try(due, untried)
        return [
            lot
            for lot, tests in due.items()
            if lot in self._passed and (tests is None or not tests <= self._passed[lot])
        ]

    async def _due(
        self, lots: Sequence[Lot], among: Sequence[Lot] = ()
    ) -> dict[Lot, set[str] | None]:
        """What must pass without each lot alone, before it can share a run with those `among`."""
        reach, among = self._check.reach.result(), among or lots
        hunks = [hunk for lot in among for hunk in lot]
        return await asyncio.to_thread(
            lambda: {lot: reach.to_clear(lot[0], hunks) for lot in lots if among[1:]}
        )

    async def _clear(
        self, lots: Sequence[Lot], without: Sequence[Lot], running: Awaitable[Run | None]
    ) -> None:
        """Settle `lots` by a whole run, which may also be `without` others."""
        with suppress(UnclearError):
            run = await running
            if len(without) == 1:
                tree = await self._without(lots)
                await self._judge([Suspect(lots[0], tree, self._check.job, run)])
                return
            if run is None or self._suspects.steady_failures(run) or run.opaque:
                lots = await self._explain(lots, without, run)
            for lot in lots:
                # A hunk that cannot be taken out was not missing from that run.
                with suppress(UnclearError):
                    await self._without([lot])
                    self._settle(lot)

    async def _explain(
        self, lots: Sequence[Lot], without: Sequence[Lot], run: Run | None
    ) -> Sequence[Lot]:
        """After a shared run that failed. Returns the lots that it clears after all."""
        is_whole = run is not None and not may_have_missed_tests(run)
        tests = [each.id for each in run.result.failures] if run and is_whole else []
        few = await self._trials.narrowed(self._check, tests)

        async def failed(_: Lot) -> Sequence[str]:
            return tests

        async def is_due_to_others(lots: Sequence[Lot]) -> bool:
            if not few or len(lots) == len(without):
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
            self._trials.time_left()
            tests = await choose(lot) if choose else ()
            job = await self._trials.narrowed(self._check, tests) if choose else self._check.job
            if job is None:
                return
            seconds = brief if is_guess else self._patience
            tree = await self._without([lot])
            run = await self._trials.run(job, tree, seconds)
            if choose and run and run.passed:
                self._passed[lot].update(tests)
            elif is_guess and run is None:
                self._guesses_are_slow = True
            elif not is_guess or (run and (run.result.tests or not run.opaque)):
                suspects.append(Suspect(lot, tree, job, run))

        due = [lot for lot in lots if lot in self._passed]
        for at in range(0, len(due), _AT_A_TIME):
            await self._trials.side_by_side(partial(attempt, lot) for lot in due[at:][:_AT_A_TIME])
            await self._judge(suspects)
            suspects.clear()

    async def _judge(self, suspects: Sequence[Suspect]) -> None:
        needed: dict[Lot, Named] = {}
        with suppress(UnclearError):
            needed |= await self._suspects.believed_together(suspects)

        async def judge(suspect: Suspect) -> None:
            if (tests := await self._suspects.believed(suspect)) is not None:
                needed[suspect.lot] = tests
            elif suspect.job is self._check.job:
                self._settle(suspect.lot)

        await self._trials.side_by_side(partial(judge, s) for s in suspects if s.lot not in needed)
        for lot in needed:
            del self._passed[lot]
        self._on_needed(needed)

    def _settle(self, lot: Lot) -> None:
        del self._passed[lot]
        self.cleared.append(lot)

    async def _run(self, job: Job, without: Sequence[Lot]) -> Run | None:
        return await self._trials.run(job, await self._without(without), self._patience)

    async def _without(self, lots: Sequence[Lot]) -> Snapshot:
        """Raises UnclearError if they make no difference to the tree."""
        tree = await asyncio.to_thread(self._change.without, [h.id for lot in lots for h in lot])
        if tree.fingerprint == self._change.head.fingerprint:
            raise UnclearError
        return tree
