"""What is mounted where, on Linux."""

import os
from pathlib import Path


def mount_table() -> dict[Path, str]:
    """Each mount point, with its file system."""
    rows = (line.split(b" ") for line in Path("/proc/self/mounts").read_bytes().split(b"\n")[:-1])
    # The kernel writes white space in a path as octal escapes.
    return {
        Path(os.fsdecode(point.decode("unicode_escape").encode("latin-1"))): system.decode()
        for _, point, system, *_ in rows
    }


def system_at(folder: Path, table: dict[Path, str]) -> str:
    return next((table[each] for each in (folder, *folder.parents) if each in table), "")
