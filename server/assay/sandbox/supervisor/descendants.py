"""Ending every process that a command has started."""

import os
import sys
import time

from . import MARK

_TIMEOUT_SECONDS = 5
"""Seconds to spend on processes that cannot be ended, such as those of another user."""


def end_marked(mark: str) -> None:
    """End the processes that carry `mark`, and their descendants."""
    from contextlib import suppress

    import psutil

    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        found = []
        for process in psutil.process_iter():
            # On macOS, another user's process can give a SystemError.
            with suppress(psutil.Error, OSError, SystemError):
                if process.environ().get(MARK) == mark:
                    found += [process, *process.children(recursive=True)]
        if not found:
            return
        for process in found:
            with suppress(psutil.Error, SystemError):
                process.kill()
        time.sleep(0.005)


if sys.platform == "win32":

    def join_job() -> None:
        """Enter a job, which descendants inherit and which Windows ends when this script exits."""
        import ctypes
        import struct

        extended_limits, kill_on_close, flags_offset = 9, 0x2000, 16
        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        limits = ctypes.create_string_buffer(144 if sys.maxsize > 2**32 else 112)
        struct.pack_into("I", limits, flags_offset, kill_on_close)
        if not (
            kernel.SetInformationJobObject(job, extended_limits, limits, len(limits))
            and kernel.AssignProcessToJobObject(job, ctypes.c_void_p(-1))
        ):
            raise ctypes.WinError(ctypes.get_last_error())

    def on_path(words: tuple[str, ...], env: dict[str, str]) -> tuple[str, ...]:
        """Windows would search this program's PATH, and for `.exe` files only."""
        import shutil

        return (shutil.which(words[0], path=env.get("PATH")) or words[0], *words[1:])

else:

    def adopt_orphans() -> bool:
        """Become the parent of every descendant that loses its own. Only Linux can."""
        if sys.platform == "linux":
            from .libc import call

            set_child_subreaper = 36
            return not call("prctl", set_child_subreaper, 1, 0, 0, 0)
        return False

    def wait_for(child: int) -> int:
        """Its exit status as a shell gives it. Other children that end meanwhile are reaped."""
        ended = status = 0
        while ended != child:
            ended, status = os.wait()
        code = os.waitstatus_to_exitcode(status)
        return code if code >= 0 else 128 - code

    def end_children() -> None:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while _has_children() and time.monotonic() < deadline:
            kill(*_children())
            time.sleep(0.001)

    def _children() -> list[int]:
        """psutil is slow to import, so it is only for a kernel that does not list them."""
        try:
            with open(f"/proc/self/task/{os.getpid()}/children", "rb") as listing:
                return [int(each) for each in listing.read().split()]
        except OSError:
            import psutil

            return [each.pid for each in psutil.Process().children()]

    def _has_children() -> bool:
        """Whether any are left, once those that have ended are reaped."""
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return False
        return True

    def kill(*targets: int) -> None:
        for target in targets:
            try:
                os.kill(target, 9)
            except (ProcessLookupError, PermissionError):
                continue
