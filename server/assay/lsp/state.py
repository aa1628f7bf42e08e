"""The state that plugins draw, as `docs/lsp.md` describes it. Its keys are a promise."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

from assay.draft.hunk import Status
from assay.engine.engine import Engine
from assay.engine.result import attempts_json, checks_json, usage_json
from assay.engine.state import TaskState
from assay.lsp.documents import Documents
from assay.lsp.edits import Edits
from assay.lsp.positions import Json
from assay.verify.verdict import Verdict


class State:
    def __init__(
        self, engine: Engine, documents: Documents, edits: Edits, *, with_edits: bool
    ) -> None:
        self._engine, self._documents, self._edits = engine, documents, edits
        self._with_edits = with_edits
        self._last: dict[str, Any] = {}
        self._revision = 0

    def now(self) -> dict[str, Any]:
        uri = self._documents.uri_of
        state = {
            "tasks": [self._task(task) for task in self._engine.tasks],
            "checks": [
                {
                    "root": uri(root),
                    "checking": each.standing.checking,
                    "verdict": self._verdict(root, each.standing.verdict, each.standing.stale),
                }
                for root, each in self._engine.live_checks.items()
                if each.standing.checking or each.standing.verdict
            ],
            "questions": [
                asdict(question) | {"root": uri(question.root)}
                for question in self._engine.questions.open
            ],
        }
        if state != self._last:
            self._last, self._revision = state, self._revision + 1
        return {"revision": self._revision, **state}

    def _task(self, task: TaskState) -> dict[str, Any]:
        root = task.root
        return {
            "id": task.id,
            "root": self._documents.uri_of(root),
            "objective": task.brief.objective,
            "ask": task.brief.ask,
            "phase": task.phase,
            "outcome": task.outcome,
            "reason": task.reason,
            "summary": task.summary,
            "activity": task.activity,
            "plan": [asdict(step) for step in task.plan],
            "hunks": list(self._hunks(task)),
            "accepted": task.accepted,
            "label": task.label,
            "checking": task.checking,
            "verdict": self._verdict(root, task.verdict, task.stale),
            "files": self._verdict(root, task.files, stale=False),
            "needs_agreement": task.needs_agreement,
            "attempts": attempts_json(task),
            "usage": usage_json(task.usage, task.cost),
            "left": asdict(task.left),
        }

    def _hunks(self, task: TaskState) -> Iterator[Json]:
        hunks = sorted(task.draft.hunks + task.draft.stale, key=lambda h: (h.path, h.start))
        for path, in_file in groupby(hunks, lambda hunk: hunk.path):
            file = self._edits.to(task.root, path)
            for hunk in in_file:
                found = {
                    "id": hunk.id,
                    "kind": hunk.kind,
                    "uri": file.uri,
                    "path": path,
                    "to": file.destination(hunk),
                    "range": file.range_of(hunk),
                    "old": "".join(hunk.old),
                    "new": "".join(hunk.new),
                    "status": hunk.status,
                    "flagged": hunk.id in task.flagged,
                }
                if self._with_edits:
                    stale = hunk.status is Status.STALE
                    found["edit"] = None if stale else file.workspace_edit([hunk])
                yield found

    def _verdict(self, root: Path, verdict: Verdict | None, stale: bool) -> dict[str, Any] | None:
        if verdict is None:
            return None
        checks = checks_json(verdict)
        for failure in (failure for check in checks for failure in check["failures"]):
            failure["uri"] = failure["path"] and self._documents.uri_of(root / failure["path"])
        return {
            "status": verdict.status,
            "stale": stale,
            "agreed": list(verdict.agreed),
            "reason": verdict.reason,
            "evidence": verdict.evidence,
            "isolation": verdict.isolation,
            "checks": checks,
        }


def changes(before: Json, now: Json) -> Json:
    """`now`, with its id in the place of each task and hunk that is as it was `before`."""
    known = {task["id"]: task for task in before.get("tasks", ())}
    tasks = []
    for task in now["tasks"]:
        old = known.get(task["id"], {"hunks": ()})
        same = {hunk["id"]: hunk for hunk in old["hunks"]}
        hunks = [h["id"] if same.get(h["id"]) == h else h for h in task["hunks"]]
        tasks.append(task["id"] if task == old else task | {"hunks": hunks})
    return now | {"tasks": tasks}
