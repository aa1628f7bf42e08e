"""Deciding when each of a workspace's runs may start. Every check runs through here.

A job runs once on a tree, however many callers want it, and is stopped when none does.
"""

import asyncio
import math
import os
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum, auto

from assay.sandbox.policy.policy import Sharing
from assay.sandbox.process import to_the_end
from assay.system.background import cancel_once, end
from assay.system.load import Load
from assay.verdicts import runs
from assay.verdicts.runs import Job, Run
from assay.workspace.snapshot import Snapshot

_MAX_KEPT = 64
_CORES = os.cpu_count() or 1
_POLL_SECONDS = 0.1
_LOAD_SECONDS = 0.25


class Priority(IntEnum):
    """In order, from the highest priority to the lowest."""

    VERDICT = auto()
    BASELINE = auto()
    """Only at this priority can a cached run take the place of a new one."""
    EARLY = auto()
    """No verdict needs it yet, but one may."""
    TRACE = auto()
    """It runs beside the others only while the machine has a core to spare."""
    EVIDENCE = auto()
    """Any run but a trace cancels this one, which starts again when the scheduler is idle."""


@dataclass(eq=False)
class _Entry:
    """One run: waiting, running or ended."""

    fingerprint: str
    priority: Priority
    result: asyncio.Future[Run | None] = field(init=False)
    waiters: int = 0
    is_cached: bool = False
    sharing: Sharing = Sharing.NOTHING
    admitted: asyncio.Event = field(default_factory=asyncio.Event)
    attempt: asyncio.Task[Run] | None = None
    started: float | None = None
    last_output: float = 0
    ended: float = math.inf

    def start(self) -> None:
        self.started = self.last_output = time.monotonic()

    @property
    def run(self) -> Run | None:
        ended = self.result.done() and not self.result.cancelled()
        return self.result.result() if ended and not self.result.exception() else None


