"""Running a command between its setup and its teardown, from inside the sandbox.

The three share one sandbox, so the command finds what the setup built and reaches the servers that
it started. The supervisor starts this program in the command's place, and writes to its stdin the
order and then single bytes: `GO_ON`, `STOP` or `PAST_LIMIT`.

It adds these lines to the supervisor's report: `setup CODE` and `ran CODE` as those steps end,
after each of which it waits for a byte; `unstarted ERRNO`; `teardown CODE`; and `printed STEP HEX`.
Only the command writes to stdout, so no server's log is taken for a test's result, and the teardown
does not depend on a pipe that closes when Assay is killed.
"""

import marshal
import os
import signal
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from . import GO_ON, PAST_LIMIT, STOP, TEARDOWN_SECONDS, descendants

_CHUNK = 200
"""Bytes of output in one line of the report. A pipe keeps 512 together on every system."""
_ENDING_SECONDS = 2
_NOT_FOUND = 127


def main() -> None:
    order = marshal.load(sys.stdin.buffer)
    sys.path.append(order["libraries"])
    os._exit(_Steps(order).take())


class _Steps:
    def __init__(self, order: dict[str, Any]) -> None:
        self._order = order
        self._events: SimpleQueue[bytes | int] = SimpleQueue()
        """Bytes from the supervisor, and the exit status of the step that is running."""
        self._stopped = False
        self._readers: list[Thread] = []
        self._setup_prints_as = "setup"
        """It is `server` once the command has begun."""

    def take(self) -> int:
        order, code = self._order, 0
        if sys.platform != "win32":
            descendants.adopt_orphans()
        signal.signal(signal.SIGTERM, lambda *_: self._events.put(STOP))
        Thread(target=self._listen, daemon=True).start()
        if order["setup"]:
            code = self._step("setup")
            if not self._stopped:
                self._pause("setup", code)
        if not self._stopped and (code == 0 or order["setup_may_fail"]):
            self._setup_prints_as = "setup" if code else "server"
            code = self._step("run")
        self._pause("ran", code)
        if order["teardown"]:
            self._report("teardown", self._step("teardown"))
        _end_children()
        for reader in self._readers:
            reader.join(_ENDING_SECONDS)
        return code if 0 <= code <= 255 else 1

    def _listen(self) -> None:
        while byte := sys.stdin.buffer.read(1):
            self._events.put(byte)
        self._events.put(STOP)

    def _pause(self, kind: str, code: int) -> None:
        """Let Assay look at the files before the next step changes them."""
        self._report(kind, code)
        if not self._stopped:
            self._obey(self._events.get())

    def _obey(self, event: bytes | int) -> None:
        self._stopped |= event != GO_ON
        if event == PAST_LIMIT:
            # It may be the setup's server that has used too much.
            _end_children()

    def _step(self, name: str) -> int:
        """Run one step to its end. Only a setup leaves processes behind."""
        spared = _children()
        try:
            process = self._start(name)
        except OSError as error:
            if name == "run":
                self._report("unstarted", error.errno)
            else:
                self._printed(name, os.fsencode(f"{error}\n"))
            return _NOT_FOUND
        Thread(target=lambda: self._events.put(_wait(process)), daemon=True).start()
        deadline = time.monotonic() + TEARDOWN_SECONDS if name == "teardown" else None
        while not isinstance(event := self._next(deadline), int):
            if event is not None:
                self._obey(event)
            elif name == "teardown":
                self._printed(name, b"\nIt was stopped after %d s.\n" % TEARDOWN_SECONDS)
            if event == STOP and name != "run" and self._order["teardown"]:
                # A server would go on with a request such as CREATE DATABASE, behind the teardown.
                deadline = deadline or time.monotonic() + _ENDING_SECONDS
            else:
                _end(process, spared)
                deadline = None
        if name != "setup":
            _end(process, spared)
        return event

    def _next(self, deadline: float | None) -> bytes | int | None:
        try:
            return self._events.get(timeout=deadline and max(deadline - time.monotonic(), 0))
        except Empty:
            return None

    def _start(self, name: str) -> "subprocess.Popen[bytes]":
        order, is_run = self._order, name == "run"
        run, env, cwd = order[name], order["env"], order["run_in"] if is_run else "."
        if cwd != ".":
            env = {**env, "PWD": os.path.abspath(cwd)}
        if sys.platform == "win32" and not isinstance(run, str):
            run = descendants.on_path(run, env)
        process = subprocess.Popen(
            run,
            shell=isinstance(run, str),
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=1 if is_run else subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        if process.stdout:
            pipe = os.dup(process.stdout.fileno())
            self._readers.append(Thread(target=self._read, args=(name, pipe), daemon=True))
            self._readers[-1].start()
        return process

    def _read(self, name: str, pipe: int) -> None:
        while data := os.read(pipe, 65536):
            self._printed(self._setup_prints_as if name == "setup" else name, data)

    def _printed(self, name: str, data: bytes) -> None:
        for start in range(0, len(data), _CHUNK):
            self._report("printed", f"{name} {data[start : start + _CHUNK].hex()}")

    def _report(self, kind: str, value: object) -> None:
        with suppress(OSError):
            os.write(self._order["reports"], f"\n{kind} {value}\n".encode())


def _wait(process: "subprocess.Popen[bytes]") -> int:
    if sys.platform == "win32":
        return process.wait()
    # Orphans are reaped too, or a teardown would wait for ever for its server to go.
    process.returncode = descendants.wait_for(process.pid)
    return process.returncode


def _children() -> set[int]:
    import psutil

    return {child.pid for child in psutil.Process().children()}


def _end(process: "subprocess.Popen[bytes]", spared: Collection[int]) -> None:
    _end_children(spared)
    if sys.platform != "win32":
        # Where orphans cannot be adopted, its group is all that leads to them.
        descendants.kill(-process.pid)


def _end_children(spared: Collection[int] = ()) -> None:
    import psutil

    deadline, found = time.monotonic() + _ENDING_SECONDS, True
    while found and time.monotonic() < deadline:
        found = False
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if child.pid not in spared and child.status() != psutil.STATUS_ZOMBIE:
                    found = True
                    for each in (*child.children(recursive=True), child):
                        with suppress(psutil.Error):
                            each.kill()
        time.sleep(0.002 * found)
