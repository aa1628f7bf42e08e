"""A task's result, in Python and as the JSON that `--json` prints. Add fields, and change none."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from assay.engine.checking.own_changes import VerifiedChange
from assay.engine.reports.opinion import SecondOpinion, second_opinion
from assay.engine.reports.state import TaskState
from assay.engine.reports.verdict import CheckResult, Evidence, VerdictReport, VerdictStatus
from assay.task.parts import Spending
from assay.verdicts.evidence.findings import Finding, Findings
from assay.verdicts.verdict import Verdict
from assay.workspace.patches import files_patch

Outcome = Literal[VerdictStatus, "answered", "exhausted", "error", "cancelled"]
_ONLY_IF_SET = (
    "install",
    "stale",
    "files",
    "agreed",
    "hunks",
    "evidence_seconds",
    "other_drafts",
    "denial",
    "second_opinion",
    "fails_without",
)


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One run of the checks after the model said that it had finished."""

    status: VerdictStatus
    summary: str
    score: float | None
    """The evaluator's, if it gave one."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    """The tokens and money that a task's calls to the model used."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost: float | None
    """In US dollars, if the model's price is known."""


@dataclass(frozen=True, kw_only=True)
class Survivor:
    """A mutation of a changed line with which the tests still pass."""

    line: int
    change: str


@dataclass(frozen=True, kw_only=True)
class HunkEvidence:
    """What the tests show about one hunk of a change that passed."""

    path: str
    line: int
    """The first changed line, from 1, in the changed file."""
    support: Literal["needed", "untested", "unknown", "test"]
    tests: tuple[str, ...]
    survivors: tuple[Survivor, ...]
    special_cased: bool
    note: str
    kind: Literal["edit", "create", "delete", "move", "mode"]
    start: int
    """Where `old` began, from 0, before the change."""
    old: str = field(repr=False)
    new: str = field(repr=False)
    uncovered: tuple[int, ...] | None = None
    """Its lines in the changed file, from 1, that hold code and that no test runs, if known."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """The outcome of a task or of `verify`, with its diff and the results of the checks."""

    task: str | None
    """The id that `assay show` and `assay apply` take. None from `verify`."""
    outcome: Outcome | None
    """None only from a `Toolbox` whose agent has not finished."""
    reason: str
    evidence: Evidence | None
    isolation: str | None
    checks: tuple[CheckResult, ...]
    summary: str
    """The model's own words, which decide nothing. For a question, the answer."""
    diff: str = field(repr=False)
    applied: bool
    attempts: tuple[Attempt, ...]
    warnings: tuple[str, ...]
    usage: Usage
    stale: bool = False
    """The outcome is from before the files last changed."""
    files: VerdictStatus | None = None
    """What the checks say of the user's files, where those lack some of the change."""
    agreed: tuple[str, ...] = ()
    """The files whose changes to tests the user has agreed to."""
    protection: str | None = None
    """What kept the checks from writing to the real workspace."""
    flaky: tuple[str, ...] = ()
    """The ids of tests that both failed and passed on one tree."""
    unread: tuple[str, ...] = ()
    """The changed files of code that no check read."""
    hunks: tuple[HunkEvidence, ...] = ()
    """The evidence on each hunk of a pass, if that was asked for."""
    evidence_seconds: float | None = None
    other_drafts: tuple[str, ...] = ()
    """After a race that no draft won, the ids of the tasks that hold the others."""
    install: str | None = None
    """Once the change is applied, the command that gives you the packages that its draft had."""
    second_opinion: SecondOpinion | None = None
    fails_without: tuple[str, ...] = ()
    """For a `red_to_green` pass, the tests or checks that fail without the change."""

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    def as_dict(self) -> dict[str, Any]:
        """The object that `assay run --json` prints."""
        return dict(json.loads(json.dumps(asdict(self, dict_factory=_only_if_set))))


