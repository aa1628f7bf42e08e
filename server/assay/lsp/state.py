"""The state that plugins draw, as `docs/lsp.md` describes it. Its keys are a promise."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from lsprotocol import converters

from assay.draft.hunk import Hunk, Status
from assay.engine.engine import Engine
from assay.engine.result import attempts_json, checks_json, usage_json
from assay.engine.state import TaskState
from assay.lsp.documents import Documents
from assay.lsp.edits import Edits
from assay.verify.verdict import Verdict


class State:
    def __init__(self, engine: Engine, documents: Documents, edits: Edits) -> None:
        self._engine, self._documents, self._edits = engine, documents, edits
        self._as_json = converters.get_converter().unstructure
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
        hunks = sorted(task.draft.hunks + task.draft.stale, key=lambda h: (h.path, h.start))
        return {
            "id": task.id,
            "root": self._documents.uri_of(root),
            "objective": task.brief.objective,
            "phase": task.phase,
            "outcome": task.outcome,
            "reason": task.reason,
            "summary": task.summary,
            "activity": task.activity,
            "plan": [asdict(step) for step in task.plan],
            "hunks": [self._hunk(root, hunk, hunk.id in task.flagged) for hunk in hunks],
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

    def _hunk(self, root: Path, hunk: Hunk, flagged: bool) -> dict[str, Any]:
        stale = hunk.status is Status.STALE
        return {
            "id": hunk.id,
            "kind": hunk.kind,
            "uri": self._documents.uri_of(root / hunk.path),
            "path": hunk.path,
            "to": hunk.to and self._documents.uri_of(root / hunk.to),
            "range": self._as_json(self._edits.range_of(root, hunk)),
            "old": "".join(hunk.old),
            "new": "".join(hunk.new),
            "status": hunk.status,
            "flagged": flagged,
            "edit": None if stale else self._as_json(self._edits.workspace_edit(root, [hunk])),
        }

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
