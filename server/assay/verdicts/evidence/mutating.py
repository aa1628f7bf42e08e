"""Trying the mutants of a change's hunks, each on the tests that run its line."""

import asyncio
from collections.abc import Sequence
from functools import partial
from itertools import groupby

from assay.ecosystems.base.coverage import OUTSIDE
from assay.verdicts.change import Change
from assay.verdicts.coverage.reach import uncovered
from assay.verdicts.evidence.findings import Finding, Support, Survivor
from assay.verdicts.evidence.mutants import MAX_PER_HUNK, Mutant, mutants_in
from assay.verdicts.evidence.trials import PassedCheck, Trials, UnclearError
from assay.verdicts.flaky.memory import FlakyMemory
from assay.verdicts.flaky.merging import failing
from assay.verdicts.runs import SLOW_SECONDS, Job
from assay.verdicts.syntax import is_understood
from assay.workspace.snapshot import Snapshot

_ALWAYS_TRIED, _SPARE_RUNS = 3, 2
"""After the first few, mutants are tried only until this many full runs' time is spent."""
_LONGEST_START_UP = 15


class Mutating:
    def __init__(self, trials: Trials, change: Change, checks: Sequence[PassedCheck]) -> None:
        self._trials, self._change, self._checks = trials, change, checks
        self._memory, self._tried = FlakyMemory(change.head.root), 0
        self.survivors: dict[str, list[Survivor]] = {}
        """By the hunk's id."""

    async def try_all(self, findings: Sequence[Finding]) -> None:
        """Every hunk's best mutant goes first, then every hunk's second, and so on."""
        code = [each for each in findings if is_understood(each.path)]
        mutants = await asyncio.to_thread(self._mutants, code)
        steps = (
            partial(self._try, each, mutant, rank == 0 and each.support is Support.NEEDED)
            for rank in range(MAX_PER_HUNK)
            for each in code
            for mutant in mutants[each.hunk.id][rank : rank + 1]
        )
        await self._trials.side_by_side(steps, can_wait=True)

    def _mutants(self, code: Sequence[Finding]) -> dict[str, list[Mutant]]:
        found: dict[str, list[Mutant]] = {}
        for path, group in groupby(sorted(code, key=lambda f: f.path), lambda f: f.path):
            some, tests = list(group), self._change.inline_tests(path)
            spans = [(range(f.line - 1, f.line - 1 + len(f.hunk.new)), f.hunk.old) for f in some]
            hunks = [([n for n in rows if n not in tests], "".join(old)) for rows, old in spans]
            text = self._change.view.text(path) or ""
            found |= zip((f.hunk.id for f in some), mutants_in(path, text, hunks), strict=True)
        return found

    async def _try(self, found: Finding, mutant: Mutant, must: bool) -> None:
        spare = _SPARE_RUNS * sum(check.result.seconds for check in self._checks)
        if not (must or self._tried < _ALWAYS_TRIED or self._trials.spent < spare):
            return
        if self._is_unrun(found, mutant):
            return
        self._trials.time_left()
        self._tried += 1
        tree = await asyncio.to_thread(self._change.edited, found.path, mutant.applied)
        for check in self._checks:
            if await self._is_killed(check, tree, found, mutant) or self._is_unrun(found, mutant):
                return
        self.survivors.setdefault(found.hunk.id, []).append(Survivor(mutant.line, mutant.change))

    def _is_unrun(self, found: Finding, mutant: Mutant) -> bool:
        """Such a line is reported as uncovered, and a survivor on it would say nothing more."""
        if not all(check.reach.done() for check in self._checks):
            return False
        reaches = [check.reach.result() for check in self._checks]
        return mutant.line in (uncovered(found.hunk, reaches) or ())

    async def _is_killed(
        self, check: PassedCheck, tree: Snapshot, found: Finding, mutant: Mutant
    ) -> bool:
        own = {test.text for test in found.failing if not test.is_file}
        # The tests that need the hunk do not have to wait for the trace.
        tried = own if found.check == check.job.name and not check.reach.done() else set()
        if await self._fail_alone(check, tree, tried):
            return True
        reach = await check.traced()
        if self._is_unrun(found, mutant):
            return False
        reaching = await asyncio.to_thread(reach.of_line, found.path, mutant.line) or set()
        is_known = bool(reaching) and OUTSIDE not in reaching
        likely = reaching if is_known else own | await asyncio.to_thread(reach.of_hunk, found.hunk)
        first = set(check.first_of(likely - tried, own.__contains__))
        for tests in (first, likely - tried - first) if is_known else (first,):
            if fails := await self._fail_alone(check, tree, tests):
                return True
            is_known &= fails is not None
        if is_known:
            return False
        if reaching and check.is_slow and self._trials.spent > check.result.seconds:
            # Any test may depend on a line that runs at import, and a hint is not worth them all.
            raise UnclearError
        return await self._fails(check, check.job, tree, None)

    async def _fail_alone(self, check: PassedCheck, tree: Snapshot, tests: set[str]) -> bool | None:
        """Whether any of `tests` fails. None if they cannot be run without the rest."""
        if not tests:
            return False
        few = await self._trials.narrowed(check, sorted(tests))
        return await self._fails(check, few, tree, tests) if few else None

    async def _fails(
        self, check: PassedCheck, job: Job, tree: Snapshot, tests: set[str] | None
    ) -> bool:
        """A mutant that does not build fails too. Stopping one early only misses a survivor."""
        limit = 3 * check.result.seconds + 5
        if tests is not None and check.reach.done() and (reach := check.reach.result()).seconds:
            expected = reach.start_up + sum(reach.seconds.get(test, 0) for test in tests)
            # Where tests run side by side, their times say nothing of the start-up.
            start_up = min(check.result.seconds / 2, _LONGEST_START_UP)
            limit = min(limit, max(3 * expected + 1, start_up, SLOW_SECONDS))
        run = await self._trials.run(job, tree, limit)
        return run is None or bool(failing(run) - self._memory.among(failing(run)))