class Scheduler:
    def __init__(self) -> None:
        self._entries: dict[tuple[str, Hashable], _Entry] = {}
        self._waiting: list[_Entry] = []
        self._running: set[_Entry] = set()
        # A baseline that hangs must leave room for the draft.
        self._slots = max(_CORES, 3)
        self._load = Load()
        self._listeners: list[tuple[str, Callable[[str], None]]] = []

    async def run(
        self,
        job: Job,
        tree: Snapshot,
        priority: Priority = Priority.VERDICT,
        is_intact: Callable[[], bool] | None = None,
    ) -> Run:
        """The run of `job` on `tree`, which may have begun or ended already.

        A caller that will not itself look whether files changed during the run gives `is_intact`.
        That is asked in a thread afterwards. If it says no, the caller gets DiskChangedError, and
        anyone else who was waiting gets a new run.
        """
        while not (run := await self._wait_for(job, tree, priority, is_intact)):
            if is_intact:
                raise DiskChangedError
        return run

    async def outlasts(
        self, running: asyncio.Future[Run], job: Job, tree: Snapshot, seconds: Callable[[], float]
    ) -> bool:
        """Wait until a call of `run` ends, or until the run has taken that many seconds."""
        await asyncio.wait([running], timeout=_POLL_SECONDS)
        while not running.done() and self.took(job, tree) < seconds():
            await asyncio.wait([running], timeout=_POLL_SECONDS)
        return not running.done()

    async def run_within(
        self, job: Job, tree: Snapshot, priority: Priority, seconds: Callable[[], float]
    ) -> Run | None:
        """As `run`, or None if it takes longer."""
        running = asyncio.create_task(self.run(job, tree, priority))
        try:
            return None if await self.outlasts(running, job, tree, seconds) else running.result()
        finally:
            await end(running)

    def ended(self, job: Job, tree: Snapshot) -> Run | None:
        entry = self._entry(job, tree)
        return entry.run if entry else None

    def has(self, job: Job, tree: Snapshot) -> bool:
        return self._entry(job, tree) is not None

    def has_cores_for(self, more: int) -> bool:
        """Whether that many more runs would each have a core. A trace gives way to them."""
        return sum(each.priority < Priority.TRACE for each in self._running) + more <= _CORES

    def is_cached(self, job: Job, tree: Snapshot) -> bool:
        entry = self._entry(job, tree)
        return entry is not None and entry.is_cached

    def took(self, job: Job, tree: Snapshot) -> float:
        """The seconds that this run took, or has taken so far. Waiting its turn does not count."""
        entry = self._entry(job, tree)
        if entry and entry.run:
            return entry.run.result.seconds
        return time.monotonic() - entry.started if entry and entry.started else 0

    def add_cached(self, job: Job, tree: Snapshot, run: Run) -> None:
        entry = _Entry(tree.fingerprint, Priority.BASELINE, is_cached=True)
        entry.result = asyncio.Future()
        entry.result.set_result(run)
        entry.ended = time.monotonic()
        if not self.has(job, tree):
            self._entries[tree.fingerprint, job.key] = entry

    def forget(self, job: Job, tree: Snapshot) -> None:
        """The next caller gets a new run."""
        self._entries.pop((tree.fingerprint, job.key), None)

    def forget_all(self, but: str | None = None) -> None:
        """All but the runs on the tree with that fingerprint."""
        self._entries = {key: entry for key, entry in self._entries.items() if key[0] == but}

    @contextmanager
    def listening(self, tree: Snapshot, listener: Callable[[str], None]) -> Iterator[None]:
        """Meanwhile, `listener` gets each line that a check prints on `tree`."""
        self._listeners.append(entry := (tree.fingerprint, listener))
        try:
            yield
        finally:
            self._listeners.remove(entry)

    def printed(self, tree: Snapshot, line: str) -> None:
        for entry in self._running:
            if entry.fingerprint == tree.fingerprint:
                entry.last_output = time.monotonic()
        for fingerprint, listener in self._listeners:
            if fingerprint == tree.fingerprint:
                listener(line)

    def _entry(self, job: Job, tree: Snapshot) -> _Entry | None:
        entry = self._entries.get((tree.fingerprint, job.key))
        return entry if entry and entry.ended >= job.since else None

    async def _wait_for(
        self, job: Job, tree: Snapshot, priority: Priority, is_intact: Callable[[], bool] | None
    ) -> Run | None:
        entry = self._entry(job, tree)
        self._entries.pop(key := (tree.fingerprint, job.key), None)
        if entry is None or (entry.is_cached and priority is not Priority.BASELINE):
            entry = _Entry(tree.fingerprint, priority)
            entry.result = asyncio.create_task(self._execute(entry, job, tree, is_intact))
        self._entries[key] = entry
        entry.waiters, entry.priority = entry.waiters + 1, min(entry.priority, priority)
        for old in [old for old, each in self._entries.items() if not each.waiters][:-_MAX_KEPT]:
            del self._entries[old]
        try:
            return await asyncio.shield(entry.result)
        finally:
            entry.waiters -= 1
            if entry.result.done() or not entry.waiters:
                # The user may install a missing program at any time. Mutants are not seen again.
                is_kept = entry.run and not entry.run.missing and entry.priority < Priority.EVIDENCE
                if not is_kept and self._entries.get(key) is entry:
                    del self._entries[key]
                await end(entry.result)
                if entry.result.cancelled():
                    # Its traceback leads back here, and the cycle would keep the tree in memory.
                    entry.result = asyncio.Future()
                    entry.result.cancel()

    async def _execute(
        self, entry: _Entry, job: Job, tree: Snapshot, is_intact: Callable[[], bool] | None
    ) -> Run | None:
        entry.sharing = await job.sharing()
        while not (run := await self._attempt(entry, job, tree)):
            entry.started = None
        entry.ended = time.monotonic()
        return run if is_intact is None or await asyncio.to_thread(is_intact) else None

    async def _attempt(self, entry: _Entry, job: Job, tree: Snapshot) -> Run | None:
        """None if it had to give way to another run."""
        self._waiting.append(entry)
        try:
            await self._admission(entry)
            began = time.time()
            entry.attempt = attempt = asyncio.ensure_future(job.execute(tree, entry.start))
            self._dispatch()
            is_watched = entry.priority is Priority.TRACE
            while not attempt.done():
                await asyncio.wait([attempt], timeout=_LOAD_SECONDS if is_watched else None)
                self._dispatch()
            return None if attempt.cancelled() else attempt.result()._replace(began=began)
        finally:
            try:
                if entry.attempt:
                    cancel_once(entry.attempt)
                    await to_the_end(asyncio.gather(entry.attempt, return_exceptions=True))
            finally:
                self._waiting = [each for each in self._waiting if each is not entry]
                self._running.discard(entry)
                entry.attempt = None
                self._dispatch()

    async def _admission(self, entry: _Entry) -> None:
        entry.admitted.clear()
        self._dispatch()
        while not entry.admitted.is_set():
            try:
                seconds = _LOAD_SECONDS if entry.priority is Priority.TRACE else 1
                await asyncio.wait_for(entry.admitted.wait(), seconds)
            except TimeoutError:
                # A run that is ahead of this one may have hung by now, or a core be free.
                self._dispatch()

    def _dispatch(self) -> None:
        """Cancel the runs that must give way, and admit those that may start."""
        self._waiting.sort(key=lambda entry: entry.priority)
        is_busy = any(e.priority < Priority.TRACE for e in (*self._waiting, *self._running))
        for entry in self._running:
            if self._gives_way(entry, is_busy):
                cancel_once(entry.attempt)
        for entry in tuple(self._waiting):
            takes_turn = entry.sharing is not Sharing.NOTHING
            counted = [each for each in self._running if each.priority is not Priority.TRACE]
            if len(counted) >= self._slots or (is_busy and entry.priority is Priority.EVIDENCE):
                return
            others = sum(each.priority is not Priority.VERDICT for each in counted)
            if Priority.VERDICT < entry.priority < Priority.TRACE and others >= self._slots - 1:
                return
            if is_busy and entry.priority is Priority.TRACE and (takes_turn or self._is_full()):
                return
            if not (takes_turn and any(e.sharing is not Sharing.NOTHING for e in self._running)):
                self._waiting.remove(entry)
                self._running.add(entry)
                entry.admitted.set()

    def _is_full(self) -> bool:
        """A run that waits for a timer or a server leaves its core to others."""
        return len(self._running) >= _CORES and not self._load.has_spare_core

    def _is_half_done(self, entry: _Entry) -> bool:
        """Judged by the other runs on its tree."""
        alike = (
            each.run for each in self._entries.values() if each.fingerprint == entry.fingerprint
        )
        longest = max((run.result.seconds for run in alike if run), default=math.inf)
        return entry.started is not None and time.monotonic() - entry.started > longest / 2

    def _gives_way(self, entry: _Entry, is_busy: bool) -> bool:
        """A run that reaches the user's services never does: it might leave work half done."""
        if entry.sharing is Sharing.SERVICES or entry.priority is Priority.VERDICT:
            return False
        if entry.priority is Priority.EVIDENCE:
            return is_busy
        if entry.priority is Priority.TRACE:
            is_extra = len(self._running) > _CORES and self._load.is_overloaded
            is_extra = is_extra and not self._is_half_done(entry)
            return is_busy and (is_extra or entry.sharing is not Sharing.NOTHING)
        # Where runs take turns, a baseline that hangs would keep the draft waiting.
        seems_hung = entry.started and time.monotonic() - entry.last_output > runs.PATIENCE_SECONDS
        is_in_the_way = entry.sharing is Sharing.SCRATCH and any(
            each.priority is Priority.VERDICT for each in self._waiting
        )
        return bool(seems_hung) and is_in_the_way


class DiskChangedError(Exception):
    """A file was written during a run, so the run may not have seen the tree that was meant."""
