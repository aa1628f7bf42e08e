"""The judge's rules on what a run depends on: its setup, its packages and the sandbox.

All functions here are pure.
"""

from dataclasses import replace

from assay.core.text import count, listed
from assay.verdicts.observations import ManifestFacts, Observations
from assay.verdicts.verdict import Verdict, VerdictStatus

_DENIED = (
    "No edit can lift this sandbox restriction, so do not work around it. If your change does not "
    "need what was blocked, fix the change. Otherwise call finish again, and tell the user."
)
_SETUP_FAILS = (
    "If the cause is in the project and belongs to the task, fix it. Otherwise call finish again, "
    "and tell the user."
)
_UNMET = (
    "Correct the manifest if it is wrong. Then call install_dependencies, if you have that tool. "
    "If you do not, or the user has declined it, call finish again and say what to install."
)
_UNLISTED = "List the package in the manifest, or do without it."
_MAX_UNMET = 3
_PASSED, _FAILED = VerdictStatus.PASSED, VerdictStatus.FAILED
_NO_NEW_FAILURES = VerdictStatus.NO_NEW_FAILURES


def against_setups(verdict: Verdict, seen: Observations) -> Verdict:
    """A failed setup counts against a change only if it works without that change."""
    stuck = [check for check in seen.checks if check.after.setup_failed]
    if not stuck or verdict.status is not _FAILED:
        return verdict
    if broken := [check.name for check in stuck if check.before and not check.before.setup_failed]:
        reason = f"{verdict.reason} The setup of {listed(broken)} works without the change."
        return replace(verdict, reason=reason)
    names = [check.name for check in stuck]
    others = (
        each for result in verdict.checks if result.name not in names for each in result.failures
    )
    if not all(failure.preexisting for failure in others):
        return verdict
    too = " It fails without the change too." if all(check.before for check in stuck) else ""
    reason = f"{verdict.reason}{too} Fix the `setup` of {listed(names)}, or start what it needs."
    return verdict.unverified(reason, _SETUP_FAILS)


def against_manifests(verdict: Verdict, manifests: ManifestFacts) -> Verdict:
    """Checks that ran with other packages than the change asks for say nothing about it."""
    verdict = replace(verdict, warnings=(*verdict.warnings, *manifests.warnings))
    if not (faults := [*manifests.unmet, *manifests.unlisted]):
        return verdict
    if more := faults[_MAX_UNMET:]:
        faults[_MAX_UNMET:] = [f"The same goes for {count(len(more), 'other package')}."]
    faults += ["Install those packages, or correct the manifest."] if manifests.unmet else []
    reason, advice = " ".join(faults), _UNMET if manifests.unmet else _UNLISTED
    if verdict.status in (_PASSED, _NO_NEW_FAILURES):
        return verdict.unverified(reason, advice)
    advice = f"{advice} {verdict.advice}".strip()
    return replace(verdict, reason=f"{verdict.reason} {reason}", advice=advice)


def with_sandbox(verdict: Verdict, seen: Observations) -> Verdict:
    """Say what the sandbox stopped, and what it could not enforce."""
    runs = [check.after for check in seen.checks]
    warnings = [*verdict.warnings, *dict.fromkeys(each for run in runs for each in run.warnings)]
    for check in verdict.checks:
        if check.denial and not check.failures:
            warnings.append(f"{check.name} skipped tests. {check.denial.line(check.name)}")
        elif check.denial:
            reason = f"{verdict.reason} {check.denial.line(check.name)}"
            verdict = replace(verdict, reason=reason, advice=verdict.advice or _DENIED)
            # Those tests might have passed before the change, and might fail with it.
            if check.denial.certain and verdict.status is _NO_NEW_FAILURES:
                verdict = verdict.unverified(reason, _DENIED)
    return replace(verdict, warnings=tuple(warnings))
