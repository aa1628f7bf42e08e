"""The adapter for a model that is too small to call tools, and writes code blocks instead."""

from collections.abc import Sequence

from assay.agent import attempts, code_blocks, history, prompts
from assay.agent.adapter import MAX_CORRECTIONS, Finished
from assay.agent.conversation import Conversation
from assay.agent.dispatch import dispatch
from assay.agent.workbench import Workbench
from assay.models.conversation import (
    Reply,
    Stop,
    ToolSpec,
    UserText,
)
from assay.task.records import Ending, Outcome


class WithoutTools:
    """Turns the functions in a reply into edits. Each reply that changes one is an attempt."""

    system = prompts.SYSTEM_WITHOUT_TOOLS
    tools: Sequence[ToolSpec] = ()

    def __init__(self, bench: Workbench, conversation: Conversation) -> None:
        self._bench, self._conversation = bench, conversation
        self._corrections = 0

    async def prepare(self) -> None:
        """Run the checks, which the model cannot ask for. Failures choose the code that it sees."""
        if "run_checks" in self._bench.task.work.tools:
            await attempts.run_checks(self._bench)

    async def act(self, reply: Reply) -> Finished | Ending | None:
        if (problem := await self._edit(reply)) is None:
            self._corrections = 0
            return Finished()
        self._corrections += 1
        history.append(self._bench, UserText(problem))
        if self._corrections > MAX_CORRECTIONS:
            return Ending(Outcome.EXHAUSTED, "The model wrote no code that could be used.")
        return None

    async def hear_verdict(self, message: str, *, is_over: bool) -> None:
        """Start a new conversation, because a small model repeats an answer that it can see.

        The opening message lists the failures, so `message` is not needed.
        """
        if not is_over:
            await self._conversation.restart()

    async def _edit(self, reply: Reply) -> str | None:
        """Make the reply's edits. Returns what to tell the model if that was not possible."""
        calls = await code_blocks.calls_for(self._bench, reply.text)
        if not calls and (reply.stop is not Stop.DONE or not self._bench.task.changed):
            return prompts.NO_CODE
        for call in calls:
            done = await dispatch(self._bench, call, reply.text)
            if done.is_error or done.halts:
                return done.text
        return None
