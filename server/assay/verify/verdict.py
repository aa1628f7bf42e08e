"""What the checks said of one exact draft."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from assay.runners.results import Failure, TestStatus


class CheckStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    TIMEOUT = "timeout"
    SKIPPED = "skipped"
    """The draft changes nothing in the check's `paths`."""


@dataclass(frozen=True)
class CheckResult:
    name: str
    status: CheckStatus
    exit_code: int | None = None
    failures: tuple[Failure, ...] = ()
    tests: Mapping[str, TestStatus] = field(default_factory=dict)
    """Every test that the runner reported, by id."""
    output: str = ""
    seconds: float = 0
    summary: str = ""
    """A few words for a person, such as `2 failed, 40 passed` or `3 of 5 cases hold`."""
    score: float | None = None
    """An evaluator's score."""


class VerdictStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NO_NEW_FAILURES = "no_new_failures"
    UNVERIFIED = "unverified"


class Evidence(StrEnum):
    RED_TO_GREEN = "red_to_green"
    GREEN_TO_GREEN = "green_to_green"


@dataclass(frozen=True)
class Verdict:
    status: VerdictStatus
    fingerprint: str
    reason: str
    """Why, in a sentence or two that serve both the user and the model."""
    checks: tuple[CheckResult, ...] = ()
    isolation: str | None = None
    evidence: Evidence | None = None
    """Set only when the status is `PASSED`."""
    needs_agreement: tuple[str, ...] = ()
    """The hunks that an `UNVERIFIED` pass depends on. Accepting them is the user's agreement."""
    repairable: bool = True
    """False when no edit could turn this into a pass, so that no model turn is spent on it."""
    fixed: int = 0
    """How many failures of the baseline are gone."""
    warnings: tuple[str, ...] = ()
    stale: bool = False

    @property
    def failures(self) -> tuple[Failure, ...]:
        return tuple(failure for check in self.checks for failure in check.failures)
