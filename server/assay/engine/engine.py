"""The engine: it starts and finds tasks, and passes their events on to the front door."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from assay.agent import prompts
from assay.agent.tools.registry import offers
from assay.config.load import EditorSettings, load_settings
from assay.core.errors import AssayError
from assay.draft.hunk import Hunk
from assay.engine.checking.live_checks import LiveChecks
from assay.engine.file_events import FileEvents
from assay.engine.handle import TaskHandle
from assay.engine.journal.cleanup import clean_up
from assay.engine.journal.format_v1 import moment_of
from assay.engine.journal.saving import PastTask, latest_task, past_tasks
from assay.engine.open_tasks import OpenTask, OpenTasks
from assay.engine.opinion.keeping import propose_tests
from assay.engine.project import Project
from assay.engine.questions import Questions
from assay.engine.reports.state import TaskState
from assay.engine.review.delivery import Delivery, EditTarget
from assay.engine.review.tracker import Tracker
from assay.engine.running.driving import warm_agent
from assay.engine.running.opening import new_worker, stored_worker
from assay.engine.running.request import TaskRequest
from assay.engine.running.worker import Worker
from assay.models.connect import warm
from assay.models.images import with_labels
from assay.system.background import BackgroundTasks
from assay.system.folders import config_folder
from assay.task.events import EventKind, QuestionKind, TaskEvent
from assay.task.records import INTERRUPTED, TaskDescription
from assay.verdicts.opinion.records import Opinion
from assay.verdicts.requirements import Requirements
from assay.workspace.live import Workspace

_RESTORED = 10


class Engine:
    """The entry point of every front door. It holds the open projects and their tasks."""

    def __init__(
        self,
        listener: Callable[[TaskEvent], None],
        *,
        askable: Collection[QuestionKind] = (),
        editor: EditTarget | None = None,
    ) -> None:
        """With an `editor`, tasks are also checked again as the user works."""
        self.editor_settings = EditorSettings()
        self.questions = Questions(self._asked, askable, self._noted)
        self.live_checks: dict[Path, LiveChecks] = {}
        self.closed: dict[str, tuple[Path, PastTask]] = {}
        """The tasks that have hunks and are not in memory, with their roots."""
        self._listener, self._editor = listener, editor
        self._delivery = Delivery(editor) if editor else None
        self._projects: dict[Path, Project] = {}
        self._open = OpenTasks()
        self._delivered: dict[str, tuple[int, bool]] = {}
        self._background = BackgroundTasks()
        self.files = FileEvents(self._open, self.live_checks, self.project, self._in_background)

    @property
    def handles(self) -> list[TaskHandle]:
        """The tasks in memory, oldest first."""
        return [each.handle for each in self._open.in_root(None)]

    @property
    def tasks(self) -> list[TaskState]:
        return [handle.state for handle in self.handles]

    def project(self, root: Path) -> Project:
        if root not in self._projects:
            workspace = Workspace(root, self._editor.buffers if self._editor else None)
            project = Project(
                workspace, self._listener, self.questions, lambda: self.editor_settings
            )
            self._projects[root], self.live_checks[root] = project, LiveChecks(project)
        return self._projects[root]

    async def warm(self, roots: Sequence[Path]) -> None:
        """Import the SDKs and read secret files ahead of time, to speed up the first task."""
        with suppress(AssayError):
            root = roots[0] if roots else config_folder()
            loaded = await asyncio.to_thread(load_settings, root, self.editor_settings)
            settings = loaded.settings
            await asyncio.to_thread(warm_agent if settings.agent else partial(warm, settings))
            await asyncio.to_thread(offers)
            for root in roots:
                await self.project(root).known_secrets(settings)
        await clean_up()

    def find(self, task: str | None = None, root: Path | None = None) -> TaskHandle:
        """A task in memory: the one named, or else the latest."""
        for each in reversed(self._open.in_root(root)):
            if task in (None, each.handle.id):
                return each.handle
        if task is None:
            raise AssayError("There is no task yet. Start one, or resume an earlier one.")
        raise AssayError(f"Task {task} is not open here. Resume it first.")

    def create(self, root: Path, request: TaskRequest, *, has_model: bool = True) -> Worker:
        """Make a task without starting it. Front doors use `start`."""
        project, in_editor = self.project(root), bool(self._editor)
        worker = new_worker(project, request, self._open, has_model=has_model, in_editor=in_editor)
        self._adopt(worker)
        asked = request.description
        worker.task.emit(EventKind.USER, with_labels(asked.objective, asked.images))
        return worker

    def start(self, root: Path, request: TaskRequest) -> TaskHandle:
        (worker := self.create(root, request)).start()
        return self.find(worker.task.id)

    def fix(self, root: Path) -> TaskHandle:
        """Start a task that runs the checks' `fix` commands, with no model."""
        request = TaskRequest(
            TaskDescription("Run the checks' fix commands"), Requirements(needs_change=False)
        )
        (worker := self.create(root, request, has_model=False)).start_fix_commands()
        return self.find(worker.task.id)

    def keep_tests(self, root: Path, opinion: Opinion) -> TaskHandle:
        """Start a task that proposes a second opinion's tests, with no model."""
        request = TaskRequest(TaskDescription("Keep the tests of the second opinion"))
        worker = self.create(root, request, has_model=False)
        worker.start_edit(partial(propose_tests, opinion=opinion))
        return self.find(worker.task.id)

    async def open(self, root: Path, task_id: str | None) -> TaskHandle:
        """A task from memory or, exactly as it was recorded, from its journal."""
        task_id = task_id or await latest_task(root)
        if (known := self._open.get(task_id)) is not None:
            await known.worker.store.save()
            if known.worker.running or known.worker.store.is_current():
                return self.attend(known.handle)
        return self._adopt(await self._load(root, task_id))

    async def restore_pending(self, root: Path) -> None:
        """Restore the latest tasks that have pending hunks."""
        past = [each for each in await past_tasks(root) if each.pending and not each.draft_of]
        self.closed |= {e.task: (root, e) for e in past[_RESTORED:] if e.task not in self._open}
        for each in reversed(past[:_RESTORED]):
            with suppress(AssayError):
                await self.restore(root, each.task)

    async def restore(self, root: Path, task_id: str | None) -> str:
        """Show a task again, with a stale verdict. Returns its id."""
        task_id = task_id or await latest_task(root)
        if not self._open.owns(task_id):
            worker = await self._load(root, task_id)
            with worker.store.claimed():
                worker.store.dormant, task = True, worker.task
            if task.status.outcome is None:
                task.status.end(INTERRUPTED)
            if not self._open.owns(task_id):
                await self._adopt(worker).sync()
        return task_id

    async def transcript(self, root: Path, task_id: str | None) -> Sequence[TaskEvent]:
        """A task's events. If the task is only in its journal, this does not open it."""
        task_id = task_id or await latest_task(root)
        worker = self._open[task_id].worker if self._open.owns(task_id) else None
        return tuple((worker or await self._load(root, task_id)).task.transcript.events)

    def check(self, root: Path) -> None:
        """Run the checks in the background: on the draft under review, or else on live text."""
        self.project(root)
        for _, worker, _ in self._open.by_last_use(root)[:1]:
            if worker.task.draft.hunks and not worker.running:
                worker.store.dormant = False
                self._in_background(worker.recheck(fresh=True))
                return
        self.live_checks[root].start()

    def hunks(self, ids: Sequence[str]) -> dict[TaskHandle, list[Hunk]]:
        """The hunks with these ids, by task. Raises AssayError if any no longer exists."""
        wanted, found = set(ids), {}
        for handle in self.handles:
            draft = handle.state.draft
            if hunks := [hunk for hunk in draft.hunks + draft.stale if hunk.id in wanted]:
                found[self.attend(handle)] = hunks
                wanted -= {hunk.id for hunk in hunks}
        if wanted:
            raise AssayError(
                f"Hunk {', '.join(sorted(wanted))} is no longer on offer: it was accepted, "
                "rejected or replaced by a newer edit. Nothing was changed."
            )
        return found

    def attend(self, handle: TaskHandle) -> TaskHandle:
        """Mark this as the task that the user is dealing with, and wake it if it is dormant."""
        _, worker, tracker = self._open[handle.id]
        if worker.store.dormant:
            worker.store.dormant = False
            tracker.invalidate_verdict()
        self._put_first(handle)
        return handle

    def last_rejected(self, root: Path) -> TaskHandle | None:
        """The task with rejected hunks that the user dealt with last."""
        tasks = self._open.by_last_use(root)
        return next((each.handle for each in tasks if each.worker.task.live.aside.rejected), None)

    def focus(self, root: Path) -> str | None:
        """The task that has the latest word on a root, or None if the root's own checks have."""
        tasks, checks = self._open.by_last_use(root), self.live_checks.get(root)
        running = (each for each in tasks if each.worker.running)
        if not tasks or checks is None:
            return None
        if first := next(running, None):
            return first.handle.id
        has_news = checks.is_latest and (checks.tracked.checking or checks.tracked.verdict)
        # A check on saving must not take the place of a draft that is under review.
        if has_news and (checks.was_asked or not tasks[0].worker.task.draft.hunks):
            return None
        return tasks[0].handle.id

    async def refresh(self) -> None:
        for handle in self.handles:
            await handle.refresh()
        for checks in list(self.live_checks.values()):
            await checks.refresh()

    async def close(self) -> None:
        """End every task and every process."""
        await self._background.stop()
        await asyncio.gather(*(each.close() for each in self._open.values()))
        for root, project in self._projects.items():
            await self.live_checks[root].stop()
            await project.close()
        await clean_up()

    async def _load(self, root: Path, task_id: str) -> Worker:
        return await stored_worker(self.project(root), task_id, in_editor=bool(self._editor))

    def _adopt(self, worker: Worker) -> TaskHandle:
        tracker, task = Tracker(worker), worker.task
        opened = OpenTask(TaskHandle(worker, tracker, self._delivery), worker, tracker)
        task.transcript.listener = lambda event: self._on_event(opened, event)
        self._open.add(opened)
        self.closed.pop(task.id, None)
        for old in self._open.evict():
            self._delivered.pop(old.handle.id, None)
            if old.worker.task.draft.hunks:
                self.closed[old.handle.id] = old.handle.root, PastTask.of(old.worker.task)
            self._in_background(old.discard())
        self._listener(TaskEvent(EventKind.CHANGED, task.id))
        self._put_first(opened.handle)
        return opened.handle

    def _put_first(self, handle: TaskHandle) -> None:
        self._open.put_first(handle)
        self.live_checks[handle.root].is_latest = False

    def _noted(self, task_id: str, note: str) -> None:
        worker = self._open[task_id].worker
        if worker.task.review.instructions[-1:] != (note,):
            worker.task.review.instructions += (note,)
            worker.tell(prompts.WITH_NOTE.format(text=note))

    def _asked(self, event: TaskEvent) -> None:
        opened = self._open.get(event.task or "")
        (opened.worker.task.transcript.add if opened else self._listener)(event)

    def _on_event(self, opened: OpenTask, event: TaskEvent) -> None:
        task = opened.worker.task
        is_moment = event.rewindable or event.kind is EventKind.ENDED
        if is_moment and event.seq not in task.checkpoints.by_seq:
            task.checkpoints.add(event.seq, moment_of(task))
        if event.kind is EventKind.ENDED:
            opened.handle.opinion.task_ended()
            opened.tracker.schedule_check()
            self.live_checks[opened.handle.root].is_latest = False
        elif isinstance(event.detail, Hunk) and self._editor:
            self._editor.later(opened.handle.offer(event.detail))
        if self._delivered.get(task.id, (0, False)) != (
            now := (task.review.accepted, task.review.undone)
        ):
            # Not every editor reports a change to a file that it does not have open.
            self._delivered[task.id] = now
            for other in self._open.in_root(opened.handle.root):
                if other is not opened and other.worker.task.draft.hunks and self._editor:
                    self._in_background(other.tracker.refresh())
                    other.tracker.schedule_check()
        if task.setup.needs_trust and task.is_split:
            self.live_checks[opened.handle.root].learn(task.on_files, unasked=True)
        elif task.setup.needs_trust and task.review.accepted:
            # With nothing left pending, the draft that the project's checks saw is the live text.
            self.live_checks[opened.handle.root].learn(task.on_draft)
        self._listener(event)

    def _in_background(self, work: Awaitable[None]) -> None:
        async def reported() -> None:
            try:
                await work
            except AssayError as error:
                self._listener(
                    TaskEvent(EventKind.WARNING, text=str(error), remedies=error.remedies)
                )

        self._background.start(reported())
