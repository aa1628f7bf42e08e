"""Keeping a task's hunks in a patch file while its journal cannot be written."""

import asyncio
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from assay.core.errors import AssayError
from assay.draft.draft import Draft
from assay.system.folders import cache_folder, make_private
from assay.task.task import Task
from assay.workspace.patches import exact_patch


class Rescue:
    """While a task cannot be saved, keeps its pending hunks in a patch file, and warns of that."""

    def __init__(self, task: Task) -> None:
        self.cause: AssayError | None = None
        """Why the last save failed, if it did."""
        self._task = task
        self._name = f"unsaved-{task.id}-{os.urandom(4).hex()}.patch"
        self._file: Path | None = None
        self._draft: Draft | None = None
        """What the file holds."""
        self._warning = ""
        self._in_order = asyncio.Lock()

    async def save_failed(self, cause: AssayError) -> None:
        async with self._in_order:
            task, draft = self._task, self._task.draft
            task.status.unsaved, self.cause = True, cause
            if draft is not self._draft or self._file is None:
                earlier, self._draft = self._file, draft
                self._file = await asyncio.to_thread(self._write, draft) if draft.hunks else None
                if earlier != self._file:
                    _discard(earlier)
            warning = f"The task could not be saved. {cause}"
            if self._file:
                warning += f" Its pending hunks are in {self._file}, which `git apply` takes."
            elif draft.hunks:
                warning += " Accept its hunks, or copy its diff, before you close Assay."
            self._warn(warning)

    async def saved(self) -> None:
        async with self._in_order:
            if self._task.status.unsaved:
                _discard(self._file)
                self._task.status.unsaved, self.cause, self._file = False, None, None
                self._warn("")

    def _warn(self, warning: str) -> None:
        """Replace the previous warning about saving with this one."""
        task = self._task
        if warning != self._warning:
            task.warnings = tuple(each for each in task.warnings if each != self._warning)
            self._warning = warning
            if warning:
                task.warn(warning)

    def _write(self, draft: Draft) -> Path | None:
        live = self._task.live
        try:
            patch = exact_patch(live.workspace.root, draft, Draft(), dict(live.forms))
        except (AssayError, OSError):
            return None
        with suppress(OSError):
            return _write_private(make_private(cache_folder() / "unsaved") / self._name, patch)
        with suppress(OSError):
            return _write_private(Path(tempfile.gettempdir(), self._name), patch)
        return None


def _write_private(file: Path, text: str) -> Path:
    """Write atomically, and never through a symlink that another user has put there."""
    fresh = file.with_suffix(".new")
    try:
        with open(fresh, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            stream.write(text.encode("utf-8", "surrogateescape"))
        return fresh.replace(file)
    finally:
        _discard(fresh)


def _discard(file: Path | None) -> None:
    if file is not None:
        with suppress(OSError):
            file.unlink()
