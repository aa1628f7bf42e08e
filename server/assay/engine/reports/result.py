"""A task's result, in Python and as the JSON that `--json` prints. Add fields, and change none."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from enum import Enum
from typing import Any, Literal, TypeVar

from assay.engine.checking.own_changes import VerifiedChange
from assay.engine.reports.state import TaskState
from assay.verdicts.evidence.findings import Finding, Findings
from assay.verdicts.verdict import CheckResult as Checked
from assay.verdicts.verdict import Verdict
from assay.workspace.patches import bytes_patch

T = TypeVar("T")
VerdictStatus = Literal["passed", "failed", "no_new_failures", "unverified"]
Outcome = Literal[VerdictStatus, "answered", "exhausted", "error", "cancelled"]
_ONLY_IF_SET = ("stale", "files", "agreed", "hunks", "evidence_seconds", "other_drafts", "denial")


@dataclass(frozen=True, kw_only=True)
class Failure:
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
class Attempt:
    status: VerdictStatus
    summary: str
    score: float | None
    """The evaluator's, if it gave one."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost: float | None
    """In US dollars, if the model's price is known."""


@dataclass(frozen=True, kw_only=True)
class Survivor:
    line: int
    change: str


@dataclass(frozen=True, kw_only=True)
class HunkEvidence:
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


@dataclass(frozen=True, kw_only=True)
class Result:
    task: str | None
    """The id that `assay show` and `assay apply` take. None from `verify`."""
    outcome: Outcome | None
    """None only from a `Toolbox` whose agent has not finished."""
    reason: str
    evidence: Literal["red_to_green", "green_to_green"] | None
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
    hunks: tuple[HunkEvidence, ...] = ()
    """What vouches for each hunk of a pass, if that was asked for."""
    evidence_seconds: float | None = None
    other_drafts: tuple[str, ...] = ()
    """After a race that no draft won, the ids of the tasks that hold the others."""

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    def as_dict(self) -> dict[str, Any]:
        """The object that `assay run --json` prints."""
        return dict(json.loads(json.dumps(asdict(self, dict_factory=only_if_set))))


def only_if_set(fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A record's JSON object, without the optional keys that do not apply."""
    return {key: value for key, value in fields if value or key not in _ONLY_IF_SET}


_UNUSED = Usage(input_tokens=0, output_tokens=0, cached_tokens=0, cost=None)


def task_result(task: TaskState, patch: str) -> Result:
    verdict = task.verdict
    return _copied(
        Result,
        task,
        task=task.id,
        **_judged(task.outcome, verdict),
        diff=patch,
        applied=bool(task.undo.hunks) and not task.draft.hunks,
        attempts=attempts(task),
        usage=usage(task),
        stale=task.stale and task.outcome is not None and task.outcome.from_checks,
        files=task.files and task.files.status,
        agreed=verdict.agreed if verdict else (),
        **_with_evidence_of(task.findings),
    )


def change_result(change: VerifiedChange) -> Result:
    """It blocks."""
    verdict, view = change.verdict, change.view
    return _copied(
        Result,
        verdict,
        **_judged(verdict.status, verdict),
        **_with_evidence_of(change.findings),
        **dict.fromkeys(("task", "files")),
        outcome=verdict.status,
        summary="",
        diff="".join(bytes_patch(view.root, *each) for each in view.contents()),
        applied=False,
        attempts=(),
        other_drafts=(),
        usage=_UNUSED,
        stale=False,
    )


def hunk_evidence(found: Finding) -> HunkEvidence:
    hunk, survivors = found.hunk, tuple(_copied(Survivor, each) for each in found.survivors)
    texts = {"old": "".join(hunk.old), "new": "".join(hunk.new)}
    return _copied(
        HunkEvidence, found, survivors=survivors, kind=hunk.kind, start=hunk.start, **texts
    )


def _with_evidence_of(findings: Findings | None) -> dict[str, Any]:
    hunks = tuple(map(hunk_evidence, findings.hunks if findings else ()))
    return {"hunks": hunks, "evidence_seconds": findings and round(findings.seconds, 3)}


def check_json(outcome: str, reason: str, verdict: Verdict) -> dict[str, Any]:
    found = {"task": None, "outcome": outcome, "reason": reason, **_judged(outcome, verdict)}
    found["checks"] = [asdict(each, dict_factory=only_if_set) for each in checks(verdict)]
    return found | {"diff": "", "warnings": verdict.warnings, "usage": _UNUSED}


def attempts(task: TaskState) -> tuple[Attempt, ...]:
    return tuple(_copied(Attempt, each) for each in task.attempts)


def usage(task: TaskState) -> Usage:
    return _copied(Usage, task.usage, cost=task.cost)


def checks(verdict: Verdict | None) -> tuple[CheckResult, ...]:
    return tuple(map(_check, verdict.checks if verdict else ()))


def _check(check: Checked) -> CheckResult:
    failures, denial = tuple(_copied(Failure, each) for each in check.failures), None
    if found := check.denial:
        denial = Denial(
            message=found.line(check.name),
            setting=found.setting or None,
            value=found.value or None,
            action=found.action(check.name),
        )
    return _copied(CheckResult, check, failures=failures, denial=denial)


def _judged(outcome: str | None, verdict: Verdict | None) -> dict[str, Any]:
    evidence = verdict.evidence if verdict and outcome == "passed" else None
    return {
        "evidence": evidence,
        "isolation": verdict and verdict.isolation,
        "protection": verdict and verdict.protection,
        "checks": checks(verdict),
    }


def _copied(kind: type[T], source: object, /, **given: object) -> T:
    """A public record. What is not given, `source` has under the same name."""
    found = {key: getattr(source, key) for key in kind.__annotations__ if key not in given} | given
    return kind(**{k: v.value if isinstance(v, Enum) else v for k, v in found.items()})
