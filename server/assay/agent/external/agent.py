"""Running a task with an external agent instead of Assay's loop. The checks still decide."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from assay.agent import attempts, history, prompts, rules, survey, user_images
from assay.agent.dispatch import dispatch
from assay.agent.external import instructions
from assay.agent.external.connection import AgentConnection, started
from assay.agent.external.disk import Saves, on_disk
from assay.agent.external.known import find
from assay.agent.external.serving import serving
from assay.agent.external.updates import Updates
from assay.agent.readiness import require_ready
from assay.agent.tool import ToolOutcome
from assay.agent.tools.registry import offers, usable_names
from assay.agent.workbench import Workbench
from assay.config.settings import format_command
from assay.context.repomap import RepoMap
from assay.core.errors import AssayError
from assay.models.calls import new_call_id
from assay.models.conversation import Reply, ToolCall
from assay.models.images import Image
from assay.system.background import BackgroundTasks, cancel_once
from assay.system.folders import cache_folder, make_private
from assay.task.budget import Repetition
from assay.task.records import Ending, Outcome

_CALL_SECONDS = 45
"""Agents give up on a tool call after a minute or so."""
_CLOSING_SECONDS = 8
"""How long the agent has to end its turn, and so report its usage, once the task is over."""


class ExternalAgent:
    """Works on one task through an ACP agent. It has the same `survey` and `run` as `Loop`."""

    def __init__(self, bench: Workbench, repo_map: RepoMap, saves: Saves) -> None:
        self._bench, self._task = bench, bench.task
        self._repo_map, self._saves = repo_map, saves
        self._agent = find(bench.settings.agent or "")
        self._calls, self._one_at_a_time = BackgroundTasks(), asyncio.Lock()
        self._updates = Updates(bench, self._calls, self._is_over)
        self._repetition = Repetition()
        self._images_sent: set[Image] = set()
        self._ending: asyncio.Future[Ending] = asyncio.Future()

    async def survey(self) -> None:
        task, name = self._task, format_command(self._bench.settings.agent or "")
        if task.work.agent != name:
            task.work.agent, task.work.agent_session = name, ""
        task.work.tools, task.work.history = await usable_names(self._bench), []
        task.work.without_tools = False
        await self._bench.files(recent_will_do=True)

    async def run(self) -> Ending:
        live = self._task.live
        if await self._bench.isolation.method() == "overlay":
            ending = await self._work(read_only=live.workspace.root)
        elif self._bench.role and not self._agent.install:
            raise AssayError(
                f"Without the overlay, the change cannot be hidden from {self._agent.title}'s own "
                "tools. Run `assay doctor`, or use a model or an agent that Assay knows by name."
            )
        else:
            ending = await on_disk(self._bench, self._saves, self._work)
        # Seconds may have passed since the verdict, while the agent ended its turn.
        await self._task.on_draft.measure((await live.view()).snapshot)
        return ending

    async def _work(self, read_only: Path | None = None) -> Ending:
        task, agent = self._task, self._agent
        # In the workspace, the known agents would run its hooks, plugins and servers unasked.
        cwd = make_private(cache_folder() / "agent") if agent.install else task.live.workspace.root
        task.doing(f"Starting the agent {agent.title}")
        hidden = self._bench.role.hidden if self._bench.role else ()
        max_seconds = self._bench.settings.model_timeout
        try:
            async with (
                serving(offers(task.work.tools, self._bench), self._call) as server,
                started(agent, cwd, read_only, self._updates, max_seconds, hidden) as connection,
            ):
                try:
                    resumed = await connection.open(cwd, server, task.work.agent_session)
                    return await self._converse(connection, resumed)
                finally:
                    self._ending.cancel()
                    await self._calls.stop()
        except AssayError:
            # It may not have heard the user's last words, which a new session opens with.
            task.work.agent_session = ""
            raise

    async def _converse(self, connection: AgentConnection, resumed: bool) -> Ending:
        bench, task = self._bench, self._task
        told, reminded = instructions.GO_ON, False
        if resumed:
            self._updates.paid = task.spent.cost
            self._images_sent = {i for i in task.images if i.label not in "".join(task.work.inbox)}
        else:
            task.work.agent_session = ""
            await user_images.add_mentioned(bench, task.description.objective)
            preface = instructions.QUESTION if task.description.ask else instructions.TASK
            preface = instructions.IN_ROLE if bench.role else preface
            system = bench.role.system if bench.role else ""
            preface = preface.format(tools=", ".join(task.work.tools), system=system)
            told = f"{preface}\n\n{await survey.opening(bench, self._repo_map)}"
        while not self._is_over():
            await require_ready(bench)
            await self._turn(connection, await self._with_news(told))
            task.work.agent_session = connection.session
            if self._calls.running:
                await asyncio.wait(self._calls.running)
            if self._ending.done():
                break
            if task.work.inbox:
                told = instructions.GO_ON
            elif self._updates.refused and not (reminded or task.changed or task.description.ask):
                # Some agents end their turn at a refusal.
                told, reminded = instructions.REFUSED, True
            else:
                # An agent that stops has finished, whatever it claims: the checks decide.
                async with self._one_at_a_time:
                    summary = self._updates.said.strip() or task.work.summary
                    told, ending = await attempts.finish(bench, summary)
                if ending is not None:
                    return ending
            await bench.save()
        return self._ending.result()

    async def _turn(self, connection: AgentConnection, text: str) -> None:
        self._updates.said = ""
        self._task.wait_for("the agent")
        images = user_images.unsent(self._bench, self._images_sent)
        if images and not connection.takes_images:
            raise user_images.refusal(
                self._bench, f"The agent {self._agent.title} takes no images."
            )
        self._images_sent.update(images)
        turn = asyncio.create_task(connection.prompt(text, images))
        try:
            either: list[asyncio.Future[Any]] = [turn, self._ending]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if self._ending.done():
                with suppress(TimeoutError, AssayError):
                    self._updates.count(await asyncio.wait_for(turn, _CLOSING_SECONDS))
                return
        except asyncio.CancelledError:
            self._task.work.agent_session = connection.session if self._updates.has_begun else ""
            raise
        finally:
            cancel_once(turn)
        self._updates.count(answer := turn.result())
        if answer.get("stopReason") == "refusal":
            self._end(Ending(Outcome.ERROR, "The agent refused to go on. Reword the task."))

    async def _call(self, name: str, arguments: Mapping[str, Any]) -> ToolOutcome:
        """Run a tool call in the background, so that it continues if the agent disconnects."""
        call = self._calls.start(self._run(ToolCall(new_call_id(), name, arguments)))

        def as_news(_: object) -> None:
            if not self._ending.done():
                self._task.work.inbox += (
                    instructions.RESULT.format(name=name, text=call.result().text),
                )

        try:
            await asyncio.wait([call], timeout=_CALL_SECONDS)
        finally:
            if not call.done():
                call.add_done_callback(as_news)
        return (
            call.result()
            if call.done() and not call.cancelled()
            else ToolOutcome(instructions.LATER)
        )

    async def _run(self, call: ToolCall) -> ToolOutcome:
        async with self._one_at_a_time:
            if self._is_over():
                return ToolOutcome(
                    f"It was not run, since the task is over. {instructions.OVER}", is_error=True
                )
            try:
                return await self._dispatch(call)
            except Exception as error:
                if not self._ending.done():
                    self._ending.set_exception(error)
                return ToolOutcome(f"Assay cannot go on. {instructions.OVER}", is_error=True)

    async def _dispatch(self, call: ToolCall) -> ToolOutcome:
        bench, task = self._bench, self._task
        said, self._updates.said, self._updates.has_begun = self._updates.said, "", True
        task.limits.left = task.limits.left.after_step()
        # The agent keeps the conversation. This is for a door that shows what awaits approval.
        task.work.history = [Reply(said, (call,))]
        done = await dispatch(bench, call, said)
        task.work.history, text = [], done.text
        if done.ending is not None:
            self._end(done.ending)
            return ToolOutcome(history.sendable(bench, f"{text}\n{instructions.OVER}"))
        text += await rules.for_call(bench, call)
        self._repetition.note(json.dumps([call.name, call.arguments], sort_keys=True))
        text += prompts.REPEATING if self._repetition.nearly_stuck else ""
        text = await self._with_news(text + prompts.LEFT.format(budget=task.limits.left))
        task.wait_for("the agent")
        await bench.save()
        await require_ready(bench)
        self._images_sent.update(images := user_images.unsent(bench, self._images_sent))
        return done._replace(text=text, images=done.images + images)

    async def _with_news(self, text: str) -> str:
        said = history.users_words(self._task.work.inbox)
        if news := await history.take_news(self._bench):
            self._repetition.reset()
        await user_images.add_mentioned(self._bench, said)
        return history.sendable(self._bench, f"{text}\n\n{news}".rstrip())

    def _is_over(self) -> bool:
        if limit := self._task.limits.left.spent:
            self._end(Ending(Outcome.EXHAUSTED, f"The limit on {limit} was reached."))
        elif self._repetition.stuck:
            self._end(Ending(Outcome.EXHAUSTED, "The agent kept repeating itself."))
        return self._ending.done()

    def _end(self, ending: Ending) -> None:
        if not self._ending.done():
            self._ending.set_result(ending)
