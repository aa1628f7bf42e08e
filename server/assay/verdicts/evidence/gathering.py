"""Running the checks without each hunk, and then on mutations of it, within a time budget."""

import asyncio
import os
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby

from assay.core.ids import TestId
from assay.draft.hunk import Hunk
from assay.ecosystems.base.results import Failure
from assay.sandbox.policy.policy import Sharing
from assay.system.background import end
from assay.system.parsing import language_of
from assay.verdicts.change import Change
from assay.verdicts.code import only_comments
from assay.verdicts.evidence.findings import Finding, Findings, Support, Survivor, placed
from assay.verdicts.evidence.mutants import MAX_PER_HUNK, Mutant, mutants_in
from assay.verdicts.evidence.special_cases import special_cases
from assay.verdicts.flaky.memory import FlakyMemory
from assay.verdicts.flaky.merging import failing, may_be_chance
from assay.verdicts.flaky.related import ChangedNames
from assay.verdicts.flaky.repeats import MAX_NAMED, Purpose, Repeats
from assay.verdicts.guards.changed_checks import Role
from assay.verdicts.jobs import Jobs
from assay.verdicts.likely_tests import failing_tests, likely_files
from assay.verdicts.runs import SLOW_SECONDS, Job, Run, patience
from assay.verdicts.scheduler import DiskChangedError, Priority, Scheduler
from assay.verdicts.syntax import is_understood
from assay.verdicts.verdict import CheckResult, CheckStatus
from assay.workspace.snapshot import Snapshot

_LANES = min(max(os.cpu_count() or 1, 2), 4)
_ALWAYS_TRIED, _SPARE_RUNS = 3, 2
"""After the first few, mutants are tried only until this many full runs' time is spent."""
_PROSE = re.compile(
    r"\.(md|rst|txt|adoc)$|(^|/)(\.github/|([A-Z]+|(package|pnpm)-lock\.\w+|yarn\.lock)$)"
)

Broken = tuple[str, tuple[TestId, ...]]
"""A check that fails, and its failing tests."""


class _UnclearError(Exception):
    """The time is up, or a run cannot be believed."""


