"""Having a new conversation write tests on a copy of the base, and running them on the change."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from assay.agent.second_opinion import writer_role, written_tests
from assay.agent.workbench import Workbench
from assay.config.settings import Settings
from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.engine.opinion.base_copy import copy_base, places_of_change
from assay.engine.project import Project
from assay.engine.running.driving import driver
from assay.engine.running.model_choice import ModelInUse
from assay.engine.running.preparing import require_model
from assay.engine.running.request import TaskRequest
from assay.models.conversation import Model
from assay.sandbox.isolation import Isolation
from assay.sandbox.process import to_the_end
from assay.sandbox.stand_in import StandInIsolation, stand_in_for
from assay.system.folders import cache_folder, workspace_key
from assay.system.removal import discard
from assay.task.events import Answer, EventKind, QuestionKind, TaskEvent
from assay.task.parts import Budgets, Spending
from assay.task.records import Outcome, TaskDescription
from assay.task.task import Task
from assay.verdicts.check_job import scratch_folder
from assay.verdicts.opinion.records import Opinion, OpinionStatus, WrittenTests
from assay.verdicts.opinion.trial import Trial
from assay.verdicts.requirements import Requirements
from assay.workspace.live import Workspace
from assay.workspace.live_draft import LiveDraft


@dataclass(frozen=True)
class OpinionRequest:
    """The task to write tests of, and the model and the budget to do that with."""

    description: TaskDescription
    settings: Settings
    limits: Budgets
    spent: Spending = field(default_factory=Spending)
    model: Model | None = None
    on_progress: Callable[[str], object] = str
    began: float | None = None
    """The Unix time at which the task began, if the change is a task's."""

    @property
    def text(self) -> str:
        task = self.description
        return "\n".join([task.objective, *task.criteria, *task.context, *task.diagnostics])


async def ask_for_opinion(project: Project, trial: Trial, request: OpinionRequest) -> Opinion:
    """Whatever goes wrong gives an opinion that is `unknown`, and says why."""
    hide = project.secrets(request.settings).redact
    try:
        tests = await _write_tests(project, trial, request)
        request.on_progress("Second opinion: running its tests")
        return await trial.opinion(tests, request.text, hide)
    except (AssayError, OSError) as error:
        fingerprint = trial.change.head.fingerprint
        return Opinion(OpinionStatus.UNKNOWN, one_line(hide(str(error)), 500), fingerprint)


async def _write_tests(
    project: Project, trial: Trial, request: OpinionRequest
) -> list[WrittenTests]:
    if limit := request.limits.left.spent:
        raise AssayError(f"The task's limit on {limit} leaves nothing for a second opinion.")
    agent = None if request.model else request.settings.agent
    settings = replace(request.settings, agent=agent, approval="hunks", mcp_servers={}, race=1)
    is_test, secrets = trial.change.guard.is_test, await project.known_secrets(settings)

    async def wanted() -> tuple[Settings, Model | None]:
        return settings, request.model

    async def ask(
        kind: QuestionKind, title: str, detail: str, *, isolated: bool = False
    ) -> Answer | None:
        if kind is not QuestionKind.COMMAND:
            return None
        title = "Run this command for the second opinion, on a copy of the old code?"
        return await project.questions.ask(
            project.root, None, kind, title, detail, isolated=isolated
        )

    def hear(event: TaskEvent) -> None:
        if event.kind is EventKind.ACTION:
            request.on_progress(f"Second opinion: {event.text[:1].lower()}{event.text[1:]}")

    async with AsyncExitStack() as stack:
        copy = await stack.enter_async_context(_empty_project(project))
        live = LiveDraft(copy.workspace, "opinion")
        task = Task(
            "opinion", live, request.description, limits=request.limits, spent=request.spent
        )
        task.transcript.listener = hear
        await require_model(
            project, task, TaskRequest(task.description, model=request.model), settings
        )
        await to_the_end(
            asyncio.to_thread(copy_base, trial.change, copy.root, secrets.hides, request.began)
        )
        hidden = await asyncio.to_thread(places_of_change, project.root)
        unseeing = await _unseeing(project.isolation(settings), trial, copy.root)
        if unseeing:
            stack.push_async_callback(unseeing.close)
        on_copy = partial(trial.on_stand_in, unseeing) if unseeing else None
        bench = Workbench(
            task,
            settings,
            secrets,
            unseeing or project.isolation(settings),
            copy.verifier(Requirements(), settings),
            ask=ask,
            askable={QuestionKind.COMMAND}.intersection(project.questions.askable),
            save=_keep_nothing,
            sessions=copy.sessions,
            role=writer_role(trial, on_copy, hidden, project.root),
        )
        # A language server would follow an import to the installed, changed code.
        bench.servers.found = []
        loop = await driver(
            bench, ModelInUse(bench, request.model, wanted), copy.repo_map, {}, stack
        )
        await loop.survey()
        ending = await loop.run()
    if ending.outcome is not Outcome.ANSWERED:
        raise AssayError(f"The tests were not finished. {ending.reason}")
    if not (tests := written_tests(task, is_test)):
        raise AssayError("The model wrote no tests.")
    return tests


async def _unseeing(usual: Isolation, trial: Trial, copy: Path) -> StandInIsolation | None:
    """A way to run programs that cannot see the change, where there is one."""
    if not (await usual.confines() and (await usual.enforcement()).layered):
        return None
    base = trial.change.base
    stand_in = await asyncio.to_thread(stand_in_for, base, copy)
    return StandInIsolation(base.root, stand_in) if stand_in else None


@asynccontextmanager
async def _empty_project(like: Project) -> AsyncIterator[Project]:
    """A project in a temporary folder, with a map and caches of its own."""
    async with scratch_folder() as scratch:
        root = scratch / (like.root.name or "project")
        await asyncio.to_thread(root.mkdir)
        cache = cache_folder() / workspace_key(root)
        copy = Project(Workspace(root), lambda _: None, like.questions, like.editor_settings)
        try:
            yield copy
        finally:
            await to_the_end(copy.close())
            await to_the_end(asyncio.to_thread(discard, cache))


async def _keep_nothing() -> None:
    """The conversation has no journal."""
