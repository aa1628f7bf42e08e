"""A session's task, its events and its open question. All of it lives on the engine's thread."""

import asyncio
import copy
from collections import deque
from collections.abc import Callable
from pathlib import Path

from assay.api.events import Action, Event, EventKind
from assay.api.results import Result, applied, result_of
from assay.engine.engine import Engine
from assay.engine.handle import TaskHandle
from assay.engine.order import Order
from assay.engine.questions import Question
from assay.errors import AssayError
from assay.task import events as inner
from assay.task.events import Answer, QuestionKind

_KINDS: dict[inner.EventKind, EventKind] = {
    inner.EventKind.PHASE: "phase",
    inner.EventKind.ACTION: "activity",
    inner.EventKind.PLAN: "plan",
    inner.EventKind.HUNK: "hunk",
    inner.EventKind.ATTEMPT: "attempt",
    inner.EventKind.QUESTION: "proposal",
    inner.EventKind.WARNING: "warning",
    inner.EventKind.ENDED: "ended",
}


class Steering:
    handle: TaskHandle

    def __init__(self) -> None:
        self.engine = Engine(self._heard, askable=set(QuestionKind))
        self._events: deque[tuple[Event, Question | None]] = deque()
        self._shown: Question | None = None
        self._stirred = asyncio.Event()

    async def start(self, root: Path, order: Order) -> str:
        """Returns the task's id once its set-up is known to be right."""
        self.handle = self.engine.start(root, order)
        await self._until(lambda: self.handle.has_started)
        self.handle.require_set_up()
        return self.handle.id

    async def next_event(self) -> Event | None:
        await self._unattended(lambda: bool(self._events))
        if not self._events:
            self.handle.require_set_up()
            return None
        event, question = self._events.popleft()
        if question is None or question is not self._question:
            return event
        return Event(kind=event.kind, text=event.text, action=self._show())

    async def next_action(self) -> Action | None:
        await self._until(lambda: self._question is not None)
        self.handle.require_set_up()
        return self._show() if self._question else None

    async def answer(self, approve: bool, feedback: str = "") -> None:
        if self._question is None or self._question is not self._shown:
            raise AssayError("No action is waiting for an answer. Call next_action() first.")
        self.engine.questions.answer(self._question.id, Answer(approve, feedback))

    async def follow_up(self, text: str) -> None:
        self.handle.follow_up(text)

    async def cancel(self) -> None:
        self.handle.cancel()
        await self.handle.wait()

    async def result(self) -> Result:
        await self._unattended(lambda: False)
        self.handle.require_set_up()
        return await result_of(self.handle)

    async def apply(self, force: bool) -> Result:
        await self._unattended(lambda: False)
        return await applied(self.handle, force)

    @property
    def _question(self) -> Question | None:
        return next(iter(self.engine.questions.open), None)

    def _show(self) -> Action:
        self._shown = self._question
        call, reply = self.handle.proposal()
        reasoning = "\n".join(filter(None, [reply.reasoning, reply.text]))
        # A copy, because what is approved must be what runs.
        return Action(name=call.name, arguments=copy.deepcopy(call.arguments), reasoning=reasoning)

    async def _until(self, condition: Callable[[], bool]) -> None:
        """Wait for `condition`, or for the task's end."""
        while self.handle.state.running and not condition():
            self._stirred.clear()
            await self._stirred.wait()

    async def _unattended(self, condition: Callable[[], bool]) -> None:
        """As `_until`, for a caller who would otherwise wait for their own answer."""
        while True:
            await self._until(lambda: condition() or self._question is not None)
            question = self._question
            if question is None or condition():
                return
            if question.kind not in (QuestionKind.COMMAND, QuestionKind.ASK):
                raise AssayError(
                    f"The task waits for your answer to: {question.title}. Take the action from "
                    "next_action() or its event, then call approve() or reject()."
                )
            self.engine.questions.answer(question.id, None)

    def _heard(self, event: inner.Event) -> None:
        self._stirred.set()
        question = self._question if event.kind is inner.EventKind.QUESTION else None
        if question is not None and question.kind is QuestionKind.TRUST:
            # Only a person who has read the project's commands can trust them.
            self.engine.questions.answer(question.id, Answer(approve=False))
        elif event.kind in _KINDS:
            self._events.append((Event(kind=_KINDS[event.kind], text=str(event.text)), question))
