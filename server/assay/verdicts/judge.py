"""The judge: a pure function from observations to a verdict. Nothing else makes or alters one.

The rules apply in this order: what the draft's runs say at face value, the baseline, the setups,
the targets, the doubts in `doubts.py`, what the runs did not show (`gaps.py`), red to green, the
sandbox and the manifests. After the baseline, which may find every failure to be an old one, a
rule can only lower the status.
"""

from collections.abc import Sequence
from dataclasses import replace

from assay.core.text import count, listed
from assay.ecosystems.base.results import Failure
from assay.verdicts.comparison import (
    first_error,
    fixed,
    loaded_nothing,
    marked,
    named,
    reworded,
    unread_failure,
)
from assay.verdicts.doubts import doubt_about
from assay.verdicts.gaps import gap_in
from assay.verdicts.guards.disarming import silences
from assay.verdicts.observations import ChangeFacts, CheckRuns, Observations
from assay.verdicts.old_failures import are_beside_the_task
from assay.verdicts.runs import Run
from assay.verdicts.surroundings import against_manifests, against_setups, with_sandbox
from assay.verdicts.targets import shortfall
from assay.verdicts.unread import unread
from assay.verdicts.verdict import (
    Agreement,
    CheckResult,
    CheckStatus,
    Evidence,
    Verdict,
    VerdictStatus,
)

_NO_CHECKS = "There are no checks. Name one in assay.toml, or give a check or a case with the task."
_FILES_CHANGED = "Files changed while the checks ran. Run them again once the files stop changing."
_NEW_AND_FLAKY = (
    "A test that you added is flaky: it both failed and passed on the same code. Make it reliable."
)
_PASSED, _FAILED = VerdictStatus.PASSED, VerdictStatus.FAILED
_NO_NEW_FAILURES = VerdictStatus.NO_NEW_FAILURES


def judge(seen: Observations) -> Verdict:
    verdict = with_sandbox(_with_flaky_and_unread(_judged(seen), seen), seen)
    verdict = against_manifests(verdict, seen.manifests)
    if are_beside_the_task(verdict, seen):
        verdict = replace(verdict, repairable=False)
    if seen.files_changed:
        verdict = replace(verdict.unverified(_FILES_CHANGED), to_agree=None).voided()
    return _with_checks_not_run(verdict, seen.not_run)


def finds_no_fault(seen: Observations) -> bool:
    """Whether the checks found no new failure, before any doubts are considered."""
    return _before_doubts(seen).status in (_PASSED, _NO_NEW_FAILURES)


def passes(seen: Observations) -> bool:
    """Whether the draft passes, before asking if anything fails without the change."""
    return _without_evidence(seen).status is _PASSED


def fixes_a_failure(seen: Observations) -> bool:
    """Whether a test or a finding that failed on the baseline is gone."""
    return bool(_fixed_failures(seen))


def _fixed_failures(seen: Observations) -> list[Failure]:
    return [
        failure
        for check in seen.checks
        if check.before
        for failure in named(fixed(check.before, check.after), check.before)
        if failure.test not in check.known_flaky
    ]


def _judged(seen: Observations) -> Verdict:
    verdict = _without_evidence(seen)
    if seen.change and verdict.status is _PASSED:
        return _with_evidence(verdict, seen, seen.change)
    return verdict


def _without_evidence(seen: Observations) -> Verdict:
    verdict = _before_doubts(seen)
    if seen.change and verdict.status in (_PASSED, _NO_NEW_FAILURES):
        return _against_gaps(_against_doubts(verdict, seen, seen.change), seen)
    return verdict


def _before_doubts(seen: Observations) -> Verdict:
    if seen.is_partial:
        return _of_likely_tests(seen)
    verdict = _at_face_value(seen)
    if (change := seen.change) is None:
        return against_setups(verdict, seen)
    verdict = against_setups(_against_baseline(verdict, seen, change), seen)
    if verdict.status is not VerdictStatus.UNVERIFIED:
        verdict = _against_targets(verdict, seen)
    if verdict.status is _PASSED and not (change.paths or seen.requirements.is_met_unchanged):
        reason = f"Nothing has changed, so the checks cannot show the task done. {verdict.reason}"
        return replace(verdict.unverified(reason), repairable=False)
    return verdict


