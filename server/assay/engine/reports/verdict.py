"""The wire form of a verdict. The CLI's JSON, the Python API and the LSP state all use it.

Its keys are released: add fields, and change none.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from assay.ecosystems.base import results
from assay.task.events import VerdictExcerpt
from assay.verdicts import verdict as internal

VerdictStatus = Literal["passed", "failed", "no_new_failures", "unverified"]
Evidence = Literal["red_to_green", "green_to_green"]
UriOf = Callable[[str], str | None]
"""Gives the URI of a path that is relative to the root, or None if it should not be a link."""


@dataclass(frozen=True, kw_only=True)
class Failure:
    """A failing test, an error from a compiler or linter, or a whole check that failed."""

    id: str
    path: str | None
    line: int | None
    message: str
    preexisting: bool


@dataclass(frozen=True, kw_only=True)
class Denial:
    """Something that the sandbox kept a check from doing."""

    message: str
    """The cause and the remedy."""
    setting: str | None
    """The key of the check that would allow it, if one would."""
    value: str | None
    action: str | None
    """The remedy, as the title of a button."""


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    """The result of one check."""

    name: str
    status: Literal["passed", "failed", "timeout", "skipped"]
    exit_code: int | None
    summary: str
    score: float | None
    failures: tuple[Failure, ...]
    artifacts: tuple[str, ...] = ()
    """The absolute paths of the files that were kept."""
    denial: Denial | None = None


@dataclass(frozen=True, kw_only=True)
class VerdictReport:
    """A verdict as users and their programs see it, in plain values."""

    status: VerdictStatus
    reason: str
    evidence: Evidence | None
    fails_without: tuple[str, ...]
    agreed: tuple[str, ...]
    isolation: str | None
    protection: str | None
    warnings: tuple[str, ...]
    flaky: tuple[str, ...]
    unread: tuple[str, ...]
    checks: tuple[CheckResult, ...]

    @classmethod
    def of(cls, verdict: internal.Verdict) -> "VerdictReport":
        return cls(
            status=verdict.status.value,
            reason=verdict.reason,
            evidence=verdict.evidence.value if verdict.evidence else None,
            fails_without=verdict.red_before,
            agreed=verdict.agreed,
            isolation=verdict.isolation,
            protection=verdict.protection,
            warnings=verdict.warnings,
            flaky=verdict.flaky,
            unread=verdict.unread,
            checks=tuple(map(_check, verdict.checks)),
        )


def verdict_json(
    verdict: internal.Verdict | None,
    uri_of: UriOf,
    *,
    stale: bool,
    moved: Callable[[results.Failure], results.Failure] = lambda failure: failure,
) -> dict[str, Any] | None:
    """A verdict in the LSP state. `moved` puts a failure on the line where its code now is."""
    if verdict is None:
        return None
    report = VerdictReport.of(verdict)
    checks = [
        asdict(replace(check, failures=()))
        | {"failures": failures_json([*map(moved, source.failures)], uri_of)}
        for check, source in zip(report.checks, verdict.checks, strict=True)
    ]
    return vars(report) | {"stale": stale, "checks": checks}


def event_verdict_json(stored: VerdictExcerpt, uri_of: UriOf) -> dict[str, Any]:
    """The verdict of an LSP event. It has only the keys that a transcript keeps."""
    checks = [
        vars(check) | {"failures": failures_json(check.failures, uri_of)} for check in stored.checks
    ]
    return vars(stored) | {"checks": checks}


def failures_json(failures: Sequence[results.Failure], uri_of: UriOf) -> list[dict[str, Any]]:
    return [vars(failure_of(each)) | {"uri": each.path and uri_of(each.path)} for each in failures]


def failure_of(failure: results.Failure) -> Failure:
    return Failure(
        id=failure.id,
        path=failure.path,
        line=failure.line,
        message=failure.message,
        preexisting=failure.preexisting,
    )


def _check(check: internal.CheckResult) -> CheckResult:
    denial = None
    if found := check.denial:
        denial = Denial(
            message=found.line(check.name),
            setting=found.setting or None,
            value=found.value or None,
            action=found.action(check.name),
        )
    return CheckResult(
        name=check.name,
        status=check.status.value,
        exit_code=check.exit_code,
        summary=check.summary,
        score=check.score,
        failures=tuple(map(failure_of, check.failures)),
        artifacts=check.artifacts,
        denial=denial,
    )