def _only_if_set(fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A record's JSON object, without the optional keys that do not apply."""
    known = ((key, value) for key, value in fields if (key, value) != ("uncovered", None))
    return {key: value for key, value in known if value or key not in _ONLY_IF_SET}


_UNUSED = Usage(input_tokens=0, output_tokens=0, cached_tokens=0, cost=None)


def task_result(task: TaskState, patch: str) -> Result:
    report = VerdictReport.of(task.verdict) if task.verdict else None
    return Result(
        task=task.id,
        outcome=task.outcome.value if task.outcome else None,
        reason=task.reason,
        evidence=report.evidence if report and task.outcome == "passed" else None,
        fails_without=report.fails_without if report and task.outcome == "passed" else (),
        isolation=report.isolation if report else None,
        protection=report.protection if report else None,
        checks=report.checks if report else (),
        agreed=report.agreed if report else (),
        flaky=report.flaky if report else (),
        unread=report.unread if report else (),
        summary=task.summary,
        diff=patch,
        applied=bool(task.undo.hunks) and not task.draft.hunks,
        attempts=attempts(task),
        warnings=task.warnings,
        usage=usage(task),
        stale=task.stale and task.outcome is not None and task.outcome.from_checks,
        files=task.files.status.value if task.files else None,
        hunks=_hunks(task.findings),
        evidence_seconds=_seconds(task.findings),
        other_drafts=task.other_drafts,
        install=task.install,
        second_opinion=second_opinion(task.opinion, stale=task.opinion_is_stale)
        if task.opinion
        else None,
    )


def change_result(change: VerifiedChange) -> Result:
    """The result of `verify`. It reads files, so call it off the event loop."""
    view = change.view
    return replace(
        _without_task(change.verdict),
        diff=files_patch(view.root, view.contents()),
        hunks=_hunks(change.findings),
        evidence_seconds=_seconds(change.findings),
        second_opinion=second_opinion(change.opinion) if change.opinion else None,
        usage=usage(change.spent),
    )


def check_json(verdict: Verdict) -> dict[str, Any]:
    """The object that `assay check --json` prints: a result without the keys about a change."""
    found = _without_task(verdict).as_dict()
    return {key: found[key] for key in found if key not in ("summary", "applied", "attempts")}


def attempts(task: TaskState) -> tuple[Attempt, ...]:
    return tuple(
        Attempt(status=each.status.value, summary=each.summary, score=each.score)
        for each in task.attempts
    )


def usage(spent: TaskState | Spending) -> Usage:
    return Usage(
        input_tokens=spent.usage.input_tokens,
        output_tokens=spent.usage.output_tokens,
        cached_tokens=spent.usage.cached_tokens,
        cost=spent.cost,
    )


def _without_task(verdict: Verdict) -> Result:
    report = VerdictReport.of(verdict)
    return Result(
        task=None,
        outcome=report.status,
        reason=report.reason,
        evidence=report.evidence,
        fails_without=report.fails_without,
        isolation=report.isolation,
        protection=report.protection,
        checks=report.checks,
        agreed=report.agreed,
        flaky=report.flaky,
        unread=report.unread,
        warnings=report.warnings,
        summary="",
        diff="",
        applied=False,
        attempts=(),
        usage=_UNUSED,
    )


def _hunks(findings: Findings | None) -> tuple[HunkEvidence, ...]:
    return tuple(map(_hunk_evidence, findings.hunks if findings else ()))


def _seconds(findings: Findings | None) -> float | None:
    return round(findings.seconds, 3) if findings else None


def _hunk_evidence(found: Finding) -> HunkEvidence:
    return HunkEvidence(
        path=found.path,
        line=found.line,
        support=found.support.value,
        tests=found.tests,
        survivors=tuple(Survivor(line=each.line, change=each.change) for each in found.survivors),
        uncovered=found.uncovered,
        special_cased=found.special_cased,
        note=found.note,
        kind=found.hunk.kind.value,
        start=found.hunk.start,
        old="".join(found.hunk.old),
        new="".join(found.hunk.new),
    )