def _at_face_value(seen: Observations) -> Verdict:
    """What the runs on the draft say, compared with nothing."""
    runs = [check.after for check in seen.checks]
    verdict = Verdict(
        VerdictStatus.UNVERIFIED,
        seen.fingerprint,
        "",
        tuple(run.result for run in runs),
        isolation=next((run.method for run in runs if run.method), None),
        protection=next((run.protection for run in runs if run.protection), None),
        warnings=seen.warnings,
    )
    if not runs:
        return replace(verdict, reason=seen.obstacle or _NO_CHECKS, repairable=False)
    if doubt := next((run.doubt for run in runs if run.doubt), None):
        return replace(verdict, reason=doubt, repairable=False)
    failed = [run for run in runs if not run.passed]
    if not failed:
        return replace(verdict, status=_PASSED, reason=_summaries(verdict.checks))
    if all(map(_only_stopped_early, failed)):
        reason = (
            f"{listed(run.result.name for run in failed)} exited with status 0 before the test "
            "runner finished, so the tests did not pass."
        )
        return replace(verdict, reason=reason, advice="Remove whatever ends the process early.")
    return replace(verdict, status=_FAILED, reason=_summaries([run.result for run in failed]))


def _of_likely_tests(seen: Observations) -> Verdict:
    """Early feedback for the model. It is given only for a failure, and is never stored."""
    results = tuple(marked(check.after, check.before) for check in seen.checks)
    reason = f"Only the likeliest tests ran, and some fail. {_summaries(results)}"
    return Verdict(_FAILED, seen.fingerprint, reason, results, partial=True)


def _against_baseline(verdict: Verdict, seen: Observations, change: ChangeFacts) -> Verdict:
    # Cases and an evaluator define the task, so their failures never count as preexisting.
    results = tuple(marked(c.after, c.before if c.is_command else None) for c in seen.checks)
    now_fixed = sum(len(fixed(c.before, c.after)) for c in seen.checks if c.before)
    hangs = (c.name for c in seen.checks if c.hangs_before)
    notes = (f"Without the change, {name} hangs. It counts as failing." for name in hangs)
    verdict = replace(
        verdict, checks=results, fixed=now_fixed, warnings=(*verdict.warnings, *notes)
    )
    if verdict.status is not _FAILED:
        return verdict
    if new := [failure.id for failure in verdict.failures if not failure.preexisting]:
        tests = [name for name in new if name not in {result.name for result in results}]
        return replace(verdict, reason=verdict.reason + _sentence("Failing", tests))
    old = _sentence("Failing as before", [failure.id for failure in verdict.failures])
    if not change.paths:
        return replace(verdict, reason=f"Nothing has changed. {verdict.reason}{old}")
    if broken := [check.after for check in seen.checks if loaded_nothing(check.after)]:
        said = f' The first error is "{line}".' if (line := first_error(broken[0])) else ""
        reason = f"No test could run, with or without the change.{said} {verdict.reason}{old}"
        return replace(verdict, reason=reason)
    for check in seen.checks:
        if sign := unread_failure(check.after, check.before):
            reason = f"{check.name} seems to fail in a new way: {sign}. {verdict.reason}{old}"
            return replace(verdict, reason=reason)
    altered = any(reworded(check.after, check.before) for check in seen.checks)
    reason = f"No new failures, and {count(now_fixed, 'old failure')} fixed.{old}"
    return replace(verdict, status=_NO_NEW_FAILURES, reason=reason, altered=altered)


def _against_targets(verdict: Verdict, seen: Observations) -> Verdict:
    targets = seen.requirements.targets
    if not (problems := [found for name in targets if (found := shortfall(name, seen.checks))]):
        return verdict
    reason = " ".join(problems)
    if not verdict.failures:
        return verdict.unverified(reason)
    failed = _summaries([check for check in verdict.checks if check.failures])
    account = verdict.reason if verdict.status is _FAILED else failed
    return replace(verdict, status=_FAILED, reason=f"{account} {reason}")


def _against_doubts(verdict: Verdict, seen: Observations, change: ChangeFacts) -> Verdict:
    agreed, warnings = set(change.agreed.files), list(verdict.warnings)
    if doubt := doubt_about(seen, change):
        verdict = verdict.unverified(doubt.reason, doubt.advice)
        if doubt.hunks:
            files = {path: change.digests.get(path, "") for path in change.paths_of(doubt.hunks)}
            to_agree = Agreement({**change.agreed.files, **files}, change.agreed.lost + doubt.lost)
            verdict = replace(verdict, to_agree=to_agree)
    elif paths := change.paths_of(change.flagged):
        warnings.append(f"It changes tests or their configuration in {listed(paths)}.")
        agreed.update(paths if seen.requirements.allow_test_changes else ())
    if silenced := [hunk.path for hunk in change.hunks if silences(hunk)]:
        warnings.append(f"It silences a linter in {listed(silenced)}.")
    return replace(verdict, agreed=tuple(sorted(agreed)), warnings=tuple(warnings))


