"""One run of the model or an external agent on a task, alone or in a race."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

from assay.agent.workbench import Workbench
from assay.config.settings import Settings, format_command
from assay.core.errors import AssayError
from assay.engine.journal.task_store import TaskStore
from assay.engine.project import Project
from assay.engine.running.driving import driver
from assay.engine.running.model_choice import ModelInUse, with_chosen_model
from assay.engine.running.race import Race
from assay.engine.running.request import TaskRequest
from assay.models.conversation import Model
from assay.task.falling_back import fall_back
from assay.task.passed_draft import PassedDraft
from assay.task.records import Ending, Outcome
from assay.verdicts.verdict import VerdictStatus


async def start_baseline(bench: Workbench) -> None:
    if not bench.task.description.ask:
        bench.verifier.start_baseline(await bench.task.live.view(), bench.secrets)


async def return_to(bench: Workbench, earlier: PassedDraft, ending: Ending) -> None:
    """Put back the draft from before a run that came to a worse `ending`, and tell the user."""
    task, gave_up = bench.task, bench.task.work.gave_up
    if await fall_back(task, earlier) or gave_up or task.review.opinion:
        task.warn(
            f"The agent was told of {earlier.told_of}, and did not get to another pass. The "
            f"draft is the one from before that. {bench.secrets.redact(ending.reason)}"
        )


@dataclass
class AgentRun:
    """It lasts from a task's start, or its restart, to its ending."""

    project: Project
    bench: Workbench
    request: Callable[[], TaskRequest]
    """Gives the request as it is now, since the user can choose another model meanwhile."""
    store: TaskStore
    saves: dict[Path, int]
    in_editor: bool
    race: Race | None = field(default=None, init=False)

    async def run(self) -> Ending | None:
        """None means that the draft was put back to one that passed, and the checks decide."""
        bench, task, agent = self.bench, self.bench.task, self.bench.settings.agent
        if task.verdict is not None and task.verdict.status is not VerdictStatus.PASSED:
            # The user may have fixed the environment since, which no fingerprint shows.
            bench.verifier.forget()
        # Start the baseline while the SDK is imported. In an editor that import is already done,
        # and the baseline would only slow the survey down.
        if not self.in_editor:
            await start_baseline(bench)
        task.status.model = format_command(agent) if agent else bench.settings.model
        is_question = task.description.ask or task.description.was_ask
        is_new = not (task.work.history or task.work.agent_session or task.changed or is_question)
        if not (is_new and bench.settings.race > 1):
            return await self._drive_and_keep_any_pass()
        self.race = Race(bench, self._drive)
        return await self.race.run()

    async def _drive_and_keep_any_pass(self) -> Ending | None:
        """An agent that goes on after a pass, to test more of its change, cannot lose that pass."""
        bench, task = self.bench, self.bench.task
        try:
            ending = await self._drive(bench)
        except AssayError as error:
            if task.passed_draft is None or task.passed_draft.is_superseded(task.review):
                raise
            ending = Ending(Outcome.ERROR, str(error))
        if not (task.passed_draft and task.passed_draft.is_better_than(ending, task.review)):
            return ending
        await return_to(bench, task.passed_draft, ending)
        return None

    async def _drive(self, bench: Workbench) -> Ending:
        """`bench` is the task's own, or that of one draft in its race."""
        async with AsyncExitStack() as stack:
            model = ModelInUse(bench, self.request().model, self._wanted_model)
            loop = await driver(bench, model, self.project.repo_map, self.saves, stack)
            # Not in `prepare`, so that the overlay is tried while the SDK loads.
            await bench.isolation.require()
            await loop.survey()
            # Nothing is journalled before the survey has learnt which values are secret.
            self.store.secrets = bench.secrets
            await self.store.save()
            if self.store.error and not self.bench.task.changed:
                raise self.store.error
            if self.in_editor:
                await start_baseline(bench)
            return await loop.run()

    async def _wanted_model(self) -> tuple[Settings, Model | None]:
        loaded = await self.project.settings(self.request().settings, needs_checks=False)
        settings = with_chosen_model(self.bench.task, loaded.settings)
        self.bench.task.status.model = settings.model
        return settings, self.request().model
