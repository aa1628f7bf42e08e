"""A task's second opinion: asking for it once the task has ended, and acting on it."""

import asyncio
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any, Literal, TypeVar

from assay.agent.second_opinion import disagreement
from assay.core.errors import AssayError
from assay.engine.opinion.asking import OpinionRequest, ask_for_opinion
from assay.engine.opinion.keeping import propose_tests
from assay.engine.review.tracker import Tracker
from assay.engine.running.worker import Worker
from assay.system.background import BackgroundTasks, cancel_once
from assay.task.events import EventKind
from assay.task.falling_back import keep_draft
from assay.task.records import Outcome, TaskDescription
from assay.verdicts.opinion.records import Opinion

T = TypeVar("T")
OpinionAction = Literal["ask", "send", "keep", "dismiss"]
SENT = "Sent the second opinion to the agent."
_ACCEPTABLE = (Outcome.PASSED, Outcome.NO_NEW_FAILURES)


def require_for(action: OpinionAction, opinion: Opinion | None) -> Opinion:
    """The opinion, if it has what `action` needs."""
    if opinion is None:
        raise AssayError("There is no second opinion on this change. Ask for one first.")
    if action == "send" and not opinion.failures:
        raise AssayError("The second opinion has no disagreement to send.")
    if action == "keep" and not opinion.tests:
        raise AssayError("The second opinion has no tests to keep.")
    return opinion


class TaskOpinion:
    """It works in the background, so the task's outcome and its later checks never wait for it."""

    def __init__(self, worker: Worker, tracker: Tracker) -> None:
        self._worker, self._task, self._tracker = worker, worker.task, tracker
        self._work = BackgroundTasks()

    @property
    def is_busy(self) -> bool:
        return any(not each.done() for each in self._work.running)

    def task_ended(self) -> None:
        """Run its tests on the new draft or, if the settings want one, get the first opinion."""
        task, opinion = self._task, self._task.review.opinion
        if self.is_busy or task.status.outcome not in _ACCEPTABLE or not task.changed:
            return
        if opinion is None and self._worker.settings.second_opinion and task.setup.has_model:
            self._start(self._ask_and_tell())
        elif opinion is not None:
            self._start(self._run_again())

    async def do(self, action: OpinionAction, text: str = "") -> Opinion:
        """For `ask`, `text` takes the place of the task's own words."""
        task, worker = self._task, self._worker
        worker.require_ended()
        if self.is_busy:
            raise AssayError("A second opinion is under way. Wait for it, or cancel it.")
        if action == "ask":
            await asyncio.wait([asking := self._start(self._ask(text))])
            if asking.cancelled():
                raise AssayError("The second opinion was cancelled.")
            return asking.result()
        opinion = require_for(action, task.review.opinion)
        if action == "send":
            task.emit(EventKind.USER, SENT)
            worker.tell(disagreement(opinion))
            return opinion
        if action == "keep":
            async with worker.checking() as bench:
                task.emit(EventKind.USER, "Kept the tests of the second opinion.")
                await propose_tests(bench, opinion)
            self._tracker.request_recheck()
            return await self._record(replace(opinion, kept=True))
        return await self._record(replace(opinion, dismissed=True))

    async def wait(self) -> None:
        while self.is_busy:
            await asyncio.wait(self._work.running)

    def cancel(self) -> None:
        cancel_once(*self._work.running)

    async def stop(self) -> None:
        await self._work.stop()

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        def ended(_: object) -> None:
            self._task.status.asking_opinion = self.is_busy
            if not self._worker.running:
                self._task.status.activity = ""
            self._task.emit(EventKind.CHANGED)

        self._task.status.asking_opinion = True
        (started := self._work.start(work)).add_done_callback(ended)
        return started

    async def _ask(self, text: str = "") -> Opinion:
        task, worker = self._task, self._worker
        if not task.changed:
            raise AssayError(f"Task {task.id} has changed nothing, so there is nothing to test.")
        if worker.bench is None:
            await worker.read_settings_again()
        assert worker.bench is not None
        view, bench = await task.live.view(), worker.bench
        if task.live.undo.stale:
            raise AssayError(
                "You have edited lines that you accepted, so the old code cannot be told from the "
                "change. Verify your changes, and ask for a second opinion on those."
            )
        description = TaskDescription(text) if text else self._description()
        request = OpinionRequest(
            description,
            bench.settings,
            task.limits,
            task.spent,
            worker.request.model,
            task.doing,
            task.created,
        )
        task.doing("Asking for a second opinion")
        trial = await bench.verifier.trial(view)
        return await self._record(await ask_for_opinion(worker.project, trial, request))

    def _description(self) -> TaskDescription:
        """Without what was said once the work had begun, which may describe the change."""
        asked, since = self._task.description, self._task.review.instructions
        if not asked.was_ask:
            return replace(asked, comment=None)
        # The last context is the answer to the question. The edit was asked for after that.
        objective = "\n\n".join([asked.objective, *since[:1]])
        return TaskDescription(objective, asked.criteria, asked.context[:-1], images=asked.images)

    async def _ask_and_tell(self) -> None:
        task, worker = self._task, self._worker
        try:
            opinion = await self._ask()
        except AssayError as error:
            task.warn(f"There is no second opinion. {error}")
            return
        await self._tracker.refresh()
        left, verdict = task.limits.left, task.on_draft.fresh
        is_current = verdict is not None and verdict.fingerprint == opinion.fingerprint
        if opinion.failures and is_current and left.attempts and not (left.spent or worker.running):
            self._have_it_reconsidered(opinion)
        await worker.wait()
        await self._run_again()

    def _have_it_reconsidered(self, opinion: Opinion) -> None:
        """The agent gets one go. Unless its draft then does as well, the earlier one stays."""
        task = self._task
        assert task.status.outcome is not None
        earlier = keep_draft(task, task.status.outcome, "the second opinion")
        task.doing("The second opinion disagrees, and the agent is being told")
        self._worker.go_on(disagreement(opinion), earlier)

    async def _run_again(self) -> None:
        """The same tests on the draft as it is now, which costs no tokens."""
        task, bench, old = self._task, self._worker.bench, self._task.review.opinion
        if not (bench and old and old.tests and task.verdict) or old.dismissed:
            return
        if old.fingerprint != task.verdict.fingerprint:
            task.doing("Second opinion: running its tests again")
            try:
                trial = await bench.verifier.trial(await task.live.view())
                found = await trial.opinion(old.tests, old.task, bench.secrets.redact)
            except AssayError as error:
                task.warn(f"The second opinion's tests could not be run again. {error}")
                return
            await self._record(replace(found, kept=old.kept))

    async def _record(self, opinion: Opinion) -> Opinion:
        self._task.review.opinion = opinion
        self._task.emit(EventKind.CHANGED)
        await self._worker.store.save()
        return opinion
