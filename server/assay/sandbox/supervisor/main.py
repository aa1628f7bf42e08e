"""Running one command, and seeing to it that no descendant is left.

The supervisor reads its order from stdin, and ends everything when the command exits or stdin
closes. The system closes that pipe however Assay dies, so this holds after `kill -9` too.

The command's output goes to stdout. stderr gets a line for each thing to report: `exit CODE`,
`errno NUMBER` if it could not start, `limit NAME`, `broken CAUSE` if it could not be confined, and
`local`, `remote` or `socket` with an address that was refused.
"""

import _thread
import marshal
import os
import sys

from . import MARK, descendants, watchdog

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
    from typing import Any, NoReturn

    Order = dict[str, Any]
    """What `process.py` sends."""
else:
    # `signal` adds only enums, whose import takes as long as starting Python.
    import _signal as signal

_MAX_REPORTS = 100
_reported: set[str] = set()
_reports = 2


def main() -> None:
    global _reports
    try:
        order = marshal.load(sys.stdin.buffer)
    except EOFError:
        return
    sys.path.append(order["libraries"])
    # The command's own stderr takes the place of this one before it starts.
    _reports = os.dup(2)
    try:
        _report("exit", _supervise(order))
    except OSError as error:
        _report("errno", error.errno)
    os._exit(0)


def _report(kind: str, value: object) -> None:
    line = f"\n{kind} {value}".replace("\n", " ").lstrip()
    is_refusal = kind in ("local", "remote", "socket")
    if line not in _reported and not (is_refusal and len(_reported) > _MAX_REPORTS):
        _reported.add(line)
        os.write(_reports, os.fsencode(f"\n{line}\n"))


def _watch(order: "Order", stop: "Callable[[], None]") -> None:
    def when_told() -> None:
        os.read(0, 1)
        stop()

    def past_a_limit() -> None:
        _report("limit", watchdog.watch(*order["limits"]))
        stop()

    _thread.start_new_thread(when_told, ())
    if order["limits"]:
        _thread.start_new_thread(past_a_limit, ())


if sys.platform == "win32":

    def _supervise(order: "Order") -> int:
        import shutil
        import subprocess

        descendants.join_job()
        run, env = order["run"], order["env"]
        os.chdir(order["cwd"])
        if not isinstance(run, str):
            # Windows would search this program's PATH, and for `.exe` files only.
            run = (shutil.which(run[0], path=env.get("PATH")) or run[0], *run[1:])
        process = subprocess.Popen(
            run, shell=isinstance(run, str), env=env, stdin=subprocess.DEVNULL, stdout=1, stderr=1
        )
        _watch(order, process.kill)
        return process.wait()

else:

    def _supervise(order: "Order") -> int:
        adopts = descendants.adopt_orphans()
        confine = _confinement(order)
        if not (child := os.fork()):
            _become_command(order, confine)

        def stop(*_: object) -> None:
            # The command may have left the group that it started in.
            descendants.kill(-child, child)

        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, stop)
        _watch(order, stop)
        ended = status = 0
        while ended != child:
            ended, status = os.wait()
        descendants.kill(-child)
        if not adopts:
            descendants.end_marked(order["env"][MARK])
        descendants.end_children()
        code = os.waitstatus_to_exitcode(status)
        return code if code >= 0 else 128 - code

    def _confinement(order: "Order") -> "Callable[[], None]":
        """Begin to hold the command's calls. Returns what its own process must do first."""
        if sys.platform == "linux":
            from . import linux

            try:
                return linux.prepare(order, _report)
            except OSError as error:
                _report("broken", f"seccomp: {error.strerror}")
                os._exit(0)
        return lambda: None

    def _become_command(order: "Order", confine: "Callable[[], None]") -> "NoReturn":
        run, env = order["run"], order["env"]
        words = ("/bin/sh", "-c", run) if isinstance(run, str) else run
        try:
            os.setpgid(0, 0)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(1, 2)
            for number in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            confine()
        except BaseException as error:
            _report("broken", error)
            os._exit(126)
        try:
            os.chdir(order["cwd"])
            _execute(words, env)
        except OSError as error:
            _report("errno", error.errno)
        finally:
            os._exit(126)

    def _execute(words: tuple[str, ...], env: dict[str, str]) -> None:
        """As `os.execvpe`, which imports a module that the command may not be allowed to read."""
        folders = [""] if "/" in words[0] else env.get("PATH", os.defpath).split(os.pathsep)
        programs = [os.path.join(folder, words[0]) for folder in folders]
        runnable = [each for each in programs if os.access(each, os.X_OK) and os.path.isfile(each)]
        os.execve(
            next(iter([*runnable, *filter(os.path.exists, programs)]), programs[0]), words, env
        )
