"""What the user does with hunks: rejecting them, and writing or undoing them on disk."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from assay.agent import prompts
from assay.draft.draft import Draft
from assay.draft.hunk import Hunk, Status
from assay.draft.patch import hunk_patch
from assay.engine.report import commit_message
from assay.engine.worker import Runner
from assay.engine.tracker import Watch
from assay.errors import AssayError
from assay.task.events import EventKind
from assay.task.task import Rejection
from assay.vcs.commit import commit
from assay.vcs.prepare import prepare
from assay.workspace.disk import write_to_disk


def reject(watch: Watch, hunks: Sequence[Hunk], feedback: str) -> None:
    runner, task = watch.runner, watch.runner.task
    pending = [hunk for hunk in hunks if hunk.status is not Status.STALE]
    task.rejections += tuple(Rejection.of(hunk, task.draft, feedback) for hunk in pending)
    task.live.draft = task.draft.without([hunk.id for hunk in hunks])
    patches = "\n".join(f"{hunk.path}\n{hunk_patch(hunk)}" for hunk in hunks)
    news = prompts.rejected(patches, feedback)
    if pending:
        task.draft_changed()
    if feedback:
        runner.tell(news)
    elif pending:
        task.inbox += (news,)
        watch.owe_recheck()
    watch.nudge()
    task.emit(EventKind.CHANGED)


async def write(runner: Runner, hunks: Draft) -> None:
    """Write some of a task's hunks, or of those that undo it, to disk: all of them or none."""
    live = runner.task.live
    ids = {path: [hunk.id for hunk in file.hunks] for path, file in hunks.files.items()}
    held = live.workspace.held(hunks.texts)
    with _claimed(runner):
        for path in ids:
            live.take_off(path, ids[path])
        try:
            saved = await live.workspace.as_on_disk(hunks)
            root = live.workspace.root
            found = await asyncio.to_thread(write_to_disk, root, saved, dict(live.forms))
            live.forms |= found
            live.workspace.forget_buffers(held)
            await live.sync()
        finally:
            for path in ids:
                live.land(path, ids[path], Status.PENDING)
        await runner.save()


async def apply_all(runner: Runner) -> int:
    """Write every pending hunk to disk, if the files are as the task last saw them."""
    task = runner.task
    tested, undo, accepted = task.draft, task.live.undo, task.accepted
    await task.live.sync()
    changed = [hunk.path for hunk in task.draft.stale if hunk not in tested.stale]
    changed += [
        p
        for p, f in task.draft.files.items()
        if p not in tested.files or f.text != tested.files[p].text
    ]
    if changed:
        # Were the moved hunks kept, asking a second time would write them unchecked.
        task.live.draft, task.live.undo, task.accepted = tested, undo, accepted
        raise AssayError(
            f"Nothing was written: {', '.join(sorted(set(changed)))} changed after the task last "
            f"looked. `assay resume {task.id} --apply` moves the hunks and checks them again."
        )
    number = len(task.draft.hunks)
    await write(runner, task.draft)
    return number


async def undoable(runner: Runner) -> Draft:
    """The hunks that would undo what was accepted. Conflicts are its stale ones."""
    task = runner.task
    if runner.running:
        raise AssayError(f"Task {task.id} is still running. Cancel it, then undo.")
    await task.live.quiet()
    await task.live.sync()
    if not task.live.undo.hunks and not task.live.undo.stale:
        raise AssayError(
            f"Nothing from task {task.id} is in your files, so there is nothing to undo."
        )
    return task.live.undo


def conflicts(undo: Draft) -> str:
    places = ", ".join(f"{hunk.path}:{hunk.start + 1}" for hunk in undo.stale)
    return f"Conflict: the task's change at {places} has been edited since."


async def undo_all(runner: Runner) -> list[str]:
    recorded = runner.task.live.undo
    undo = await undoable(runner)
    if undo.stale:
        # The conflict is not kept, so that undo works once the user has put those lines back.
        runner.task.live.undo = recorded
        raise AssayError(f"{conflicts(undo)} Nothing was undone: reverse it by hand or with git.")
    runner.task.draft_changed()
    await write(runner, undo)
    return sorted(undo.files)


async def commit_task(runner: Runner, branch: str | None, subject: str | None) -> str:
    """Commit the task's change, writing it to disk first if none of it is there yet."""
    task = runner.task
    if task.draft.hunks and not task.live.undo.hunks:
        await apply_all(runner)
    await task.live.sync()
    if task.draft.hunks:
        raise AssayError(
            f"Only part of task {task.id} is in your files. Run `assay apply {task.id}` first, or "
            f"reject the rest with `assay resume {task.id}`."
        )
    if task.live.undo.stale:
        raise AssayError(f"{conflicts(task.live.undo)} Commit it with git instead.")
    if not task.live.undo.hunks:
        raise AssayError(f"Task {task.id} has no change to commit.")
    message, trailers = commit_message(task, subject)
    with _claimed(runner):
        root, live = runner.project.root, task.live
        prepared = await asyncio.to_thread(prepare, root, live.undo, live.forms, branch)
        task.commit = (await asyncio.to_thread(commit, prepared, message, trailers)).id
        await runner.save()
    return task.commit


@contextmanager
def _claimed(runner: Runner) -> Iterator[None]:
    runner.claim()
    try:
        yield
    finally:
        runner.release()
