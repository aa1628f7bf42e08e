"""One root's runs of checks. Each is made once, however many callers want it."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from assay.config.settings import Check
from assay.core.errors import SetupError
from assay.runners.results import TestStatus
from assay.sandbox.policy.policy import Sharing
from assay.sandbox.process import to_the_end
from assay.system.background import cancel_once
from assay.verdicts.artifacts import RunArtifacts
from assay.verdicts.verdict import CheckResult, CheckStatus
from assay.workspace.snapshot import Snapshot

_MAX_KEPT = 64
INHERITED_SECONDS = 1800


class Run(NamedTuple):
    """A check's result, with what it takes to know how far the result can be believed."""

    result: CheckResult
    method: str | None = None
    unnamed_passes: int = 0
    unfinished: bool = False
    """The test runner started and never reported."""
    opaque: bool = False
    """It failed, and its failures are not the whole account: a timeout, a crash, unknown output."""
    doubt: str | None = None
    missing: SetupError | None = None
    """The command's program was not found."""
    complaints: tuple[str, ...] = ()
    """Lines that speak of trouble and belong to no report that could be read."""
    is_test_runner: bool = False
    """The command plainly is one, so its findings are a build that failed and not a linter's."""
    protection: str | None = None
    artifacts: RunArtifacts | None = None
    warning: str | None = None
    """What the sandbox could not enforce."""

    @property
    def passed(self) -> bool:
        return self.result.status is CheckStatus.PASSED

    @property
    def ran(self) -> int:
        """How many tests ran, whether or not they passed."""
        statuses = self.result.tests.values()
        return self.unnamed_passes + sum(status is not TestStatus.SKIPPED for status in statuses)


Started = Callable[[], None]


async def _shares_nothing() -> Sharing:
    return Sharing.NOTHING


@dataclass(frozen=True, eq=False)
class Job:
    """Something that judges a snapshot: a configured check, the cases or the evaluator."""

    name: str
    execute: Callable[[Snapshot, Started], Awaitable[Run]]
    """It calls its second argument when its waiting is over, and its time begins to count."""
    key: Hashable
    """Jobs with the same key give the same run, whichever task asks."""
    check: Check | None = None
    sharing: Callable[[], Awaitable[Sharing]] = _shares_nothing


@dataclass
class _Entry:
    """One run, ended or in flight."""

    task: asyncio.Future[Run | None]
    started: float | None = None
    waiters: int = 0
    inherited: bool = False
    """It ended before the latest task began, and may serve as a baseline but never as a verdict."""


_Key = tuple[str, Hashable]


