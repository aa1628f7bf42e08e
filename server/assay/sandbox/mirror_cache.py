"""The copies of workspaces in the cache folder: taking a free one, and pruning old ones."""

import itertools
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from assay.folders import cache_folder, make_private, workspace_key
from assay.sandbox.files import modified, remove

_DAY = 24 * 60 * 60
_KEPT_PER_WORKSPACE = 2
_KEPT_IN_ALL = 16
_LIFETIME = 14 * _DAY
_SPARE_LIFETIME = 10 * 60


def mirrors_folder() -> Path:
    return (cache_folder() / "mirrors").resolve()


@contextmanager
def free_slot(root: Path) -> Iterator[Path]:
    """A folder for one copy, held meanwhile. Taking one never waits for another run."""
    mirrors = make_private(mirrors_folder())
    for number in itertools.count():
        slot = mirrors / f"{workspace_key(root)}-{number}"
        with suppress(Timeout), _lock(slot):
            (make_private(slot) / "workspace").write_bytes(os.fsencode(root))
            yield slot
            return


def prune() -> None:
    """Remove idle copies that are old, surplus, or of a workspace that is gone."""
    now, slots = time.time(), filter(Path.is_dir, mirrors_folder().glob("*-*"))
    idle_times = [(now - modified(slot / "workspace") / 10**9, slot) for slot in slots]
    for rank, (idle, slot) in enumerate(sorted(idle_times)):
        with suppress(OSError, ValueError):
            spare = int(slot.name.partition("-")[2]) >= _KEPT_PER_WORKSPACE or rank >= _KEPT_IN_ALL
            expired = idle > (_SPARE_LIFETIME if spare else _LIFETIME)
            if expired or not Path(os.fsdecode((slot / "workspace").read_bytes())).is_dir():
                with _lock(slot):
                    remove(slot)


def _lock(slot: Path) -> BaseFileLock:
    """Taking it raises Timeout, an OSError, if another run has it."""
    # Lock files cannot be deleted safely, so workspaces share a bounded set of them. Sharing one
    # only sends a run to its next slot.
    key, _, number = slot.name.partition("-")
    return FileLock(slot.parent / f"{key[:3]}.{number}.lock", thread_local=False, blocking=False)
