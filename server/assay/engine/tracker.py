"""Keeping a task's hunks and verdict true while the user works."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from assay.agent import prompts
from assay.draft.hunk import Hunk
from assay.draft.patch import hunk_patch
from assay.engine.worker import Runner
from assay.errors import AssayError
from assay.task.events import EventKind
from assay.verify.verdict import Verdict

PAUSE_SECONDS = 0.75
"""How long the user must have stopped typing before anything is checked again."""
_LOOK_SECONDS = 0.1


class Watch:
    def __init__(self, runner: Runner, *, automatic: bool) -> None:
        self.runner = runner
        self.current = True
        """Only the task that the user last dealt with is checked again, or each would be."""
        self._task = runner.task
        self._automatic = automatic
        self._owed = False
        self._nudged = False
        self._waiting: asyncio.Task[None] | None = None
        self._in_doubt = False
        self._looking: asyncio.Task[None] | None = None
        self._vouched: Verdict | None = None
        """The last fresh verdict. It stands again if the draft is as it was by the next pause."""
        self._task.live.on_follow = self._followed

    @property
    def recheck_due(self) -> bool:
        task = self._task
        if self.runner.running or task.brief.ask:
            return False
        if task.verdict is not None and not task.verdict.stale and not self._agreed:
            return False
        return self._owed or (task.verdict is not None and bool(task.draft.hunks))

    @property
    def _agreed(self) -> bool:
        """Whether the user has accepted the hunks that an unverified pass was waiting for."""
        waiting = set(self._task.verdict.needs_agreement if self._task.verdict else ())
        return bool(waiting) and waiting.isdisjoint(hunk.id for hunk in self._task.draft.hunks)

    def owe_recheck(self) -> None:
        self._owed, self._vouched = True, None
        self.nudge()

    def nudge(self) -> None:
        """Look at the task again once the user pauses."""
        self._nudged = self._in_doubt = True
        if not self._automatic:
            return
        if self._waiting is None or self._waiting.done():
            self._waiting = asyncio.create_task(self._after_pause())
        # A pause may be long in coming, and until then a verdict must not pass for fresh.
        at_stake = self._task.checking or (self._task.verdict and not self._task.verdict.stale)
        if at_stake and (self._looking is None or self._looking.done()):
            self._looking = asyncio.create_task(self._look())

    async def refresh(self) -> None:
        """Catch up with the disk, and notice whether the verdict still belongs to the draft."""
        task = self._task
        view = await task.live.view()
        verdict = task.verdict
        if verdict is not None and not verdict.stale and (self.current or task.draft.hunks):
            self._vouched = verdict
            snapshot = await asyncio.to_thread(view.snapshot)
            if task.verdict is verdict and snapshot.fingerprint != verdict.fingerprint:
                task.draft_changed()
                self.nudge()

    async def recheck(self, *, fresh: bool = False) -> None:
        self._owed = False
        await self.runner.recheck(fresh=fresh)

    async def stop(self) -> None:
        self._automatic = False
        for waiting in filter(None, (self._waiting, self._looking)):
            waiting.cancel()
            await asyncio.wait([waiting])

    async def _look(self) -> None:
        while self._in_doubt:
            await self._task.live.quiet()
            # A run that is ending may have taken its last look before the change.
            if not self._task.checking:
                self._in_doubt = False
                await self.refresh()
            await asyncio.sleep(_LOOK_SECONDS)

    async def _reinstate(self) -> None:
        """An editor's temporary file, or a slip that was undone, costs no verdict."""
        task, vouched = self._task, self._vouched
        if vouched is None or task.verdict != replace(vouched, stale=True):
            return
        self._vouched, verdict, revision = None, task.verdict, task.revision
        snapshot = await asyncio.to_thread((await task.live.view()).snapshot)
        at_rest = task.verdict is verdict and task.revision == revision and not self._nudged
        if at_rest and snapshot.fingerprint == vouched.fingerprint:
            task.verdict = self._vouched = vouched
            task.emit(EventKind.CHANGED)

    async def _after_pause(self) -> None:
        while self._nudged:
            self._nudged = False
            await asyncio.sleep(PAUSE_SECONDS)
            if self._nudged:
                continue
            await self._task.live.quiet()
            await self._reinstate()
            await self.refresh()
            await self.runner.save()
            try:
                if self.current and self.recheck_due:
                    await self.recheck()
            except AssayError as error:
                self._task.warn(str(error))

    def _followed(self, accepted: Sequence[Hunk], stale: Sequence[Hunk]) -> None:
        task = self._task
        task.accepted += len(accepted)
        if stale:
            patches = "\n".join(f"{hunk.path}\n{hunk_patch(hunk)}" for hunk in stale)
            task.inbox += (prompts.went_stale(patches),)
            task.draft_changed()
        self._owed |= bool(stale) or (bool(accepted) and self._agreed)
        self.nudge()
        task.emit(EventKind.CHANGED)
