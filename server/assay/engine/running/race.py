"""Racing several drafts of one task. The task then continues with the best one."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from assay.agent.workbench import Workbench
from assay.core.errors import AssayError, SetupError
from assay.core.text import one_line
from assay.engine.journal.format_v1 import moment_of
from assay.engine.journal.saving import JournalWriter
from assay.models.conversation import Usage
from assay.sandbox.process import to_the_end
from assay.store.journal import Journal, tasks_folder
from assay.system.background import BackgroundTasks
from assay.system.storage import storage_error
from assay.task.checkpoints import Checkpoints
from assay.task.events import Answer, EventKind, QuestionKind, TaskEvent
from assay.task.records import Ending, Outcome, Phase, RaceDraft
from assay.task.task import Task
from assay.verdicts.verdict import VerdictStatus
from assay.workspace.live_draft import LiveDraft

_DIFFER = (
    "Other drafts of this task are being written at the same time, and this is number {number}. "
    "Where there is more than one sound approach, prefer one that the others might miss."
)
_CANCELLED = Ending(Outcome.CANCELLED, "The task was cancelled.")
_BEST_FIRST = (
    VerdictStatus.PASSED,
    VerdictStatus.NO_NEW_FAILURES,
    VerdictStatus.UNVERIFIED,
    VerdictStatus.FAILED,
)


@dataclass(eq=False)
class _Lane:
    """One of the racing drafts, and how its work ended."""

    task: Task
    ending: Ending = _CANCELLED
    has_ended: bool = False
    error: SetupError | None = None
    bench: Workbench | None = None


class Race:
    """Runs `drive` on several drafts at once, until one passes or all have ended."""

    def __init__(self, bench: Workbench, drive: Callable[[Workbench], Awaitable[Ending]]) -> None:
        self._bench, self._task, self._drive = bench, bench.task, drive
        self._lanes = [self._lane(number) for number in range(1, bench.settings.race + 1)]
        self.asking: Task | None = None
        """The draft whose question to the user is open."""
        self._winner: _Lane | None = None
        self._one_question = asyncio.Lock()

    @property
    def drafts(self) -> list[Task]:
        return [lane.task for lane in self._lanes]

    async def run(self) -> Ending:
        """Run the race. However it ends, even if cancelled, the task gets the best draft so far."""
        running = BackgroundTasks()
        waiting = {running.start(self._work(n, lane)) for n, lane in enumerate(self._lanes, 1)}
        self._add_up()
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
        live = LiveDraft(task.live.workspace, secrets.token_hex(3))
        draft = Task(task.id, live, description, setup=replace(task.setup), limits=task.limits)
        draft.work.inbox, draft.review.instructions = task.work.inbox, task.review.instructions
        draft.review.images = task.review.images
        # The first pass ends the race, so no draft is sent back after one.
        draft.work.told_of_uncovered = True
        draft.transcript.listener = partial(self._on_event, number)
        return _Lane(draft)

    async def _work(self, number: int, lane: _Lane) -> None:
        async def ask(
            kind: QuestionKind, title: str, detail: str, *, isolated: bool = False
        ) -> Answer | None:
            async with self._one_question:
                self.asking = lane.task
                try:
                    title = f"Draft {number}: {title}"
                    return await self._bench.ask(kind, title, detail, isolated=isolated)
                finally:
                    self.asking = None

        # The first is the draft that there would have been without a race.
        settings = replace(self._bench.settings, race=number)
        bench = lane.bench = replace(self._bench, task=lane.task, settings=settings, ask=ask)
        try:
            lane.ending = await self._drive(bench)
        except AssayError as error:
            lane.ending = Ending(Outcome.ERROR, str(error), error.remedies)
            lane.error = error if isinstance(error, SetupError) else None
        if lane.ending.outcome is Outcome.PASSED:
            view = await lane.task.live.view()
            if not await asyncio.to_thread(bench.verifier.special_cases, view):
                self._winner = self._winner or lane
        lane.has_ended = True
        self._add_up()
        self._task.doing(f"Draft {number} has ended: {lane.ending.outcome}")

    def _on_event(self, number: int, event: TaskEvent) -> None:
        if event.rewindable:
            draft = self._lanes[number - 1].task
            moment = moment_of(replace(draft, description=self._task.description))
            draft.checkpoints.add(event.seq, moment)
        self._add_up()
        if event.kind in (EventKind.ACTION, EventKind.ATTEMPT):
            self._task.doing(f"Draft {number}: {one_line(event.text, 200)}")

    def _add_up(self) -> None:
        spent = [draft.spent for draft in self.drafts]
        costs = [each.cost for each in spent if each.usage.total or each.cost]
        known = [cost for cost in costs if cost is not None]
        self._task.spent.usage = sum((each.usage for each in spent), Usage())
        self._task.spent.cost = sum(known) if known and known == costs else None
        self._task.status.race = tuple(_progress(n, lane) for n, lane in enumerate(self._lanes, 1))

    async def _conclude(self, running: BackgroundTasks) -> _Lane:
        await running.stop()
        self._add_up()
        task, best = self._task, self._winner or min(self._lanes, key=_rank)
        for lane in self._lanes:
            lane.task.transcript.listener = lambda _: None
            lane.task.transcript.flush()
        if self._winner is None:
            others = [lane for lane in self._lanes if lane is not best and lane.task.draft.hunks]
            try:
                for lane in others:
                    task.status.other_drafts += (await self._set_aside(lane),)
            except OSError as error:
                cause = storage_error(tasks_folder(task.live.workspace.root), error)
                task.warn(f"The race's other drafts could not be kept. {cause}")
        task.status.race = tuple(
            replace(
                _progress(number, lane),
                activity="",
                outcome=lane.ending.outcome,
                chosen=lane is best,
                won=lane is self._winner,
                task=lane.task.id if lane.task.id in task.status.other_drafts else None,
            )
            for number, lane in enumerate(self._lanes, 1)
        )
        await best.task.live.sync()
        task.work = replace(best.task.work)
        if best.bench and best.task.setup.requirements != task.setup.requirements:
            # It was judged by checks that it created.
            task.setup.requirements = best.task.setup.requirements
            task.review.agreement = best.task.review.agreement
            self._bench.verifier = best.bench.verifier
        task.review.images += best.task.review.images
        task.description = replace(task.description, comment=best.task.description.comment)
        task.live.draft, task.live.forms = best.task.live.draft, best.task.live.forms
        task.live.installed = best.task.live.installed
        task.on_draft.verdict = best.task.verdict
        task.warnings = tuple(dict.fromkeys(task.warnings + best.task.warnings))
        won = "won the race" if self._winner else "was the best, and none won"
        task.doing(f"Draft {self._lanes.index(best) + 1} of {len(self._lanes)} {won}")
        task.live.aside = best.task.live.aside
        for event in best.task.transcript.events:
            if event.rewindable:
                task.transcript.flush()
                moment = best.task.checkpoints.values_at(event.seq)
                task.checkpoints.add(len(task.transcript.events) + 1, moment)
            task.transcript.add(event)
        for hunk in task.draft.hunks:
            task.emit(EventKind.HUNK, hunk.title, hunk)
        # The user may have typed since, which no lane hears of.
        await task.on_draft.measure((await task.live.view()).snapshot)
        return best

    async def _set_aside(self, lane: _Lane) -> str:
        """Save a draft that lost as a task of its own, which the user can open, resume or apply."""
        task, draft = self._task, lane.task
        draft.id, draft.setup.draft_of = f"t{draft.live.draft.tag}", task.id
        # Commands that name no task must still mean the one that was asked for.
        draft.created, draft.description = task.created - 0.001, task.description
        reason = self._bench.secrets.redact(lane.ending.reason)
        draft.status.end(Ending(lane.ending.outcome, reason))
        events = [TaskEvent(EventKind.USER, text=task.description.objective)]
        events += draft.transcript.events
        draft.transcript.events = [
            replace(e, task=draft.id, seq=n) for n, e in enumerate(events, 1)
        ]
        moments = draft.checkpoints.by_seq.items()
        draft.checkpoints = Checkpoints({seq + 1: each for seq, each in moments})
        journal = Journal(task.live.workspace.root, draft.id)
        await JournalWriter(journal).save(draft, self._bench.secrets.seal)
        return draft.id


def _progress(number: int, lane: _Lane) -> RaceDraft:
    task, outcome = lane.task, lane.ending.outcome if lane.has_ended else None
    activity = "" if outcome else one_line(task.status.activity, 200)
    return RaceDraft(number, activity, outcome, len(task.work.attempts), len(task.draft.hunks))


def _rank(lane: _Lane) -> tuple[object, ...]:
    """A sort key, best first. A stale verdict counts as no verdict."""
    verdict = lane.task.on_draft.fresh
    status = _BEST_FIRST.index(verdict.status) if verdict else len(_BEST_FIRST)
    failures = verdict.failures if verdict else ()
    new = sum(not failure.preexisting for failure in failures)
    is_error = lane.ending.outcome is Outcome.ERROR
    return not lane.task.draft.hunks, lane.task.work.gave_up, status, new, len(failures), is_error
