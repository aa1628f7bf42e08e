"""Reading and writing files where a command may have left links, pipes or locks."""

import json
import os
import stat
import sys
import time
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from assay.core.limits import MAX_FILE_BYTES
from assay.workspace.content import UnreadableError, decode, read_bytes
from assay.workspace.snapshot import Content

Stamp = tuple[int, int, int]

BINARY: int = getattr(os, "O_BINARY", 0)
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


def later_than(*times: int) -> int:
    """Now, or else the first whole second after all of `times`, in nanoseconds.

    Caches that go by size and whole seconds would otherwise miss a quick edit.
    """
    return max([time.time_ns(), *((each // _SECOND + 1) * _SECOND for each in times)])


def modified(file: os.PathLike[str] | str) -> int:
    try:
        return os.lstat(file).st_mtime_ns
    except OSError:
        return 0


def write_file(file: Path | str, content: Content, mtime: int) -> None:
    """Create `file`, which must not exist: writing through a link could reach the original."""
    target = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, 0o600)
    try:
        written = 0
        while written < len(content.data):
            written += os.write(target, content.data[written:])
    finally:
        os.close(target)
    os.utime(file, ns=(mtime, mtime))
    os.chmod(file, content.mode)  # noqa: PTH101


def link(path: Path, target: Path, *, to_folder: bool) -> None:
    try:
        path.symlink_to(target, to_folder)
    except OSError:
        if sys.platform == "win32" and to_folder:
            import _winapi

            # Symlinks need a privilege that junctions do not. A junction's target must exist.
            (path.parent / target).mkdir(parents=True, exist_ok=True)
            return _winapi.CreateJunction(os.path.normpath(path.parent / target), str(path))
        raise


def on_text(change: Callable[[str], str], data: bytes) -> bytes:
    """`data` with `change` applied, unless it is binary."""
    if b"\0" in data:
        return data
    return change(data.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")
