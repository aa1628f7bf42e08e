"""The copies of workspaces in the cache folder: taking a free one, and pruning old ones."""

import itertools
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from assay.folders import cache_folder, make_private, workspace_key
from assay.sandbox.disposal import remove

if TYPE_CHECKING:
    from filelock import BaseFileLock

_DAY = 24 * 60 * 60
_KEPT_PER_WORKSPACE = 2
_KEPT_IN_ALL = 16
_LIFETIME = 14 * _DAY
_SPARE_LIFETIME = 10 * 60


def mirrors_folder() -> Path:
    return (cache_folder() / "mirrors").resolve()


class Slot:
    """A folder for one copy, held until `release`. Taking one never waits for another run."""

    def __init__(self, root: Path) -> None:
        mirrors = make_private(mirrors_folder())
        for number in itertools.count():
            self.path = mirrors / f"{workspace_key(root)}-{number}"
            if lock := _try_lock(self.path):
                self._lock = lock
                break
        try:
            make_private(self.path)
            (self.path / "workspace").write_bytes(os.fsencode(root))
        except OSError:
            self.release()
            raise

    def release(self) -> None:
        self._lock.release()


def prune() -> None:
    """Remove idle copies that are old, surplus, or of a workspace that is gone."""
    slots = [(_idle(slot), slot) for slot in mirrors_folder().glob("*-*") if slot.is_dir()]
    for rank, (idle, slot) in enumerate(sorted(slots)):
        with suppress(OSError, ValueError):
            spare = int(slot.name.partition("-")[2]) >= _KEPT_PER_WORKSPACE or rank >= _KEPT_IN_ALL
            expired = idle > (_SPARE_LIFETIME if spare else _LIFETIME)
            if (expired or not _workspace_exists(slot)) and (lock := _try_lock(slot)):
                try:
                    remove(slot)
                finally:
                    lock.release()


def _idle(slot: Path) -> float:
    try:
        return time.time() - (slot / "workspace").stat().st_mtime
    except OSError:
        return float("inf")


def _workspace_exists(slot: Path) -> bool:
    return Path(os.fsdecode((slot / "workspace").read_bytes())).is_dir()


def _try_lock(slot: Path) -> "BaseFileLock | None":
    from filelock import FileLock, Timeout

    # Lock files cannot be deleted safely, so workspaces share a bounded set of them. Sharing one
    # only sends a run to its next slot.
    key, _, number = slot.name.partition("-")
    lock = FileLock(slot.parent / f"{key[:3]}.{number}.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock
