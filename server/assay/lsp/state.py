"""The state and the events that plugins draw, as in `docs/lsp.md`. Their keys are stable."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from assay.core.remedies import Remedy, RemedyKind
from assay.engine.checking.live_checks import LiveChecks
from assay.engine.engine import Engine
from assay.engine.reports import result
from assay.engine.reports.opinion import opinion_json
from assay.engine.reports.state import TaskState
from assay.engine.reports.verdict import UriOf, event_verdict_json, verdict_json
from assay.lsp import opinions
from assay.lsp.client import Client
from assay.lsp.documents import Documents
from assay.lsp.edits import FileEdits
from assay.lsp.positions import Json
from assay.lsp.problems import remedies_json
from assay.lsp.roots import Roots
from assay.task.events import TaskEvent, ToolUse, VerdictExcerpt
from assay.verdicts.evidence.findings import Finding
from assay.verdicts.verdict import Agreement, VerdictStatus
from assay.workspace.patches import file_changes


class State:
    def __init__(self, client: Client, engine: Engine, roots: Roots) -> None:
        self.roots = roots
        self._client, self._engine, self._documents = client, engine, client.documents
        self._last: Json = {}
        self._revision = 0
        self._sent: dict[str, dict[str, tuple[object, Json]]] = {}
        """By task and hunk id: what a hunk's wire form was made from, and that form."""

    def now(self) -> Json:
        uri, tasks = self._documents.uri_of, self._engine.tasks
        self._sent = {task.id: self._sent.get(task.id, {}) for task in tasks}
        state = {
            "roots": self.roots.as_json(),
            "tasks": [self._task(task) for task in tasks],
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
                    "remedies": remedies_json(_for_checks(each), root, self._documents),
                    "weighing": each.gathering_evidence,
                    "asking_opinion": each.asking_opinion,
                    "opinion_actions": opinions.actions_on_change(each),
                    "second_opinion": each.change
                    and each.change.opinion
                    and opinion_json(each.change.opinion, self._uri_of(root)),
                    "hunks": [
                        {"uri": uri(root / found.path), "path": found.path}
                        | _evidence(found, found.line)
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
        reason = "You rejected every hunk." if task.standing == "rejected" else task.reason
        return {
            "id": task.id,
            "root": self._documents.uri_of(root),
            "objective": task.description.objective,
            "ask": task.description.ask,
            "phase": task.phase,
            "outcome": task.outcome,
            "standing": task.standing,
            "reason": self._client.worded(reason, task.remedies),
            "remedies": remedies_json(task.remedies, root, self._documents),
            "model": task.model,
            "race": [vars(each) for each in task.race],
            "summary": task.summary,
            "activity": task.activity,
            "plan": [asdict(step) for step in task.plan],
            "hunks": list(self._hunks(task)),
            "can_unreject": task.can_unreject,
            "accepted": task.accepted,
            "other_drafts": list(task.other_drafts),
            "label": task.label,
            "checking": task.checking,
            "weighing": task.gathering_evidence,
            "asking_opinion": task.asking_opinion,
            "opinion_actions": opinions.actions_on_task(task),
            "second_opinion": task.opinion
            and opinion_json(task.opinion, self._uri_of(root), stale=task.opinion_is_stale),
            "verdict": verdict_json(task.verdict, self._uri_of(root), stale=task.stale),
            "files": verdict_json(task.files, self._uri_of(root), stale=False),
            "needs_agreement": task.needs_agreement,
            "attempts": [vars(each) for each in result.attempts(task)],
            "usage": vars(result.usage(task)),
            "left": asdict(task.left),
        }

    def _hunks(self, task: TaskState) -> Iterator[Json]:
        """A keystroke leaves most hunks as they were, so their wire forms are used again."""
        known, self._sent[task.id] = self._sent[task.id], {}
        hunks = sorted(task.draft.hunks + task.draft.stale, key=lambda h: (h.path, h.start))
        for path, in_file in groupby(hunks, lambda hunk: hunk.path):
            file = FileEdits(self._client, task.root, path)
            live = task.draft.files[path].live if path in task.draft.files else None
            for hunk in in_file:
                finding = task.evidence.get(hunk.id)
                flagged = hunk.id in task.flagged
                previews_live = hunk.to or path.endswith(".ipynb")
                source = hunk, finding, flagged, file.placing, previews_live and live
                made_from, sent = known.get(hunk.id, (None, {}))
                if made_from != source:
                    found = _evidence(finding, hunk.start + 1) if finding else {}
                    sent = file.as_json(hunk, live) | {"flagged": flagged} | found
                self._sent[task.id][hunk.id] = source, sent
                yield sent

    def _uri_of(self, root: Path) -> UriOf:
        return lambda path: self._documents.uri_of(root / path)


def _for_checks(checks: LiveChecks) -> list[Remedy]:
    verdict = checks.tracked.verdict
    has_none = verdict and verdict.status is VerdictStatus.UNVERIFIED and not verdict.checks
    return [Remedy(RemedyKind.CHECKS)] if has_none else []


def _evidence(found: Finding, first_line: int) -> Json:
    """`first_line` is where the hunk begins in the user's file, from 1."""
    return {
        "line": found.line,
        "support": found.support,
        "tests": list(found.tests),
        "survivors": [vars(s) | {"offset": s.line - found.line} for s in found.survivors],
        "sentences": [each._asdict() for each in found.sentences(first_line)],
        "special_cased": found.special_cased,
        "note": found.note,
        "missing_test": found.missing_test if found.has_gap else None,
    } | ({} if found.uncovered is None else {"uncovered": list(found.uncovered)})


def changes(before: Json, now: Json) -> Json:
    """The state `now`, with each task and hunk that is unchanged replaced by its id."""
    known = {task["id"]: task for task in before.get("tasks", ())}
    tasks = []
    for task in now["tasks"]:
        old = known.get(task["id"], {"hunks": ()})
        same = {hunk["id"]: hunk for hunk in old["hunks"]}
        hunks = [
            h["id"] if (was := same.get(h["id"])) is h or was == h else h for h in task["hunks"]
        ]
        tasks.append(task["id"] if task == old else task | {"hunks": hunks})
    return now | {"tasks": tasks}


def event_json(event: TaskEvent, root: Path, client: Client) -> Json:
    def uri(path: str | None) -> str | None:
        """The model may name any path, and only one in the project becomes a link."""
        inside = path and not Path(path).anchor and ".." not in Path(path).parts
        return client.documents.uri_of(root / path) if path and inside else None

    found = {"task": event.task, "seq": event.seq, "kind": event.kind, "text": event.text}
    found |= {"continues": True} if event.continues else {}
    found |= {"rewindable": True} if event.rewindable else {}
    found |= {"to": event.to} if event.to else {}
    if isinstance(event.detail, ToolUse):
        return found | {"tool": asdict(event.detail) | {"uri": uri(event.detail.path)}}
    if isinstance(event.detail, VerdictExcerpt):
        reason = client.worded(event.detail.reason, event.remedies)
        return found | {"verdict": event_verdict_json(event.detail, uri) | {"reason": reason}}
    return found


def changed_tests(task: TaskState, documents: Documents) -> Json:
    """What a diff editor needs of the changes that the user is asked to agree to."""
    asked = (task.verdict and task.verdict.to_agree) or Agreement()
    files = []
    for each in file_changes(task.draft, task.undo):
        if asked.files.keys() & {each.path, each.to}:
            before, after = (None if side is None else "".join(side) for side in each.readable)
            uri = documents.uri_of(task.root / each.to)
            files.append({"uri": uri, "path": each.to, "before": before, "after": after})
    return {"reason": task.reason, "lost": list(asked.lost), "files": files}
