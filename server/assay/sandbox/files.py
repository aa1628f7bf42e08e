"""Reading, writing and removing files where a command may have left links, pipes or locks."""

import json
import os
import shutil
import stat
import sys
import time
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from assay.limits import MAX_FILE_BYTES
from assay.workspace.content import UnreadableError, decode, read_bytes
from assay.workspace.snapshot import Content

Stamp = tuple[int, int, int]

_SECOND = 10**9


def stamp(found: os.stat_result) -> Stamp:
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


def read_regular(file: Path) -> bytes | None:
    """None for what is missing, too large, or not a plain file."""
    with suppress(OSError):
        found = file.lstat()
        if stat.S_ISREG(found.st_mode) and found.st_size <= MAX_FILE_BYTES:
            return file.read_bytes()
    return None


def file_text(file: Path) -> str:
    """A script or a manifest, however it was saved. Empty if it cannot be read as text."""
    with suppress(UnreadableError, ValueError):
        return decode(read_bytes(file, file.name) or b"", file.name)[0].replace("\r\n", "\n")
    return ""


def setting(file: Path, *keys: str) -> Any:
    """What a JSON or TOML file holds under `keys`. None if it does not, or is broken."""
    try:
        value = (json.loads if file.suffix == ".json" else tomllib.loads)(file_text(file))
        for key in keys:
            value = value[key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return value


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
    """As `remove`, for what does no harm if it stays."""
    with suppress(OSError):
        remove(path)


def is_link(found: os.stat_result) -> bool:
    """A symlink, or a Windows junction, which is how npm links workspaces there."""
    junction = 0xA0000003
    return stat.S_ISLNK(found.st_mode) or getattr(found, "st_reparse_tag", 0) == junction


def is_folder(found: os.stat_result) -> bool:
    return stat.S_ISDIR(found.st_mode) and not is_link(found)


def later_than(*times: int) -> int:
    """Now, or else the first whole second after all of `times`, in nanoseconds.

    Caches that go by size and whole seconds would otherwise miss a quick edit.
    """
    return max([time.time_ns(), *((each // _SECOND + 1) * _SECOND for each in times)])


def modified(file: Path | str) -> int:
    try:
        return os.lstat(file).st_mtime_ns
    except OSError:
        return 0


def write_file(file: Path, content: Content, mtime: int) -> None:
    """Create `file`, which must not exist: writing through a link could reach the original."""
    with file.open("xb") as stream:
        stream.write(content.data)
    os.utime(file, ns=(mtime, mtime))
    file.chmod(content.mode)
