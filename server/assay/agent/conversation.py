"""Sending a task's conversation to the model, and keeping it within the context window."""

from collections.abc import Sequence

from assay.agent import history, prompts, survey
from assay.agent.workbench import Workbench
from assay.context.repomap import RepoMap
from assay.core.limits import MAX_TOOL_RESULT_CHARS
from assay.models import prices
from assay.models.conversation import (
    ContextFullError,
    Model,
    Reply,
    Request,
    ToolSpec,
    UserText,
)
from assay.task.events import EventKind

_MIN_ROOM = 500
_FULL = 0.9


class Conversation:
    """One task's exchange with a model. The messages themselves are in `task.work.history`."""

    def __init__(self, bench: Workbench, model: Model, repo_map: RepoMap) -> None:
        self._bench, self._task = bench, bench.task
        self._model, self._repo_map = model, repo_map
        self._window = 0

    async def restart(self) -> None:
        """Replace the history with a new opening message, written from the task as it is now."""
        opening = await survey.opening(self._bench, self._repo_map)
        self._task.work.history = []
        history.append(self._bench, UserText(opening))

    async def measure_window(self) -> None:
        """Ask for the context window. A local server may know it only once the model is loaded."""
        window = await self._model.context_window()
        if window != self._window:
            # A token is about four characters, so one result takes at most a fifth of the window.
            self._bench.room = max(min(MAX_TOOL_RESULT_CHARS, window * 4 // 5), _MIN_ROOM)
            self._window = window

    async def next_reply(self, system: str, tools: Sequence[ToolSpec]) -> Reply:
        """Call the model, add its reply to the history, and charge it to the task's budget."""
        task = self._task
        await self.measure_window()
        if history.estimated_tokens(task.work.history) > self._window * _FULL:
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
        cost = prices.cost(reply, self._bench.settings)
        task.work.history.append(reply)
        so_far = task.spent.cost if task.spent.usage.total else 0
        task.spent.cost = None if cost is None or so_far is None else so_far + cost
        task.spent.usage += reply.usage
        task.limits.left = task.limits.left.after_reply(reply.usage.total, cost)
        return reply

    async def _streamed(self, request: Request) -> Reply:
        task = self._task
        heard: set[str] = set()

        def retrying(why: str) -> None:
            heard.clear()
            task.emit(EventKind.RETRY, why)
            task.doing(why)

        def words(kind: str, text: str) -> None:
            if not heard and task.transcript.ends_with(EventKind(kind)):
                # No call came between two replies, which would otherwise read as one.
                text = f"\n\n{text}"
            heard.add(kind)
            task.emit(EventKind(kind), self._bench.secrets.redact(text))

        reply = await self._model.reply(request, retrying, words)
        for kind, text in (("thinking", reply.reasoning), ("text", reply.text)):
            if text and kind not in heard:
                words(kind, text)
        return reply

    async def _compact(self) -> None:
        if len(self._task.work.history) > 1:
            self._task.doing(
                "The context is full: starting a new conversation from the plan and the diff"
            )
        await self.restart()
