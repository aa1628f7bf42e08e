"""Gathering all the evidence on a change that passed: its coverage, its reverts and its mutants."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from assay.draft.hunk import Hunk, placed
from assay.sandbox.policy.policy import Sharing
from assay.system.background import BackgroundTasks
from assay.system.parsing import language_of
from assay.verdicts.change import Change
from assay.verdicts.coverage.reach import uncovered
from assay.verdicts.coverage.tracing import Tracing
from assay.verdicts.evidence.findings import Finding, Findings, Support
from assay.verdicts.evidence.guesses import Guesses
from assay.verdicts.evidence.mutating import Mutating
from assay.verdicts.evidence.prose import prose_in
from assay.verdicts.evidence.reverts import Reverts
from assay.verdicts.evidence.special_cases import special_cases
from assay.verdicts.evidence.suspects import Lot, Named
from assay.verdicts.evidence.trials import LANES, PassedCheck, Trials
from assay.verdicts.guards.changed_checks import Role
from assay.verdicts.jobs import Jobs
from assay.verdicts.runs import SLOW_SECONDS, Job
from assay.verdicts.scheduler import DiskChangedError, Scheduler
from assay.verdicts.verdict import CheckResult


async def gather(
    scheduler: Scheduler,
    jobs: Jobs,
    tracing: Tracing,
    change: Change,
    passes: dict[Job, CheckResult],
    budget: float,
    *,
    asked: bool,
) -> Findings:
    """Raises DiskChangedError.

    A check that reaches the user's services or files runs only if they `asked`, and on no mutant.
    """
    began, sharing = time.monotonic(), {job: await job.sharing() for job in passes}
    real = [job for job in sharing if sharing[job] is Sharing.SERVICES]
    lanes = LANES if set(sharing.values()) <= {Sharing.NOTHING} else 1
    trials, background = Trials(scheduler, jobs, budget, lanes), BackgroundTasks()
    checks = []
    # A test's name says more than a linter's, so the checks with tests are asked first.
    for job, result in sorted(passes.items(), key=lambda p: (not p[1].tests, p[1].seconds)):
        trace = trials.trace(partial(tracing.reach, change, job, result, asked=asked))
        is_slow = result.seconds >= SLOW_SECONDS and job.check is not None
        checks.append(PassedCheck(job, result, is_slow, background.start(trace)))
    try:
        gatherer = _Gatherer(trials, tracing, change, checks, background, mutates=not real)
        found = await gatherer.findings([] if asked else real)
    finally:
        await background.stop()
    # No run read these from disk, so accepting and saving them does no harm.
    if not await asyncio.to_thread(change.view.disk_is_unchanged, change.head.changes):
        raise DiskChangedError
    return Findings(change.head.fingerprint, found, time.monotonic() - began)


class _Gatherer:
    def __init__(
        self,
        trials: Trials,
        tracing: Tracing,
        change: Change,
        checks: Sequence[PassedCheck],
        background: BackgroundTasks,
        *,
        mutates: bool,
    ) -> None:
        self._trials, self._tracing, self._change, self._checks = trials, tracing, change, checks
        self._background, self._mutates = background, mutates
        self._mutating = Mutating(trials, change, checks)
        self._mutant_tasks: list[asyncio.Task[None]] = []
        self._found: dict[str, Finding] = {}
        self._to_split: list[Lot] = []
        self._prose: set[Hunk] = set()

    async def findings(self, held_back: Sequence[Job]) -> tuple[Finding, ...]:
        self._prose = await asyncio.to_thread(prose_in, self._change)
        name = min((job.name for job in held_back), default="")
        self._found = {f.hunk.id: f for f in await asyncio.to_thread(self._without_evidence, name)}
        open_ = [f.hunk for f in self._found.values() if f.support is Support.UNKNOWN]
        # Prose and lock files go as one lot, since taking them out seldom fails a check.
        prose = tuple(hunk for hunk in open_ if hunk in self._prose)
        code: list[Lot] = [(hunk,) for hunk in open_ if hunk not in self._prose]
        cleared = await self._weigh(code, [prose] if prose else [], held_back)
        if parts := self._to_split:
            cleared += await self._weigh(parts, [], held_back)
        for hunk in () if held_back else (hunk for lot in cleared for hunk in lot):
            self._update(hunk, support=Support.UNTESTED, special_cased=False)
        self._mutate([f for f in self._found.values() if f.support is Support.UNTESTED])
        await asyncio.gather(*self._mutant_tasks)
        reaches = [await check.traced() for check in self._checks]

        def finished(found: Finding) -> Finding:
            survivors = sorted(
                self._mutating.survivors.get(found.hunk.id, ()), key=lambda s: s.line
            )
            is_source = found.support is not Support.TEST
            lines = uncovered(found.hunk, reaches) if is_source else None
            return found._replace(survivors=tuple(survivors), uncovered=lines)

        return await asyncio.to_thread(lambda: tuple(map(finished, self._found.values())))

    async def _weigh(
        self, code: list[Lot], prose: list[Lot], held_back: Sequence[Job]
    ) -> list[Lot]:
        """The lots without which every check passes."""
        change = self._change
        for check in (each for each in self._checks if each.job not in held_back):
            guesses = await asyncio.to_thread(
                Guesses, change, check.result, self._tracing.functions
            )
            note = partial(self._note_needed, check.job.name)
            reverts = Reverts(self._trials, change, check, guesses, note)
            await reverts.weigh(code, prose)
            cleared = set(reverts.cleared)
            code, prose = ([lot for lot in some if lot in cleared] for some in (code, prose))
        return code + prose

    def _note_needed(self, check: str, needed: dict[Lot, Named]) -> None:
        for lot, tests in needed.items():
            if len(lot) == 1:
                self._update(lot[0], support=Support.NEEDED, check=check, failing=tests)
            else:
                self._to_split += [(hunk,) for hunk in lot]
        self._mutate([self._found[lot[0].id] for lot in needed if len(lot) == 1])

    def _mutate(self, findings: Sequence[Finding]) -> None:
        if findings and self._mutates:
            self._mutant_tasks.append(self._background.start(self._mutating.try_all(findings)))

    def _update(self, hunk: Hunk, **known: Any) -> None:
        self._found[hunk.id] = self._found[hunk.id]._replace(**known)

    def _without_evidence(self, held_back: str) -> list[Finding]:
        change, found = self._change, []
        suspects, roles = special_cases(change), change.guard.roles
        for hunk, line in placed(change.hunks):
            is_code = language_of(hunk.path) is not None and hunk not in self._prose
            is_test = roles.get(hunk.id) in (Role.TEST, Role.NEW_TEST)
            support = Support.TEST if is_test else Support.UNKNOWN
            finding = Finding(hunk, change.path_after(hunk.path), line, is_code, support)
            found.append(finding._replace(special_cased=hunk in suspects, held_back=held_back))
        return found
