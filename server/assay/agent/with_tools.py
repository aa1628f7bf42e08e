"""The adapter for a model that calls tools."""

import json
from collections.abc import Sequence

from assay.agent import history, prompts, rules
from assay.agent.adapter import MAX_CORRECTIONS, Finished
from assay.agent.dispatch import dispatch, title
from assay.agent.tool import ToolOutcome
from assay.agent.tools.registry import offers, only_looks
from assay.agent.workbench import Workbench
from assay.core.text import one_line
from assay.models.conversation import (
    Model,
    Reply,
    Stop,
    ToolCall,
    ToolMessage,
    ToolSpec,
    UserText,
)
from assay.task.budget import Repetition
from assay.task.records import Ending, Outcome

_SAVES_IN_A_TURN = 20
_CORRECTIONS = {
    Stop.DONE: prompts.EMPTY_REPLY,
    Stop.CUT_OFF: prompts.CUT_OFF,
    Stop.UNREADABLE: prompts.UNREADABLE,
    Stop.STOPPED: prompts.STOPPED,
}


class WithTools:
    """Runs the calls in each reply, and corrects a reply that has none."""

    def __init__(self, bench: Workbench, repetition: Repetition, model: Model) -> None:
        self._bench, self._task, self._repetition = bench, bench.task, repetition
        self._model = model
        self._corrections = 0
        self._reminded = False

    @property
    def system(self) -> str:
        if self._bench.role:
            return self._bench.role.system
        return prompts.SYSTEM_ASK if self._task.description.ask else prompts.SYSTEM

    @property
    def tools(self) -> Sequence[ToolSpec]:
        return offers(self._task.work.tools, self._bench)

    async def prepare(self) -> None:
        """Nothing is needed, since the model can ask for whatever it lacks."""

    async def act(self, reply: Reply) -> Finished | Ending | None:
        return await self._run_calls(reply) if reply.calls else self._no_calls(reply)

    async def hear_verdict(self, message: str, *, is_over: bool) -> None:
        self._say(message)

    async def _run_calls(self, reply: Reply) -> Ending | None:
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
                done = await self._run_within_window(reply.calls[left - 1 :], reasoning)
                halt = done if done.halts else None
                unseen = f"{one_line(call.name)} failed before it" if done.is_error else unseen
            if found := await rules.for_call(self._bench, call):
                unseen = unseen or "this turn brought rules that your edits must follow"
            text = _label(call, reply.calls) + done.text + found
            text += self._footer(reply.calls) if call is reply.calls[-1] else ""
            history.append(self._bench, ToolMessage(call.id, text, done.is_error, done.images))
        return halt.ending if halt else None

    async def _run_within_window(self, calls: Sequence[ToolCall], reasoning: str) -> ToolOutcome:
        """Run the first of `calls`, and leave room in the context window for the others."""
        bench, room = self._bench, self._bench.room
        if only_looks(calls[0].name):
            window, left = (
                await self._model.context_window(),
                sum(only_looks(c.name) for c in calls),
            )
            bench.room = min(room, history.room_for_lookup(self._task.work.history, window, left))
        try:
            return await dispatch(bench, calls[0], reasoning)
        finally:
            bench.room = room

    def _no_calls(self, reply: Reply) -> Finished | Ending | None:
        task, said = self._task, reply.text.strip()
        if reply.stop is Stop.REFUSED:
            reason = "The model refused to go on. Reword the task and try again."
            return Ending(Outcome.ERROR, reason)
        if reply.stop is not Stop.DONE or not said:
            self._corrections += 1
            if self._corrections > MAX_CORRECTIONS:
                reason = "The model's replies were empty, unreadable or cut off."
                if reply.stop is not Stop.DONE and reply.stop_reason:
                    reason += f" The last one ended with {one_line(reply.stop_reason)}."
                return Ending(Outcome.EXHAUSTED, reason)
            self._say(_CORRECTIONS[reply.stop].format(why=one_line(reply.stop_reason)))
            return None
        if not (task.description.ask or self._reminded) and (
            said.endswith("?") or not task.changed
        ):
            # The model has asked a question, or described an edit without making it.
            self._reminded = True
            self._say(prompts.NO_CALL)
            return None
        # A model that simply stops has finished, whatever it claims: the checks decide.
        return Finished(said)

    def _say(self, message: str) -> None:
        left = prompts.LEFT.format(budget=self._task.limits.left)
        history.append(self._bench, UserText(message + left))

    def _footer(self, calls: tuple[ToolCall, ...]) -> str:
        asked = json.dumps([(call.name, call.arguments) for call in calls], sort_keys=True)
        self._repetition.note(asked)
        warning = prompts.REPEATING if self._repetition.nearly_stuck else ""
        return warning + prompts.LEFT.format(budget=self._task.limits.left)


def _label(call: ToolCall, calls: Sequence[ToolCall]) -> str:
    """Files look alike, so each says which it is if a turn reads several. A match names its own."""
    reads = [each for each in calls if each.name == "read_file"]
    return f"[{title(call)}]\n" if len(reads) > 1 and call in reads else ""
