"""Temporary folders, and removing what commands and killed processes leave behind."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "assay-draft-"


def remove(path: Path | str) -> None:
    """Remove a file or a tree, whatever permissions a command left in it. Links aren't followed."""
    path = Path(path)
    try:
        found = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return
    if is_folder(found):
        shutil.rmtree(path, ignore_errors=True)
        if os.path.lexists(path):
            path.chmod(0o700)
            for child in path.iterdir():
                remove(child)
            path.rmdir()
        return
    if os.name == "nt" and stat.S_ISREG(found.st_mode):
        path.chmod(0o600)
    path.unlink(missing_ok=True)


def is_link(found: os.stat_result) -> bool:
    """A symlink, or a Windows junction, which is how npm links workspaces there."""
    junction = 0xA0000003
    return stat.S_ISLNK(found.st_mode) or getattr(found, "st_reparse_tag", 0) == junction


def is_folder(found: os.stat_result) -> bool:
    return stat.S_ISDIR(found.st_mode) and not is_link(found)


@contextmanager
def temporary(parent: Path) -> Iterator[Path]:
    """A private folder, locked while its maker lives, so that `sweep` can tell an orphan."""
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    with FileLock(folder / "new", thread_local=False):
        # The lock takes its real name only when it is held.
        (folder / "new").rename(folder / "lock")
        try:
            yield folder
        finally:
            with suppress(OSError):
                remove(folder)


def sweep(parent: Path) -> None:
    """Remove the temporary folders of processes that were killed."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            found, lock = folder.lstat(), folder / "lock"
            own = sys.platform == "win32" or found.st_uid == os.getuid()
            if is_folder(found) and own and lock.exists():
                with FileLock(lock, blocking=False):
                    remove(folder)
