"""Running Assay's tools for another program's loop: the `Toolbox` and `assay mcp`."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from assay.agent import prompts, skills
from assay.agent.dispatch import dispatch
from assay.agent.tool import ToolOutcome
from assay.agent.tools.fetch import allowed_hosts
from assay.agent.tools.registry import TOOLS, offers, only_looks, usable_names
from assay.config.settings import Settings
from assay.context.skills import find_skills
from assay.core.errors import AssayError
from assay.core.limits import MAX_TOOL_RESULT_CHARS
from assay.core.text import one_line
from assay.ecosystems.packages.registry import install_command
from assay.engine.engine import Engine
from assay.engine.handle import TaskHandle
from assay.engine.reports.result import Outcome
from assay.engine.running.request import TaskRequest
from assay.engine.running.worker import Worker
from assay.models.calls import new_call_id, read_arguments
from assay.models.conversation import ToolCall, ToolSpec
from assay.store.journal import JournalTakenError
from assay.task.records import Ending, Phase
from assay.task.task import Task
from assay.verdicts.verdict import Verdict

UNNAMED_TASK = "Work done through Assay's tools by another agent"

_INSTALL, _RENAME, _SKILL, _FETCH = _NOT_EVERYWHERE = (
    "install_dependencies",
    "rename_symbol",
    "use_skill",
    "fetch_url",
)
_SERVED = tuple(name for name in TOOLS if name != "ask_user")
"""The other program has its own way to ask its user, and Assay has none."""


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """The result of one tool call."""

    text: str
    """For the model."""
    is_error: bool
    """The call was refused. Failing checks are an answer, and no error."""
    task: str
    outcome: Outcome | None
    """Set once `finish` has ended the task, and None again after another edit."""
    images: tuple[str, ...] = ()
    """For the model too, as `data:` URLs."""


def every_tool() -> Sequence[ToolSpec]:
    """Those that suit any project."""
    return offers(name for name in _SERVED if name not in _NOT_EVERYWHERE)


def instructions(request: TaskRequest) -> str:
    """What the agent needs in place of Assay's own system prompt and opening message."""
    description = request.description
    parts = [
        prompts.section("objective", description.objective if _has_objective(request) else ""),
        prompts.section("criteria", description.criteria),
        prompts.section("context", "\n\n".join(description.context)),
        prompts.section("standard", prompts.requirements(request.requirements)),
    ]
    return f"{prompts.HARNESS}\n\n{''.join(parts)}".rstrip()


