"""The loop: survey, then plan, act and verify until the checks or a limit end the task."""

import json

from assay.agent import attempts, code_blocks, history, prompts, rules, survey
from assay.agent.dispatch import dispatch
from assay.agent.readiness import require_ready
from assay.agent.tool import ToolOutcome
from assay.agent.tools.registry import TOOLS, offers, usable_names
from assay.agent.workbench import Workbench
from assay.context.repomap import RepoMap
from assay.core.limits import MAX_TOOL_RESULT_CHARS
from assay.core.text import one_line
from assay.models import prices
from assay.models.conversation import (
    ContextFullError,
    Model,
    Reply,
    Request,
    Stop,
    ToolCall,
    ToolMessage,
    UserText,
)
from assay.task.budget import Repetition
from assay.task.events import EventKind
from assay.task.records import Ending, Outcome

_MAX_CORRECTIONS = 3
_MIN_ROOM = 500
_SAVES_IN_A_TURN = 20
_FULL = 0.9
_CORRECTIONS = {
    Stop.DONE: prompts.EMPTY_REPLY,
    Stop.CUT_OFF: prompts.CUT_OFF,
    Stop.UNREADABLE: prompts.UNREADABLE,
}


class Loop:
    def __init__(self, bench: Workbench, model: Model, repo_map: RepoMap) -> None:
        self._bench, self._task = bench, bench.task
        self._model, self._repo_map = model, repo_map
        self._window = 0
        self._repetition = Repetition()
        self._corrections = 0
        self._reminded = False

    async def survey(self) -> None:
        """Open the conversation, or take up one that was interrupted."""
        task, bench = self._task, self._bench
        await self._measure()
        usable = await usable_names(bench)
        if task.work.agent or set(task.work.tools) - TOOLS.keys() != set(usable) - TOOLS.keys():
            # A conversation cannot come from another agent, or gain or lose an MCP server's tools.
            task.work.agent, task.work.tools, task.work.history = "", (), []
        task.work.tools = task.work.tools or usable
        without_tools = not task.description.ask and not await self._model.uses_tools()
        if without_tools != task.work.without_tools:
            task.work.without_tools, task.work.history = without_tools, []
        if without_tools and "run_checks" in task.work.tools and not task.work.history:
            # It cannot ask for them, and their failures also choose the code that it is shown.
            await attempts.run_checks(bench)
        if task.work.history:
            await bench.files(recent_will_do=True)
            history.close_open_calls(task.work.history)
        else:
            await self._begin_anew()

    async def run(self) -> Ending:
        """Each turn the model plans, acts or finishes. Only `verification` can end in a pass."""
        while True:
            await require_ready(self._bench)
            if limit := self._task.limits.left.spent:
                return Ending(Outcome.EXHAUSTED, f"The limit on {limit} was reached.")
            if self._repetition.stuck:
                return Ending(Outcome.EXHAUSTED, "The model kept repeating itself.")
            self._task.limits.left = self._task.limits.left.after_step()
            await self._deliver_news()
            await self._measure()
            if history.estimated_tokens(self._task.work.history) > self._window * _FULL:
                await self._compact()
            reply, hunks = await self._next_reply(), self._task.draft.hunks
            if self._task.work.without_tools:
                ending = await self._take_code(reply)
            else:
                ending = await (self._act(reply) if reply.calls else self._no_calls(reply))
            if ending is not None:
                return ending
            if self._task.draft.hunks != hunks:
                await attempts.start_early(self._bench)
            await self._bench.save()

    async def _measure(self) -> None:
        """A local server may tell its window only once it has loaded the model."""
        window = await self._model.context_window()
        if window != self._window:
            # A token is about four characters, so one result takes at most a fifth of the window.
            self._bench.room = max(min(MAX_TOOL_RESULT_CHARS, window * 4 // 5), _MIN_ROOM)
            self._window = window

    async def _deliver_news(self) -> None:
        news = await history.take_news(self._bench)
        if news:
            self._repetition.reset()
        if news or isinstance(self._task.work.history[-1], Reply):
            history.append(self._bench, UserText(news or prompts.GO_ON))

    async def _compact(self) -> None:
        if len(self._task.work.history) > 1:
            self._task.doing(
                "The context is full: starting a new conversation from the plan and the diff"
            )
        await self._begin_anew()

    async def _begin_anew(self) -> None:
        opening = await survey.opening(self._bench, self._repo_map)
        self._task.work.history = []
        history.append(self._bench, UserText(opening))

    async def _next_reply(self) -> Reply:
        task = self._task
        system = prompts.SYSTEM_ASK if task.description.ask else prompts.SYSTEM
        if task.work.without_tools:
            system = prompts.SYSTEM_WITHOUT_TOOLS
        tools = () if task.work.without_tools else offers(task.work.tools, self._bench)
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

    async def _act(self, reply: Reply) -> Ending | None:
        self._corrections, self._reminded = 0, False
        halt: ToolOutcome | None = None
        unseen = ""
        reasoning = "\n".join(filter(None, [reply.reasoning, reply.text]))
        for left, call in enumerate(reply.calls, 1 - len(reply.calls)):
            # A save costs as much as the task is large, so a long turn has only so many.
            if left % (1 + len(reply.calls) // _SAVES_IN_A_TURN) == 0 or call is reply.calls[0]:
                await self._bench.save()
            if halt is not None:
                done = ToolOutcome(prompts.SKIPPED_CALL, is_error=True)
            elif unseen and call.name == "finish":
                done = ToolOutcome(prompts.FINISH_WAITS.format(why=unseen), is_error=True)
            else:
                done = await dispatch(self._bench, call, reasoning)
                halt = done if done.halts else None
                unseen = f"{one_line(call.name)} failed before it" if done.is_error else unseen
            if found := await rules.for_call(self._bench, call):
                unseen = unseen or "this turn brought rules that your edits must follow"
            text = done.text + found
            text += self._footer(reply.calls) if call is reply.calls[-1] else ""
            history.append(self._bench, ToolMessage(call.id, text, done.is_error, done.image))
        return halt.ending if halt else None

    async def _no_calls(self, reply: Reply) -> Ending | None:
        task, said, ending = self._task, reply.text.strip(), None
        if reply.stop is Stop.REFUSED:
            return Ending(
                Outcome.ERROR, "The model refused to go on. Reword the task and try again."
            )
        if reply.stop is not Stop.DONE or not said:
            self._corrections += 1
            if self._corrections > _MAX_CORRECTIONS:
                reason = "The model's replies were empty, unreadable or cut off."
                return Ending(Outcome.EXHAUSTED, reason)
            told = _CORRECTIONS[reply.stop]
        elif not (task.description.ask or self._reminded) and (
            said.endswith("?") or not task.changed
        ):
            # Words in place of work are a question, or an edit that was described and not made.
            told, self._reminded = prompts.NO_CALL, True
        else:
            # A model that simply stops has finished, whatever it claims: the checks decide.
            told, ending = await attempts.finish(self._bench, said)
        history.append(self._bench, UserText(told + prompts.LEFT.format(budget=task.limits.left)))
        return ending

    async def _take_code(self, reply: Reply) -> Ending | None:
        """For a model without tools, each reply that changes a function is an attempt."""
        bench, told = self._bench, None
        calls = await code_blocks.calls_for(bench, reply.text)
        for call in calls:
            done = await dispatch(bench, call, reply.text)
            if done.is_error or done.halts:
                told = done.text
                break
        if not calls and (reply.stop is not Stop.DONE or not self._task.changed):
            told = prompts.NO_CODE
        if told is not None:
            self._corrections += 1
            history.append(bench, UserText(told))
            if self._corrections > _MAX_CORRECTIONS:
                return Ending(Outcome.EXHAUSTED, "The model wrote no code that could be used.")
            return None
        self._corrections = 0
        _, ending = await attempts.finish(bench, "")
        if ending is None:
            # A small model that is shown its own last answer gives it again.
            await self._begin_anew()
        return ending

    def _footer(self, calls: tuple[ToolCall, ...]) -> str:
        asked = json.dumps([(call.name, call.arguments) for call in calls], sort_keys=True)
        self._repetition.note(asked)
        warning = prompts.REPEATING if self._repetition.looming else ""
        return warning + prompts.LEFT.format(budget=self._task.limits.left)