class EvidenceGatherer:
    def __init__(
        self,
        scheduler: Scheduler,
        change: Change,
        passes: dict[Job, CheckResult],
        jobs: Jobs,
        budget: float,
    ) -> None:
        self._scheduler, self._change, self._jobs, self._budget = (
            scheduler,
            change,
            jobs,
            budget,
        )
        # A test's name says more than a linter's, so the checks with tests are asked first.
        self._passes = dict(sorted(passes.items(), key=lambda p: (not p[1].tests, p[1].seconds)))
        self._found: dict[str, Finding] = {}
        self._spent, self._tried, self._lanes = 0.0, 0, _LANES
        self._real: set[Job] = set()
        """The checks that reach the user's services or files. They are never run on a mutant."""
        self._held_back: set[Job] = set()
        self._memory, self._seen_flaky = FlakyMemory(change.head.root), set[TestId]()
        self._repeated: set[TestId] = set()
        """The tests whose failure has repeated without some hunk, and is more easily believed."""

    async def findings(self, *, asked: bool) -> Findings:
        """Raises DiskChangedError."""
        sharing = {job: await job.sharing() for job in self._passes}
        self._real = {job for job in sharing if sharing[job] is Sharing.SERVICES}
        self._held_back = set() if asked else self._real
        self._lanes = _LANES if set(sharing.values()) <= {Sharing.NOTHING} else 1
        began, change = time.monotonic(), self._change
        self._found = {
            each.hunk.id: each for each in await asyncio.to_thread(self._without_evidence)
        }
        open_ = [each for each in self._found.values() if each.support is Support.UNKNOWN]
        prose = [each.hunk for each in open_ if _is_prose(each.hunk)]
        lots = [[each.hunk] for each in open_ if each.hunk not in prose] + ([prose] * bool(prose))
        await self._side_by_side(partial(self._gather_evidence, lot) for lot in lots)
        mutants = [] if self._real else await asyncio.to_thread(self._mutants)
        await self._side_by_side(partial(self._try, *each) for each in mutants)
        # No run read these from disk, so accepting and saving them does no harm.
        if not await asyncio.to_thread(change.view.disk_is_unchanged, change.head.changes):
            raise DiskChangedError
        return Findings(
            change.head.fingerprint, tuple(self._found.values()), time.monotonic() - began
        )

    def _without_evidence(self) -> list[Finding]:
        change, found = self._change, []
        suspects, roles = special_cases(change), change.guard.roles
        for hunk, line in placed(change.hunks):
            is_code = language_of(hunk.path) is not None and not _is_prose(hunk)
            is_test = roles.get(hunk.id) in (Role.TEST, Role.NEW_TEST)
            support = Support.TEST if is_test else Support.UNKNOWN
            path, suspect = change.path_after(hunk.path), hunk in suspects
            finding = Finding(hunk, path, line, is_code, support, special_cased=suspect)
            found.append(
                finding._replace(held_back=min((j.name for j in self._held_back), default=""))
            )
        return found

    async def _side_by_side(self, work: Iterable[Callable[[], Awaitable[None]]]) -> None:
        waiting = iter(work)

        async def lane() -> None:
            for step in waiting:
                with suppress(_UnclearError):
                    await step()

        lanes = [asyncio.create_task(lane()) for _ in range(self._lanes)]
        try:
            await asyncio.gather(*lanes)
        finally:
            await end(*lanes)

    async def _gather_evidence(self, hunks: Sequence[Hunk]) -> None:
        """Run the checks without `hunks`, and record whether they are needed.

        Prose and lock files come as one batch, since removing them seldom fails a check.
        """
        self._require_time()
        snapshot = await asyncio.to_thread(self._change.without, [hunk.id for hunk in hunks])
        if snapshot.fingerprint == self._change.head.fingerprint:
            return
        likely = await asyncio.to_thread(self._likely_tests, hunks[0])
        names = await asyncio.to_thread(ChangedNames, self._change, hunks)
        broken = await self._broken(snapshot, likely, names)
        for hunk in hunks:
            found = self._found[hunk.id]
            if broken is None:
                found = found._replace(support=Support.UNTESTED, special_cased=False)
            elif len(hunks) == 1:
                found = found._replace(support=Support.NEEDED, check=broken[0], failing=broken[1])
            else:
                await self._gather_evidence([hunk])
                continue
            self._found[hunk.id] = found

    def _mutants(self) -> list[tuple[str, Mutant, bool]]:
        """The mutants in order: every hunk's best one, then every hunk's second, and so on.

        The flag marks the best mutant of a needed hunk, which must be tried.
        """
        weighed = (Support.NEEDED, Support.UNTESTED)
        code = [f for f in self._found.values() if f.support in weighed and is_understood(f.path)]
        found: dict[str, list[Mutant]] = {}
        for path, group in groupby(code, lambda each: each.path):
            some, tests = list(group), self._change.inline_tests(path)
            spans = [(range(f.line - 1, f.line - 1 + len(f.hunk.new)), f.hunk.old) for f in some]
            hunks = [([n for n in rows if n not in tests], "".join(old)) for rows, old in spans]
            text = self._change.view.text(path) or ""
            found |= zip((f.hunk.id for f in some), mutants_in(path, text, hunks), strict=True)
        code.sort(key=lambda each: each.support is not Support.NEEDED)
        return [
            (each.hunk.id, mutant, rank == 0 and each.support is Support.NEEDED)
            for rank in range(MAX_PER_HUNK)
            for each in code
            for mutant in found[each.hunk.id][rank : rank + 1]
        ]

    async def _try(self, id_: str, mutant: Mutant, must: bool) -> None:
        once = sum(result.seconds for result in self._passes.values())
        if not (must or self._tried < _ALWAYS_TRIED or self._spent < _SPARE_RUNS * once):
            return
        self._require_time()
        self._tried += 1
        change, found = self._change, self._found[id_]
        snapshot = await asyncio.to_thread(change.edited, found.path, mutant.applied)
        likely = found.tests or await asyncio.to_thread(self._likely_tests, found.hunk)
        if await self._broken(snapshot, likely, None) is None:
            found = self._found[id_]
            survivors = (*found.survivors, Survivor(mutant.line, mutant.change))
            in_order = tuple(sorted(survivors, key=lambda each: each.line))
            self._found[id_] = found._replace(survivors=in_order)

    async def _broken(
        self, snapshot: Snapshot, likely: Sequence[str], reverted: ChangedNames | None
    ) -> Broken | None:
        """The first check that fails on `snapshot`, or None if every check passes in full.

        With nothing `reverted` it is a mutant, which counts as failing if it does not build.
        """
        is_mutant = reverted is None
        for job, passed in self._passes.items():
            if job in self._held_back:
                continue
            # Mutants get a shorter timeout. Stopping one too early only misses a survivor, while
            # stopping a run without a hunk too early would wrongly report the hunk as needed.
            limit = patience(passed.seconds)
            limit = min(limit, 3 * passed.seconds + 5) if is_mutant else limit
            part = await self._narrowed(job, snapshot, likely)
            failure = partial(self._failure, snapshot=snapshot, seconds=limit, reverted=reverted)
            if part and (broken := await failure(part, whole=False)):
                # Some tests fail whenever they are run alone.
                head = self._change.head
                if is_mutant or not await failure(part, snapshot=head, reverted=None):
                    return broken
            if broken := await failure(job):
                return broken
        if self._held_back:
            raise _UnclearError
        return None

    async def _failure(
        self,
        job: Job,
        *,
        snapshot: Snapshot,
        seconds: float,
        reverted: ChangedNames | None,
        whole: bool = True,
    ) -> Broken | None:
        """A failure shows that a hunk is needed only if it repeats, and never if it is flaky."""
        run = await self._run(job, snapshot, seconds)
        if run is None or run.result.status is CheckStatus.TIMEOUT:
            return job.name, ()
        unproven: set[TestId] = set()
        if reverted and failing(run) - self._flaky(run):
            run_on = partial(self._run, seconds=seconds)
            repeats = Repeats(self._jobs, self._memory, run_on, partial(self._is_likely, reverted))
            run = await repeats.settled(
                job, snapshot, run, Purpose.EVIDENCE, whole=whole, each=True
            )
            if may_be_chance(run, run.result.failures):
                self._repeated.update(failing_tests(run)[:MAX_NAMED])
            else:
                # A file that does not load settles it without a repeat, but vouches for no test.
                unproven = {
                    each.test
                    for each in run.result.failures
                    if may_be_chance(run, [each]) and not self._is_likely(reverted, each)
                }
            self._seen_flaky |= run.flaky
        if not (steady := failing(run) - self._flaky(run) - unproven):
            return None
        return job.name, tuple(test for test in failing_tests(run) if test in steady)[:MAX_NAMED]

    def _is_likely(self, reverted: ChangedNames, failure: Failure) -> bool:
        return failure.test in self._repeated or reverted.are_in(failure)

    def _flaky(self, run: Run) -> set[TestId]:
        return self._seen_flaky | self._memory.among(failing(run))

    async def _narrowed(self, job: Job, snapshot: Snapshot, tests: Sequence[str]) -> Job | None:
        is_slow = self._passes[job].seconds >= SLOW_SECONDS
        if not (tests and is_slow) or self._scheduler.ended(job, snapshot):
            return None
        return await self._jobs.narrowed(job, tests)

    async def _run(self, job: Job, snapshot: Snapshot, seconds: float) -> Run | None:
        """None if it hangs."""
        left = self._require_time()
        is_free, limit = self._scheduler.ended(job, snapshot), min(seconds, left)
        run = await self._scheduler.run_within(job, snapshot, Priority.EVIDENCE, lambda: limit)
        if run is None or run is not is_free:
            self._spent += (run.result.seconds if run else limit) / self._lanes
        if (run is None and left < seconds) or (run and (run.doubt or run.missing)):
            raise _UnclearError
        return run

    def _require_time(self) -> float:
        """The seconds that are left. Waiting for the user's own runs takes none."""
        if self._spent >= self._budget:
            raise _UnclearError
        return self._budget - self._spent

    def _likely_tests(self, hunk: Hunk) -> tuple[str, ...]:
        slow = any(result.seconds >= SLOW_SECONDS for result in self._passes.values())
        return likely_files(self._change, [hunk.path]) if slow else ()


def _is_prose(hunk: Hunk) -> bool:
    is_comments = is_understood(hunk.path) and bool(hunk.old + hunk.new) and only_comments(hunk)
    return is_comments or bool(_PROSE.search(hunk.path))
