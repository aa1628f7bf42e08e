"""The agent's loop: survey, plan, act, verify and report.

1. Survey: `survey.py` writes the opening message, with a map of the project.
2. Plan: the model calls `set_plan`. `dispatch.py` refuses any edit until it has.
3. Act: the model reads, edits the draft and runs commands, turn after turn.
4. Verify: when it calls `finish` or just stops, `attempts.py` runs the checks. Failures go back to
   the model while it has attempts left.
5. Report: the loop returns an `Ending`, from which the engine makes the task's report.
"""

from collections.abc import Awaitable, Callable, Sequence

from assay.agent import attempts, history, prompts, user_images
from assay.agent.adapter import Finished, ModelAdapter
from assay.agent.conversation import Conversation
from assay.agent.readiness import require_ready
from assay.agent.tools.registry import TOOLS, offers, usable_names
from assay.agent.with_tools import WithTools
from assay.agent.without_tools import WithoutTools
from assay.agent.workbench import Workbench
from assay.context.repomap import RepoMap
from assay.models.conversation import (
    Model,
    Reply,
    ToolSpec,
)
from assay.task.budget import Repetition
from assay.task.records import Ending, Outcome


class Loop:
    """Works on one task with a model. Call `survey`, and then `run`."""

    def __init__(
        self,
        bench: Workbench,
        model: Model,
        repo_map: RepoMap,
        latest_model: Callable[[], Awaitable[Model]],
    ) -> None:
        self._bench, self._task, self._latest_model = bench, bench.task, latest_model
        self._conversation = Conversation(bench, model, repo_map)
        self._mcp_tools = bench.mcp_tools
        self._offered: Sequence[ToolSpec] = ()
        self._repetition = Repetition()
        self._adapter: ModelAdapter = WithTools(bench, self._repetition, model)

    async def survey(self) -> None:
        """Open the conversation, or continue one that was interrupted."""
        await self._conversation.measure_window()
        await self._choose_tools()
        if self._task.work.history:
            await self._bench.files(recent_will_do=True)
            history.close_open_calls(self._task.work.history)
        else:
            await self._adapter.prepare()
            await self._conversation.restart()

    async def run(self) -> Ending:
        """Take turns until the checks, the model or a limit end the task. Returns how it ended."""
        while True:
            await require_ready(self._bench)
            if ending := self._limit_reached() or await self._turn():
                return ending
            await self._bench.save()

    async def _turn(self) -> Ending | None:
        reply, hunks = await self._next_reply(), self._task.draft.hunks
        result = await self._adapter.act(reply) if reply else None
        ending = await self._verify(result) if isinstance(result, Finished) else result
        if ending is None and self._task.draft.hunks != hunks:
            await attempts.start_early(self._bench)
        return ending

    async def _next_reply(self) -> Reply | None:
        """Spend a step: pass on any messages from the user, and call the model."""
        task = self._task
        task.limits.left = task.limits.left.after_step()
        await self._follow_changes()
        said = history.users_words(task.work.inbox)
        if news := await history.take_news(self._bench):
            self._repetition.reset()
        try:
            await user_images.add_mentioned(self._bench, said)
        finally:
            if (
                news
                or isinstance(task.work.history[-1], Reply)
                or history.unsent_images(self._bench)
            ):
                history.append_with_images(self._bench, news or prompts.GO_ON)
        return await self._conversation.next_reply(self._adapter.system, self._offered)

    async def _follow_changes(self) -> None:
        """The user may have chosen another model, and an MCP server may list other tools."""
        model, conversation = await self._latest_model(), self._conversation
        if model is not conversation.model or self._bench.mcp_tools is not self._mcp_tools:
            conversation.model = model
            await self.survey()

    async def _verify(self, finished: Finished) -> Ending | None:
        """Run the checks on the draft. None means that the model has another attempt."""
        message, ending = await attempts.finish(self._bench, finished.summary)
        await self._adapter.hear_verdict(message, is_over=ending is not None)
        return ending

    def _limit_reached(self) -> Ending | None:
        if limit := self._task.limits.left.spent:
            return Ending(Outcome.EXHAUSTED, f"The limit on {limit} was reached.")
        if self._repetition.stuck:
            return Ending(Outcome.EXHAUSTED, "The model kept repeating itself.")
        return None

    async def _choose_tools(self) -> None:
        """Decide what the model is offered, and drop a history that was made with other tools."""
        bench, work, self._mcp_tools = self._bench, self._task.work, self._bench.mcp_tools
        without_tools = not (
            self._task.description.ask or bench.role or await self._conversation.model.uses_tools()
        )
        usable = await usable_names(bench)
        has_other_tools = set(work.tools) - TOOLS.keys() != set(usable) - TOOLS.keys() or (
            self._offered and self._offered != offers(work.tools, bench)
        )
        # A conversation cannot come from another agent, or go on with other tools.
        if work.agent or has_other_tools or without_tools != work.without_tools:
            self._conversation.take_notes()
            work.agent, work.tools, work.history = "", (), []
        work.tools, work.without_tools = work.tools or usable, without_tools
        self._adapter = (
            WithoutTools(bench, self._conversation)
            if without_tools
            else WithTools(bench, self._repetition, self._conversation.model)
        )
        self._offered = self._adapter.tools
