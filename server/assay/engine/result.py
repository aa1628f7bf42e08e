"""A task's result as the JSON that `--json` prints. Its keys are a promise: add, never change."""

from typing import Any

from assay.engine.state import TaskState
from assay.models.conversation import Usage
from assay.task.records import Outcome
from assay.verify.verdict import Verdict


def task_json(task: TaskState, patch: str) -> dict[str, Any]:
    only_if_so = {
        "stale": task.stale and task.outcome is not None and task.outcome.from_checks,
        "files": task.files and task.files.status.value,
        "agreed": task.verdict and list(task.verdict.agreed),
    }
    return _result(task.id, task.outcome, task.reason, task.verdict) | {
        "summary": task.summary,
        "diff": patch,
        "applied": bool(task.undo.hunks) and not task.draft.hunks,
        "attempts": attempts_json(task),
        "warnings": list(task.warnings),
        "usage": usage_json(task.usage, task.cost),
        **{key: value for key, value in only_if_so.items() if value},
    }


def check_json(outcome: Outcome, reason: str, verdict: Verdict) -> dict[str, Any]:
    return _result(None, outcome, reason, verdict) | {
        "diff": "",
        "warnings": list(verdict.warnings),
        "usage": usage_json(Usage(), None),
    }


def attempts_json(task: TaskState) -> list[dict[str, Any]]:
    return [
        {"status": each.status.value, "summary": each.summary, "score": each.score}
        for each in task.attempts
    ]


def usage_json(usage: Usage, cost: float | None) -> dict[str, Any]:
    return {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cached_tokens": usage.cached_tokens,
        "cost": cost,
    }


def checks_json(verdict: Verdict | None) -> list[dict[str, Any]]:
    return [
        {
            "name": check.name,
            "status": check.status.value,
            "exit_code": check.exit_code,
            "summary": check.summary,
            "score": check.score,
            "failures": [
                {
                    "id": failure.id,
                    "path": failure.path,
                    "line": failure.line,
                    "message": failure.message,
                    "preexisting": failure.preexisting,
                }
                for failure in check.failures
            ],
        }
        for check in (verdict.checks if verdict else ())
    ]


def _result(
    task: str | None, outcome: Outcome | None, reason: str, verdict: Verdict | None
) -> dict[str, Any]:
    evidence = verdict.evidence if verdict and outcome is Outcome.PASSED else None
    return {
        "task": task,
        "outcome": outcome.value if outcome else None,
        "reason": reason,
        "evidence": evidence.value if evidence else None,
        "isolation": verdict.isolation if verdict else None,
        "checks": checks_json(verdict),
    }
