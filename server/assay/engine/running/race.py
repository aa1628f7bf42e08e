"""Several drafts of one task at once. The task then goes on with the one that was best."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from assay.agent.workbench import Workbench
from assay.core.errors import AssayError, SetupError
from assay.core.text import one_line
from assay.engine.journal.saving import Journaller
from assay.models.conversation import Usage
from assay.sandbox.process import to_the_end
from assay.store.journal import Journal, tasks_folder
from assay.system.background import BackgroundTasks
from assay.system.storage import storage_error
from assay.task.budget import Budget
from assay.task.events import Answer, EventKind, QuestionKind, TaskEvent
from assay.task.records import Ending, Outcome, Phase
from assay.task.task import Task
from assay.verdicts.verdict import VerdictStatus
from assay.workspace.live_draft import LiveDraft

_DIFFER = (
    "Other drafts of this task are being written at the same time, and this is number {number}. "
    "Where there is more than one sound approach, prefer one that the others might miss."
)
_WORK = (
    "summary without_tools gave_up plan attempts flagged history tools inbox shown agent "
    "agent_session warned_of_special_cases"
)
"""What the task takes over from its best draft, besides the hunks and their verdict."""
_BEST_FIRST = (
    VerdictStatus.PASSED,
    VerdictStatus.NO_NEW_FAILURES,
    VerdictStatus.UNVERIFIED,
    VerdictStatus.FAILED,
)


class _Lane(Task):
    """One draft. It spends from the task's own budget."""

    whole: Task | None = None
    ending = Ending(Outcome.CANCELLED, "The task was cancelled.")
    error: SetupError | None = None

    @property
    def left(self) -> Budget:
        return self.whole.left if self.whole else Budget()

    @left.setter
    def left(self, budget: Budget) -> None:
        if self.whole:
            self.whole.left = budget


