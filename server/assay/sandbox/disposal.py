"""Temporary folders, and removing what commands and killed processes leave behind."""

import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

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


class Temporary:
    """A private folder, locked while its maker lives, so that `sweep` can tell an orphan."""

    def __init__(self, parent: Path) -> None:
        from filelock import FileLock

        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        # The lock takes its real name only when it is held.
        self._lock = FileLock(self.path / "new", thread_local=False)
        self._lock.acquire()
        (self.path / "new").rename(self.path / "lock")

    def discard(self) -> None:
        with suppress(OSError):
            remove(self.path)
        self._lock.release()


def _is_own(found: os.stat_result) -> bool:
    return sys.platform == "win32" or found.st_uid == os.getuid()


def sweep(parent: Path) -> None:
    """Remove the temporary folders of processes that were killed."""
    from filelock import FileLock

    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            found, lock = folder.lstat(), folder / "lock"
            if is_folder(found) and _is_own(found) and lock.exists():
                with FileLock(lock, blocking=False):
                    remove(folder)
