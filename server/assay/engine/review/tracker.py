"""Rebasing a task's hunks and running its checks again as the user edits."""

import asyncio

from assay.agent import prompts
from assay.core.errors import AssayError
from assay.draft.patch import hunks_patch
from assay.engine.running.worker import Worker
from assay.system.background import BackgroundTasks, end
from assay.task.events import EventKind
from assay.task.records import Outcome
from assay.workspace.live_draft import Followed
from assay.workspace.view import View

PAUSE_SECONDS = 0.75
"""How long the user must have stopped typing before anything is checked again."""
_LOOK_SECONDS = 0.1


class Tracker:
    """Notices when one task's verdicts go stale, and schedules its checks and its evidence."""

    def __init__(self, worker: Worker) -> None:
        self.current = True
        """Whether this is one of the few recently used tasks that are checked automatically."""
        self._worker, self._task = worker, worker.task
        self._automatic = worker.in_editor
        self._recheck_requested = self._check_scheduled = self._may_be_stale = False
        self._waiting: asyncio.Task[None] | None = None
        self._looking: asyncio.Task[None] | None = None
        self._gathering = BackgroundTasks()
        self._with_evidence_of: str | None = None
        """The fingerprint of the pass whose evidence is being gathered."""
        self._evidence_asked = False
        """The user asked for the evidence. Otherwise it is gathered within a time limit."""
        self._task.live.on_follow = self._followed

    @property
    def draft_due(self) -> bool:
        task = self._task
        if self._must_wait or task.description.ask or task.on_draft.fresh:
            return False
        return self._recheck_requested or (task.verdict is not None and bool(task.draft.hunks))

    @property
    def files_due(self) -> bool:
        task = self._task
        return task.is_split and not (self._must_wait or task.on_files.fresh)

    @property
    def _must_wait(self) -> bool:
        return self._worker.running or self._worker.store.dormant

    def request_recheck(self) -> None:
        self._recheck_requested = True
        self.schedule_check()

    def start_over(self) -> None:
        """The draft has been replaced, and has no verdict."""
        task = self._task
        task.evidence.findings = None
        by_checks = task.status.outcome is not None and task.status.outcome.from_checks
        self._recheck_requested = task.changed or by_checks
        self.schedule_check()

    def invalidate_verdict(self) -> None:
        """Mark a restored task's verdict stale, since the environment may have changed."""
        task = self._task
        was_rewound = task.verdict is None and task.status.outcome is Outcome.UNVERIFIED
        if task.draft.hunks or task.draft.stale or task.on_draft.stale or was_rewound:
            task.on_draft.invalidate()
            self.request_recheck()

    def schedule_check(self) -> None:
        """See whether the checks must run again, once the user stops typing."""
        self._check_scheduled = self._may_be_stale = True
        if not self._automatic:
            return
        if self._waiting is None or self._waiting.done():
            self._waiting = asyncio.create_task(self._after_pause())
        # The user may type for a long time, and a stale verdict must not look fresh meanwhile.
        at_stake = any(s.checking or s.fresh for s in (self._task.on_draft, self._task.on_files))
        if at_stake and (self._looking is None or self._looking.done()):
            self._looking = asyncio.create_task(self._look())

    async def refresh(self) -> None:
        """Rebase the hunks onto the files on disk, and find out which verdicts are stale."""
        await self.measure(await self._task.live.view())

    async def measure(self, view: View) -> None:
        """Compare the fingerprints of `view` with those of the task's verdicts."""
        task = self._task
        if task.live.workspace.is_gone:
            return
        if not self._worker.store.dormant and (self.current or task.draft.hunks):
            trees = ((task.on_draft, view.snapshot), (task.on_files, view.live))
            before = [tracked.stale for tracked, _ in trees]
            await asyncio.gather(*(each.measure(tree) for each, tree in trees if each.verdict))
            if before != [tracked.stale for tracked, _ in trees]:
                task.emit(EventKind.CHANGED)
                self.schedule_check()

    async def catch_up(self) -> None:
        """Check the draft and the user's files, wherever a verdict is missing or stale."""
        await self.refresh()
        due, self._recheck_requested = (
            self.draft_due,
            self._recheck_requested and self._worker.running,
        )
        if due:
            await self._worker.recheck()
        if self.files_due:
            await self._worker.check_files()

    async def gather_evidence(self, max_seconds: float | None = None) -> None:
        """Wait for the evidence on the hunks, if the task has passed.

        To wait with no limit is to ask for it.
        """
        self._evidence_asked = max_seconds is None
        await self.refresh()
        self._start_gathering()
        if self._gathering.running:
            await asyncio.wait(self._gathering.running, timeout=max_seconds)

    def _start_gathering(self) -> None:
        """Gather evidence in the background, and cancel that for a pass which has gone stale."""
        passed = None if self._must_wait else self._task.passes
        if (wanted := passed.fingerprint if passed else None) != self._with_evidence_of:
            self._with_evidence_of = wanted
            self._gathering.replace(self._gather_evidence(list(self._gathering.running)))

    async def stop(self) -> None:
        self._automatic = False
        await end(*filter(None, (self._waiting, self._looking)))
        await self._gathering.stop()

    async def _gather_evidence(self, older: list[asyncio.Task[None]]) -> None:
        await asyncio.gather(*older, return_exceptions=True)
        try:
            if self._with_evidence_of:
                await self._find_evidence()
        except AssayError as error:
            self._task.warn(f"The evidence on the hunks could not be gathered. {error}")
            return
        if self._with_evidence_of and not self._task.has_evidence:
            # A file was written meanwhile. If the pass still holds, begin again.
            self._with_evidence_of = None
            self.schedule_check()

    async def _find_evidence(self) -> None:
        """Gather the evidence on the hunks of a fresh pass. It blocks no other work."""
        task, bench, verdict = self._task, self._worker.bench, self._task.passes
        if bench is None or verdict is None or task.has_evidence:
            return
        task.evidence.running = True
        task.emit(EventKind.CHANGED)
        try:
            budget, view = bench.settings.evidence_seconds, await task.live.view()
            found = await bench.verifier.evidence(view, verdict, budget, asked=self._evidence_asked)
            task.evidence.findings = found and found.redacted(bench.secrets.redact)
        finally:
            task.evidence.running = False
            task.emit(EventKind.CHANGED)

    async def _look(self) -> None:
        while self._may_be_stale:
            await self._task.live.quiet()
            # A run that is ending may have taken its last look before the change.
            if not self._task.on_draft.checking:
                self._may_be_stale = False
                await self.refresh()
            await asyncio.sleep(_LOOK_SECONDS)

    async def _after_pause(self) -> None:
        while self._check_scheduled:
            self._check_scheduled = False
            await asyncio.sleep(PAUSE_SECONDS)
            if self._check_scheduled:
                continue
            await self._task.live.quiet()
            await self._worker.store.save()
            try:
                await (self.catch_up() if self.current else self.refresh())
            except AssayError as error:
                self._task.warn(str(error), *error.remedies)
            wanted = self._task.draft.hunks and self._worker.settings.evidence_seconds
            if self._with_evidence_of or (wanted and self.current):
                self._start_gathering()

    def _followed(self, followed: Followed) -> None:
        task = self._task
        task.review.accepted += len(followed.accepted)
        if followed.undone:
            left = max(task.review.accepted - len(followed.undone), 1)
            task.review.accepted, task.review.undone = left if task.live.undo.hunks else 0, True
            if task.live.moves:
                # An accepted move is judged as a deletion and a creation, and is one hunk again.
                task.evidence.findings = self._with_evidence_of = None
        if followed.accepted or followed.undone:
            task.on_files.mark_changed()
        if followed.stale:
            task.work.inbox += (prompts.went_stale(hunks_patch(followed.stale)),)
        if followed.revived:
            task.work.inbox += (prompts.came_back(hunks_patch(followed.revived)),)
        if followed.stale or followed.revived:
            task.draft_changed()
        self._recheck_requested |= bool(followed.stale or (followed.accepted and task.verdict))
        self.schedule_check()
        task.emit(EventKind.CHANGED)
