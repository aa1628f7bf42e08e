"""`assay.Session`: one task, watched and steered while it runs."""

import asyncio
import copy
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

from assay.api.hosted import HostedTask, blocking
from assay.api.options import Entries, Images, ModelFunction, PathLike, Texts, read_options
from assay.core.errors import AssayError
from assay.engine.engine import Engine
from assay.engine.handle import TaskHandle
from assay.engine.opinion.on_task import OpinionAction
from assay.engine.questions import Question
from assay.engine.reports.moments import Moment, as_moments
from assay.engine.reports.result import Result
from assay.engine.running.request import TaskRequest, read_images
from assay.models.function import FunctionModel
from assay.task import events as inner
from assay.task.events import Answer, QuestionKind
from assay.verdicts.evaluator import Evaluator

EventKind = Literal["phase", "activity", "plan", "hunk", "attempt", "proposal", "warning", "ended"]
_KINDS: dict[str, EventKind] = {kind: kind for kind in get_args(EventKind)}
_KINDS |= {inner.EventKind.ACTION: "activity", inner.EventKind.QUESTION: "proposal"}


@dataclass(frozen=True, kw_only=True)
class Action:
    """A tool call that the model has proposed, and that has not run."""

    name: str
    arguments: Mapping[str, Any]
    reasoning: str
    """What the model thought and said in the turn that made the call."""


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happened in a session's task."""

    kind: EventKind
    """Later releases may add kinds."""
    text: str
    action: Action | None = None
    """Set on a `proposal` that waits for `approve` or `reject`."""


