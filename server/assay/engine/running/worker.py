"""One task's life: queued, at work, ended, and at work again."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager, AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from assay.agent import prompts
from assay.agent.attempts import MAX_RECHECKS, verify, verify_files
from assay.agent.commands import run_fixes
from assay.agent.dispatch import dispatch, flag_test_changes
from assay.agent.tool import ToolOutcome
from assay.agent.tools.registry import only_looks
from assay.agent.workbench import Workbench
from assay.config.settings import Settings
from assay.core.errors import AssayError, SetupError
from assay.engine.journal.rescue import Rescue
from assay.engine.journal.saving import Journaller
from assay.engine.project import Project
from assay.engine.running.driving import driver
from assay.engine.running.preparing import prepare
from assay.engine.running.race import Race
from assay.engine.running.request import TaskRequest
from assay.models.conversation import ToolCall
from assay.store.journal import JournalTakenError, prune
from assay.store.moves import register
from assay.system.background import cancel_once
from assay.system.storage import diagnose, require_room, storage_error, using
from assay.task.events import EventKind, Judged
from assay.task.records import Ending, Outcome, Phase
from assay.task.task import Task
from assay.verdicts.verdict import Verdict, VerdictStatus
from assay.workspace.live import WorkspaceGoneError
from assay.workspace.secrets import Secrets

_log = logging.getLogger(__name__)
_KEPT_CHANGING = (
    "The draft kept changing under its verdict. Check it again when the project is at rest."
)


class Worker:
    def __init__(
        self,
        project: Project,
        task: Task,
        request: TaskRequest,
        journaller: Journaller,
        secrets: Secrets | None = None,
        *,
        in_editor: bool,
    ) -> None:
        """A task `in_editor` may end on a stale verdict, because it is checked again."""
        self.project, self.task, self.request = project, task, request
        self.setup_error: SetupError | None = None
        self.taken = False
        """Another process has gone on with the task, so this copy is out of date."""
        self.dormant = False
        """It was loaded only to be shown. Nothing runs or is saved until the user acts on it."""
        self.in_editor = in_editor
        self.evidence_asked = False
        """The user asked for the evidence, which Assay otherwise gathers of its own accord."""
        self.saves: dict[Path, int] = {}
        """Each file that the user has saved in the editor, with the time that this gave it."""
        self._journaller, self._secrets = journaller, secrets
        self._rescue = Rescue(task)
        self._bench: Workbench | None = None
        self._work: asyncio.Task[Ending] | None = None
        self._life: asyncio.Task[None] | None = None
        self._race: Race | None = None
        self._called_back = False
        self._checking = asyncio.Lock()

    @property
    def running(self) -> bool:
        return self._life is not None and not self._life.done()

    @property
    def settings(self) -> Settings:
        """Those that the task last worked with."""
        return self._bench.settings if self._bench else Settings()

    @property
    def asking(self) -> Task:
        """The task, or the draft of its race, that asked the question which is open."""
        return (self._race and self._race.asking) or self.task

    def set_to_work(self) -> None:
        self._begin(self._loop)

    def set_to_fix(self) -> None:
        self._begin(self._fix)

    def tell(self, news: str) -> None:
        """Give the model the user's words, and set it to work if it has stopped."""
        for each in (self.task, *(self._race.drafts if self._race else ())):
            each.work.inbox += (news,)
            each.review.instructions = self.task.review.instructions
        self._called_back = True
        if not self.running:
            self.task.setup.has_model = True
            self.set_to_work()

    def cancel(self) -> None:
        cancel_once(self._work)

    def require_ended(self) -> None:
        if self.running:
            raise AssayError(f"Task {self.task.id} is still running. Wait for it, or cancel it.")

    async def wait(self) -> None:
        while self._life is not None and not self._life.done():
            await asyncio.wait([self._life])

    @asynccontextmanager
    async def checking(self) -> AsyncIterator[Workbench]:
        """For running the checks with no model, once no other work of the task's is under way."""
        async with self._checking:
            self.project.workspace.require_present()
            bench = self._bench or await self._prepare(for_model=False)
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
        """The outcome of a task that has ended follows the checks on its draft."""
        task = self.task
        async with self.checking() as bench:
            verdict = await verify(bench, fresh=fresh)
            by_checks = (
                task.status.outcome.from_checks if task.status.outcome else not task.setup.has_model
            )
            if by_checks and not self.running and not task.work.gave_up:
                ending = await self._settled(bench, Ending.of(verdict))
                task.status.end(ending)
        said = f"The checks now say: {verdict.status.words}. {verdict.reason}"
        task.emit(EventKind.RECHECKED, said, Judged.of(verdict))
        await self.save()

    async def check_files(self) -> None:
        async with self.checking() as bench:
            verdict = await verify_files(bench)
        said = f"Your files, without the pending hunks: {verdict.status.words}. {verdict.reason}"
        self.task.emit(EventKind.RECHECKED, said, Judged.of(verdict))
        await self.save()

    async def gather_evidence(self) -> None:
        """Gather the evidence on the hunks of a fresh pass. It holds up no other work."""
        task, bench, verdict = self.task, self._bench, self.task.passes
        if bench is None or verdict is None or task.has_evidence:
            return
        task.evidence.running = True
        task.emit(EventKind.CHANGED)
        try:
            budget, view = bench.settings.evidence_seconds, await task.live.view()
            found = await bench.verifier.evidence(view, verdict, budget, asked=self.evidence_asked)
            task.evidence.findings = found and found.redacted(bench.secrets.redact)
        finally:
            task.evidence.running = False
            task.emit(EventKind.CHANGED)

    async def ready_for_calls(self) -> None:
        """Open the task to a loop outside Assay. Raises SetupError."""
        await self._require_storage()
        bench = await self._prepare(for_model=False)
        self._reopen()
        await self._start_checks(bench)

    async def call(self, call: ToolCall) -> ToolOutcome:
        """Run one tool call for a loop outside Assay. Raises SetupError."""
        task = self.task
        ended, judged = (
            task.status.outcome and Ending(task.status.outcome, task.status.reason),
            task.verdict,
        )
        if self._bench is None or (ended and not only_looks(call.name)):
            await self.ready_for_calls()
        assert self._bench is not None
        done = await dispatch(self._bench, call)
        news, task.work.inbox = task.work.inbox, ()
        if done.ending is not None:
            await self._end(await self._settled(self._bench, done.ending))
            if task.status.outcome is not done.ending.outcome:
                done = ToolOutcome(
                    f"{task.status.reason}\n{prompts.TASK_OVER.format(outcome=task.status.outcome)}"
                )
        elif ended and task.status.outcome is None and _still_stands(judged, task.on_draft.fresh):
            # Ticking off the plan, or a call that was refused, takes no outcome away.
            await self._end(ended)
        await self.save()
        return ToolOutcome(
            self._bench.secrets.redact("\n\n".join([done.text, *news])), done.is_error
        )

    async def save(self, ahead: Task | None = None) -> None:
        """`ahead` is the task as it is about to be."""
        if (
            self._secrets is None
            or self.task.setup.requirements is None
            or self.taken
            or self.dormant
        ):
            return
        try:
            await self._journaller.save(ahead or self.task, self._secrets.seal)
        except JournalTakenError:
            self.taken = True
            self.task.emit(EventKind.CHANGED)
        except OSError as error:
            folder = self._journaller.journal.file.parent
            await self._rescue.save_failed(storage_error(folder, error))
        else:
            if self.task.status.unsaved:
                await self._rescue.saved()
                # The journal has just been given the warning that no longer holds.
                await self.save(ahead and replace(ahead, warnings=self.task.warnings))

    def claimed(self) -> AbstractContextManager[object]:
        """For a `with`. Raises JournalTakenError if another process has the task."""
        journal, claim = self._journaller.journal, ExitStack()
        with using(journal.file.parent):
            claim.enter_context(journal.claimed())
        return claim

    def is_current(self) -> bool:
        """Whether the journal holds nothing that this copy of the task lacks."""
        return not self.taken and self._journaller.journal.is_as_seen()

    async def stop(self) -> None:
        self.cancel()
        await self.wait()

    async def close(self) -> None:
        await self.stop()
        if self._bench is not None:
            await self._bench.verifier.close()
        await self.save()

    def unlink(self) -> None:
        """Break a closed task's cycles, which hold its memory until a rare full collection."""
        self._bench = self._work = None
        self.task.transcript.listener = lambda _: None
        self.task.live.on_follow = lambda _: None

    def _reopen(self) -> None:
        task = self.task
        if task.status.outcome is not None:
            task.limits.left = task.limits.allowance
        task.status.outcome, task.status.reason, self.setup_error = None, "", None
        task.work.gave_up = False

    def _begin(self, work: Callable[[], Awaitable[Ending]]) -> None:
        self._reopen()
        self.task.enter(Phase.QUEUED)
        self._work = asyncio.create_task(self._in_turn(work))
        self._life = asyncio.create_task(self._see_through(self._work))
        self.task.emit(EventKind.CHANGED)

    async def _in_turn(self, work: Callable[[], Awaitable[Ending]]) -> Ending:
        async with self._checking:
            await self.save()
            with self.claimed():
                await self._require_storage()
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

    async def _require_storage(self) -> None:
        """Raises SetupError unless the workspace is there, and the task can be saved."""
        self.project.workspace.require_present()

        def look() -> None:
            require_room(self._journaller.journal.file.parent)
            register(self.project.root)

        await asyncio.to_thread(look)

    async def _see_through(self, work: asyncio.Task[Ending]) -> None:
        try:
            ending = await work
        except asyncio.CancelledError:
            ending = Ending(Outcome.CANCELLED, "The task was cancelled.")
        except AssayError as error:
            self.setup_error = error if isinstance(error, SetupError) else None
            ending = Ending(Outcome.ERROR, str(error))
        except Exception as error:
            _log.exception("Task %s failed", self.task.id)
            ending = Ending(Outcome.ERROR, f"Assay itself failed: {error!r}. The hunks are kept.")
        await self._end(ending)
        out_of_reach = self.task.status.unsaved or isinstance(self.setup_error, WorkspaceGoneError)
        if out_of_reach and self.task.draft.hunks:
            # Raising the error would leave out the report, and with it the diff.
            self.setup_error = None
        self._life = None
        stopped = ending.outcome in (Outcome.CANCELLED, Outcome.ERROR)
        if self._called_back and self.task.work.inbox and not stopped:
            # The user spoke after the model's last turn, and has had no answer.
            self.tell(prompts.GO_ON)
        else:
            self.task.transcript.add(self.task.ended)
            # A later write could come just as another process takes the task up.
            await self.save()

    async def _end(self, ending: Ending) -> None:
        """Whoever sees the outcome finds it in the journal, and the task no longer running."""
        if self._bench is not None:
            await self._bench.verifier.close()
        task = self.task
        reason = self._secrets.redact(ending.reason) if self._secrets else ending.reason
        await asyncio.to_thread(prune, self.project.root)
        ending, ended = Ending(ending.outcome, reason), replace(task.status)
        ended.end(ending)
        await self.save(replace(task, status=ended))
        task.status.end(ending)
        task.status.activity = ""

    async def _prepare(self, *, for_model: bool) -> Workbench:
        verifier = self._bench.verifier if self._bench else None
        self._bench = await prepare(
            self.project, self.task, self.request, self.save, for_model=for_model, verifier=verifier
        )
        if not for_model:
            await self._bench.files(recent_will_do=True)
            self._secrets = self._bench.secrets
        return self._bench

    async def _start_checks(self, bench: Workbench) -> None:
        if not self.task.description.ask:
            bench.verifier.start_baseline(await self.task.live.view(), bench.secrets)

    async def _loop(self) -> Ending:
        self._called_back = False
        self.task.enter(Phase.SURVEY)
        bench = await self._prepare(for_model=True)
        if self.task.verdict is not None and self.task.verdict.status is not VerdictStatus.PASSED:
            # The user may have mended the environment since, which no fingerprint shows.
            bench.verifier.forget()
        # The baseline hides behind the SDK's import. In an editor that is long done, and the
        # baseline would only hold up the survey.
        if not self.in_editor:
            await self._start_checks(bench)
        task = self.task
        is_new = not (
            task.work.history or task.work.agent_session or task.changed or task.description.ask
        )
        if not (is_new and bench.settings.race > 1):
            return await self._settled(bench, await self._drive(bench))
        self._race = Race(bench, self._drive)
        try:
            ending = await self._race.run()
        finally:
            self._race = None
        return await self._settled(bench, ending)

    async def _drive(self, bench: Workbench) -> Ending:
        async with AsyncExitStack() as stack:
            loop = await driver(bench, self.request.model, self.project.repo_map, self.saves, stack)
            # Not in `prepare`, so that the overlay is tried while the SDK loads.
            await bench.isolation.require()
            await loop.survey()
            # Nothing is journalled before the survey has learnt which values are secret.
            self._secrets = bench.secrets
            await self.save()
            if self._rescue.cause and not self.task.changed:
                raise self._rescue.cause
            if self.in_editor:
                await self._start_checks(bench)
            return await loop.run()

    async def _fix(self) -> Ending:
        bench = await self._prepare(for_model=False)
        checks = [
            c for c in (self.task.setup.requirements or self.request.requirements).checks if c.fix
        ]
        if not checks:
            raise SetupError("No check has a `fix` command. Add one to a check in assay.toml.")
        self.task.enter(Phase.ACT)
        await run_fixes(bench, checks)
        await flag_test_changes(bench)
        self.task.enter(Phase.VERIFY)
        verdict = await verify(bench)
        return await self._settled(bench, Ending.of(verdict))

    async def _settled(self, bench: Workbench, ending: Ending) -> Ending:
        """With no editor to check again later, an outcome must not rest on a stale verdict."""
        verdict = self.task.verdict
        if (
            self.in_editor
            or verdict is None
            or not ending.outcome.from_checks
            or self.task.work.gave_up
        ):
            return ending
        for _ in range(MAX_RECHECKS):
            verdict = (
                await verify(bench) if self.task.on_draft.stale and not verdict.is_void else verdict
            )
        if self.task.on_draft.stale and verdict.status is VerdictStatus.PASSED:
            return Ending(Outcome.UNVERIFIED, _KEPT_CHANGING)
        return Ending.of(verdict)


def _still_stands(old: Verdict | None, new: Verdict | None) -> bool:
    if old is None or new is None:
        return False
    return (old.fingerprint, old.status) == (new.fingerprint, new.status)
