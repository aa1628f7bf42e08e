"""A task as the values of a version 1 journal, and back. `layout_v1.py` has each record's keys."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, get_type_hints

from assay.agent.dispatch import announced, answered
from assay.agent.tool import ToolOutcome
from assay.core.errors import AssayError
from assay.draft.aside import SetAside
from assay.draft.draft import Draft, FileDraft
from assay.draft.hunk import Hunk, Status
from assay.draft.lines import split_lines
from assay.engine.journal.layout_v1 import LAYOUT, as_plain, keys_of, reader
from assay.models.conversation import Reply, ToolMessage, UserText
from assay.redaction.redactor import MARK, Redactor
from assay.task.checkpoints import Checkpoint
from assay.task.events import EventKind, TaskEvent
from assay.task.parts import Budgets, Review, Setup, Spending, TaskStatus, Work
from assay.task.records import TaskDescription
from assay.task.task import Task
from assay.verdicts.evaluator import Evaluation
from assay.verdicts.requirements import Requirements
from assay.verdicts.verdict import Verdict
from assay.workspace.content import Form
from assay.workspace.installed import Installed
from assay.workspace.live import Workspace
from assay.workspace.live_draft import LiveDraft

_PARTS = (Setup, TaskStatus, Budgets, Spending, Work, Review)
_TYPED = ("brief", "instructions", "inbox")
"""The user's own words, which may hold a pasted token that is known only by its shape."""
_MESSAGES = {"user": UserText, "reply": Reply, "result": ToolMessage}
_ROLES = {kind: role for role, kind in _MESSAGES.items()}


def values_of(task: Task) -> dict[str, object]:
    """What is to be stored. The values never change, so they can be compared and encoded later."""
    values = moment_of(task)
    values |= {"verdict": task.verdict, "files_verdict": task.on_files.verdict}
    values |= {"standard": task.setup.requirements}
    values |= {f"event:{event.seq}": event for event in task.transcript.events}
    values |= {f"checkpoint:{seq}": each for seq, each in task.checkpoints.by_seq.items()}
    return values


def moment_of(task: Task) -> dict[str, object]:
    """The values that a checkpoint keeps: all but the verdicts, the checks and the transcript."""
    values = {key: getattr(part, name) for part, key, name in _top_level_keys(task)}
    values |= {"shown": dict(task.work.shown), "forms": dict(task.live.forms)}
    aside = task.live.aside
    values |= {f"stale:{path}": files for path, files in aside.stale.items()}
    values |= {f"conflict:{path}": (file,) for path, file in aside.conflicts.items()}
    values |= {f"rejected:{number}": files for number, files in aside.rejected.items()}
    values |= {"installed": task.live.installed.name} if task.live.installed else {}
    values |= {"moves": dict(task.live.moves)} if task.live.moves else {}
    for side, draft in (("draft", task.live.draft), ("undo", task.live.undo)):
        values[side] = {"made": draft.made, "stale": draft.stale, "paths": tuple(draft.files)}
        for path, file in draft.files.items():
            values[f"{side}.live:{path}"] = file.live
            values[f"{side}.hunks:{path}"] = file.hunks
    for number, message in enumerate(task.work.history):
        values[f"message:{number}"] = {_ROLES[type(message)]: message}
    return values


def _top_level_keys(task: Task) -> Iterator[tuple[object, str, str]]:
    """The journal is flat. Yields each key with the part and the attribute that it stores."""
    for part in (task, *(getattr(task, each.name) for each in dataclasses.fields(task))):
        if part is task or type(part) in _PARTS:
            yield from ((part, key, name) for key, name in keys_of(LAYOUT[type(part)]).items())


def encode(key: str, value: Any, seal: Callable[[str], str]) -> Any:
    if isinstance(value, Checkpoint):
        return {
            "changed": {k: encode(k, v, seal) for k, v in value.changed.items()},
            "appended": {k: encode(k, v, seal) for k, v in value.appended.items()},
            "dropped": list(value.dropped),
        }
    if key.startswith(("draft.live:", "undo.live:")) and value is not None:
        value = "".join(value)
    if key in _TYPED or (isinstance(value, TaskEvent) and value.kind is EventKind.USER):
        return as_plain(value, lambda text: Redactor().redact(seal(text)))
    return as_plain(value, seal)


def task_from(
    task_id: str, workspace: Workspace, stored: Mapping[str, Any], unseal: Callable[[str], str]
) -> Task:
    try:
        task = _task_from(task_id, workspace, values := as_plain(stored, unseal))
        _read_checkpoints(task, values)
        return task
    except Exception as error:
        raise AssayError(
            f"The journal of task {task_id} is damaged ({error!r}), so the task cannot be opened."
        ) from error


def task_at(task: Task, seq: int) -> Task:
    """A copy of the task as its checkpoint has it, with no verdict."""
    values = task.checkpoints.values_at(seq) | {"standard": Requirements()}
    plain = {key: encode(key, value, str) for key, value in values.items()}
    return _task_from(task.id, task.live.workspace, plain)


