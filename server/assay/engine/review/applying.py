"""Writing a task's hunks to disk, and the conditions under which that is refused."""

import asyncio
from collections.abc import Collection
from enum import Enum, auto

from assay.core.errors import AssayError
from assay.draft.draft import Draft
from assay.draft.hunk import Kind, Status
from assay.engine.review.tracker import Tracker
from assay.engine.running.worker import Worker
from assay.task.preview import preview
from assay.task.records import Outcome
from assay.workspace.disk import write_to_disk


class Expect(Enum):
    """The outcome that the caller of `apply` requires. Nothing is written on a worse one."""

    PASS = auto()
    """Only a pass will do."""
    REPORTED = auto()
    """The outcome in the task's report, which the user has seen."""
    ANYTHING = auto()


class NotPassedError(AssayError):
    """The outcome is worse than the caller expects."""


async def apply(
    worker: Worker, tracker: Tracker, expect: Expect, ids: Collection[str] | None = None
) -> int:
    """Write the hunks with `ids`, or all. A stale pass is checked again first."""
    task, live = worker.task, worker.task.live
    worker.require_ended()
    live.workspace.require_present()
    seen = task.draft
    # On a copy first: if the task dropped its stale hunks, asking again would write the rest.
    _refuse_newly_stale(task.id, seen, (await preview(live)).draft)
    await asyncio.to_thread(live.workspace.snapshots.scanner.confirm)
    await tracker.refresh()
    _refuse_newly_stale(task.id, seen, task.draft)
    passed = task.status.outcome is Outcome.PASSED
    if passed and task.on_draft.stale and expect is not Expect.ANYTHING:
        await worker.recheck()
    needs_pass = expect is Expect.PASS or (passed and expect is Expect.REPORTED)
    if needs_pass and task.status.outcome is not Outcome.PASSED:
        now = "with your files as they are now, " if passed else ""
        raise NotPassedError(
            f"Nothing was written, because {now}the task's outcome is "
            f"{task.status.outcome or 'still open'}. {task.status.reason} "
            f"To write it anyway, use `assay apply {task.id} --force` or apply(force=True)."
        )
    hunks = task.draft if ids is None else task.draft.only(ids)
    if hunks.hunks:
        await write(worker, hunks)
    return len(hunks.hunks)


def _refuse_newly_stale(task: str, before: Draft, now: Draft) -> None:
    known = {hunk.id for hunk in before.stale}
    if changed := sorted({hunk.path for hunk in now.stale if hunk.id not in known}):
        raise AssayError(
            f"Nothing was written: {', '.join(changed)} changed where the task has hunks. "
            f"`assay resume {task}` checks those that still fit."
        )


async def write(worker: Worker, hunks: Draft) -> None:
    """Write some of a task's hunks, or of those that undo it, to disk: all of them or none."""
    live = worker.task.live
    ids = {path: [hunk.id for hunk in file.hunks] for path, file in hunks.files.items()}
    # A mode is no part of a buffer, so it can change under one that has unsaved text.
    texts = hunks.without([hunk.id for hunk in hunks.hunks if hunk.kind is Kind.MODE]).texts
    held = live.workspace.held(texts)
    with worker.store.claimed():
        for path in ids:
            live.take_off(path, ids[path])
        try:
            saved = await live.workspace.as_on_disk(hunks, texts)
            root = live.workspace.root
            found = await asyncio.to_thread(write_to_disk, root, saved, dict(live.forms))
            live.forms |= found
            live.workspace.forget_buffers(held)
            await live.sync()
        finally:
            for path in ids:
                live.land(path, ids[path], Status.PENDING)
        await worker.store.save()


def conflicts(undo: Draft) -> str:
    places = ", ".join(f"{hunk.path}:{hunk.start + 1}" for hunk in undo.stale)
    return f"Conflict: the task's change at {places} has been edited since."
