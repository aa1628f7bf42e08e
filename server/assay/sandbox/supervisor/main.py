"""Running one command, and seeing to it that no descendant is left.

The supervisor reads its order from stdin, and ends everything when the command exits or stdin
closes. The system closes that pipe however Assay dies, so this holds after `kill -9` too.

The command's output goes to stdout. stderr gets a line for each thing to report: `exit CODE`,
`errno NUMBER` if it could not start, `limit NAME`, `broken CAUSE` if it could not be confined, and
`local`, `remote` or `socket` with an address that was refused.

If the order has steps, the command is `steps.py`. It is then asked to stop, and has time for a
teardown before it is ended.

If the order `talks`, the rest of stdin goes to the command, and its stderr is reported as
`printed stderr HEX`.
"""

import _thread
import marshal
import os
import sys
import time

from . import GO_ON, MARK, PAST_LIMIT, STOP, TEARDOWN_SECONDS, descendants, watchdog

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
    from typing import Any, NoReturn

    from .relay import Relay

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
        code = _supervise(order, relay := _relay(order))
        if relay:
            relay.finish()
        _report("exit", code)
    except OSError as error:
        _report("errno", error.errno)
    os._exit(0)


def _report(kind: str, value: object) -> None:
    line = f"\n{kind} {value}".replace("\n", " ").lstrip()
    is_refusal = kind in ("local", "remote", "socket")
    if line not in _reported and not (is_refusal and len(_reported) > _MAX_REPORTS):
        _reported.add(line)
        _write(_reports, os.fsencode(f"\n{line}\n"))


def _write(pipe: int, data: bytes) -> None:
    """The reader may have been killed, and there is still a teardown to see through."""
    try:
        os.write(pipe, data)
    except OSError:
        return


def _relay(order: "Order") -> "Relay | None":
    if not order["talks"]:
        return None
    from .relay import Relay

    return Relay(lambda line: _write(_reports, line))


def _watch(
    order: "Order", stop: "Callable[[], None]", relay: "Relay | None"
) -> "Callable[[], None]":
    """Call `stop` when told to, or at a limit. Returns what a signal should call."""

    def when_told() -> None:
        if relay:
            relay.pass_input_on()
        else:
            os.read(0, 1)
        stop()

    def past_a_limit() -> None:
        _report("limit", watchdog.watch(*order["limits"]))
        stop()

    if relay:
        relay.start()
    _thread.start_new_thread(when_told, ())
    if order["limits"]:
        _thread.start_new_thread(past_a_limit, ())
    return stop


def _watch_steps(order: "Order", stop: "Callable[[], None]", pipe: int) -> "Callable[[], None]":
    """As `_watch`, but `steps.py` is first asked to stop, through `pipe`."""

    def ask_to_stop(reason: bytes = STOP) -> None:
        _write(pipe, reason)
        _thread.start_new_thread(stop_later, ())

    def stop_later() -> None:
        time.sleep(TEARDOWN_SECONDS + 5)
        stop()

    def when_told() -> None:
        while os.read(0, 1):
            _write(pipe, GO_ON)
        ask_to_stop()

    def past_a_limit() -> None:
        _report("limit", watchdog.watch(*order["limits"]))
        ask_to_stop(PAST_LIMIT)
        # The teardown may run the same code. First the memory must have been given back.
        time.sleep(1)
        watchdog.watch_afresh(*order["limits"])
        stop()

    reports = 2 if sys.platform == "win32" else _reports
    more = {"env": order["env"], "libraries": order["libraries"], "reports": reports}
    _write(pipe, marshal.dumps(order["steps"] | more))
    _thread.start_new_thread(when_told, ())
    if order["limits"]:
        _thread.start_new_thread(past_a_limit, ())
    return ask_to_stop


if sys.platform == "win32":

    def _supervise(order: "Order", relay: "Relay | None") -> int:
        import subprocess

        descendants.join_job()
        run, env = order["run"], order["env"]
        os.chdir(order["cwd"])
        if order["steps"]:
            reading, writing = os.pipe()
            process = subprocess.Popen(run, env=env, stdin=reading, stdout=1, stderr=2)
            os.close(reading)
            _watch_steps(order, process.kill, writing)
            return process.wait()
        if not isinstance(run, str):
            run = descendants.on_path(run, env)
        stdin, stderr = (relay.stdin, relay.stderr) if relay else (subprocess.DEVNULL, 1)
        process = subprocess.Popen(
            run, shell=isinstance(run, str), env=env, stdin=stdin, stdout=1, stderr=stderr
        )
        _watch(order, process.kill, relay)
        return process.wait()

else:

    def _supervise(order: "Order", relay: "Relay | None") -> int:
        adopts = descendants.adopt_orphans()
        confine = _confinement(order)
        pipe = os.pipe() if order["steps"] else None
        if not (child := os.fork()):
            _become_command(order, confine, pipe, relay)

        def stop() -> None:
            # The command may have left the group that it started in.
            descendants.kill(-child, child)

        if pipe:
            os.close(pipe[0])
        on_signal = _watch_steps(order, stop, pipe[1]) if pipe else _watch(order, stop, relay)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: on_signal())
        code = descendants.wait_for(child)
        descendants.kill(-child)
        if not adopts:
            descendants.end_marked(order["env"][MARK])
        descendants.end_children()
        return code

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

    def _become_command(
        order: "Order",
        confine: "Callable[[], None]",
        pipe: tuple[int, int] | None,
        relay: "Relay | None",
    ) -> "NoReturn":
        run, env = order["run"], order["env"]
        words = ("/bin/sh", "-c", run) if isinstance(run, str) else run
        try:
            os.setpgid(0, 0)
            os.dup2(pipe[0] if pipe else os.open(os.devnull, os.O_RDONLY), 0)
            if pipe:
                os.close(pipe[1])
                os.set_inheritable(_reports, True)
            if relay:
                os.dup2(relay.stdin, 0)
            os.dup2(relay.stderr if relay else 1, 2)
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
