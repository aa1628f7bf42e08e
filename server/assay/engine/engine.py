"""The engine's one face: commands in, events out."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from assay.agent import prompts
from assay.agent.tools.registry import offers
from assay.config.load import EditorSettings, load_settings
from assay.draft.diff import Change
from assay.draft.hunk import Hunk
from assay.draft.lines import Lines
from assay.engine.journaling import Keeper, past_tasks
from assay.engine.live_checks import LiveChecks
from assay.engine.order import Order
from assay.engine.project import Project
from assay.engine.questions import Questions
from assay.engine.journal_v1 import task_from
from assay.engine.worker import Runner
from assay.engine.tracker import Watch
from assay.errors import AssayError
from assay.folders import config_folder
from assay.models.connect import warm
from assay.models.conversation import Model
from assay.store.journal import Journal
from assay.task.events import Event, EventKind, QuestionKind
from assay.task.task import UNFINISHED, Brief, Task
from assay.verify.requirements import Standard
from assay.workspace.live import Workspace
from assay.workspace.live_draft import LiveDraft

_KEPT_WITH_HUNKS = 25
_KEPT_WITHOUT = 10
"""How many ended tasks stay in memory. Older ones can be resumed from their journals."""


class Engine:
    def __init__(
        self,
        listener: Callable[[Event], None],
        *,
        askable: Collection[QuestionKind] = (),
        buffers: dict[Path, Lines] | None = None,
    ) -> None:
        """With an editor's `buffers`, tasks are also checked again as the user works."""
        self.editor_settings = EditorSettings()
        self.questions = Questions(listener, askable)
        self.live_checks: dict[Path, LiveChecks] = {}
        self._listener = listener
        self._buffers = buffers
        self._projects: dict[Path, Project] = {}
        self._watches: dict[str, Watch] = {}
        self._chores: set[asyncio.Task[None]] = set()

    @property
    def watches(self) -> list[Watch]:
        """The tasks in memory, oldest first."""
        return [watch for watch in self._watches.values() if not watch.runner.taken]

    @property
    def tasks(self) -> list[Task]:
        return [watch.runner.task for watch in self.watches]

    def project(self, root: Path) -> Project:
        if root not in self._projects:
            workspace = Workspace(root, self._buffers)
            project = Project(
                workspace, self._listener, self.questions, lambda: self.editor_settings
            )
            self._projects[root], self.live_checks[root] = project, LiveChecks(project)
        return self._projects[root]

    async def warm(self, roots: Sequence[Path]) -> None:
        """Get ready, off the event loop, what a first task would otherwise wait for."""
        with suppress(AssayError):
            root = roots[0] if roots else config_folder()
            loaded = await asyncio.to_thread(load_settings, root, self.editor_settings)
            await asyncio.to_thread(warm, loaded.settings)
            await asyncio.to_thread(offers)
            for root in roots:
                await self.project(root).known_secrets(loaded.settings)

    def find(self, task: str | None = None, root: Path | None = None) -> Watch:
        """A task in memory: the one named, or else the latest."""
        for watch in reversed(self.watches):
            if task in (None, watch.runner.task.id) and root in (None, watch.runner.project.root):
                return watch
        if task is None:
            raise AssayError("There is no task yet. Start one, or resume an earlier one.")
        raise AssayError(f"Task {task} is not open here. Resume it first.")

    def create(self, root: Path, order: Order, *, has_model: bool = True) -> Watch:
        """A new task that has not been set to work."""
        if not order.brief.objective.strip():
            raise AssayError("The task is empty. Say what you want done.")
        project = self.project(root)
        while True:
            tag = secrets.token_hex(3)
            journal = Journal(root, f"t-{tag}")
            if f"t-{tag}" not in self._watches and not journal.file.exists():
                break
        task = Task(f"t-{tag}", LiveDraft(project.workspace, tag), order.brief, has_model=has_model)
        return self._adopt(Runner(project, task, order, Keeper(journal), watched=self._in_editor))

    def start(self, root: Path, order: Order) -> Watch:
        watch = self.create(root, order)
        watch.runner.set_to_work()
        return watch

    def fix(self, root: Path) -> Watch:
        watch = self.create(
            root,
            Order(Brief("Run the checks' fix commands"), Standard(needs_change=False)),
            has_model=False,
        )
        watch.runner.set_to_fix()
        return watch

    async def open(self, root: Path, task_id: str | None) -> Watch:
        """A task from memory or, exactly as it was recorded, from its journal."""
        if task_id is None:
            past = await asyncio.to_thread(past_tasks, root)
            if not past:
                raise AssayError("This workspace has no earlier task. Start one.")
            task_id = past[0].task
        if (known := self._watches.get(task_id)) is not None:
            await known.runner.save()
            if known.runner.running or known.runner.is_current():
                return self.attend(known)
        project, journal = self.project(root), Journal(root, task_id)
        stored = await asyncio.to_thread(journal.read)
        secret = await project.known_secrets((await project.settings()).settings)
        task = await asyncio.to_thread(task_from, task_id, project.workspace, stored, secret.unseal)
        keeper = Keeper(journal, task)
        return self._adopt(
            Runner(project, task, Order(task.brief), keeper, secret, watched=self._in_editor)
        )

    async def resume(
        self,
        root: Path,
        task_id: str | None,
        settings: Mapping[str, Any] | None = None,
        model: Model | None = None,
    ) -> Watch:
        """Bring a task back, checked against live, and set it to work if it had not finished."""
        watch = await self.open(root, task_id)
        runner, task = watch.runner, watch.runner.task
        if runner.running:
            return watch
        runner.claim()
        runner.release()
        runner.order = replace(runner.order, settings=settings or {}, model=model)
        await task.live.sync()
        if task.has_model and task.outcome in UNFINISHED:
            runner.set_to_work()
        elif task.draft.hunks or task.draft.stale or (task.verdict and task.verdict.stale):
            # The last verdict may be from another environment, so it vouches for nothing now.
            task.draft_changed()
            watch.owe_recheck()
        return watch

    def follow_up(self, watch: Watch, text: str) -> None:
        """Steer a running task, or continue one that has ended."""
        if not text.strip():
            raise AssayError("The follow-up is empty. Say what you want done.")
        watch.runner.task.instructions += (text,)
        self.attend(watch).runner.tell(prompts.STEERING.format(text=text))

    def check(self, root: Path) -> None:
        """Run the checks in the background: on the draft under review, or else on live text."""
        self.project(root)
        for watch in self._watching(root):
            if watch.current and watch.runner.task.draft.hunks and not watch.runner.running:
                self._in_background(watch.recheck(fresh=True))
                return
        self.live_checks[root].start()

    def hunks(self, ids: Sequence[str]) -> dict[Watch, list[Hunk]]:
        """The hunks with these ids, by task. If any is gone, the user's picture is out of date."""
        wanted, found = set(ids), {}
        for watch in self.watches:
            draft = watch.runner.task.draft
            if hunks := [hunk for hunk in draft.hunks + draft.stale if hunk.id in wanted]:
                found[self.attend(watch)] = hunks
                wanted -= {hunk.id for hunk in hunks}
        if wanted:
            raise AssayError(
                f"Hunk {', '.join(sorted(wanted))} is no longer on offer: it was accepted, "
                "rejected or replaced by a newer edit. Nothing was changed."
            )
        return found

    def attend(self, watch: Watch) -> Watch:
        """Note that this is the task the user is dealing with."""
        if not watch.current:
            # Its verdict may have gone stale while another task had the user's attention.
            watch.nudge()
        for other in self._watching(watch.runner.project.root):
            other.current = other is watch
        return watch

    def typed(self, file: Path, lines: Lines, within: Change | None) -> None:
        """A buffer has changed."""
        for root, path in self._places(file):
            self.live_checks[root].typed(path, within)
            for watch in self._watching(root):
                live = watch.runner.task.live
                if live.typed(path, lines, within):
                    watch.runner.task.draft_changed()
                if live.draft.source(path) != path:
                    # Only the disk can tell a move that has happened from one that is now blocked.
                    self._in_background(live.sync())
                if watch.current:
                    watch.nudge()

    def touched(self, file: Path) -> None:
        """A file was opened, closed or changed on disk."""
        for root, path in self._places(file):
            for watch in self._watching(root):
                live = watch.runner.task.live
                if live.concerns(path):
                    live.opened(path)
                    self._in_background(live.sync())
                if watch.current or live.draft.hunks:
                    watch.nudge()

    def saved(self, file: Path, root: Path) -> None:
        self.project(root)
        self.touched(file)
        self.live_checks[root].saved()

    async def close(self) -> None:
        """End every task and every process."""
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        await asyncio.gather(*(self._let_go(watch) for watch in self._watches.values()))
        for root, project in self._projects.items():
            await self.live_checks[root].stop()
            await project.close()

    @property
    def _in_editor(self) -> bool:
        return self._buffers is not None

    def _watching(self, root: Path) -> list[Watch]:
        return [watch for watch in self.watches if watch.runner.project.root == root]

    def _places(self, file: Path) -> Iterator[tuple[Path, str]]:
        for root, project in self._projects.items():
            if path := project.workspace.relative(file):
                yield root, path

    def _adopt(self, runner: Runner) -> Watch:
        watch = Watch(runner, automatic=self._in_editor)
        runner.task.listener = lambda event: self._heard(watch, event)
        self._watches.pop(runner.task.id, None)
        self._watches[runner.task.id] = watch
        self._forget_old_tasks()
        self._listener(Event(EventKind.CHANGED, runner.task.id))
        return self.attend(watch)

    def _heard(self, watch: Watch, event: Event) -> None:
        task = watch.runner.task
        if event.kind is EventKind.ENDED:
            watch.nudge()
        # With nothing left pending, the draft that the project's checks saw is the live text.
        if task.accepted and not task.draft.hunks and task.needs_trust and task.verdict:
            self.live_checks[watch.runner.project.root].learn(task.verdict)
        self._listener(event)

    def _forget_old_tasks(self) -> None:
        ended = [watch for watch in list(self._watches.values())[:-1] if not watch.runner.running]
        with_hunks = [watch for watch in ended if watch.runner.task.draft.hunks]
        without = [watch for watch in ended if watch not in with_hunks]
        for watch in with_hunks[:-_KEPT_WITH_HUNKS] + without[:-_KEPT_WITHOUT]:
            del self._watches[watch.runner.task.id]
            self._in_background(self._forget(watch))

    async def _forget(self, watch: Watch) -> None:
        await self._let_go(watch)
        watch.runner.unlink()

    async def _let_go(self, watch: Watch) -> None:
        await watch.stop()
        await watch.runner.close()

    def _in_background(self, work: Awaitable[None]) -> None:
        async def reported() -> None:
            try:
                await work
            except AssayError as error:
                self._listener(Event(EventKind.WARNING, text=str(error)))

        self._chores.add(chore := asyncio.create_task(reported()))
        chore.add_done_callback(self._chores.discard)