class ToolSession:
    """Runs calls one at a time, in one task until the user applies it or takes it over."""

    def __init__(self, engine: Engine, root: Path, request: TaskRequest) -> None:
        self._engine, self._root, self._request = engine, root, request
        self._begin()
        self.turn = asyncio.Lock()
        self._news = ""

    async def prepare(self) -> None:
        """Raise now any SetupError that the first call would."""
        await self._worker.ready_for_calls()

    async def tools(self) -> list[tuple[ToolSpec, bool]]:
        """Each tool that the settings allow, and whether it is read-only. It needs no trust."""
        left_out, notes = set(_NOT_EVERYWHERE), dict[str, str]()
        with suppress(AssayError):
            settings = (await self._worker.project.settings(self._request.settings)).settings
            if settings.commands == "never":
                left_out.add("run_command")
            elif await asyncio.to_thread(install_command, self._root, settings, settings.checks):
                left_out.remove(_INSTALL)
            if await self._worker.project.language_servers(settings):
                left_out.remove(_RENAME)
            notes = await self._skills_and_hosts(settings)
        kept = (name for name in _SERVED if name in notes or name not in left_out)
        return [(tool, only_looks(tool.name)) for tool in _described(kept, notes)]

    async def usable_tools(self) -> list[ToolSpec]:
        """Only those that can succeed now. Raises SetupError."""
        async with self.turn:
            bench = self._worker.bench or await self._worker.ready_for_calls()
            kept = [name for name in await usable_names(bench) if name in _SERVED]
            return _described(kept, await self._skills_and_hosts(bench.settings))

    async def _skills_and_hosts(self, settings: Settings) -> dict[str, str]:
        """What there is to choose from, by tool. There is no opening message to say it in."""
        project, notes = self._worker.project, {}
        found = await asyncio.to_thread(find_skills, self._root, project.secrets(settings).hides)
        if listing := skills.catalogue(found, MAX_TOOL_RESULT_CHARS):
            notes[_SKILL] = (await project.known_secrets(settings)).redact(listing)
        if hosts := allowed_hosts(self._root, settings):
            notes[_FETCH] = f"Only these hosts are allowed here: {', '.join(hosts)}."
        return notes

    async def call(self, name: str, arguments: object) -> ToolResult:
        """`arguments` is an object or its JSON text. Raises SetupError, and may be called again."""
        async with self.turn, AsyncExitStack() as claims:
            worker = await self._claim(claims)
            done = await self._run(worker, name, read_arguments(arguments))
            task, news, self._news = worker.task, self._news, ""
            footer = (
                prompts.FOR_REVIEW if task.status.outcome and task.draft.hunks else prompts.IN_TASK
            )
            text = "\n\n".join(filter(None, [news, done.text, footer.format(task=task.id)]))
            outcome = cast(Outcome | None, task.status.outcome and task.status.outcome.value)
            images = tuple(image.url for image in done.images)
            return ToolResult(
                text=text, is_error=done.is_error, task=task.id, outcome=outcome, images=images
            )

    async def _run(
        self, worker: Worker, name: str, arguments: dict[str, object] | None
    ) -> ToolOutcome:
        task = worker.task
        if arguments is None:
            why = f"The arguments of {one_line(name)} are wrong: they are not a JSON object."
            return ToolOutcome(why, is_error=True)
        if task.status.phase is Phase.QUEUED:
            task.enter(Phase.SURVEY)
        done = await _run_call(worker, ToolCall(new_call_id(), name, arguments))
        if task.work.plan and not _has_objective(self._request):
            # The plan is all there is to tell this task from others in `assay tasks`.
            task.description = replace(
                task.description, objective="; ".join(step.text for step in task.work.plan)
            )
            await worker.store.save()
        return done

    async def _claim(self, claims: AsyncExitStack) -> Worker:
        """Lock the task against other processes, or start a new one if it was taken or applied."""
        old = self._worker
        if not (old.store.taken or _is_applied(old.task)):
            with suppress(JournalTakenError):
                claims.enter_context(old.store.claimed())
                return old
            old.store.taken = True
        await old.close()
        new = self._begin()
        # The agent has planned and read, and could not know that it would have to again.
        new.task.work.plan, new.task.work.shown = old.task.work.plan, dict(old.task.work.shown)
        self._news = prompts.HANDED_OVER.format(task=old.task.id)
        claims.enter_context(new.store.claimed())
        return new

    def _begin(self) -> Worker:
        self._worker: Worker = self._engine.create(self._root, self._request, has_model=False)
        self.handle: TaskHandle = self._engine.find(self._worker.task.id)
        return self._worker


async def _run_call(worker: Worker, call: ToolCall) -> ToolOutcome:
    """Run one call, and end or reopen the task as the call requires. Raises SetupError."""
    task, bench = worker.task, worker.bench
    status, verdict = task.status, task.verdict
    ended = status.outcome and Ending(status.outcome, status.reason)
    if bench is None or (ended and not only_looks(call.name)):
        bench = await worker.ready_for_calls()
    done = await dispatch(bench, call)
    news, task.work.inbox = task.work.inbox, ()
    if done.ending is not None:
        await worker.end(await worker.final_ending(bench, done.ending))
        if status.outcome is not done.ending.outcome:
            over = prompts.TASK_OVER.format(outcome=status.outcome)
            done = ToolOutcome(f"{status.reason}\n{over}")
    elif ended and status.outcome is None and _is_same(verdict, task.on_draft.fresh):
        # Updating the plan, or a call that was refused, leaves the outcome as it was.
        await worker.end(ended)
    await worker.store.save()
    return done._replace(text=bench.secrets.redact("\n\n".join([done.text, *news])))


def _described(names: Iterable[str], notes: Mapping[str, str]) -> list[ToolSpec]:
    return [
        tool._replace(description=f"{tool.description}\n\n{notes.get(tool.name, '')}".strip())
        for tool in offers(names)
    ]


def _is_same(old: Verdict | None, new: Verdict | None) -> bool:
    if old is None or new is None:
        return False
    return (old.fingerprint, old.status) == (new.fingerprint, new.status)


def _has_objective(request: TaskRequest) -> bool:
    return request.description.objective != UNNAMED_TASK


def _is_applied(task: Task) -> bool:
    return task.status.outcome is not None and task.review.accepted > 0 and not task.draft.hunks
