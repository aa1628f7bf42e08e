"""The loop: survey, then plan, act and verify until the checks or a limit end the task."""

import json

from assay.agent import history, prompts, survey, verification
from assay.agent.dispatch import Done, dispatch
from assay.agent.tools import tool_list
from assay.agent.workbench import Workbench
from assay.context.repomap import RepoMap
from assay.models import prices
from assay.models.conversation import (
    ContextFullError,
    Model,
    Reply,
    Request,
    Stop,
    ToolCall,
    ToolResult,
    UserText,
)
from assay.task.budget import Repetition
from assay.task.events import EventKind
from assay.task.task import Ending, Outcome, Phase, Shown

_MAX_CORRECTIONS = 3
_MIN_ROOM = 500
_FULL = 0.9


class Loop:
    def __init__(self, bench: Workbench, model: Model, repo_map: RepoMap) -> None:
        self._bench, self._task = bench, bench.task
        self._model, self._repo_map = model, repo_map
        self._window = 0
        self._repetition = Repetition()
        self._corrections = 0

    async def survey(self) -> None:
        """Open the conversation, or take up one that was interrupted."""
        task, bench = self._task, self._bench
        self._window = await self._model.context_window()
        # A token is about four characters, so one result takes at most a fifth of the window.
        bench.room = max(min(bench.room, self._window * 4 // 5), _MIN_ROOM)
        if task.history:
            await bench.files(recent_will_do=True)
            history.close_open_calls(task.history)
        else:
            history.append(bench, UserText(await survey.opening(bench, self._repo_map)))

    async def run(self) -> Ending:
        """Each turn the model plans, acts or finishes. Only `verification` can end in a pass."""
        while True:
            if limit := self._task.left.spent:
                return Ending(Outcome.EXHAUSTED, f"The limit on {limit} was reached.")
            if self._repetition.stuck:
                return Ending(Outcome.EXHAUSTED, "The model kept repeating itself.")
            await self._deliver_news()
            if history.estimated_tokens(self._task.history) > self._window * _FULL:
                await self._compact()
            reply = await self._next_reply()
            ending = await (self._act(reply) if reply.calls else self._no_calls(reply))
            if ending is not None:
                return ending
            await self._bench.save()

    async def _deliver_news(self) -> None:
        news = await history.take_news(self._bench)
        if news:
            self._repetition.reset()
        if news or isinstance(self._task.history[-1], Reply):
            history.append(self._bench, UserText(news or prompts.GO_ON))

    async def _compact(self) -> None:
        task = self._task
        if len(task.history) > 1:
            task.doing(
                "The context is full: starting a new conversation from the plan and the diff"
            )
        task.shown = dict.fromkeys(task.shown, Shown())
        opening = await survey.opening(self._bench, self._repo_map)
        task.history = []
        history.append(self._bench, UserText(opening))

    async def _next_reply(self) -> Reply:
        task, ask = self._task, self._task.brief.ask
        system = prompts.SYSTEM_ASK if ask else prompts.SYSTEM
        task.enter(Phase.ACT if task.plan else Phase.SURVEY)
        task.activity = "Waiting for the model"
        task.emit(EventKind.CHANGED)
        while True:
            request = Request(system, tool_list(ask=ask), tuple(task.history), prompts.JSON_ACTIONS)
            try:
                reply = await self._model.reply(request, task.doing)
                break
            except ContextFullError:
                # If even a short conversation is too long, each piece of it has to shrink.
                if sum(isinstance(message, Reply) for message in task.history) <= 1:
                    if self._bench.room <= _MIN_ROOM and len(task.history) == 1:
                        raise
                    self._bench.room = max(self._bench.room // 3, _MIN_ROOM)
                await self._compact()
        cost = prices.cost(reply.usage, self._bench.settings)
        task.history.append(reply)
        so_far = task.cost if task.usage.total else 0
        task.cost = None if cost is None or so_far is None else so_far + cost
        task.usage += reply.usage
        task.left = task.left.after_step(reply.usage.total, cost)
        return reply

    async def _act(self, reply: Reply) -> Ending | None:
        self._corrections = 0
        halt: Done | None = None
        reasoning = "\n".join(filter(None, [reply.reasoning, reply.text]))
        for call in reply.calls:
            await self._bench.save()
            if halt is None:
                done = await dispatch(self._bench, call, reasoning)
                halt = done if done.halts else None
            else:
                done = Done(prompts.SKIPPED_CALL, is_error=True)
            footer = self._footer(reply.calls) if call is reply.calls[-1] else ""
            history.append(self._bench, ToolResult(call.id, done.text + footer, done.is_error))
        return halt.ending if halt else None

    async def _no_calls(self, reply: Reply) -> Ending | None:
        if reply.stop is Stop.REFUSED:
            return Ending(
                Outcome.ERROR, "The model refused to go on. Reword the task and try again."
            )
        if reply.stop is Stop.DONE:
            # A model that simply stops has finished, whatever it claims: the checks decide.
            told, ending = await verification.finish(self._bench, reply.text.strip())
        else:
            self._corrections += 1
            if self._corrections > _MAX_CORRECTIONS:
                return Ending(Outcome.EXHAUSTED, "The model's replies were unreadable or cut off.")
            told, ending = (
                prompts.CUT_OFF if reply.stop is Stop.CUT_OFF else prompts.UNREADABLE,
                None,
            )
        history.append(self._bench, UserText(told + prompts.LEFT.format(budget=self._task.left)))
        return ending

    def _footer(self, calls: tuple[ToolCall, ...]) -> str:
        asked = json.dumps([(call.name, call.arguments) for call in calls], sort_keys=True)
        self._repetition.note((asked, frozenset(self._task.draft.texts.items())))
        warning = prompts.REPEATING if self._repetition.looming else ""
        return warning + prompts.LEFT.format(budget=self._task.left)
