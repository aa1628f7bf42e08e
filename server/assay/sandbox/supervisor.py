"""A script that runs one command and sees to it that no descendant is left.

It reads its order from stdin, and ends everything when the command exits or stdin closes. The
system closes that pipe however Assay dies, so this holds after `kill -9` too. The command's output
goes to stdout, and stderr gets one line: `exit CODE`, or `errno NUMBER` if it could not start.

Every check waits for this script to load, so it imports little, and nothing from Assay.
"""

import _thread
import marshal
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
else:
    # `signal` adds only enums, whose import takes as long as starting Python.
    import _signal as signal

MARK = "_ISOLATED_RUN"
"""A variable that tells a run's descendants from other processes, whoever their parent is now."""

_PATIENCE = 5
"""Seconds to spend on processes that cannot be ended, such as those of another user."""
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446


def end_marked(mark: str) -> None:
    """End the processes that carry `mark`, and their descendants."""
    from contextlib import suppress

    import psutil

    deadline = time.monotonic() + _PATIENCE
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


def landlock_version() -> int:
    """Less than 1 where the kernel has no Landlock, or a container hides it."""
    return _syscall(_CREATE_RULESET, 0, 0, 1)


def _syscall(*arguments: int | bytes) -> int:
    import ctypes

    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    return int(ctypes.CDLL(None).syscall(*words))


if sys.platform == "linux":

    def _deny_writes(denied: tuple[str, ...], allowed: tuple[str, ...]) -> None:
        """Landlock has no rule that denies, so allow all that lies beside the way to `denied`."""
        import ctypes
        import stat
        import struct

        # Writing and, from version 3, truncating. Then removing, making and moving entries.
        on_files = 0x2 | (0x4000 if landlock_version() >= 3 else 0)
        on_folders = on_files | 0x3FF0
        ruleset = _syscall(_CREATE_RULESET, struct.pack("Q", on_folders), 8, 0)
        above = {path[:at] or "/" for path in denied for at, c in enumerate(path) if c == "/"}
        # By identity, since a rule on another mount of one of these would open it too.
        closed = {os.stat(path)[1:3] for path in (*above, *denied)}  # noqa: PTH116
        beside = [
            entry.path
            for folder in above
            if os.access(folder, os.R_OK)
            for entry in os.scandir(folder)
        ]
        for path in (*beside, *allowed):
            try:
                handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
                found = os.fstat(handle)
            except OSError:
                continue
            if found[1:3] not in closed:
                rights = on_folders if stat.S_ISDIR(found.st_mode) else on_files
                _syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, handle), 0)
            os.close(handle)
        no_new_privileges = 38
        ctypes.CDLL(None).prctl(no_new_privileges, 1, 0, 0, 0)
        if _syscall(_RESTRICT_SELF, ruleset, 0):
            sys.exit("Landlock refused its rules. Setting `isolation` to `unprotected` skips them")


def _when_told(stop: "Callable[[], None]") -> None:
    os.read(0, 1)
    stop()


if sys.platform == "win32":

    def _keep(run: tuple[str, ...] | str, env: dict[str, str]) -> int:
        import shutil
        import subprocess

        _join_job()
        if not isinstance(run, str):
            # Windows would search this script's PATH, and for `.exe` files only.
            run = (shutil.which(run[0], path=env.get("PATH")) or run[0], *run[1:])
        process = subprocess.Popen(
            run, shell=isinstance(run, str), env=env, stdin=subprocess.DEVNULL, stdout=1, stderr=1
        )
        _thread.start_new_thread(_when_told, (process.kill,))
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

    def _keep(run: tuple[str, ...] | str, env: dict[str, str]) -> int:
        adopts = _adopt_orphans()
        words = ("/bin/sh", "-c", run) if isinstance(run, str) else run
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
        # The command may have left the group that it started in.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: _kill(-child, child))
        _thread.start_new_thread(_when_told, (lambda: _kill(-child, child),))
        ended = status = 0
        while ended != child:
            ended, status = os.wait()
        _kill(-child)
        if not adopts:
            end_marked(env[MARK])
        deadline = time.monotonic() + _PATIENCE
        while _has_children() and time.monotonic() < deadline:
            _kill(*_children())
            time.sleep(0.001)
        code = os.waitstatus_to_exitcode(status)
        return code if code >= 0 else 128 - code

    def _adopt_orphans() -> bool:
        """Become the parent of every descendant that loses its own. Only Linux can."""
        if sys.platform == "linux":
            import ctypes

            set_child_subreaper = 36
            return not ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)
        return False

    def _children() -> list[int]:
        """psutil is slow to import, so it is only for a kernel that does not list them."""
        try:
            with open(f"/proc/self/task/{os.getpid()}/children", "rb") as listing:  # noqa: PTH123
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

    def _kill(*targets: int) -> None:
        for target in targets:
            try:
                os.kill(target, signal.SIGKILL)
            except (ProcessLookupError, PermissionError):
                continue


def _main() -> None:
    try:
        run, cwd, env, libraries, landlock = marshal.load(sys.stdin.buffer)
    except EOFError:
        return
    sys.path.append(libraries)
    if sys.platform == "linux" and landlock:
        _deny_writes(*landlock)
    try:
        os.chdir(cwd)
        report = f"exit {_keep(run, env)}"
    except OSError as error:
        report = f"errno {error.errno}"
    os.write(2, f"\n{report}".encode())
    os._exit(0)


if __name__ == "__main__":
    _main()