def _read_checkpoints(task: Task, values: Mapping[str, Any]) -> None:
    """Their values stay plain data until a rewind needs them."""
    checkpoints = task.checkpoints
    for event in task.transcript.events:
        if stored := values.get(f"checkpoint:{event.seq}"):
            parts = stored["changed"], stored["appended"], tuple(stored["dropped"])
            checkpoints.by_seq[event.seq] = Checkpoint(*parts)
    # The next checkpoint is compared with these, so those that still hold must be records again.
    latest, now = checkpoints.values_at(len(task.transcript.events)), moment_of(task)
    checkpoints.latest = latest | {
        k: now[k] for k in now if k in latest and latest[k] == values.get(k)
    }


def _aside_from(values: Mapping[str, Any]) -> SetAside:
    aside = SetAside()
    for key, value in values.items():
        group, _, name = key.partition(":")
        if group not in ("stale", "conflict", "rejected"):
            continue
        stored = reader().structure(value, tuple[FileDraft, ...])
        files = tuple(file for file in stored if not any(map(_is_redacted, file.hunks)))
        if files and group == "stale":
            aside.stale[name] = files
        elif files and group == "conflict":
            aside.conflicts[name] = files[0]
        elif files:
            aside.rejected[int(name)] = files
    return aside


def _is_redacted(hunk: Hunk) -> bool:
    """Whether it held a secret that is no longer known. Its mark must never reach a file."""
    return MARK in "".join(hunk.new)


def _task_from(task_id: str, workspace: Workspace, values: Mapping[str, Any]) -> Task:
    structure = reader().structure
    live = LiveDraft(workspace, task_id.removeprefix("t-"))
    live.draft = _draft_from(values, "draft", live.draft.tag)
    live.undo = _draft_from(values, "undo", live.undo.tag)
    live.forms = structure(values["forms"], dict[str, Form])
    live.moves = structure(values.get("moves", {}), dict[str, str])
    live.installed = Installed.load(name) if (name := values.get("installed")) else None
    task = Task(task_id, live, TaskDescription(""))
    for part, key, name in _top_level_keys(task):
        if key in values:
            setattr(part, name, structure(values[key], get_type_hints(type(part))[name]))
    live.aside, live.created = _aside_from(values), task.created
    for key, tracked in (("verdict", task.on_draft), ("files_verdict", task.on_files)):
        if stored := values.get(key):
            tracked.verdict = structure(stored, Verdict)
            # The first release stored these flags on a verdict that was stale or not yet agreed.
            if stored.get("stale") or stored.get("needs_agreement"):
                tracked.invalidate()
    events = task.transcript.events
    while event := values.get(f"event:{len(events) + 1}"):
        events.append(structure(event, TaskEvent))
    requirements = dict(values["standard"])
    evaluator = _lost_evaluator if requirements.pop("evaluator") else None
    task.setup.requirements = dataclasses.replace(
        structure(requirements, Requirements), evaluator=evaluator
    )
    while message := values.get(f"message:{len(task.work.history)}"):
        ((role, fields),) = message.items()
        if fields.get("image"):  # At first, a result had at most one.
            fields = fields | {"images": [{"name": "image", "url": fields["image"]}]}
        task.work.history.append(structure(fields, _MESSAGES[role]))
    missing = [] if events else [*_events_from_history(task)]
    # An outcome is journalled before it is announced.
    if task.status.outcome and not _ends(events):
        missing.append(task.ended)
    events += [dataclasses.replace(each, seq=n) for n, each in enumerate(missing, len(events) + 1)]
    return task


def _events_from_history(task: Task) -> Iterator[TaskEvent]:
    """Rebuild the events of a journal from the first release, which stored none."""
    yield TaskEvent(EventKind.USER, task.id, task.description.objective)
    uses = {}
    for message in task.work.history:
        if isinstance(message, Reply):
            yield from [TaskEvent(EventKind.TEXT, task.id, message.text)] if message.text else ()
            uses = {call.id: announced(task.id, call) for call in message.calls}
        elif isinstance(message, ToolMessage) and (use := uses.get(message.call_id)):
            yield use
            yield answered(use, ToolOutcome(message.text, message.is_error))
    yield from (TaskEvent(EventKind.USER, task.id, said) for said in task.review.instructions)


def _ends(events: list[TaskEvent]) -> bool:
    of_work = (EventKind.ENDED, EventKind.TOOL, EventKind.TEXT, EventKind.ATTEMPT)
    return [each.kind for each in events if each.kind in of_work][-1:] == [EventKind.ENDED]


def _draft_from(values: Mapping[str, Any], side: str, tag: str) -> Draft:
    def hunks(stored: object) -> tuple[Hunk, ...]:
        return reader().structure(stored, tuple[Hunk, ...])

    files = {}
    for path in values[side]["paths"]:
        text = values[f"{side}.live:{path}"]
        # Whether an accept got through is learnt from live text, so none is still under way.
        pending = [
            dataclasses.replace(hunk, status=Status.PENDING)
            for hunk in hunks(values[f"{side}.hunks:{path}"])
        ]
        files[path] = FileDraft(None if text is None else split_lines(text), tuple(pending))
    draft = Draft(tag, values[side]["made"], files, hunks(values[side]["stale"]))
    redacted = [*filter(_is_redacted, draft.hunks)]
    stale = tuple(dataclasses.replace(hunk, status=Status.STALE) for hunk in redacted)
    return dataclasses.replace(draft.without([h.id for h in redacted]), stale=draft.stale + stale)


def _lost_evaluator(_: object) -> Evaluation:
    return Evaluation(False, None, "The task's evaluator was a function in another process.")
