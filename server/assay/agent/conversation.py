"""Sending a task's conversation to the model, and keeping it within the context window."""

from collections.abc import Sequence

from assay.agent import history, notes, prompts, survey, user_images
from assay.agent.tools.registry import tools_of
from assay.agent.workbench import Workbench
from assay.context.repomap import RepoMap
from assay.core.errors import AssayError
from assay.core.limits import MAX_TOOL_RESULT_CHARS
from assay.models import prices
from assay.models.conversation import (
    ContextFullError,
    ImageRefusedError,
    Model,
    Reply,
    Request,
    Stop,
    ToolSpec,
    UserText,
    new_user_images,
    unseen,
)
from assay.task.events import EventKind, TaskEvent

_MIN_ROOM = 500
_FULL = 0.9
_MAX_SUMMARY_WORDS = 1500


class Conversation:
    """One task's exchange with a model. The messages themselves are in `task.work.history`."""

    def __init__(self, bench: Workbench, model: Model, repo_map: RepoMap) -> None:
        self._bench, self._task = bench, bench.task
        self.model, self._repo_map = model, repo_map
        self._window = 0
        self._asked_for_summary = False

    async def restart(self) -> None:
        """Replace the history with a new opening message, written from the task as it is now."""
        await user_images.add_mentioned(self._bench, self._task.description.objective)
        opening = await survey.opening(self._bench, self._repo_map)
        self._task.work.history, self._asked_for_summary = [], False
        history.append_with_images(self._bench, opening)

    def take_notes(self) -> None:
        """Keep a record of the conversation, for the one that is about to replace it."""
        bench, work = self._bench, self._task.work
        work.notes = notes.from_history(work.history, work.notes, bench.room // 2, tools_of(bench))

    async def measure_window(self) -> None:
        """Ask for the context window. A local server may know it only once the model is loaded."""
        window = await self.model.context_window()
        if window != self._window:
            # A token is about four characters, so one result takes at most a fifth of the window.
            self._bench.room = max(min(MAX_TOOL_RESULT_CHARS, window * 4 // 5), _MIN_ROOM)
            self._window = window

    async def next_reply(self, system: str, tools: Sequence[ToolSpec]) -> Reply | None:
        """Call the model, add its reply to the history, and charge it to the task's budget.

        None means that the call went on a summary, and a new conversation has begun from that.
        """
        task = self._task
        await self.measure_window()
        tokens = history.estimated_tokens(task.work.history)
        if self._is_time_for_summary(tokens):
            return await self._summarise(system, tools)
        if tokens > self._window * _FULL:
            await self._compact()
        task.wait_for("the model")
        while True:
            request = Request(system, tools, tuple(task.work.history), prompts.JSON_ACTIONS)
            try:
                reply = await self._streamed(request)
                break
            except ContextFullError:
                # If even a short conversation is too long, each piece of it has to shrink.
                if sum(isinstance(message, Reply) for message in task.work.history) <= 1:
                    if self._bench.room <= _MIN_ROOM and len(task.work.history) == 1:
                        raise
                    self._bench.room = max(self._bench.room // 3, _MIN_ROOM)
                await self._compact()
        task.work.history.append(reply)
        return reply

    def _is_time_for_summary(self, tokens: int) -> bool:
        """Ask while the conversation still fits, which it may not after one more result."""
        work = self._task.work
        limit = min(self._window * _FULL, self._window - self._bench.room // 4)
        if not limit < tokens <= self._window or self._asked_for_summary or work.without_tools:
            return False
        return sum(isinstance(message, Reply) for message in work.history) > 1

    async def _summarise(self, system: str, tools: Sequence[ToolSpec]) -> Reply | None:
        """The request adds to the conversation, so it is mostly read from the provider's cache."""
        work, self._asked_for_summary = self._task.work, True
        self._task.doing("The context is nearly full: the model is summarising what it has learned")
        words = min(self._bench.room // 16, _MAX_SUMMARY_WORDS)
        messages = (*work.history, UserText(prompts.SUMMARISE.format(words=words)))
        try:
            reply = await self._streamed(
                Request(system, tools, messages, prompts.JSON_ACTIONS), aloud=False
            )
        except ContextFullError:
            reply = Reply()
        if reply.calls:
            # It went on with the task. That turn is paid for, so it counts like any other.
            work.history += [messages[-1], reply]
            return reply
        if reply.text.strip() and reply.stop in (Stop.DONE, Stop.CUT_OFF):
            work.notes = history.sendable(self._bench, reply.text.strip())
            await self.restart()
        else:
            await self._compact()
        return None

    def _charge(self, reply: Reply) -> None:
        task, cost = self._task, prices.cost(reply, self._bench.settings)
        so_far = task.spent.cost if task.spent.usage.total else 0
        task.spent.cost = None if cost is None or so_far is None else so_far + cost
        task.spent.usage += reply.usage
        task.limits.left = task.limits.left.after_reply(reply.usage.total, cost)

    async def _streamed(self, request: Request, *, aloud: bool = True) -> Reply:
        task = self._task
        heard: set[str] = set()

        def retrying(why: str) -> None:
            if task.holds_its_pass:
                # The turn is optional, so the user is not kept waiting for the endpoint.
                raise AssayError(why)
            heard.clear()
            task.emit(EventKind.RETRY, why)
            task.doing(why)

        def words(kind: str, text: str) -> None:
            if not heard and task.transcript.ends_with(EventKind(kind)):
                # No call came between two replies, which would otherwise read as one.
                text = f"\n\n{text}"
            text = self._bench.secrets.redact(text)
            task.transcript.add(TaskEvent(EventKind(kind), task.id, text, continues=kind in heard))
            heard.add(kind)

        try:
            reply = await self.model.reply(request, retrying, words if aloud else None)
        except ImageRefusedError as error:
            messages, new = task.work.history, new_user_images(request.messages)
            task.work.history = [unseen(message, new) for message in messages]
            raise user_images.refusal(self._bench, str(error)) from None
        self._charge(reply)
        for kind, text in (("thinking", reply.reasoning), ("text", reply.text)):
            if text and kind not in heard and (aloud or reply.calls):
                words(kind, text)
        return reply

    async def _compact(self) -> None:
        if len(self._task.work.history) > 1:
            self._task.doing(
                "The context is full: starting a new conversation from notes, the plan and the diff"
            )
        self.take_notes()
        await self.restart()
