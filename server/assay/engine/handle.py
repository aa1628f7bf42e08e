"""The interface through which a front door uses one task."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from assay.core.errors import AssayError
from assay.core.remedies import Remedy, RemedyKind
from assay.draft.draft import Draft
from assay.draft.hunk import Hunk
from assay.engine.opinion.on_task import TaskOpinion
from assay.engine.reports.state import TaskState
from assay.engine.review.allowing import allow
from assay.engine.review.applying import Expect, apply, conflicts, write
from assay.engine.review.delivery import Delivery
from assay.engine.review.feedback import Feedback
from assay.engine.review.installing import install
from assay.engine.review.rewinding import rewind, rewind_points
from assay.engine.review.tracker import Tracker
from assay.engine.running.worker import Worker
from assay.models.conversation import Model, Reply, ToolCall
from assay.task.events import EventKind, TaskEvent
from assay.task.preview import preview
from assay.task.records import UNFINISHED, Ending, Outcome
from assay.verdicts.verdict import Agreement
from assay.workspace.patches import exact_patch, readable_patch

if TYPE_CHECKING:
    from assay.engine.reports.result import Result
    from assay.engine.review.committing import Commit


class TaskHandle:
    """Commands for one task, and its `state` as an immutable snapshot."""

    def __init__(self, worker: Worker, tracker: Tracker, delivery: Delivery | None) -> None:
        self.id, self.root = worker.task.id, worker.project.root
        self._worker, self._tracker, self._delivery = worker, tracker, delivery
        self._task, feedback = worker.task, Feedback(worker, tracker)
        self.follow_up, self.comment = feedback.follow_up, feedback.comment
        self.reject, self.unreject = feedback.reject, feedback.unreject
        self._shown: Agreement | None = None
        self.opinion = TaskOpinion(worker, tracker)
        self.sync, self.refresh = worker.task.live.sync, tracker.refresh
        self.catch_up, self.check_files = tracker.catch_up, worker.check_files
        self.gather_evidence = tracker.gather_evidence

    async def wait(self) -> None:
        """Wait for the task, and for any second opinion on it."""
        await self._worker.wait()
        await self.opinion.wait()

    def cancel(self) -> None:
        self.opinion.cancel()
        self._worker.cancel()

    async def stop(self) -> None:
        self.cancel()
        await self.wait()

    @property
    def state(self) -> TaskState:
        return TaskState.of(self._task, self._worker.running)

    @property
    def has_started(self) -> bool:
        """Whether the task's settings, key and trust have been checked without error."""
        return self._task.setup.requirements is not None

    def proposal(self) -> tuple[ToolCall, Reply]:
        """The call that an open question is about, and the turn that made it."""
        history = self._worker.asking.work.history
        reply = next(each for each in reversed(history) if isinstance(each, Reply))
        answered = next(n for n, each in enumerate(reversed(history)) if each is reply)
        return reply.calls[answered], reply

    async def result(self) -> "Result":
        from assay.engine.reports.result import task_result

        task, forms = self.state, dict(self._task.live.forms)
        patch = await asyncio.to_thread(exact_patch, self.root, task.draft, task.undo, forms)
        return task_result(task, patch)

    def require_set_up(self) -> None:
        """Raises the SetupError that kept the task from working, if one did."""
        if self._worker.setup_error is not None:
            raise self._worker.setup_error

    async def resume(self, settings: Mapping[str, Any], model: Model | None) -> None:
        """Move the hunks onto the files as they are, and go on if the task had not finished."""
        worker, task = self._worker, self._task
        if worker.running:
            return
        with worker.store.claimed():
            worker.take(replace(worker.request, settings=settings, model=model))
        await task.live.sync()
        if task.setup.has_model and task.status.outcome in UNFINISHED:
            worker.start()
            return
        await self._tracker.refresh()
        self._tracker.invalidate_verdict()

    async def set_model(self, model: str | Model) -> None:
        """Use another model from the next call on. An empty name goes back to the settings'."""
        worker = self._worker
        if worker.settings.agent or (self._task.work.agent and not worker.bench):
            raise AssayError("An external agent works on this task, and chooses its own model.")
        name, function = (model, None) if isinstance(model, str) else ("", model)
        worker.request = replace(worker.request, model=function)
        self._task.setup.choose_model(name)
        await worker.store.save()

    @property
    def rewind_points(self) -> list[TaskEvent]:
        return rewind_points(self._task)

    async def rewind(self, seq: int) -> TaskEvent:
        """Go back to just before one of the task's events, and return that event.

        A running task is stopped first. The checks are then due.
        """
        await self.opinion.stop()
        event = await rewind(self._worker, seq)
        self._shown = None
        self._tracker.start_over()
        return event

    async def accept(self, ids: Collection[str]) -> None:
        """Send hunks to the editor. Accepting a changed test is never agreeing to it."""
        assert self._delivery is not None
        self._task.live.workspace.require_present()
        await self._delivery.deliver(self._worker, lambda: self._task.draft, ids)

    async def offer(self, hunk: Hunk) -> None:
        """Push a new hunk to the editor's own approval dialog, if the user reviews that way."""
        if self._delivery is not None and self._worker.settings.review == "confirm":
            declined = await self._delivery.offer(self._worker, hunk.id, self.state.label)
            if declined:
                self.reject(declined)

    async def apply(self, expect: Expect, ids: Collection[str] | None = None) -> int:
        """Write hunks to disk, and return how many. Raises NotPassedError."""
        return await apply(self._worker, self._tracker, expect, ids)

    async def apply_if_passed(self) -> bool:
        """Write the hunks if the task passed. If that fails, warn and return False."""
        try:
            if self._task.status.outcome is Outcome.PASSED:
                await self.apply(Expect.PASS)
        except AssayError as error:
            self._task.warn(str(error))
            return False
        return True

    async def undo(self) -> list[str]:
        """Take the accepted hunks out of the user's files. They are pending again."""
        worker, live = self._worker, self._task.live
        worker.require_ended()
        live.workspace.require_present()
        await live.quiet()
        if self._delivery is None:
            # On a copy first, so that undo works once the user has put those lines back.
            _refuse_conflicts((await preview(live)).undo)
        await live.sync()
        undo = live.undo
        if not undo.hunks and not undo.stale:
            raise AssayError(
                f"Nothing from task {self.id} is in your files, so there is nothing to undo."
            )
        if self._delivery is not None:
            await self._delivery.deliver(worker, lambda: live.undo, [h.id for h in undo.hunks])
            if undo.stale:
                raise AssayError(f"{conflicts(undo)} That part was not undone.")
        else:
            _refuse_conflicts(undo)
            await write(worker, undo)
        return sorted(undo.files)

    async def commit(self, branch: str | None, subject: str | None) -> "Commit":
        from assay.engine.review.committing import commit_task

        if self._task.draft.hunks and not self._task.live.undo.hunks:
            await self.apply(Expect.REPORTED)
        return await commit_task(self._worker, branch, subject)

    async def test_changes(self) -> str:
        """The diff that the pass depends on. Only what this has shown can be agreed to."""
        self._worker.require_ended()
        await self._tracker.refresh()
        if self._task.on_draft.stale:
            await self._worker.recheck()
        verdict, live = self._task.verdict, self._task.live
        if verdict is None or verdict.to_agree is None:
            raise AssayError(f"Task {self.id} has no changes to tests that need your agreement.")
        self._shown = verdict.to_agree
        return readable_patch(live.draft, live.undo, verdict.to_agree.files)

    @property
    def can_agree(self) -> bool:
        verdict = self._task.verdict
        return self._shown is not None and verdict is not None and verdict.to_agree == self._shown

    async def agree(self) -> None:
        """Agree to the changes that `test_changes` showed, and run the checks again."""
        self._worker.require_ended()
        if self._shown is None or not self.can_agree:
            raise AssayError("Nothing was agreed. Look at the changes to tests as they are first.")
        self._record(self._shown)
        await self._worker.recheck()

    async def allow(self, check: str, value: str | None) -> str:
        """Grant a check what the sandbox denied it. Returns what was done."""
        worker, task = self._worker, self._task
        worker.require_ended()
        said = await allow(worker.project, task.verdict, check, value)
        await worker.read_settings_again()
        task.emit(EventKind.USER, said)
        task.on_draft.invalidate()
        self._tracker.request_recheck()
        return said

    def model_answers(self) -> None:
        """The model has been reached. If the task ended because it could not be, say so."""
        status = self._task.status
        if status.outcome is Outcome.ERROR and any(map(_is_about_the_model, status.remedies)):
            reason = "The model could not be reached, but it answers now."
            status.end(Ending(Outcome.ERROR, reason, (Remedy(RemedyKind.RESUME),)))
            self._task.emit(EventKind.CHANGED)

    async def install(self) -> str:
        """Install for the user what was installed for the draft. Returns what was done."""
        command = await install(self._worker)
        await self._tracker.refresh()
        return f"Installed the dependencies with `{command}`."

    async def measure(self) -> None:
        """Find out which verdicts are stale, and leave the task as it was recorded."""
        await self._tracker.measure(await (await preview(self._task.live)).view())

    @property
    def checks_are_due(self) -> bool:
        return self._tracker.draft_due or self._tracker.files_due

    def _record(self, agreement: Agreement) -> None:
        task = self._task
        task.emit(EventKind.USER, f"Agreed to the changes to {', '.join(agreement.files)}.")
        task.review.agreement, self._shown = agreement, None
        task.on_draft.invalidate()


def _is_about_the_model(remedy: Remedy) -> bool:
    return remedy.kind in (RemedyKind.KEY, RemedyKind.MODEL) or remedy.variable is not None


def _refuse_conflicts(undo: Draft) -> None:
    if undo.stale:
        raise AssayError(f"{conflicts(undo)} Nothing was undone: reverse it by hand or with git.")
