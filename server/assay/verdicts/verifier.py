"""The one way from a change to a verdict."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from assay.core.errors import SetupError
from assay.core.text import listed
from assay.runners.selection import narrowed
from assay.sandbox.isolation import Isolation
from assay.sandbox.missing import require_programs
from assay.sandbox.policy.policy import Sharing
from assay.sandbox.process import to_the_end
from assay.system.background import BackgroundTasks
from assay.verdicts import baseline_cache
from assay.verdicts.artifacts import ArtifactStore
from assay.verdicts.case_job import case_job
from assay.verdicts.change import Change
from assay.verdicts.evaluator_job import evaluator_job
from assay.verdicts.evidence.findings import Findings, placed
from assay.verdicts.guards.changed_checks import CheckGuard
from assay.verdicts.head_start import HeadStart
from assay.verdicts.jobs import check_job
from assay.verdicts.judge import at_face_value, judge
from assay.verdicts.likeliest import Likeliest, failing_tests
from assay.verdicts.requirements import Requirements
from assay.verdicts.scheduler import Job, Run, Scheduler, end
from assay.verdicts.targets import EVERY_FAILURE, is_known
from assay.verdicts.trial import Trial
from assay.verdicts.verdict import Agreement, CheckResult, CheckStatus, Verdict
from assay.workspace.patterns import matcher
from assay.workspace.secrets import Secrets
from assay.workspace.snapshot import Snapshot
from assay.workspace.view import View


class Verifier:
    """Judges changes by one standard. It knows nothing of tasks, models or editors."""

    def __init__(
        self, isolation: Isolation, root: Path, requirements: Requirements, scheduler: Scheduler
    ) -> None:
        self._root, self._requirements, self._scheduler = root, requirements, scheduler
        self._isolation = isolation
        self._background, self._head_start = BackgroundTasks(), HeadStart(scheduler)
        self._failed: list[str] = []
        self._obstacle: SetupError | None = None
        self._recalling = asyncio.Lock()
        self._job_for = partial(check_job, isolation, scheduler=scheduler)
        self._jobs = list(map(self._job_for, requirements.checks))
        if requirements.cases:
            self._jobs.append(case_job(isolation, requirements.cases))

    async def preflight(self) -> None:
        """Raises SetupError if a check's program plainly does not exist. It runs no check."""
        await asyncio.to_thread(require_programs, self._root, self._requirements.checks)

    def start_baseline(self, view: View, secrets: Secrets) -> None:
        """Run the checks without the task's change, in the background."""
        # The overlay is tried while the files are scanned.
        self._background.start(self._try_overlay())
        self._background.start(self._run_baseline(view, secrets))

    def require_set_up(self) -> None:
        """Raises the SetupError that stopped the baseline, since it would stop every verdict."""
        if error := self._obstacle:
            self._obstacle = None
            raise error

    def start_early(self, view: View, agreement: Agreement | None = None) -> None:
        """Begin the slow checks of a draft whose verdict may be asked for next."""
        self._head_start.begin(
            partial(Change, self._requirements, view, agreement), self._concerned
        )

    def flagged(self, view: View) -> frozenset[str]:
        """The hunks that change existing tests or runner configuration. It blocks, briefly."""
        return CheckGuard(self._requirements, view).flagged

    async def verify(
        self,
        view: View,
        agreement: Agreement | None = None,
        *,
        fresh: bool = False,
        hasty: bool = False,
        on_line: Callable[[str], None] = lambda _: None,
        artifact_store: ArtifactStore | None = None,
    ) -> Verdict:
        """Judge a view's change. Raises SetupError if a program is missing with or without it.

        If `hasty`, the failure of a slow check's likeliest tests gives a partial verdict at once.
        """
        change = await asyncio.to_thread(Change, self._requirements, view, agreement)
        # A verdict that overtook the look in the cache would start a baseline of its own.
        async with self._recalling:
            self._head_start.end_unless_of(change)
        if fresh:
            self._scheduler.forget(keep=change.base.fingerprint if change.hunks else None)
        wholes = {EVERY_FAILURE, *(job.name for job in self._jobs)}
        targets = [target for target in self._requirements.targets if target not in wholes]
        likeliest = Likeliest(self._scheduler, change, self._job_for, [*targets, *self._failed])
        trial, jobs = (
            Trial(self._scheduler, self._requirements, change, likeliest),
            self._concerned(change),
        )
        sharing = {job: await job.sharing() for job in jobs if job.check}
        # Where runs take turns, the likeliest tests go before the whole check and not beside it.
        for job in (job for job in sharing if hasty and sharing[job] is Sharing.SCRATCH):
            if failure := await likeliest.failure(job, beside_whole=False):
                return failure
        whole = asyncio.create_task(self._judge(trial, jobs, on_line, artifact_store))
        beside = (job for job in sharing if sharing[job] is Sharing.NOTHING)
        scouts = [asyncio.create_task(trial.scout(job, hasty=hasty)) for job in beside]
        try:
            for ended in asyncio.as_completed([whole, *scouts]):
                if verdict := await ended:
                    return verdict
            return whole.result()
        finally:
            await end(whole, *scouts)

    async def _judge(
        self,
        trial: Trial,
        jobs: list[Job],
        on_line: Callable[[str], None],
        artifact_store: ArtifactStore | None,
    ) -> Verdict:
        change = trial.change
        with self._scheduler.listening(change.head, on_line):
            await trial.compare(jobs)
            if not all(is_known(target, trial.pairs) for target in self._requirements.targets):
                await trial.compare([job for job in self._jobs if job not in trial.after])
        self._failed = [test for run in trial.after.values() for test in failing_tests(run)]
        for job, run in trial.after.items():
            self._head_start.learn(job, run)
        for job in self._evaluators(change.paths):
            trial.after[job] = await trial.run(job, change.head)
        verdict = _with_skipped(await judge(trial), [j for j in self._jobs if j not in trial.after])
        return await _with_artifacts(verdict, change.head, trial.after.values(), artifact_store)

    async def check(
        self, view: View, *, fresh: bool = False, artifact_store: ArtifactStore | None = None
    ) -> Verdict:
        """What every check says of the user's files, compared with nothing. Raises SetupError."""
        snapshot, runs = await asyncio.to_thread(view.live), []
        for job in self._jobs + self._evaluators(()):
            runs.append(
                await (self._scheduler.execute if fresh else self._scheduler.run)(job, snapshot)
            )
            if runs[-1].missing:
                raise runs[-1].missing
        verdict = at_face_value(snapshot.fingerprint, runs)
        return await _with_artifacts(verdict, snapshot, runs, artifact_store)

    async def try_tests(self, view: View, tests: Sequence[str]) -> list[CheckResult] | None:
        """The checks that have any of `tests`, run on those alone. None if none can do that."""
        snapshot, runs = await asyncio.to_thread(view.snapshot), []
        for check in self._requirements.checks:
            if part := await asyncio.to_thread(narrowed, check, tests, self._root):
                runs.append(await self._scheduler.execute(self._job_for(part), snapshot))
        found = [run for run in runs if run.ran] or [run for run in runs if not run.passed]
        return [run.result for run in found] if runs else None

    async def evidence(
        self, view: View, verdict: Verdict, budget: float, *, asked: bool = False
    ) -> Findings | None:
        """What vouches for each hunk of a pass. None if the files are no longer those it is of.

        Unless the user has `asked` for it, no check that reaches their services or files is run.
        """
        # These load tree-sitter, which a verdict alone should not wait for.
        from assay.verdicts.evidence.gathering import EvidenceGatherer, FilesChangedError

        change = await asyncio.to_thread(Change, self._requirements, view)
        if change.head.fingerprint != verdict.fingerprint:
            return None
        results = {c.name: c for c in verdict.checks if c.status is CheckStatus.PASSED}
        jobs = self._jobs + self._evaluators(change.paths)
        passes = {job: results[job.name] for job in jobs if job.name in results}
        with contextlib.suppress(FilesChangedError):
            gathering = EvidenceGatherer(self._scheduler, change, passes, self._job_for, budget)
            return await gathering.findings(asked=asked)
        return None

    def special_cases(self, view: View) -> list[str]:
        """The places where the change answers a test's own input. It blocks, and runs nothing."""
        from assay.verdicts.evidence.special_cases import special_cases

        change = Change(self._requirements, view)
        found = special_cases(change)
        return [f"{hunk.path}:{line}" for hunk, line in placed(change.hunks) if hunk in found]

    def forget(self) -> None:
        """Drop every run that is kept or in flight, so that later verdicts make their own."""
        self._scheduler.forget()
        baseline_cache.forget(self._root)

    async def close(self) -> None:
        """End the runs in the background. The verifier may be used again."""
        await self._head_start.close()
        await end(*self._background.running)

    def _evaluators(self, changed: Collection[str]) -> list[Job]:
        evaluator = self._requirements.evaluator
        return [] if evaluator is None else [evaluator_job(evaluator, changed, self)]

    def _concerned(self, change: Change) -> list[Job]:
        def concerns(job: Job) -> bool:
            if not job.check or not job.check.paths or EVERY_FAILURE in self._requirements.targets:
                return True
            return any(map(matcher(job.check.paths), change.paths))

        return list(filter(concerns, self._jobs))

    async def _try_overlay(self) -> None:
        # Whatever stops it, the first run meets again and reports.
        with contextlib.suppress(Exception):
            await self._isolation.method()

    async def _run_baseline(self, view: View, secrets: Secrets) -> None:
        # It only fills the cache. Whatever stops it, `verify` meets again and reports.
        with contextlib.suppress(Exception):
            async with self._recalling:
                began, change = (
                    time.time(),
                    await asyncio.to_thread(Change, self._requirements, view),
                )
                base, jobs = change.base, self._concerned(change)
                new = [job for job in jobs if not await self._has_baseline(job, base)]
            for job in jobs:
                try:
                    run = await self._scheduler.try_run(
                        job, base, view.disk_is_unchanged, is_baseline=True
                    )
                except SetupError as error:
                    self._obstacle = error
                    return
                if run is None:
                    return
                self._head_start.learn(job, run)
                if job.check and job in new:
                    keep = partial(baseline_cache.keep, job.check, base, run, began, secrets)
                    await to_the_end(asyncio.to_thread(keep))

    async def _has_baseline(self, job: Job, base: Snapshot) -> bool:
        """Whether one has begun, here or in an earlier process."""
        if job.check and not self._scheduler.took(job, base):
            method = await self._isolation.method()
            if found := await asyncio.to_thread(baseline_cache.find, job.check, base, method):
                self._scheduler.inherit(job, base, *found)
        return self._scheduler.took(job, base) > 0


async def _with_artifacts(
    verdict: Verdict,
    snapshot: Snapshot,
    runs: Collection[Run],
    artifact_store: ArtifactStore | None,
) -> Verdict:
    spools = {run.result.name: run.artifacts for run in runs if run.artifacts}
    if not (artifact_store and spools):
        return verdict
    return await asyncio.to_thread(artifact_store.keep, verdict, snapshot, spools)


def _with_skipped(verdict: Verdict, skipped: list[Job]) -> Verdict:
    if skipped and not verdict.checks:
        names = listed(job.name for job in skipped)
        verdict = replace(verdict, reason=f"No check ran: nothing changed in the paths of {names}.")
    results = (CheckResult(job.name, CheckStatus.SKIPPED, summary="skipped") for job in skipped)
    return replace(verdict, checks=(*verdict.checks, *results))
