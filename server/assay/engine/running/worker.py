"""One task's life cycle: starting, running, ending and starting again."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from assay.agent import prompts
from assay.agent.attempts import on_fresh_verdict, verify, verify_files
from assay.agent.commands import run_fixes
from assay.agent.dispatch import flag_test_changes
from assay.agent.workbench import Workbench
from assay.config.settings import Settings
from assay.core.errors import AssayError, SetupError
from assay.core.remedies import Remedy, RemedyKind
from assay.draft.draft import Draft
from assay.engine.journal.task_store import TaskStore
from assay.engine.project import Project
from assay.engine.running.agent_run import AgentRun, return_to, start_baseline
from assay.engine.running.preparing import prepare
from assay.engine.running.race import Race
from assay.engine.running.request import TaskRequest
from assay.store.journal import prune
from assay.system.background import cancel_once
from assay.system.storage import diagnose
from assay.task.events import EventKind, VerdictExcerpt
from assay.task.passed_draft import PassedDraft
from assay.task.records import INTERRUPTED, Ending, Outcome, Phase
from assay.task.task import Task
from assay.workspace.live import WorkspaceGoneError

_log = logging.getLogger(__name__)


class Worker:
    """Runs one task in the background, and runs its checks again after it has ended."""

    def __init__(
        self,
        project: Project,
        task: Task,
        request: TaskRequest,
        store: TaskStore,
        *,
        in_editor: bool,
    ) -> None:
        """A task `in_editor` may end on a stale verdict, because it is checked again."""
        self.project, self.task = project, task
        self.take(request)
        self.setup_error: SetupError | None = None
        self.in_editor = in_editor
        self.saves: dict[Path, int] = {}
        """Each file that the user has saved in the editor, with the time that this gave it."""
        self.store = store
        self.bench: Workbench | None = None
        """None until the task's settings have been read."""
        self._work: asyncio.Task[Ending] | None = None
        self._lifetime: asyncio.Task[None] | None = None
        self._agent: AgentRun | None = None
        self._user_spoke = self._is_closing = False
        self._checking = asyncio.Lock()
        self._flagged_in = Draft()
        """The draft in which a recheck last looked for changes to tests."""

    @property
    def running(self) -> bool:
        return self._lifetime is not None and not self._lifetime.done()

    @property
    def settings(self) -> Settings:
        """Those that the task last worked with."""
        return self.bench.settings if self.bench else Settings()

    @property
    def asking(self) -> Task:
        """The task, or the draft of its race, that asked the question which is open."""
        return (self._race and self._race.asking) or self.task

    @property
    def _race(self) -> Race | None:
        return self._agent.race if self._agent else None

    def take(self, request: TaskRequest) -> None:
        """Work to this request from now on. A model that it names stays with the task."""
        settings = dict(request.settings)
        if (name := settings.pop("model", None)) is not None:
            self.task.setup.choose_model(name)
        self.request: TaskRequest = replace(request, settings=settings)

    def start(self) -> None:
        self._begin(self._loop)

    def start_fix_commands(self) -> None:
        self._begin(self._fix)

    def start_edit(self, edit: Callable[[Workbench], Awaitable[None]]) -> None:
        """Change the draft with no model, and check it."""

        async def work() -> Ending:
            await edit(await self._prepare(for_model=False))
            return await self.ending_by_checks()

        self._begin(work)

    def go_on(self, news: str, earlier: PassedDraft) -> None:
        """Restart an ended task on what is left of its budget. It can end no worse than before."""

        async def work() -> Ending:
            try:
                return await self._loop()
            except AssayError as error:
                if earlier.is_superseded(self.task.review):
                    raise
                assert self.bench is not None
                await return_to(self.bench, earlier, Ending(Outcome.ERROR, str(error)))
                return await self.ending_by_checks()

        left = self.task.limits.left
        self.task.work.inbox += (news,)
        self._begin(work)
        self.task.limits.left, self.task.passed_draft = left, earlier

    def tell(self, news: str) -> None:
        """Send the model a message from the user, and restart the task if it has ended."""
        for each in (self.task, *(self._race.drafts if self._race else ())):
            each.work.inbox += (news,)
            each.review.instructions = self.task.review.instructions
            each.review.images = self.task.review.images
        self._user_spoke = True
        if not self.running:
            self.task.setup.has_model = True
            self.start()

    def cancel(self) -> None:
        cancel_once(self._work)

    def require_ended(self) -> None:
        if self.running:
            raise AssayError(f"Task {self.task.id} is still running. Wait for it, or cancel it.")

    async def wait(self) -> None:
        while self._lifetime is not None and not self._lifetime.done():
            await asyncio.wait([self._lifetime])

    @asynccontextmanager
    async def checking(self) -> AsyncIterator[Workbench]:
        """Wait until the task is idle, and yield a workbench for running checks with no model."""
        async with self._checking:
            self.project.workspace.require_present()
            bench = self.bench or await self._prepare(for_model=False)
            try:
                self.task.doing("Running the checks")
                yield bench
            finally:
                self.task.status.activity = ""
                await bench.verifier.close()

    async def read_settings_again(self) -> None:
        async with self._checking:
            await self._prepare(for_model=False)

    async def recheck(self, *, fresh: bool = False) -> None:
        """Run the checks on the draft again. An outcome that came from the checks is updated."""
        task = self.task
        async with self.checking() as bench:
            # An undo or a rewind brings hunks that no tool call has flagged.
            before, self._flagged_in = self._flagged_in, task.draft
            await flag_test_changes(bench, before)
            verdict = await verify(bench, fresh=fresh)
            by_checks = (
                task.status.outcome.from_checks if task.status.outcome else not task.setup.has_model
            )
            if by_checks and not self.running and not task.work.gave_up:
                ending = await self.final_ending(bench, Ending.of(verdict))
                task.status.end(ending)
        said = f"The checks now say: {verdict.status.words}. {verdict.reason}"
        task.emit(EventKind.RECHECKED, said, VerdictExcerpt.of(verdict))
        await self.store.save()

    async def check_files(self) -> None:
        """Run the checks on the user's files, without the pending hunks."""
        async with self.checking() as bench:
            verdict = await verify_files(bench)
        said = f"Your files, without the pending hunks: {verdict.status.words}. {verdict.reason}"
        self.task.emit(EventKind.RECHECKED, said, VerdictExcerpt.of(verdict))
        await self.store.save()

    async def ready_for_calls(self) -> Workbench:
        """Prepare the task for tool calls from another program. Raises SetupError."""
        await self.store.require_writable()
        bench = await self._prepare(for_model=False)
        self._reopen()
        await start_baseline(bench)
        return bench

    async def stop(self) -> None:
        self.cancel()
        await self.wait()

    async def close(self) -> None:
        self._is_closing = self._work is not None and not self._work.cancelling()
        await self.stop()
        if self.bench is not None:
            await self.bench.verifier.close()
        await self.store.save()

    def unlink(self) -> None:
        """Break a closed task's reference cycles, so that its memory is freed at once."""
        self.bench = self._work = None
        self.task.transcript.listener = lambda _: None
        self.task.live.on_follow = lambda _: None

    def _reopen(self) -> None:
        task = self.task
        if task.status.outcome is not None:
            task.limits.left = task.limits.allowance
        task.status.outcome, task.status.reason, self.setup_error = None, "", None
        task.status.remedies = ()
        task.work.gave_up = task.status.interrupted = task.review.just_rejected = False

    def _begin(self, work: Callable[[], Awaitable[Ending]]) -> None:
        self._reopen()
        said = self.task.work
        said.earlier_summary, said.summary = said.summary or said.earlier_summary, ""
        self.task.enter(Phase.QUEUED)
        self._work = asyncio.create_task(self._in_turn(work))
        self._lifetime = asyncio.create_task(self._end_after(self._work))
        self.task.emit(EventKind.CHANGED)

    async def _in_turn(self, work: Callable[[], Awaitable[Ending]]) -> Ending:
        async with self._checking:
            await self.store.save()
            with self.store.claimed():
                await self.store.require_writable()
                try:
                    ending = await work()
                except Exception as error:
                    # With its folders gone or full, a task fails in ways that blame other things.
                    self.project.workspace.require_present()
                    if cause := await asyncio.to_thread(diagnose, error):
                        raise cause from error
                    raise
                self.project.workspace.require_present()
                return ending

    async def _end_after(self, work: asyncio.Task[Ending]) -> None:
        try:
            ending = await work
        except asyncio.CancelledError:
            cancelled = Ending(Outcome.CANCELLED, "The task was cancelled.")
            ending = INTERRUPTED if self._is_closing else cancelled
            if self.task.holds_its_pass and (passed := self.task.passes):
                ending = Ending.of(passed)
        except AssayError as error:
            self.setup_error = error if isinstance(error, SetupError) else None
            ending = Ending(Outcome.ERROR, str(error), error.remedies)
        except Exception as error:
            _log.exception("Task %s failed", self.task.id)
            ending = Ending(Outcome.ERROR, f"Assay itself failed: {error!r}. The hunks are kept.")
        self.task.passed_draft = None
        await self.end(ending)
        out_of_reach = self.task.status.unsaved or isinstance(self.setup_error, WorkspaceGoneError)
        if out_of_reach and self.task.draft.hunks:
            # Raising the error would leave out the report, and with it the diff.
            self.setup_error = None
        self._lifetime = None
        stopped = ending.outcome in (Outcome.CANCELLED, Outcome.ERROR)
        if self._user_spoke and self.task.work.inbox and not stopped:
            # The user spoke after the model's last turn, and has had no answer.
            self.tell(prompts.GO_ON)
        else:
            self.task.transcript.add(self.task.ended)
            # A later write could come just as another process takes the task up.
            await self.store.save()

    async def end(self, ending: Ending) -> None:
        """Save the outcome before setting it, so that whoever sees it finds it in the journal."""
        if self.bench is not None:
            await self.bench.verifier.close()
        task = self.task
        hide = self.store.secrets.redact if self.store.secrets else str
        # The task may be ending because the state folder cannot be read, and must still say so.
        with suppress(OSError):
            await asyncio.to_thread(prune, self.project.root)
        remedies = tuple(replace(each, advice=hide(each.advice)) for each in ending.remedies)
        ending = ending._replace(reason=hide(ending.reason), remedies=remedies)
        await self.store.save(ending)
        task.status.end(ending)
        task.status.activity = ""

    async def _prepare(self, *, for_model: bool) -> Workbench:
        verifier = self.bench.verifier if self.bench else None
        self.bench = await prepare(
            self.project,
            self.task,
            self.request,
            self.store.save,
            for_model=for_model,
            verifier=verifier,
        )
        if not for_model:
            await self.bench.files(recent_will_do=True)
            self.store.secrets = self.bench.secrets
        return self.bench

    async def _loop(self) -> Ending:
        self._user_spoke = False
        self.task.enter(Phase.SURVEY)
        bench = await self._prepare(for_model=True)
        self._agent = AgentRun(
            self.project, bench, lambda: self.request, self.store, self.saves, self.in_editor
        )
        try:
            ending = await self._agent.run()
        finally:
            self._agent = None
        return await (self.final_ending(bench, ending) if ending else self.ending_by_checks())

    async def _fix(self) -> Ending:
        bench = await self._prepare(for_model=False)
        checks = [
            c for c in (self.task.setup.requirements or self.request.requirements).checks if c.fix
        ]
        if not checks:
            raise SetupError(
                "No check has a `fix` command. Add one to a check in assay.toml.",
                Remedy(RemedyKind.CHECKS),
            )
        self.task.enter(Phase.ACT)
        await run_fixes(bench, checks)
        await flag_test_changes(bench)
        return await self.ending_by_checks()

    async def ending_by_checks(self) -> Ending:
        """How the task ends if its draft stays as it is."""
        assert self.bench is not None
        bench = self.bench
        self.task.enter(Phase.VERIFY)
        verdict = await verify(bench)
        return await self.final_ending(bench, Ending.of(verdict))

    async def final_ending(self, bench: Workbench, ending: Ending) -> Ending:
        """An editor checks a stale verdict again later. Anywhere else, that is done now."""
        return ending if self.in_editor else await on_fresh_verdict(bench, ending)
