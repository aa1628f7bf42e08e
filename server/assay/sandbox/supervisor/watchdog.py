"""Stopping a command that uses too much memory or disk, or starts too many processes.

Control groups would do this exactly, but an ordinary user seldom has one to give. So the watchdog
polls, more often as usage nears a limit.
"""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    import psutil

MAX_PROCESSES = 4000
_FASTEST_GROWTH = 4 * 10**9
"""Bytes a second."""
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5
_RESERVE = 0.05
"""The share of the machine's memory that is left to the user, whatever the limits are."""


def watch(memory: int, disk: int, shared: int, free: dict[str, int]) -> str:
    """Returns the name of the first limit that is passed.

    At the start, files took `shared` bytes of memory, and each folder had that many bytes `free`.
    """
    # A quick command ends before psutil would have loaded.
    _pause(min(memory, disk))
    import psutil

    supervisor = psutil.Process()
    while True:
        processes = supervisor.children(recursive=True)
        if len(processes) > MAX_PROCESSES:
            return "processes"
        machine = psutil.virtual_memory()
        spare = int(machine.available - _RESERVE * machine.total)
        # Other programs fill the same memory and disks, so the command answers only for as much
        # as it has written, unless they are about to run out.
        written = _written([supervisor, *processes])
        in_files = max(getattr(machine, "shared", 0) - shared, 0)
        used = _held(processes, memory) + (min(in_files, written) if spare > 0 else in_files)
        if used > memory:
            return "memory"
        if spare <= 0 and used > 2 * _RESERVE * machine.total:
            return "machine"
        left = {folder: psutil.disk_usage(folder).free for folder in free}
        filled = max((free[folder] - left[folder] for folder in free), default=0)
        is_short = any(left[folder] < free[folder] / 4 for folder in free)
        if (filled if is_short else min(filled, written)) > disk:
            return "disk"
        _pause(min(memory - used, disk - min(filled, written), max(spare, 10**9)))


def watch_afresh(memory: int, disk: int, _: int, free: dict[str, int]) -> str:
    """As `watch`, without counting the files that have been written so far."""
    import psutil

    shared = getattr(psutil.virtual_memory(), "shared", 0)
    return watch(memory, disk, shared, {each: psutil.disk_usage(each).free for each in free})


def _pause(room: float) -> None:
    time.sleep(min(max(room / _FASTEST_GROWTH, _SHORTEST_PAUSE), _LONGEST_PAUSE))


def _held(processes: "list[psutil.Process]", limit: int) -> int:
    """The memory that the processes use.

    RSS is quick to read but counts shared pages once per process, so the slower, exact figure is
    read only when RSS is over `limit`.
    """
    resident = _total(processes, "memory_info", "rss")
    if resident <= limit:
        return resident
    return _total(processes, "memory_full_info", "pss", "uss") or resident


def _written(processes: "list[psutil.Process]") -> float:
    """Bytes, with those of children that have ended. macOS does not count them."""
    return _total(processes, "io_counters", "write_chars", "write_bytes") or float("inf")


def _total(processes: "Iterable[psutil.Process]", question: str, *fields: str) -> int:
    """The sum of the first of `fields` that this system has."""
    import psutil

    total = 0
    for process in processes:
        try:
            answer = getattr(process, question)()
        except (psutil.Error, OSError, AttributeError):
            continue
        total += next(getattr(answer, name) for name in fields if hasattr(answer, name))
    return total