class Scheduler:
    def __init__(self) -> None:
        self._entries: dict[_Key, _Entry] = {}
        # A baseline that hangs, or waits for the network, must leave room for the draft.
        self._slots = asyncio.Semaphore(max(os.cpu_count() or 0, 3))
        self._environment: Hashable = None
        self._wanted, self._idle = 0, asyncio.Event()
        self._idle.set()
        self._yielding: set[asyncio.Task[Run]] = set()
        self._listeners: list[tuple[str, Callable[[str], None]]] = []

    @contextmanager
    def listening(self, snapshot: Snapshot, listener: Callable[[str], None]) -> Iterator[None]:
        """Meanwhile, `listener` gets each line that a check prints on `snapshot`."""
        self._listeners.append(entry := (snapshot.fingerprint, listener))
        try:
            yield
        finally:
            self._listeners.remove(entry)

    def printed(self, snapshot: Snapshot, line: str) -> None:
        for fingerprint, listener in self._listeners:
            if fingerprint == snapshot.fingerprint:
                listener(line)

    async def execute(self, job: Job, snapshot: Snapshot, on_start: Started = lambda: None) -> Run:
        """A run of its own, which is not kept."""
        self._wanted += 1
        self._idle.clear()
        cancel_once(*self._yielding)
        try:
            async with self._slots:
                return await job.execute(snapshot, on_start)
        finally:
            self._wanted -= 1
            if not self._wanted:
                self._idle.set()

    async def when_idle(
        self, job: Job, snapshot: Snapshot, limit: float
    ) -> tuple[Run | None, float]:
        """A run that any other ends and puts off, and its seconds. None if it passes `limit`."""
        if run := self.known(job, snapshot):
            return run, 0

        async def execute(started: asyncio.Event) -> Run:
            return await job.execute(snapshot, started.set)

        while True:
            while self._wanted:
                await self._idle.wait()
            self._yielding.add(task := asyncio.create_task(execute(started := asyncio.Event())))
            task.add_done_callback(lambda _, started=started: started.set())  # type: ignore[misc]
            try:
                await started.wait()
                began = time.monotonic()
                await asyncio.wait([task], timeout=limit)
                if not task.cancelling():
                    return task.result() if task.done() else None, time.monotonic() - began
            finally:
                self._yielding.remove(task)
                cancel_once(task)
                await to_the_end(asyncio.gather(task, return_exceptions=True))

    def known(self, job: Job, snapshot: Snapshot) -> Run | None:
        """The run, if it has ended and may serve as a verdict."""
        entry = self._entries.get((snapshot.fingerprint, job.key))
        return None if entry and entry.inherited else self.kept(job, snapshot)

    def kept(self, job: Job, snapshot: Snapshot) -> Run | None:
        entry = self._entries.get((snapshot.fingerprint, job.key))
        ended = entry and entry.task.done() and not entry.task.cancelled()
        return entry.task.result() if entry and ended and not entry.task.exception() else None

    async def run(self, job: Job, snapshot: Snapshot, *, is_baseline: bool = False) -> Run:
        """The run of `job` on `snapshot`. It is ended once nobody waits for it."""
        while not (run := await self.try_run(job, snapshot, is_baseline=is_baseline)):
            pass
        return run

    async def try_run(
        self,
        job: Job,
        snapshot: Snapshot,
        intact: Callable[[], bool] | None = None,
        *,
        is_baseline: bool,
    ) -> Run | None:
        """None if the run was thrown away, because the disk did not stay as it was.

        That is asked, in a thread, of the `intact` of whoever started the run.
        """

        async def whole() -> Run | None:
            run = await self.execute(
                job, snapshot, lambda: setattr(entry, "started", time.monotonic())
            )
            return run if intact is None or await asyncio.to_thread(intact) else None

        key, run = (snapshot.fingerprint, job.key), None
        kept = self._entries.pop(key, None)
        usable = kept if kept and (is_baseline or not kept.inherited) else None
        entry = usable or _Entry(asyncio.create_task(whole()))
        self._entries[key] = entry
        entry.waiters += 1
        for old in [key for key, each in self._entries.items() if not each.waiters][:-_MAX_KEPT]:
            del self._entries[old]
        try:
            run = await asyncio.shield(entry.task)
            return run
        finally:
            entry.waiters -= 1
            if entry.task.done() or not entry.waiters:
                # A missing program is not kept, because the user may install it at any time.
                if (run is None or run.missing) and self._entries.get(key) is entry:
                    del self._entries[key]
                await end(entry.task)

    def took(self, job: Job, snapshot: Snapshot) -> float:
        """The seconds that this run took, or has taken so far. Waiting its turn does not count."""
        if run := self.kept(job, snapshot):
            return run.result.seconds
        entry = self._entries.get((snapshot.fingerprint, job.key))
        return time.monotonic() - entry.started if entry and entry.started else 0

    def inherit(self, job: Job, snapshot: Snapshot, run: Run, age: float) -> None:
        """Take another process's run as a baseline."""
        entry = _Entry(asyncio.Future(), time.monotonic() - age, inherited=True)
        entry.task.set_result(run)
        self._entries.setdefault((snapshot.fingerprint, job.key), entry)

    def renew(self, environment: Hashable) -> None:
        """For a new task. No fingerprint shows a change in what is installed, or in a service."""
        same, self._environment = environment == self._environment, environment
        for key, entry in list(self._entries.items()):
            entry.inherited = entry.task.done()
            old = time.monotonic() - (entry.started or 0) > INHERITED_SECONDS
            if not same or (entry.inherited and old):
                del self._entries[key]

    def forget(self, keep: str | None = None) -> None:
        """Drop every run, but for those of the fingerprint `keep`."""
        self._entries = {key: entry for key, entry in self._entries.items() if key[0] == keep}


async def end(*tasks: asyncio.Future[Any]) -> None:
    """Cancel tasks, and wait until their processes are gone."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
