"""The one way to a verdict: the plan makes the runs, and the judge says what they show."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from assay.draft.hunk import placed
from assay.sandbox.isolation import Isolation
from assay.sandbox.missing import require_programs
from assay.sandbox.policy.policy import Sharing
from assay.system.background import end, together
from assay.verdicts.artifacts import ArtifactStore
from assay.verdicts.baseline_cache import BaselineCache
from assay.verdicts.change import Change
from assay.verdicts.comparer import Comparer
from assay.verdicts.coverage.after_save import AfterSave
from assay.verdicts.coverage.function_map import FunctionMap
from assay.verdicts.coverage.tracing import Tracing
from assay.verdicts.early_runs import EarlyRuns
from assay.verdicts.evidence.few_traced import FewTraced
from assay.verdicts.evidence.findings import Findings
from assay.verdicts.flaky.memory import FlakyMemory
from assay.verdicts.flaky.merging import failing
from assay.verdicts.flaky.related import ChangedNames
from assay.verdicts.flaky.repeats import Purpose, Repeats
from assay.verdicts.guards.changed_checks import CheckGuard
from assay.verdicts.jobs import Jobs
from assay.verdicts.judge import judge
from assay.verdicts.likely_tests import LikelyTests, failing_tests
from assay.verdicts.manifests import check_manifests
from assay.verdicts.observations import CheckRuns, Observations
from assay.verdicts.opinion.trial import Trial
from assay.verdicts.plan import Plan
from assay.verdicts.requirements import Requirements
from assay.verdicts.runs import Job, Run
from assay.verdicts.scheduler import DiskChangedError, Scheduler
from assay.verdicts.targets import EVERY_FAILURE
from assay.verdicts.verdict import Agreement, CheckResult, CheckStatus, Verdict
from assay.workspace.secrets import Secrets
from assay.workspace.snapshot import Snapshot
from assay.workspace.view import View


def not_checked(reason: str, warnings: tuple[str, ...] = ()) -> Verdict:
    """The verdict where no check could be run."""
    return judge(Observations("", obstacle=reason, warnings=warnings))


class Verifier:
    """Judges changes by one set of requirements. It knows nothing of tasks, models or editors."""

    def __init__(
        self,
        root: Path,
        requirements: Requirements,
        isolation: Isolation,
        scheduler: Scheduler,
        cache: BaselineCache,
        functions: FunctionMap,
    ) -> None:
        """The verifiers of one workspace share its `scheduler` and `cache`."""
        self._root, self._requirements = root, requirements
        self._scheduler, self._cache = scheduler, cache
        self._jobs = Jobs(requirements, root, isolation, scheduler)
        self._early = EarlyRuns(self._jobs, scheduler, cache, isolation)
        self._tracing = Tracing(scheduler, self._jobs, functions)
        self.after_save = AfterSave(scheduler, self._jobs, functions)
        self._isolation = isolation
        self._failed: list[str] = []

    async def preflight(self) -> None:
        """Raises SetupError if a check's program plainly does not exist. It runs no check."""
        await asyncio.to_thread(require_programs, self._root, self._requirements.checks)

    def start_baseline(self, view: View, secrets: Secrets) -> None:
        """Run the checks without the task's change, in the background."""
        self._early.start_baseline(partial(Change, self._requirements, view), secrets)
        self._tracing.start_mapping(view, view.live)

    def start_early(self, view: View, agreement: Agreement | None = None) -> None:
        """Begin the slow checks of a draft whose verdict may be asked for next."""
        self._early.start_draft(
            partial(Change, self._requirements, view, agreement), self._run_first
        )

    def require_set_up(self) -> None:
        """Raises the SetupError that stopped the baseline, since it would stop every verdict."""
        error, self._early.obstacle = self._early.obstacle, None
        if error:
            raise error

    def flagged(self, view: View) -> frozenset[str]:
        """The hunks that change existing tests or runner configuration. It blocks, briefly."""
        return CheckGuard(self._requirements, view).flagged

    async def verify(
        self,
        view: View,
        agreement: Agreement | None = None,
        *,
        fresh: bool = False,
        fail_fast: bool = False,
        trace: bool = False,
        on_line: Callable[[str], None] = lambda _: None,
        artifact_store: ArtifactStore | None = None,
        warnings: tuple[str, ...] = (),
        obstacle: str | None = None,
    ) -> Verdict:
        """Judge a view's change. Raises SetupError if a program is missing with or without it.

        With `fresh`, no earlier run on the draft counts. With `fail_fast`, the failure of a slow
        check's likeliest tests gives a partial verdict at once. `obstacle` says why there are no
        checks, if there are none. With `trace`, the traced run that a pass's evidence will need
        begins now, where that delays nothing.
        """
        change = await asyncio.to_thread(Change, self._requirements, view, agreement)
        await self._early.make_way_for(change)
        if fresh:
            self._scheduler.forget_all(but=change.base.fingerprint if change.hunks else None)
        comparer, likely = await self._likely(change)
        plan = Plan(self._scheduler, self._jobs, change, likely, comparer)
        with self._scheduler.listening(change.head, on_line):
            seen = await self._observe(plan, change, likely if fail_fast else None, trace)
            if seen.is_partial or not all(check.after.passed for check in seen.checks):
                self._tracing.cancel()
        manifests = await check_manifests(self._isolation, self._requirements.checks, change)
        seen = replace(seen, manifests=manifests)
        if seen.is_partial:
            return judge(seen)
        self._failed = [test.text for check in seen.checks for test in failing_tests(check.after)]
        runs = {job: check.after for job, check in plan.runs.items()}
        seen = replace(seen, warnings=warnings, obstacle=obstacle)
        return await self._conclude(seen, runs, view, change.head, artifact_store)

    async def check(
        self,
        view: View,
        *,
        fresh: bool = False,
        artifact_store: ArtifactStore | None = None,
        warnings: tuple[str, ...] = (),
    ) -> Verdict:
        """What every check says of the user's files, compared with nothing. Raises SetupError."""
        tree, memory = await asyncio.to_thread(view.live), FlakyMemory(self._root)
        repeats = Repeats(self._jobs, memory, self._scheduler.run, lambda _: False)

        async def observe(job: Job) -> CheckRuns:
            if fresh:
                self._scheduler.forget(job, tree)
            run = await self._scheduler.run(job, tree)
            if run.missing:
                raise run.missing
            # A failure is blamed on nobody here, so only one that is known to be flaky is repeated.
            flaky = self.after_save.flaky(job, tree, run)
            if failing(run) <= flaky | memory.among(failing(run)):
                run = await repeats.settled(job, tree, run, Purpose.BLAME)
            return CheckRuns(run, flaky=run.flaky | (flaky - failing(run)))

        jobs = self._jobs.all + self._jobs.evaluators(())
        checks = tuple(await together(map(observe, jobs)))
        runs = {job: check.after for job, check in zip(jobs, checks, strict=True)}
        seen = Observations(tree.fingerprint, checks, warnings=warnings)
        return await self._conclude(seen, runs, view, tree, artifact_store)

    async def map_functions(self, view: View) -> None:
        """After `check`, learn which tests run each function, if that is slow and not known."""
        await self._tracing.map_all(view, view.live)

    async def try_tests(self, view: View, tests: Sequence[str]) -> list[CheckResult] | None:
        """The checks that have any of `tests`, run on those alone. None if none can do that."""
        tree, runs = await asyncio.to_thread(view.snapshot), []
        for job in self._jobs.all:
            if few := await self._jobs.narrowed(job, tests):
                self._scheduler.forget(few, tree)
                runs.append(await self._scheduler.run(few, tree))
        found = [run for run in runs if run.ran] or [run for run in runs if not run.passed]
        return [run.result for run in found] if runs else None

    async def evidence(
        self, view: View, verdict: Verdict, budget: float, *, asked: bool = False
    ) -> Findings | None:
        """Which tests need each hunk of a pass. None if the files changed since the verdict.

        Unless the user has `asked` for it, no check that reaches their services or files is run.
        """
        # This loads tree-sitter, which a verdict alone should not wait for.
        from assay.verdicts.evidence.gathering import gather

        if not (change := await self._judged(view, verdict)):
            return None
        passes = self._passes(change, verdict)
        with contextlib.suppress(DiskChangedError):
            return await gather(
                self._scheduler, self._jobs, self._tracing, change, passes, budget, asked=asked
            )
        return None

    async def uncovered(self, view: View, verdict: Verdict) -> dict[str, list[int]]:
        """By file, the changed lines of a pass that no test runs, as far as that is known."""
        if not (change := await self._judged(view, verdict)):
            return {}
        passes = self._passes(change, verdict)
        few = FewTraced(self._scheduler, self._jobs, self._tracing.functions, change)
        return await few.unless_covered(passes, self._tracing.uncovered(change, passes))

    async def trial(self, view: View) -> Trial:
        """A way to run a second opinion's tests with and without a view's change."""
        change = await asyncio.to_thread(Change, self._requirements, view)
        return Trial(self._scheduler, self._jobs, change)

    def special_cases(self, view: View) -> list[str]:
        """The places where the change answers a test's own input. It blocks, and runs nothing."""
        from assay.verdicts.evidence.special_cases import special_cases

        change = Change(self._requirements, view)
        found = special_cases(change)
        return [f"{hunk.path}:{line}" for hunk, line in placed(change.hunks) if hunk in found]

    def forget(self) -> None:
        """Drop every run that has ended, is under way or is cached."""
        self._scheduler.forget_all()
        self._cache.clear()

    async def close(self) -> None:
        """End the runs in the background. The verifier may be used again."""
        await self._early.close()
        await self._tracing.close()

    async def _judged(self, view: View, verdict: Verdict) -> Change | None:
        """A view's change, if that is the one which the verdict is of."""
        change = await asyncio.to_thread(Change, self._requirements, view)
        return change if change.head.fingerprint == verdict.fingerprint else None

    def _passes(self, change: Change, verdict: Verdict) -> dict[Job, CheckResult]:
        results = {c.name: c for c in verdict.checks if c.status is CheckStatus.PASSED}
        jobs = self._jobs.all + self._jobs.evaluators(change.paths)
        passes = {job: results[job.name] for job in jobs if job.name in results}
        # A verdict that has been shown no longer lists its tests.
        made = {job: self._scheduler.ended(job, change.head) for job in passes}
        return passes | {job: run.result for job, run in made.items() if run and run.passed}

    async def _likely(self, change: Change) -> tuple[Comparer, LikelyTests]:
        names = await asyncio.to_thread(ChangedNames, change, change.hunks)
        comparer = Comparer(self._scheduler, self._jobs, change, names)
        whole_checks = {EVERY_FAILURE, *(job.name for job in self._jobs.all)}
        watched = [*(t for t in self._requirements.targets if t not in whole_checks), *self._failed]
        functions, repeats = self._tracing.functions, comparer.repeats
        return comparer, LikelyTests(
            self._scheduler, self._jobs, functions, change, watched, repeats
        )

    async def _run_first(self, change: Change, job: Job) -> None:
        """They take so little time that the whole check can wait for them."""
        _, likely = await self._likely(change)
        await likely.first_failure(job, beside_whole=True)

    async def _observe(
        self, plan: Plan, change: Change, likely: LikelyTests | None, trace: bool
    ) -> Observations:
        """The plan's observations, or those of the `likely` tests if they fail first."""
        sharing = {job: await job.sharing() for job in self._jobs.concerned(change) if job.check}
        # Where runs take turns, the likeliest tests go before the whole check and not beside it.
        for job in (job for job in sharing if sharing[job] is Sharing.SCRATCH):
            if likely and (failure := await likely.failure(job, beside_whole=False)):
                return failure

        async def beside(job: Job) -> Observations | None:
            if likely and (failure := await likely.failure(job, beside_whole=True)):
                return failure
            await plan.look_ahead(job)
            return None

        async def observe() -> Observations:
            if likely:
                await together(map(likely.head_start, overlapping))
            with self._tracing.beside(change, trace):
                return await plan.observe()

        overlapping = [job for job in sharing if sharing[job] is Sharing.NOTHING]
        whole = asyncio.create_task(observe())
        others = [asyncio.create_task(beside(job)) for job in overlapping]
        try:
            for ended in asyncio.as_completed([whole, *others]):
                if seen := await ended:
                    return seen
            return whole.result()
        finally:
            await end(whole, *others)

    async def _conclude(
        self,
        seen: Observations,
        runs: dict[Job, Run],
        view: View,
        tree: Snapshot,
        store: ArtifactStore | None,
    ) -> Verdict:
        """This is the one place that asks whether files changed while the checks ran."""
        if not await asyncio.to_thread(view.disk_is_unchanged, tree.changes, thorough=True):
            self.forget()
            seen = replace(seen, files_changed=True)
        for job, run in runs.items():
            self._early.note(job, run)
            if job.check and not seen.files_changed:
                # Once the draft is accepted, this is the next task's baseline.
                await asyncio.to_thread(self._cache.add, job.check, tree, run, None)
        if store and any(run.artifacts for run in runs.values()):
            kept, warnings = await asyncio.to_thread(store.keep, tree, list(runs.values()))
            checks = (replace(c, after=run) for c, run in zip(seen.checks, kept, strict=True))
            seen = replace(seen, checks=tuple(checks), warnings=(*seen.warnings, *warnings))
        return await asyncio.to_thread(judge, seen)
