"""From runs to a verdict."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from assay.core.text import count, listed
from assay.verdicts.comparison import (
    fixed,
    loaded_nothing,
    marked,
    named,
    new_failures,
    reworded,
    unread_failure,
)
from assay.verdicts.doubts import doubt_about
from assay.verdicts.guards.disarming import silences
from assay.verdicts.scheduler import Job, Run
from assay.verdicts.targets import shortfall
from assay.verdicts.trial import Trial
from assay.verdicts.verdict import CheckResult, Evidence, Verdict, VerdictStatus

_NO_CHECKS = "There are no checks. Name one in assay.toml, or give a check or a case with the task."
_DENIED = (
    "No edit can lift that, so do not work around it. If your change does not need it, mend the "
    "change. Otherwise call finish again, and tell the user."
)


def at_face_value(fingerprint: str, runs: Collection[Run]) -> Verdict:
    """What runs on one snapshot say, with nothing to compare them with."""
    return _with_sandbox(_of_runs(fingerprint, runs), runs)


def _with_sandbox(verdict: Verdict, runs: Collection[Run]) -> Verdict:
    """Say what the sandbox stopped, and what it could not enforce."""
    warnings = [*verdict.warnings, *dict.fromkeys(run.warning for run in runs if run.warning)]
    for check in verdict.checks:
        if check.denial and not check.failures:
            warnings.append(f"{check.name} skipped tests. {check.denial.line(check.name)}")
        elif check.denial:
            reason = f"{verdict.reason} {check.denial.line(check.name)}"
            verdict = replace(verdict, reason=reason, advice=verdict.advice or _DENIED)
            # Those tests might have passed before the change, and might fail with it.
            if check.denial.certain and verdict.status is VerdictStatus.NO_NEW_FAILURES:
                verdict = verdict.doubted(reason, _DENIED)
    return replace(verdict, warnings=tuple(warnings))


def _of_runs(fingerprint: str, runs: Collection[Run]) -> Verdict:
    checks = tuple(run.result for run in runs)
    method = next((run.method for run in runs if run.method), None)
    protection = next((run.protection for run in runs if run.protection), None)
    verdict = Verdict(
        VerdictStatus.UNVERIFIED, fingerprint, "", checks, method, protection=protection
    )
    if not runs:
        return replace(verdict, reason=_NO_CHECKS, repairable=False)
    if doubt := next((run.doubt for run in runs if run.doubt), None):
        return replace(verdict, reason=doubt, repairable=False)
    failed = [run for run in runs if not run.passed]
    if not failed:
        return replace(verdict, status=VerdictStatus.PASSED, reason=_summaries(checks))
    if all(map(_only_stopped_early, failed)):
        reason = (
            f"{listed(run.result.name for run in failed)} exited with status 0 before the test "
            "runner finished, so the tests did not pass."
        )
        return replace(verdict, reason=reason, advice="Remove whatever ends the process early.")
    reason = _summaries([run.result for run in failed])
    return replace(verdict, status=VerdictStatus.FAILED, reason=reason)


async def judge(trial: Trial) -> Verdict:
    verdict = _against_baseline(trial)
    if verdict.status is not VerdictStatus.UNVERIFIED:
        verdict = _against_targets(trial, verdict)
    idle = not (trial.change.paths or trial.requirements.is_met_unchanged)
    if verdict.status is VerdictStatus.PASSED and idle:
        reason = f"Nothing has changed, so the checks cannot show the task done. {verdict.reason}"
        return replace(verdict, repairable=False).doubted(reason)
    if verdict.status in (VerdictStatus.PASSED, VerdictStatus.NO_NEW_FAILURES):
        verdict = await _against_doubts(trial, verdict)
    if verdict.status is VerdictStatus.PASSED:
        verdict = await _with_evidence(trial, verdict)
    return _with_sandbox(replace(verdict, warnings=tuple(trial.warnings)), trial.after.values())


def _against_baseline(trial: Trial) -> Verdict:
    after, before = trial.after, trial.before
    verdict = _of_runs(trial.change.head.fingerprint, after.values())
    # Cases and an evaluator are the task itself, so what they find is never somebody else's fault.
    checks = tuple(
        marked(run, before.get(job) if job.check else None) for job, run in after.items()
    )
    mended = sum(len(fixed(run, after[job])) for job, run in before.items() if run)
    verdict = replace(verdict, checks=checks, fixed=mended)
    if verdict.status is not VerdictStatus.FAILED:
        return verdict
    if new := [failure.id for failure in verdict.failures if not failure.preexisting]:
        tests = [name for name in new if name not in {check.name for check in checks}]
        return replace(verdict, reason=verdict.reason + _sentence("Failing", tests))
    old = _sentence("Failing as before", [failure.id for failure in verdict.failures])
    if not trial.change.paths:
        return replace(verdict, reason=f"Nothing has changed. {verdict.reason}{old}")
    if any(map(loaded_nothing, after.values())):
        return replace(verdict, reason=f"No test could run. {verdict.reason}{old}")
    for job, run in after.items():
        if sign := unread_failure(run, before.get(job)):
            reason = f"{job.name} seems to fail in a new way: {sign}. {verdict.reason}{old}"
            return replace(verdict, reason=reason)
    altered = any(reworded(run, before.get(job)) for job, run in after.items())
    reason = f"No new failures, and {count(mended, 'old failure')} fixed.{old}"
    return replace(verdict, status=VerdictStatus.NO_NEW_FAILURES, reason=reason, altered=altered)


async def _against_doubts(trial: Trial, verdict: Verdict) -> Verdict:
    change, agreed = trial.change, set(trial.change.agreed.files)
    if doubt := await doubt_about(trial):
        to_agree = change.agreement_to(doubt.hunks, doubt.lost) if doubt.hunks else None
        verdict = replace(verdict.doubted(doubt.reason, doubt.advice), to_agree=to_agree)
    elif files := change.paths_of(change.flagged):
        trial.warnings.append(f"The draft changes tests or their configuration in {listed(files)}.")
        agreed.update(files if trial.requirements.allow_test_changes else ())
    if silenced := [hunk.path for hunk in change.hunks if silences(hunk)]:
        trial.warnings.append(f"The draft silences a linter in {listed(silenced)}.")
    return replace(verdict, agreed=tuple(sorted(agreed)))


def _against_targets(trial: Trial, verdict: Verdict) -> Verdict:
    problems = [
        found for name in trial.requirements.targets if (found := shortfall(name, trial.pairs))
    ]
    if not problems:
        return verdict
    reason = " ".join(problems)
    if not verdict.failures:
        return verdict.doubted(reason)
    failed = _summaries([check for check in verdict.checks if check.failures])
    account = verdict.reason if verdict.status is VerdictStatus.FAILED else failed
    return replace(verdict, status=VerdictStatus.FAILED, reason=f"{account} {reason}")


async def _with_evidence(trial: Trial, verdict: Verdict) -> Verdict:
    if await _fails_without_change(trial):
        return replace(verdict, evidence=Evidence.RED_TO_GREEN)
    if trial.requirements.require_tests:
        return replace(verdict, repairable=bool(trial.checks)).doubted(
            "The checks pass without the change too, and require_tests is on.",
            "Add a test that fails without the change and passes with it.",
        )
    return replace(verdict, evidence=Evidence.GREEN_TO_GREEN)


async def _fails_without_change(trial: Trial) -> bool:
    red = set()
    for job, before in trial.before.items():
        if before and named(fixed(before, trial.after[job]), before):
            return True
        if before is None or not before.passed:
            red.add(job)
    if not trial.change.changes_tests:
        return bool(red)
    # A check that failed only for want of any test would make any new test look like evidence.
    for job in trial.checks:
        if await _new_tests_fail(trial, job):
            return True
    return any(job.check is None for job in red)


async def _new_tests_fail(trial: Trial, job: Job) -> bool:
    """On the base. The likeliest tests settle it if they fail, or hold all that is new."""
    change, after, before = trial.change, trial.after[job], trial.before[job]
    few = await trial.likeliest.run(job, change.tests_alone)
    if few and (with_change := await trial.likeliest.run(job, change.head)):
        if named(new_failures(few, with_change), few):
            return True
        added = after.result.tests.keys() - (before.result.tests if before else ())
        covered = added and added <= few.result.tests.keys() and not change.guard.flagged
        if few.passed and covered and not trial.requirements.require_tests:
            return False
    run = await trial.run_unless_hanging(
        job, change.tests_alone, lambda: not trial.requirements.require_tests
    )
    return run is None or bool(new_failures(run, after))


def _only_stopped_early(run: Run) -> bool:
    return run.unfinished and run.result.exit_code == 0 and len(run.result.failures) == 1


def _summaries(checks: Sequence[CheckResult]) -> str:
    return "; ".join(f"{check.name}: {check.summary}" for check in checks) + "."


def _sentence(label: str, names: Sequence[str]) -> str:
    return f" {label}: {listed(names)}." if names else ""
