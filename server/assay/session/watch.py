"""Keeping a task's hunks and verdict true while the user works."""

import asyncio
from collections.abc import Sequence

from assay.agent import prompts
from assay.agent.events import EventKind
from assay.draft.hunk import Hunk
from assay.draft.patch import hunk_patch
from assay.errors import AssayError
from assay.session.runner import Runner

PAUSE_SECONDS = 0.75
"""How long the user must have stopped typing before anything is checked again."""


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
        self._owed = True
        self.nudge()

    def nudge(self) -> None:
        """Look at the task again once the user pauses."""
        self._nudged = True
        if self._automatic and (self._waiting is None or self._waiting.done()):
            self._waiting = asyncio.create_task(self._after_pause())

    async def refresh(self) -> None:
        """Catch up with the disk, and notice whether the verdict still belongs to the draft."""
        task = self._task
        view = await task.live.view()
        verdict = task.verdict
        if verdict is not None and not verdict.stale and (self.current or task.draft.hunks):
            snapshot = await asyncio.to_thread(view.snapshot)
            if task.verdict is verdict and snapshot.fingerprint != verdict.fingerprint:
                task.draft_changed()
                self.nudge()

    async def recheck(self, *, fresh: bool = False) -> None:
        self._owed = False
        await self.runner.recheck(fresh=fresh)

    async def stop(self) -> None:
        self._automatic = False
        if self._waiting is not None:
            self._waiting.cancel()
            await asyncio.wait([self._waiting])

    async def _after_pause(self) -> None:
        while self._nudged:
            self._nudged = False
            await asyncio.sleep(PAUSE_SECONDS)
            if self._nudged:
                continue
            await self._task.live.quiet()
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
