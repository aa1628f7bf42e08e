"""How much memory and disk a command may use."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from assay.config.sizes import parse_size
from assay.sandbox.policy.policy import Policy

_MEMORY_SHARE = 0.4
"""So that a draft and its baseline, both at their limit, leave some for the user."""
_DISK = 10 * 10**9
_DISK_SHARE = 0.5
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class Limits(NamedTuple):
    """The arguments of the supervisor's watchdog."""

    memory: int
    disk: int
    shared: int
    free: dict[str, int]


def limits_for(policy: Policy, folders: Iterable[Path]) -> Limits:
    """`folders` are those on disk that the command can fill. It blocks."""
    total, shared = _memory()
    disks = {folder.stat().st_dev: folder for folder in folders if folder.exists()}
    free = {str(folder): shutil.disk_usage(folder).free for folder in disks.values()}
    disk = min([_DISK, *(int(each * _DISK_SHARE) for each in free.values())])
    return Limits(
        parse_size(policy.memory) if policy.memory else int(total * _MEMORY_SHARE),
        parse_size(policy.disk) if policy.disk else disk,
        shared,
        free,
    )


def _memory() -> tuple[int, int]:
    """The total memory of the machine or container, and the shared memory (tmpfs) now in use."""
    import psutil

    machine = psutil.virtual_memory()
    totals = [machine.total]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            totals.append(int(Path(file).read_bytes()))
    return min(totals), getattr(machine, "shared", 0)
