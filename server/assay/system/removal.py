"""Removing files and trees where a command may have left links or taken permissions away."""

import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path


def extended(path: Path | str) -> str:
    """An absolute path in the form that Windows takes even beyond 260 characters."""
    text = str(path)
    if sys.platform != "win32" or text.startswith("\\\\?\\"):
        return text
    return f"\\\\?\\UNC{text[1:]}" if text.startswith("\\\\") else f"\\\\?\\{text}"


def remove(path: Path | str) -> None:
    """Remove a file or a tree, whatever permissions a command left in it. Links aren't followed."""
    path = Path(extended(path))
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


def discard(path: Path | str) -> None:
    """Like `remove`, but ignore errors. Use it where a leftover does no harm."""
    with suppress(OSError):
        remove(path)


def is_link(found: os.stat_result) -> bool:
    """A symlink, or a Windows junction, which is how npm links workspaces there."""
    junction = 0xA0000003
    return stat.S_ISLNK(found.st_mode) or getattr(found, "st_reparse_tag", 0) == junction


def is_folder(found: os.stat_result) -> bool:
    return stat.S_ISDIR(found.st_mode) and not is_link(found)
