"""The state and the events that plugins draw, as in `docs/lsp.md`. Their keys are stable."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from assay.engine.engine import Engine
from assay.engine.reports import result
from assay.engine.reports.state import TaskState
from assay.engine.reports.verdict import UriOf, event_verdict_json, verdict_json
from assay.lsp.client import Client
from assay.lsp.documents import Documents
from assay.lsp.edits import FileEdits
from assay.lsp.positions import Json
from assay.task.events import TaskEvent, ToolUse, VerdictExcerpt
from assay.verdicts.evidence.findings import Finding


class State:
    def __init__(self, client: Client, engine: Engine) -> None:
        self._client, self._engine, self._documents = client, engine, client.documents
        self._last: Json = {}
        self._revision = 0

    def now(self) -> Json:
        uri = self._documents.uri_of
        state = {
            "tasks": [self._task(task) for task in self._engine.tasks],
            "checks": [
                {
                    "root": uri(root),
                    "checking": each.tracked.checking,
                    "verdict": verdict_json(
                        each.tracked.verdict,
                        self._uri_of(root),
                        stale=each.tracked.stale,
                        moved=each.moved,
                    ),
                    "weighing": each.gathering_evidence,
                    "hunks": [
                        {"uri": uri(root / found.path), "path": found.path, **_evidence(found)}
                        for found in each.findings
                    ],
                }
                for root, each in self._engine.live_checks.items()
                if each.tracked.checking or each.tracked.verdict
            ],
            "questions": [
                asdict(question) | {"root": uri(question.root)}
                for question in self._engine.questions.open
            ],
        }
        if state != self._last:
            self._last, self._revision = state, self._revision + 1
        return {"revision": self._revision, **state}

    def _task(self, task: TaskState) -> Json:
        root = task.root
        return {
            "id": task.id,
            "root": self._documents.uri_of(root),
            "objective": task.description.objective,
            "ask": task.description.ask,
            "phase": task.phase,
            "outcome": task.outcome,
            "reason": task.reason,
            "summary": task.summary,
            "activity": task.activity,
            "plan": [asdict(step) for step in task.plan],
            "hunks": list(self._hunks(task)),
            "accepted": task.accepted,
            "other_drafts": list(task.other_drafts),
            "label": task.label,
            "checking": task.checking,
            "weighing": task.gathering_evidence,
            "verdict": verdict_json(task.verdict, self._uri_of(root), stale=task.stale),
            "files": verdict_json(task.files, self._uri_of(root), stale=False),
            "needs_agreement": task.needs_agreement,
            "attempts": [vars(each) for each in result.attempts(task)],
            "usage": vars(result.usage(task)),
            "left": asdict(task.left),
        }

    def _hunks(self, task: TaskState) -> Iterator[Json]:
        hunks = sorted(task.draft.hunks + task.draft.stale, key=lambda h: (h.path, h.start))
        for path, in_file in groupby(hunks, lambda hunk: hunk.path):
            file = FileEdits(self._client, task.root, path)
            live = task.draft.files[path].live if path in task.draft.files else None
            for hunk in in_file:
                found = _evidence(task.evidence[hunk.id]) if hunk.id in task.evidence else {}
                yield file.as_json(hunk, live) | {"flagged": hunk.id in task.flagged} | found

    def _uri_of(self, root: Path) -> UriOf:
        return lambda path: self._documents.uri_of(root / path)


def _evidence(found: Finding) -> Json:
    return {
        "line": found.line,
        "support": found.support,
        "tests": list(found.tests),
        "survivors": [asdict(each) for each in found.survivors],
        "special_cased": found.special_cased,
        "note": found.note,
        "missing_test": found.missing_test if found.has_gap else None,
    }


def changes(before: Json, now: Json) -> Json:
    """The state `now`, with each task and hunk that is unchanged replaced by its id."""
    known = {task["id"]: task for task in before.get("tasks", ())}
    tasks = []
    for task in now["tasks"]:
        old = known.get(task["id"], {"hunks": ()})
        same = {hunk["id"]: hunk for hunk in old["hunks"]}
        hunks = [h["id"] if same.get(h["id"]) == h else h for h in task["hunks"]]
        tasks.append(task["id"] if task == old else task | {"hunks": hunks})
    return now | {"tasks": tasks}


def event_json(event: TaskEvent, root: Path, documents: Documents) -> Json:
    def uri(path: str | None) -> str | None:
        """The model may name any path, and only one in the project becomes a link."""
        inside = path and not Path(path).anchor and ".." not in Path(path).parts
        return documents.uri_of(root / path) if path and inside else None

    found = {"task": event.task, "seq": event.seq, "kind": event.kind, "text": event.text}
    if isinstance(event.detail, ToolUse):
        return found | {"tool": asdict(event.detail) | {"uri": uri(event.detail.path)}}
    if isinstance(event.detail, VerdictExcerpt):
        return found | {"verdict": event_verdict_json(event.detail, uri)}
    return found
