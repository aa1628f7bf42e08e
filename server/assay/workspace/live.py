"""What the user has: a file's editor buffer if it is open, else the file on disk."""

import asyncio
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from assay.core.errors import AssayError, SetupError
from assay.draft.draft import Draft, Texts
from assay.draft.lines import Lines, is_blank, split_lines, unified
from assay.workspace.content import UnreadableError, decode, load, read_bytes
from assay.workspace.listing import list_files
from assay.workspace.snapshot import Snapshots

_LARGE = 2000
_NOT_TEXT: Lines = ("\0",)
"""Stands for a file that can no longer be read. It matches no text, so its hunks go stale."""


class WorkspaceGoneError(SetupError):
    """The workspace's folder is no longer at its path."""


class Workspace:
    def __init__(self, root: Path, buffers: dict[Path, Lines] | None = None) -> None:
        """`buffers` is the editor's open text by real path, kept current by its owner."""
        self.root = root
        self.snapshots = Snapshots(root)
        self._buffers = {} if buffers is None else buffers
        self._listed: list[str] = []

    @property
    def is_gone(self) -> bool:
        return not os.path.isdir(self.root)  # noqa: PTH112 (it never raises)

    def require_present(self) -> None:
        if self.is_gone:
            raise WorkspaceGoneError(
                f"The workspace {self.root} is gone: it was renamed, moved or deleted, or its "
                "drive was unplugged. Its tasks and their hunks are kept. Open the folder where "
                "it is now, and resume the task there."
            )

    async def files(self, *, recent_will_do: bool = False) -> list[str]:
        """The files on disk that are not ignored.

        With `recent_will_do`, a large workspace returns its cached listing, since a new one is
        slow. The first cached listing may come from the scan that a baseline run made.
        """
        if recent_will_do:
            self._listed = self._listed or sorted(self.snapshots.scanner.latest)
            if len(self._listed) > _LARGE:
                return self._listed
        self._listed = await asyncio.to_thread(list_files, self.root)
        return self._listed

    def relative(self, file: Path) -> str | None:
        """The workspace's name for a real path, if it is one of the workspace's files."""
        if not file.is_relative_to(self.root):
            return None
        inside = file.relative_to(self.root)
        return None if ".git" in inside.parts else inside.as_posix()

    def buffer(self, path: str) -> Lines | None:
        file = self.root / path
        lines = self._buffers.get(file)
        # Visiting a proposed file opens an empty buffer for it, which does not make it exist.
        if lines is not None and is_blank(lines) and not file.exists():
            return None
        return lines

    def awaits_text(self, path: str) -> bool:
        """Whether a file is open, and empty both there and on disk, as a new one is."""
        lines = self.buffer(path)
        try:
            return lines is not None and is_blank(lines) and not (self.root / path).stat().st_size
        except OSError:
            return False

    def buffers(self) -> dict[str, Lines]:
        paths = (path for file in self._buffers if (path := self.relative(file)))
        return {path: lines for path in paths if (lines := self.buffer(path)) is not None}

    async def read(self, path: str) -> Lines | None:
        """Live text, or None if there is no such file. Raises UnreadableError."""
        lines = self.buffer(path)
        if lines is None:
            saved = await asyncio.to_thread(read_saved, self.root, path)
            lines = self._buffer_or(path, saved)
        return lines

    async def read_all(self, paths: Collection[str]) -> Texts:
        """The live text of files that have hunks, binary too, as it is when this returns."""
        saved: dict[str, Lines | None] = {}
        while closed := [p for p in paths if p not in saved and self.buffer(p) is None]:
            saved |= await asyncio.to_thread(self._read_saved, closed)
        return {path: self._buffer_or(path, saved.get(path)) for path in paths}

    async def as_on_disk(self, draft: Draft, written: Collection[str]) -> Draft:
        """`draft` with the line endings that its files have on disk. A buffer may show others.

        The files that are to be `written` must have been saved.
        """
        buffers = {p: lines for p in draft.texts if (lines := self.buffer(p)) is not None}
        saved = await asyncio.to_thread(self._read_saved, buffers)
        for path, lines in buffers.items():
            on_disk = saved[path] or ()
            same = unified(on_disk) == unified(lines) or (is_blank(lines) and is_blank(on_disk))
            if path in written and not same:
                raise AssayError(f"{path} has unsaved changes. Save it, then try again.")
            if path in draft.files:
                draft = draft.follow(path, {path: saved[path]})[0]
        return draft

    def held(self, paths: Iterable[str]) -> dict[str, Lines | None]:
        """The buffers of files that are about to change on disk, for `forget_buffers`."""
        return {path: self._buffers.get(self.root / path) for path in paths}

    def forget_buffers(self, held: Mapping[str, Lines | None]) -> None:
        """Drop the buffers in `held` so that the disk is read, except those edited since then."""
        for path, lines in held.items():
            if self._buffers.get(self.root / path) is lines:
                self._buffers.pop(self.root / path, None)

    def _buffer_or(self, path: str, saved: Lines | None) -> Lines | None:
        lines = self.buffer(path)
        return saved if lines is None else lines

    def _read_saved(self, paths: Collection[str]) -> dict[str, Lines | None]:
        texts: dict[str, Lines | None] = {}
        for path in paths:
            file = self.root / path
            try:
                # A symlink that has since appeared in the path could lead out of the workspace.
                texts[path] = load_saved(self.root, path) if file.resolve() == file else _NOT_TEXT
            except (UnreadableError, OSError, RuntimeError):
                texts[path] = _NOT_TEXT
        return texts


def load_saved(root: Path, path: str) -> Lines | None:
    """As `read_saved`, and for a binary file too."""
    data = read_bytes(root / path, path)
    return None if data is None else load(data)[0]


def read_saved(root: Path, path: str) -> Lines | None:
    data = read_bytes(root / path, path)
    return None if data is None else split_lines(decode(data, path)[0])
