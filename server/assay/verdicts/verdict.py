"""What the checks said of one exact tree."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from assay.core.ids import TestId
from assay.ecosystems.base.results import Failure, TestStatus
from assay.sandbox.denials import Denial


class CheckStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    TIMEOUT = "timeout"
    SKIPPED = "skipped"
    """The draft changes nothing in the check's `paths`."""


@dataclass(frozen=True)
class CheckResult:
    """What one check said of one tree."""

    name: str
    status: CheckStatus
    exit_code: int | None = None
    failures: tuple[Failure, ...] = ()
    tests: Mapping[TestId, TestStatus] = field(default_factory=dict)
    """Every test that the runner reported, by id."""
    output: str = ""
    seconds: float = 0
    summary: str = ""
    """A few words for a person, such as `2 failed, 40 passed` or `3 of 5 cases hold`."""
    score: float | None = None
    """An evaluator's score."""
    artifacts: tuple[str, ...] = ()
    """The files that were kept, by absolute path."""
    denial: Denial | None = None
    """What the sandbox stopped, if that may be why the check failed or skipped tests."""

    def redacted(self, hide: Callable[[str], str]) -> "CheckResult":
        failures = tuple(
            replace(
                each,
                test=each.test.redacted(hide),
                message=hide(each.message),
                detail=hide(each.detail),
            )
            for each in self.failures
        )
        output, summary = hide(self.output), hide(self.summary)
        return replace(self, output=output, summary=summary, tests={}, failures=failures)


class VerdictStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NO_NEW_FAILURES = "no_new_failures"
    UNVERIFIED = "unverified"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


class Evidence(StrEnum):
    RED_TO_GREEN = "red_to_green"
    GREEN_TO_GREEN = "green_to_green"


@dataclass(frozen=True)
class Agreement:
    """Changes to tests that a pass depends on, as the user is asked to agree to them."""

    files: Mapping[str, str] = field(default_factory=dict)
    """A digest of each file's change, so that a later edit needs agreeing to again."""
    lost: tuple[str, ...] = ()
    """The tests that no longer run."""


@dataclass(frozen=True)
class Verdict:
    """What the checks together say of the tree that has this fingerprint."""

    status: VerdictStatus
    fingerprint: str
    reason: str
    """Why, in a sentence or two."""
    checks: tuple[CheckResult, ...] = ()
    isolation: str | None = None
    evidence: Evidence | None = None
    """Set only when the status is `PASSED`."""
    advice: str = ""
    """What the model can do about it. The user is not shown this."""
    to_agree: Agreement | None = None
    """What an `UNVERIFIED` pass depends on, with all that the user has agreed to before."""
    agreed: tuple[str, ...] = ()
    """The files whose changes to tests this verdict takes on the user's word."""
    repairable: bool = True
    """False when no edit within the task could make this a pass, so no turn is spent on it."""
    fixed: int = 0
    """How many failures of the baseline are gone."""
    warnings: tuple[str, ...] = ()
    altered: bool = False
    """An old failure has a new message, so the change affected it without fixing it."""
    protection: str | None = None
    """What kept the checks from writing to the workspace."""
    partial: bool = False
    """Only the likeliest tests ran, and failed. It is feedback for the model, and is not stored."""
    flaky: tuple[str, ...] = ()
    """The ids of tests that both failed and passed on one tree."""
    unread: tuple[str, ...] = ()
    """The changed files of code that no check read."""
    asks_once: str = ""
    """The topic of advice that is worth one turn of the model's and no more, even after a pass."""
    red_before: tuple[str, ...] = ()
    """With `RED_TO_GREEN`, the tests or checks that fail without the change."""

    def redacted(self, hide: Callable[[str], str]) -> "Verdict":
        checks = tuple(check.redacted(hide) for check in self.checks)
        warnings = tuple(map(hide, self.warnings))
        flaky, reason = tuple(map(hide, self.flaky)), hide(self.reason)
        red = tuple(map(hide, self.red_before))
        return replace(
            self, checks=checks, reason=reason, warnings=warnings, flaky=flaky, red_before=red
        )

    def unverified(self, reason: str, advice: str = "") -> "Verdict":
        """For the judge's rules, which alone may lower a verdict."""
        status = VerdictStatus.UNVERIFIED
        return replace(self, status=status, reason=reason, advice=advice, evidence=None)

    def voided(self) -> "Verdict":
        """A copy whose fingerprint matches no tree, so that it is always stale."""
        return replace(self, fingerprint=f"{self.fingerprint.partition(' ')[0]} void")

    @property
    def is_void(self) -> bool:
        return self.fingerprint.endswith(" void")

    @property
    def artifacts(self) -> tuple[str, ...]:
        """Those of failing checks come first."""
        checks = sorted(self.checks, key=lambda check: not check.failures)
        return tuple(file for check in checks for file in check.artifacts)

    @property
    def failures(self) -> tuple[Failure, ...]:
        return tuple(failure for check in self.checks for failure in check.failures)