class Race:
    def __init__(self, bench: Workbench, drive: Callable[[Workbench], Awaitable[Ending]]) -> None:
        self._bench, self._task, self._drive = bench, bench.task, drive
        self.lanes = [self._lane(number) for number in range(1, bench.settings.race + 1)]
        self._winner: _Lane | None = None
        self._one_question = asyncio.Lock()

    async def run(self) -> Ending:
        """However it ends, a cancel included, the task has the best draft so far."""
        running = BackgroundTasks()
        waiting = {running.start(self._work(n, lane)) for n, lane in enumerate(self.lanes, 1)}
        self._task.enter(Phase.ACT)
        try:
            while waiting and self._winner is None:
                done, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
                for each in done:
                    each.result()
        finally:
            best = await to_the_end(self._conclude(running))
        if best.error is not None:
            raise best.error
        return best.ending

    def _lane(self, number: int) -> _Lane:
        task, description = self._task, self._task.description
        if number > 1:
            description = replace(
                description, context=(*description.context, _DIFFER.format(number=number))
            )
        lane = _Lane(task.id, LiveDraft(task.live.workspace, secrets.token_hex(3)), description)
        lane.whole, lane.requirements, lane.allowance = task, task.requirements, task.allowance
        lane.needs_trust = task.needs_trust
        lane.inbox, lane.instructions = task.inbox, task.instructions
        lane.transcript.listener = partial(self._heard, number)
        return lane

    async def _work(self, number: int, lane: _Lane) -> None:
        async def ask(
            kind: QuestionKind, title: str, detail: str, *, isolated: bool = False
        ) -> Answer | None:
            async with self._one_question:
                self._task.proposer = lane
                try:
                    title = f"Draft {number}: {title}"
                    return await self._bench.ask(kind, title, detail, isolated=isolated)
                finally:
                    self._task.proposer = None

        # The first is the draft that there would have been without a race.
        settings = replace(self._bench.settings, race=number)
        bench = replace(self._bench, task=lane, settings=settings, ask=ask)
        try:
            lane.ending = await self._drive(bench)
        except AssayError as error:
            lane.ending = Ending(Outcome.ERROR, str(error))
            lane.error = error if isinstance(error, SetupError) else None
        if lane.ending.outcome is Outcome.PASSED:
            view = await lane.live.view()
            if not await asyncio.to_thread(bench.verifier.special_cases, view):
                self._winner = self._winner or lane
        self._task.doing(f"Draft {number} has ended: {lane.ending.outcome}")

    def _heard(self, number: int, event: TaskEvent) -> None:
        self._add_up()
        if event.kind in (EventKind.ACTION, EventKind.ATTEMPT):
            self._task.doing(f"Draft {number}: {one_line(event.text, 200)}")

    def _add_up(self) -> None:
        costs = [lane.cost for lane in self.lanes if lane.usage.total or lane.cost]
        known = [cost for cost in costs if cost is not None]
        self._task.usage = sum((lane.usage for lane in self.lanes), Usage())
        self._task.cost = sum(known) if known and known == costs else None

    async def _conclude(self, running: BackgroundTasks) -> _Lane:
        await running.stop()
        self._add_up()
        task, best = self._task, self._winner or min(self.lanes, key=_rank)
        for lane in self.lanes:
            lane.transcript.listener = lambda _: None
            lane.transcript.flush()
        if self._winner is None:
            others = [lane for lane in self.lanes if lane is not best and lane.draft.hunks]
            try:
                for lane in others:
                    task.other_drafts += (await self._set_aside(lane),)
            except OSError as error:
                cause = storage_error(tasks_folder(task.live.workspace.root), error)
                task.warn(f"The race's other drafts could not be kept. {cause}")
        await best.live.sync()
        for name in _WORK.split():
            setattr(task, name, getattr(best, name))
        task.description = replace(task.description, comment=best.description.comment)
        task.live.draft, task.live.forms = best.live.draft, best.live.forms
        task.on_draft.verdict = best.verdict
        task.warnings = tuple(dict.fromkeys(task.warnings + best.warnings))
        won = "won the race" if self._winner else "was the best, and none won"
        task.doing(f"Draft {self.lanes.index(best) + 1} of {len(self.lanes)} {won}")
        for event in best.transcript.events:
            task.transcript.add(event)
        for hunk in task.draft.hunks:
            task.emit(EventKind.HUNK, hunk.title, hunk)
        # The user may have typed since, which no lane hears of.
        await task.on_draft.measure((await task.live.view()).snapshot)
        return best

    async def _set_aside(self, lane: _Lane) -> str:
        """Keep it as a task of its own, which the user can open, resume or apply."""
        task = self._task
        lane.id, lane.draft_of = f"t{lane.live.draft.tag}", task.id
        # Commands that name no task must still mean the one that was asked for.
        lane.created, lane.description = task.created - 0.001, task.description
        lane.outcome, lane.phase = lane.ending.outcome, Phase.REPORT
        lane.reason = self._bench.secrets.redact(lane.ending.reason)
        told = [TaskEvent(EventKind.USER, text=task.description.objective), *lane.transcript.events]
        lane.transcript.events = [replace(e, task=lane.id, seq=n) for n, e in enumerate(told, 1)]
        journal = Journal(task.live.workspace.root, lane.id)
        await Journaller(journal).save(lane, self._bench.secrets.seal)
        return lane.id


def _rank(lane: _Lane) -> tuple[object, ...]:
    """The least is the best. A verdict counts only if the draft is still the one that it is of."""
    verdict = lane.on_draft.fresh
    status = _BEST_FIRST.index(verdict.status) if verdict else len(_BEST_FIRST)
    failures = verdict.failures if verdict else ()
    new = sum(not failure.preexisting for failure in failures)
    is_error = lane.ending.outcome is Outcome.ERROR
    return not lane.draft.hunks, lane.gave_up, status, new, len(failures), is_error
