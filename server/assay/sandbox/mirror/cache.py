"""The copies of workspaces in the cache folder: taking a free one, and pruning old ones."""

import asyncio
import itertools
import os
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock, FileLock, Timeout

from assay.core.errors import SetupError
from assay.sandbox.files import modified
from assay.system.folders import cache_folder, make_private, workspace_key
from assay.system.removal import remove
from assay.system.storage import StorageError, storage_error

_DAY = 24 * 60 * 60
_KEPT_PER_WORKSPACE = 2
_KEPT_IN_ALL = 16
_LIFETIME = 14 * _DAY
_SPARE_LIFETIME = 10 * 60
_MAX_BYTES, _MAX_SHARE_OF_DISK = 20 * 10**9, 0.1
_SMALL_FILES, _SMALL_BYTES = 10_000, 300 * 10**6
_POLL_SECONDS = 0.02
_FIRST_LASTING = 100
"""Lasting runs take slots from this number on, so that no check waits for them."""


class Size(NamedTuple):
    files: int
    bytes: int

    @property
    def is_small(self) -> bool:
        """Whether a second copy costs less than waiting for the first."""
        return self.files <= _SMALL_FILES and self.bytes <= _SMALL_BYTES


def mirrors_folder() -> Path:
    return (cache_folder() / "mirrors").resolve()


def cannot_copy(error: OSError) -> SetupError:
    cause = storage_error(cache_folder() / "mirrors", error)
    return StorageError(f"The workspace could not be copied for the checks. {cause}")


@asynccontextmanager
async def free_slot(root: Path, *, lasting: bool = False) -> AsyncIterator[Path]:
    """A folder for one copy, held meanwhile. The runs of a large workspace share one, in turn."""
    try:
        while not (taken := _take(root, lasting)):  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
    except OSError as error:
        raise cannot_copy(error) from error
    slot, lock = taken
    try:
        yield slot
    finally:
        lock.release()


def is_large(root: Path) -> bool:
    size = _size(_slot(root, 0))
    return size is not None and not size.is_small


def note_size(slot: Path, size: Size) -> None:
    if size != _size(slot):
        (slot / "size").write_text(f"{size.files} {size.bytes}")


def prune() -> None:
    """Remove idle copies that are old, surplus, or of a workspace that is gone.

    The least recently used go too, as far as the rest would take too much of the disk.
    """
    now, slots = time.time(), filter(Path.is_dir, mirrors_folder().glob("*-*"))
    idle_times = [(now - modified(slot / "workspace") / 10**9, slot) for slot in slots]
    room = min(_MAX_BYTES, _MAX_SHARE_OF_DISK * shutil.disk_usage(mirrors_folder()).total)
    for rank, (idle, slot) in enumerate(sorted(idle_times)):
        with suppress(OSError, ValueError):
            room -= (_size(slot) or Size(0, 0)).bytes
            spare = int(slot.name.partition("-")[2]) >= _KEPT_PER_WORKSPACE or rank >= _KEPT_IN_ALL
            expired = idle > (_SPARE_LIFETIME if spare else _LIFETIME) or room < 0
            if expired or not Path(os.fsdecode((slot / "workspace").read_bytes())).is_dir():
                with _lock(slot):
                    remove(slot)


def _take(root: Path, lasting: bool) -> tuple[Path, BaseFileLock] | None:
    make_private(mirrors_folder())
    for number in itertools.count(_FIRST_LASTING if lasting else 0):
        lock = _lock(slot := _slot(root, number))
        with suppress(Timeout):
            lock.acquire()
            (make_private(slot) / "workspace").write_bytes(os.fsencode(root))
            return slot, lock
        if not (lasting or ((size := _size(_slot(root, 0))) and size.is_small)):
            break
    return None


def _slot(root: Path, number: int) -> Path:
    return mirrors_folder() / f"{workspace_key(root)}-{number}"


def _size(slot: Path) -> Size | None:
    """None until the first copying has ended."""
    try:
        return Size(*map(int, (slot / "size").read_text().split()))
    except (OSError, ValueError, TypeError):
        return None


def _lock(slot: Path) -> BaseFileLock:
    """Taking it raises Timeout, an OSError, if another run has it."""
    # Lock files cannot be deleted safely, so workspaces share a bounded set of them. Sharing one
    # only makes a run wait, or sends it to its next slot.
    key, _, number = slot.name.partition("-")
    return FileLock(slot.parent / f"{key[:3]}.{number}.lock", thread_local=False, blocking=False)
