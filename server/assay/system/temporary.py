"""Temporary folders that are removed even if Assay is killed, by a later process."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from assay.system.removal import discard, is_folder, remove

_PREFIX = "assay-tmp-"


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty private folder. A lock is held beside it, so that `sweep` can detect an orphan."""
    parent = parent or Path(tempfile.gettempdir()).resolve()
    _sweep_once(parent)
    outer = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with FileLock(outer / "lock", thread_local=False):
            # `sweep` skips folders without `in`, so create it only once the lock is held.
            (folder := outer / "in").mkdir()
            yield folder
    finally:
        discard(outer)


def sweep(parent: Path) -> None:
    """Remove the temporary folders of processes that were killed."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            found = folder.lstat()
            own = sys.platform == "win32" or found.st_uid == os.getuid()
            if is_folder(found) and own and (folder / "in").exists():
                with FileLock(folder / "lock", blocking=False):
                    remove(folder / "in")
                remove(folder)


_sweep_once = cache(sweep)
