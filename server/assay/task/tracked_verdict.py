"""Tracking whether a verdict is still fresh as the files change."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from assay.verdicts.verdict import Verdict
from assay.workspace.snapshot import Snapshot


@dataclass
class TrackedVerdict:
    """A tree's last verdict, and whether the tree has changed since."""

    verdict: Verdict | None = None
    checking: bool = False
    _present: str | None = None
    """The tree's fingerprint, unless it may have changed since that was taken."""
    _clock: int = 0
    _as_of: int = 0
    """When `_present` was set, so that a slow measurement cannot overwrite a later one."""

    @property
    def fresh(self) -> Verdict | None:
        verdict = self.verdict
        return verdict if verdict and verdict.fingerprint == self._present else None

    @property
    def stale(self) -> bool:
        return self.verdict is not None and self.fresh is None

    def mark_changed(self) -> bool:
        """Note that the tree may have changed. Returns whether a fresh verdict became stale."""
        was_fresh = self.fresh is not None
        self._clock += 1
        self._present, self._as_of = None, self._clock
        return was_fresh

    def measure(self, snapshot: Callable[[], Snapshot]) -> Awaitable[Snapshot]:
        """Take the tree's fingerprint. `snapshot` is of a view that has only just been made."""
        self._clock = began = self._clock + 1

        def take(done: asyncio.Future[Snapshot]) -> None:
            if not done.cancelled() and not done.exception() and began > self._as_of:
                self._present, self._as_of = done.result().fingerprint, began

        # Not a coroutine, which would note the time only once it was awaited.
        measuring = asyncio.get_running_loop().run_in_executor(None, snapshot)
        measuring.add_done_callback(take)
        return measuring

    async def record(self, verdict: Verdict, snapshot: Callable[[], Snapshot]) -> None:
        """Take a new verdict. `snapshot` is as for `measure`."""
        await self.measure(snapshot)
        self.verdict = verdict

    def invalidate(self) -> None:
        """Make the verdict permanently stale, after a change that no fingerprint shows."""
        self.verdict = self.verdict and self.verdict.voided()

    def adopt(self, other: "TrackedVerdict") -> None:
        """Copy the verdict and fingerprint that `other` has for the same tree."""
        self.mark_changed()
        self.verdict, self._present = other.verdict, other._present