class Session(HostedTask):
    """A task that starts at once and runs in the background, until it is closed.

    The options are those of `run`. Raises SetupError if the task cannot start.
    """

    def __init__(
        self,
        task: str | None = None,
        *,
        root: PathLike | None = None,
        file: PathLike | None = None,
        checks: Entries = (),
        cases: Entries = (),
        criteria: Texts = (),
        context: Texts = (),
        targets: Texts = (),
        ask: bool = False,
        allow_test_changes: bool = False,
        model: str | ModelFunction | None = None,
        evaluator: Evaluator | None = None,
        max_attempts: int | None = None,
        max_steps: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        settings: Mapping[str, Any] | None = None,
        approval: Literal["hunks", "plan", "steps"] | None = None,
        race: int | None = None,
        images: Images = (),
        second_opinion: bool | None = None,
    ) -> None:
        folder, request = read_options(locals())
        self._engine = Engine(self._on_event, askable=set(QuestionKind))
        self._events: deque[tuple[Event, Question | None]] = deque()
        self._shown: Question | None = None
        self._stirred = asyncio.Event()
        super().__init__(self._engine, lambda: self._start(folder, request))

    @property
    def task(self) -> str:
        """The id that `assay show` and `assay apply` take."""
        return self._handle.id

    def events(self) -> Iterator[Event]:
        """Each event once, as it happens, until the task ends.

        Answer an event's `action` before you take the next. A command left unanswered is declined.
        """
        while event := self._next_event():
            yield event

    @blocking
    async def next_action(self) -> Action | None:
        """Wait for the action that needs an answer. None means that the task has ended."""
        await self._until(lambda: self._question is not None)
        self._handle.require_set_up()
        return self._show() if self._question else None

    def approve(self) -> None:
        """Let the action that you were last shown run."""
        self._reply(Answer(True))

    def reject(self, feedback: str = "") -> None:
        """Refuse the action that you were last shown, and the rest of its turn."""
        self._reply(Answer(False, feedback))

    def answer(self, text: str) -> None:
        """Answer the `ask_user` action that you were last shown. `approve` lets it choose."""
        self._reply(Answer(True, text))

    @blocking
    async def follow_up(self, text: str, images: Images = (), *, edit: bool = False) -> None:
        """Steer the task, or set it to work again on the same draft if it has ended.

        With `edit`, a question that has been answered goes on as a task that may change files.
        """
        self._handle.follow_up(text, images=read_images(images), edit=edit)

    @blocking
    async def set_model(self, model: str | ModelFunction) -> None:
        """Use another model, by its name or as a function, from the task's next call on."""
        if not (isinstance(model, str) or callable(model)):
            raise AssayError(f"`model` is {model!r}. Pass a model's name, or a function.")
        await self._handle.set_model(model if isinstance(model, str) else FunctionModel(model))

    @blocking
    async def moments(self) -> list[Moment]:
        """The messages, attempts and rewinds that `rewind` can go back to, oldest first."""
        return as_moments(self._handle.rewind_points)

    @blocking
    async def rewind(self, seq: int) -> Result:
        """Restore the draft, plan and conversation from just before a moment, and check again.

        A running task is stopped first. No file is written.
        """
        await self._handle.rewind(seq)
        await self._handle.catch_up()
        return await self._handle.result()

    @blocking
    async def reject_hunks(self, paths: Texts = ()) -> Result:
        """Wait as `result` does, and take the hunks of these files, or all, out of the draft."""
        wanted = {paths} if isinstance(paths, str) else set(paths)
        async with self._at_rest():
            hunks = [h for h in self._handle.state.draft.hunks if not wanted or h.path in wanted]
            if missing := sorted(wanted - {hunk.path for hunk in hunks}):
                raise AssayError(f"The draft has no hunks in {missing[0]}. Nothing was rejected.")
            self._handle.reject(hunks)
            await self._handle.catch_up()
            return await self._handle.result()

    @blocking
    async def unreject(self) -> Result:
        """Wait as `result` does, bring back the hunks of the last rejection, and check again."""
        async with self._at_rest():
            await self._handle.unreject()
            await self._handle.catch_up()
            return await self._handle.result()

    @blocking
    async def second_opinion(
        self, action: Literal["ask", "send", "keep", "dismiss"] = "ask"
    ) -> Result:
        """Wait as `result` does, and get a second opinion, or act on the one that there is.

        `send` gives it to the agent, and `keep` adds its tests to the draft.
        """
        if action not in get_args(OpinionAction):
            raise AssayError(f"`action` is {action!r}. Pass ask, send, keep or dismiss.")
        async with self._at_rest():
            asking = self._handle.opinion.do(action)
            await asyncio.gather(asking, self._unattended(lambda: action != "ask"))
        async with self._at_rest():
            await self._handle.catch_up()
            return await self._handle.result()

    def cancel(self) -> None:
        """Stop the task and its processes. Its hunks are kept."""
        if not self._background.closing:
            self._background.wait(self._handle.stop)

    async def _start(self, root: Path, request: TaskRequest) -> None:
        self._started = self._engine.start(root, request)
        await self._until(lambda: self._handle.has_started)
        self._handle.require_set_up()

    @blocking
    async def _next_event(self) -> Event | None:
        await self._unattended(lambda: bool(self._events))
        if not self._events:
            self._handle.require_set_up()
            return None
        event, question = self._events.popleft()
        waits = question is not None and question is self._question
        return replace(event, action=self._show()) if waits else event

    @blocking
    async def _reply(self, answer: Answer) -> None:
        if self._question is None or self._question is not self._shown:
            raise AssayError("No action is waiting for an answer. Call next_action() first.")
        self._engine.questions.answer(self._question.id, answer)

    @asynccontextmanager
    async def _at_rest(self) -> AsyncIterator[None]:
        await self._unattended(lambda: False)
        yield

    @property
    def _handle(self) -> TaskHandle:
        return self._started

    @property
    def _question(self) -> Question | None:
        return next(iter(self._engine.questions.open), None)

    def _show(self) -> Action:
        self._shown = self._question
        call, reply = self._handle.proposal()
        reasoning = "\n".join(filter(None, [reply.reasoning, reply.text]))
        # A copy, because what is approved must be what runs.
        return Action(name=call.name, arguments=copy.deepcopy(call.arguments), reasoning=reasoning)

    def _is_at_work(self) -> bool:
        task = self._handle.state
        return task.running or task.asking_opinion

    async def _until(self, condition: Callable[[], bool]) -> None:
        """Wait for `condition`, or for the task's end."""
        while self._is_at_work() and not condition():
            self._stirred.clear()
            await self._stirred.wait()

    async def _unattended(self, condition: Callable[[], bool]) -> None:
        """As `_until`, but decline commands and questions, which the caller cannot answer now."""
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
            self._engine.questions.answer(question.id, None)

    def _on_event(self, event: inner.TaskEvent) -> None:
        self._stirred.set()
        question = self._question if event.kind is inner.EventKind.QUESTION else None
        if question is not None and question.kind is QuestionKind.TRUST:
            # Only a person who has read the project's commands can trust them.
            self._engine.questions.answer(question.id, Answer(approve=False))
        elif event.kind in _KINDS:
            self._events.append((Event(kind=_KINDS[event.kind], text=str(event.text)), question))