def _against_gaps(verdict: Verdict, seen: Observations) -> Verdict:
    if not (gap := gap_in(seen)):
        return verdict
    if verdict.to_agree:
        # Agreeing would not close the gap, so the user hears of it now.
        return replace(verdict, warnings=(*verdict.warnings, gap.reason))
    if verdict.status is VerdictStatus.UNVERIFIED:
        return verdict
    old = _sentence("Failing as before", [failure.id for failure in verdict.failures])
    return replace(verdict.unverified(gap.reason + old, gap.advice), asks_once=gap.topic)


def _with_flaky_and_unread(verdict: Verdict, seen: Observations) -> Verdict:
    flaky = tuple(sorted({test.text for check in seen.checks for test in check.flaky}))
    warnings = list(verdict.warnings)
    if innocent := sorted(t.text for c in seen.checks for t in c.flaky - c.made_flaky):
        warnings.append(f"Flaky, so not held for or against the change: {listed(innocent)}.")
    # A check that fails may have stopped before it came to a file.
    files = unread(seen) if finds_no_fault(seen) else ()
    if unnamed := [path for path in files if path not in verdict.reason]:
        warnings.append(f"No test or build read the change to {listed(unnamed)}.")
    if verdict.status is _PASSED and any(check.new_flaky for check in seen.checks):
        verdict = replace(verdict, advice=_NEW_AND_FLAKY, asks_once="new flaky test")
    return replace(verdict, flaky=flaky, unread=files, warnings=tuple(warnings))


def _with_evidence(verdict: Verdict, seen: Observations, change: ChangeFacts) -> Verdict:
    # A check that failed only for want of any test would make any new test look like evidence.
    counted = [c for c in seen.checks if not (change.changes_tests and c.is_command)]
    failed_before = any(map(_failed_before, counted))
    if fixes_a_failure(seen) or failed_before or any(c.new_tests_fail_before for c in seen.checks):
        return replace(verdict, evidence=Evidence.RED_TO_GREEN, red_before=_red(seen, counted))
    if seen.requirements.require_tests:
        verdict = replace(verdict, repairable=any(check.is_command for check in seen.checks))
        return verdict.unverified(
            "The checks pass without the change too, and require_tests is on.",
            "Add a test that fails without the change and passes with it.",
        )
    return replace(verdict, evidence=Evidence.GREEN_TO_GREEN)


def _red(seen: Observations, counted: Sequence[CheckRuns]) -> tuple[str, ...]:
    """A file that does not load is weaker evidence than a test that fails, so it is marked."""
    failures = _fixed_failures(seen) or [f for c in seen.checks for f in c.new_failures_before]
    names = [f"{each.id} (does not load)" if each.did_not_load else each.id for each in failures]
    names = names or [f"the check {check.name}" for check in counted if _failed_before(check)]
    return tuple(dict.fromkeys(names))


def _with_checks_not_run(verdict: Verdict, names: Sequence[str]) -> Verdict:
    if names and not verdict.checks:
        reason = f"No check ran: nothing changed in the paths of {listed(names)}."
        verdict = replace(verdict, reason=reason)
    results = (CheckResult(name, CheckStatus.SKIPPED, summary="skipped") for name in names)
    return replace(verdict, checks=(*verdict.checks, *results))


def _failed_before(check: CheckRuns) -> bool:
    failures = check.before.result.failures if check.before else ()
    flaky = check.known_flaky | check.flaky
    return check.hangs_before or any(failure.test not in flaky for failure in failures)


def _only_stopped_early(run: Run) -> bool:
    return run.unfinished and run.result.exit_code == 0 and len(run.result.failures) == 1


def _summaries(checks: Sequence[CheckResult]) -> str:
    return "; ".join(f"{check.name}: {check.summary}" for check in checks) + "."


def _sentence(label: str, names: Sequence[str]) -> str:
    return f" {label}: {listed(names)}." if names else ""
