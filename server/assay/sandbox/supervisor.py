"""A script that runs one command and sees to it that no descendant is left.

It reads its order from stdin, and ends everything when the command exits or stdin closes. The
system closes that pipe however Assay dies, so this holds after `kill -9` too. The command's output
goes to stdout, and stderr gets one line: `exit CODE`, or `errno NUMBER` if it could not start.

Every check waits for this script to load, so it imports little, and nothing from Assay.
"""

import marshal
import os
import sys
import time

MARK = "_ISOLATED_RUN"
"""A variable that tells a run's descendants from other processes, whoever their parent is now."""

_PATIENCE = 5
"""Seconds to spend on processes that cannot be ended, such as those of another user."""


def end_marked(mark: str) -> None:
    """End the processes that carry `mark`, and their descendants."""
    from contextlib import suppress

    import psutil

    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(MARK) == mark:
                    found += [process, *process.children(recursive=True)]
        if not found:
            return
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.005)


if sys.platform == "win32":

    def _keep(arguments: list[str] | str, env: dict[str, str]) -> int:
        import shutil
        import subprocess
        import threading

        _join_job()
        if isinstance(arguments, list):
            # Windows would search this script's PATH, and for `.exe` files only.
            arguments[0] = shutil.which(arguments[0], path=env.get("PATH")) or arguments[0]
        process = subprocess.Popen(
            arguments,
            shell=isinstance(arguments, str),
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=1,
            stderr=1,
        )

        def stop_when_told() -> None:
            os.read(0, 1)
            process.kill()

        threading.Thread(target=stop_when_told, daemon=True).start()
        return process.wait()

    def _join_job() -> None:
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

else:

    def _keep(arguments: list[str] | str, env: dict[str, str]) -> int:
        import select
        import signal

        adopts = _adopt_orphans()
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        words = ["/bin/sh", "-c", arguments] if isinstance(arguments, str) else arguments
        os.environ["PATH"] = env.get("PATH", os.defpath)
        child = os.posix_spawnp(
            words[0],
            words,
            env,
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_DUP2, 1, 2),
            ],
            setpgroup=0,
            setsigmask=(),
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
        codes: dict[int, int] = {}
        while child not in codes:
            told = 0 in select.select([0, woken], [], [])[0]
            if told or set(os.read(woken, 4096)) != {signal.SIGCHLD}:
                break
            _reap(codes)
        _kill(-child)
        if adopts:
            _end_children()
        else:
            end_marked(env[MARK])
        return codes.get(child, 128 + signal.SIGKILL)

    def _adopt_orphans() -> bool:
        """Become the parent of every descendant that loses its own. Only Linux can."""
        if sys.platform == "linux":
            import ctypes

            set_child_subreaper = 36
            return not ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)
        return False

    def _reap(codes: dict[int, int]) -> bool:
        """Note the exit codes of ended children, as a shell gives them. Are any children left?"""
        while True:
            try:
                child, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if not child:
                return True
            code = os.waitstatus_to_exitcode(status)
            codes[child] = code if code >= 0 else 128 - code

    def _end_children() -> None:
        deadline = time.monotonic() + _PATIENCE
        while _reap({}) and time.monotonic() < deadline:
            for child in _children():
                _kill(child)
            time.sleep(0.001)

    def _children() -> list[int]:
        try:
            listing = os.open(f"/proc/self/task/{os.getpid()}/children", os.O_RDONLY)
        except OSError:
            import psutil

            return [child.pid for child in psutil.Process().children()]
        with os.fdopen(listing) as children:
            return [int(child) for child in children.read().split()]

    def _kill(target: int) -> None:
        import signal

        try:
            os.kill(target, signal.SIGKILL)
        except (ProcessLookupError, PermissionError):
            return


def _main() -> None:
    try:
        arguments, cwd, env, libraries = marshal.load(sys.stdin.buffer)
    except EOFError:
        return
    sys.path += libraries
    try:
        os.chdir(cwd)
        report = f"exit {_keep(arguments, env)}"
    except OSError as error:
        report = f"errno {error.errno}"
    os.write(2, f"\n{report}".encode())
    os._exit(0)


if __name__ == "__main__":
    _main()
