"""Saving one task to its journal, and coping with a full disk or another process."""

import asyncio
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace

from assay.core.errors import AssayError
from assay.engine.journal.rescue import Rescue
from assay.engine.journal.saving import JournalWriter
from assay.store.journal import JournalTakenError
from assay.store.moves import register
from assay.system.storage import require_room, storage_error, using
from assay.task.events import EventKind
from assay.task.records import Ending
from assay.task.task import Task
from assay.workspace.secrets import Secrets


class TaskStore:
    """One task's journal, as this process sees it."""

    def __init__(self, task: Task, writer: JournalWriter, secrets: Secrets | None = None) -> None:
        self.secrets = secrets
        """The values to keep out of the journal. Nothing is saved until they are known."""
        self.taken = False
        """Another process has continued the task, so this copy is out of date."""
        self.dormant = False
        """The task was loaded only to be shown. Nothing runs or is saved until the user acts."""
        self._task, self._writer, self._journal = task, writer, writer.journal
        self._rescue = Rescue(task)

    @property
    def error(self) -> AssayError | None:
        """Why the last save failed, if it did."""
        return self._rescue.cause

    async def save(self, ending: Ending | None = None) -> None:
        """Write what has changed. With `ending`, write the task as it will be once it has ended."""
        task = self._task
        if self.secrets is None or task.setup.requirements is None or self.taken or self.dormant:
            return
        if ending is not None:
            task = replace(task, status=replace(task.status))
            task.status.end(ending)
        try:
            await self._writer.save(task, self.secrets.seal)
        except JournalTakenError:
            self.taken = True
            self._task.emit(EventKind.CHANGED)
        except OSError as error:
            await self._rescue.save_failed(storage_error(self._journal.file.parent, error))
        else:
            if self._task.status.unsaved:
                await self._rescue.saved()
                # That save included the warning about failed saves, which has now been removed.
                await self.save(ending)

    def claimed(self) -> AbstractContextManager[object]:
        """Lock the journal for a `with` block. Raises JournalTakenError if another has it."""
        claim = ExitStack()
        with using(self._journal.file.parent):
            claim.enter_context(self._journal.claimed())
        return claim

    def is_current(self) -> bool:
        """Whether this copy of the task has everything that is in the journal."""
        return not self.taken and self._journal.is_as_seen()

    async def require_writable(self) -> None:
        """Raises SetupError unless the workspace exists and the task can be saved."""
        workspace = self._task.live.workspace
        workspace.require_present()

        def check() -> None:
            require_room(self._journal.file.parent)
            register(workspace.root)

        await asyncio.to_thread(check)
