"""Keeping a server in step with whichever draft it is asked about, from first need until idle.

A server's disk is the snapshot that it started on. What has changed since is sent as open
documents. Where a document cannot say it, as for a deleted file, the server starts again.
"""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from assay.ecosystems.registry import INDEX_NAMES
from assay.language_servers.answers import ServerError
from assay.language_servers.known import PROJECT_FILES, Server
from assay.sandbox.isolation import Isolation
from assay.system.background import BackgroundTasks
from assay.workspace.snapshot import Snapshot
from assay.workspace.view import View

if TYPE_CHECKING:
    from assay.language_servers.documents import Documents

IDLE_SECONDS = 300
_KEPT_OPEN = 50
_MAX_CHANGED = 200


class _Disk(NamedTuple):
    """What a server started on."""

    view: View
    snapshot: Snapshot
    hidden: frozenset[str]

    def has(self, path: str) -> bool:
        changes = self.snapshot.changes
        return changes[path] is not None if path in changes else path in self.snapshot.files


class Session:
    """One server of one project. Its tasks take turns with it."""

    def __init__(self, server: Server, isolation: Isolation, background: BackgroundTasks) -> None:
        self.server, self._isolation, self._background = server, isolation, background
        self.is_cold = True
        """It has not answered since it was last started."""
        self.is_late = False
        """A wait for it has run out, and it has not ended a turn since."""
        self._running: tuple[Documents, _Disk] | None = None
        self._lock = asyncio.Lock()
        self._idle: asyncio.Task[None] | None = None
        self._waiting = 0

    @property
    def is_wanted(self) -> bool:
        return self._waiting > 0

    @asynccontextmanager
    async def turn(self, *, gives_way: bool = False) -> AsyncIterator[None]:
        """Hold this while using `show` and its result. Raises ServerError.

        Work that `gives_way` should end its turn as soon as `is_wanted`.
        """
        async with AsyncExitStack() as held:
            self._waiting += not gives_way
            try:
                await held.enter_async_context(self._lock)
            finally:
                self._waiting -= not gives_way
            if self._idle:
                self._idle.cancel()
            try:
                yield
                self.is_cold = False
            except ServerError:
                await self.stop()
                raise
            except (LookupError, TypeError, AttributeError, ValueError) as error:
                await self.stop()
                raise ServerError("sent an answer that is not valid LSP") from error
            finally:
                self.is_late = False
                self._idle = self._background.start(self._stop_when_idle())

    async def show(
        self, view: View, hidden: frozenset[str], wanted: Collection[str]
    ) -> "Documents":
        """The server on `view`, with the `wanted` files open and the `hidden` ones absent."""
        if self._running and not self._running[0].connection.has_ended:
            documents, disk = self._running
            kept = [*documents.texts] if len(documents.texts) <= _KEPT_OPEN else []
            texts = await asyncio.to_thread(self._since, disk, view, hidden, [*wanted, *kept])
            if texts is not None:
                documents.show(texts)
                return documents
        await self.stop()
        documents = await self._start(view, hidden)
        documents.show(await asyncio.to_thread(self._texts, view, hidden, wanted))
        return documents

    async def stop(self) -> None:
        running, self._running, self.is_cold = self._running, None, True
        if running:
            await running[0].connection.close()

    async def _start(self, view: View, hidden: frozenset[str]) -> "Documents":
        await asyncio.to_thread(import_module, "assay.language_servers.documents")
        from assay.language_servers.connection import Connection
        from assay.language_servers.documents import Documents

        snapshot = await asyncio.to_thread(view.snapshot)
        # An error's message can quote any file that the server has read.
        shown = replace(snapshot, changes={**snapshot.changes, **dict.fromkeys(hidden)})
        connection = Connection(self._isolation, shown, self.server.command)
        documents = Documents(connection, self.server, view.root)
        self._running = documents, _Disk(view, snapshot, hidden)
        await documents.initialize()
        return documents

    async def _stop_when_idle(self) -> None:
        await asyncio.sleep(IDLE_SECONDS)
        async with self._lock:
            await self.stop()

    def _since(
        self, disk: _Disk, view: View, hidden: frozenset[str], wanted: Collection[str]
    ) -> dict[str, str] | None:
        """The documents that make `disk` into `view`, or None if none can. It blocks."""
        now, then = view.snapshot(), disk.snapshot
        changed = {path for path, _ in now.changes.items() ^ then.changes.items()}
        changed = (changed | view.written_since(disk.view, lambda _: then)) - hidden
        served = set(filter(self.server.serves, changed))
        if (
            (hidden, now.installed) != (disk.hidden, then.installed)
            or len(served) > _MAX_CHANGED
            or any(map(PROJECT_FILES.search, changed))
        ):
            return None
        texts = self._texts(view, hidden, {*served, *wanted})
        if any(disk.has(path) for path in served - texts.keys()):
            return None
        # Servers look for imports on disk, so they do not find a file that is only a document.
        for new in (path for path in served & texts.keys() if not disk.has(path)):
            if any(module_name(new) in text for path, text in texts.items() if path != new):
                return None
        return texts

    def _texts(self, view: View, hidden: frozenset[str], paths: Collection[str]) -> dict[str, str]:
        texts = {path: view.text(path) for path in paths if path not in hidden}
        return {path: text for path, text in texts.items() if text is not None}


class Sessions:
    """A project's servers. Making this starts nothing."""

    def __init__(self) -> None:
        self.background = BackgroundTasks()
        """Run a session's work here, so that it can outlast the wait for it."""
        self._sessions: dict[tuple[Server, Isolation], Session] = {}

    def of(self, server: Server, isolation: Isolation) -> Session:
        key = server, isolation
        return self._sessions.setdefault(key, Session(*key, self.background))

    async def close(self) -> None:
        # Work that is cancelled starts an idle timer as it ends.
        while self.background.running:
            await self.background.stop()
            await asyncio.sleep(0)
        for session in self._sessions.values():
            await session.stop()


def module_name(path: str) -> str:
    """The word by which other files import this one."""
    file = PurePosixPath(path)
    return file.parent.name or file.stem if file.stem in INDEX_NAMES else file.stem
