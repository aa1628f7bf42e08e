"""Taking a task back to an earlier moment. No file of the user's is written."""

import asyncio
from dataclasses import replace

from assay.agent import prompts
from assay.core.errors import AssayError
from assay.core.text import listed, one_line
from assay.draft.accepted import on_accepted, whole_change
from assay.draft.draft import Texts
from assay.draft.hunk import Hunk
from assay.draft.patch import hunks_patch
from assay.engine.journal.format_v1 import task_at
from assay.engine.running.worker import Worker
from assay.task.events import EventKind, TaskEvent
from assay.task.records import Ending, Outcome
from assay.task.task import Task
from assay.task.tracked_verdict import TrackedVerdict
from assay.task.transcript import in_force
from assay.workspace.live_draft import LiveDraft

_UNCHECKED = Ending(Outcome.UNVERIFIED, "The task was rewound, and the checks have yet to run.")
_UNFINISHED = Ending(Outcome.CANCELLED, "The task was rewound to a moment before it had ended.")


def rewind_points(task: Task) -> list[TaskEvent]:
    """The user's messages, the attempts and the rewinds that the conversation now has."""
    return [event for event in in_force(task.transcript.events) if event.rewindable]


async def rewind(worker: Worker, seq: int) -> TaskEvent:
    """Restore the draft, plan and conversation from just before an event, and return that event."""
    task, live = worker.task, worker.task.live
    if seq not in task.checkpoints.by_seq:
        points = listed(str(event.seq) for event in reversed(rewind_points(task)))
        hint = f"These can be: {points}." if points else "It has no such moment on record."
        raise AssayError(f"Task {task.id} cannot be rewound to event {seq}. {hint}")
    live.workspace.require_present()
    await worker.stop()
    event, past = task.transcript.events[seq - 1], await asyncio.to_thread(task_at, task, seq)
    texts = await _live_texts(live, past.live)
    worker.require_ended()
    with worker.store.claimed():
        task.transcript.add(TaskEvent(EventKind.REWIND, task.id, _title(event), to=seq))
        _restore_work(task, past, event)
        if stale := _restore_draft(live, past.live, texts):
            task.work.inbox += (prompts.went_stale(hunks_patch(stale)),)
        task.emit(EventKind.CHANGED)
        await live.sync()
        await worker.store.save()
    return event


async def _live_texts(live: LiveDraft, past: LiveDraft) -> Texts:
    """The text of every file that the past draft touches, with `live` in step with it."""
    while True:
        await live.quiet()
        await live.sync()
        undo = live.undo
        texts = await live.workspace.read_all(past.draft.texts.keys() | past.undo.texts.keys())
        if undo is live.undo:
            return texts


def _restore_work(task: Task, past: Task, event: TaskEvent) -> None:
    """What was spent stays spent, and what is in the user's files stays counted as accepted."""
    # An external agent cannot forget, so it starts a new session from the plan and the diff.
    task.work, task.description = replace(past.work, agent_session=""), past.description
    now = task.review
    task.review = replace(past.review, accepted=now.accepted, undone=now.undone, commit=now.commit)
    task.warnings, task.status.race = past.warnings, past.status.race
    task.on_draft.adopt(TrackedVerdict())
    status = past.status
    if event.kind is EventKind.ATTEMPT:
        task.work.attempts = task.work.attempts[:-1]
        task.status.end(_UNCHECKED)
    elif status.outcome is None:
        task.status.end(_UNFINISHED)
    elif status.outcome.from_checks and not task.work.gave_up:
        task.status.end(_UNCHECKED)
    else:
        task.status.end(Ending(status.outcome, status.reason, status.remedies, status.interrupted))


def _restore_draft(live: LiveDraft, past: LiveDraft, texts: Texts) -> list[Hunk]:
    """Move the past change onto the user's own text. Returns the hunks that no longer fit."""
    # Where the user has edited accepted lines, there is no telling their text from the task's.
    theirs = {hunk.path for hunk in live.undo.stale}
    theirs |= {path for path, to in live.moves.items() if to in theirs}
    then, undo = (each.of(each.files.keys() - theirs) for each in (past.undo, live.undo))
    made = max(live.draft.made, past.draft.made)
    before = draft = whole_change(replace(past.draft, tag=live.draft.tag, made=made), then)
    base = {**texts, **undo.texts}
    stale: list[Hunk] = []
    for path in before.files:
        draft, fates = draft.follow(path, base)
        stale += fates.stale
    live.draft = replace(on_accepted(draft, undo), stale=draft.stale)
    live.aside.stale, live.aside.rejected = past.aside.stale, past.aside.rejected
    live.aside.keep_stale(before, stale)
    live.forms = past.forms | live.forms
    live.arrived -= {hunk.id for hunk in live.draft.hunks}
    return stale


def _title(event: TaskEvent) -> str:
    if event.kind is EventKind.REWIND:
        return "Took the rewind back."
    if event.kind is EventKind.ENDED:
        return "Rewound to where the task had ended."
    if event.kind is EventKind.ATTEMPT:
        return f"Rewound to the draft of {event.text.partition(':')[0].lower()}."
    return f"Rewound to before “{one_line(event.text, 60)}”."
