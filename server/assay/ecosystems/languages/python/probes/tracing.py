"""In a traced run, records which tests reach the marks in the project's modules.

A mark's first hit is written at once, since a child process may be killed. Marked code is never
saved as bytecode. Needs Python 3.8.
"""

import ast
import builtins
import functools
import json
import os
import re
import subprocess
import sys
import time
import zlib
from importlib.machinery import SourceFileLoader
from typing import Any

from .marking import REPORT, SEEN, Marker
from .report import FOLDER, WATCHED

_TEST = "ASSAY_TRACED_TEST"
_FOREIGN = re.compile(r"[/\\](?:site|dist)-packages[/\\]")
_SHUTS_OUT_PROBES = re.compile(r"python[\d.]*(?:\.exe)? (?:-\w+ )*-\w*[IES]|PYTHONPATH=|env -i")
_MARKS_IN_A_FILE = 1 << 20
_SECONDS_FOR_OTHER_FILES = 0.05
_COMPILE = compile


class Tracer:
    current = None  # type: Tracer | None

    def __init__(self) -> None:
        paths = json.loads((FOLDER.parent / "traced.json").read_text())
        self._wanted = tuple(os.sep + os.path.normpath(path) for path in paths)
        self._test, self._began = os.environ.get(_TEST, ""), 0.0
        # A test's child process is not worth the time that marking every module takes.
        self._is_child = _TEST in os.environ
        self._others = (os.path.dirname(os.__file__), str(FOLDER))  # noqa: PTH120
        self._audits = False
        is_unlimited = "ASSAY_TRACE_EVERY_FUNCTION" in os.environ
        self._seconds_left = float("inf") if is_unlimited else _SECONDS_FOR_OTHER_FILES
        self._ever = set()  # type: set[int]
        self.seen = set()  # type: set[int]
        """The marks that the current test has reached."""
        self._file = str(FOLDER.parent / "coverage" / "python-")
        # Bound now, because tests replace such things with mocks.
        self._calls = os.open, os.write, os.close, os.getpid, json.JSONEncoder().encode
        self._clock, self._real_path = time.perf_counter, os.path.realpath

    def report(self, mark: int) -> bool:
        self.seen.add(mark)
        if mark not in self._ever:
            self._ever.add(mark)
            self._write(test=self._test, ran=[mark])
        return True

    def switch(self, test: str) -> str:
        """From now on code runs for `test`, or for none if it is empty. Returns the last one."""
        last, now, ran = self._test, self._clock(), list(self.seen)
        self.seen.difference_update(ran)
        self._write(test=last, ran=ran, seconds=now - self._began)
        self._test, self._began = test, now
        if test:
            os.environ[_TEST] = ascii(test)[1:-1][:1000]
        else:
            os.environ.pop(_TEST, None)
        return last

    def code_of(self, loader: Any, name: str) -> Any:
        """The module's marked code, or None if it is to be loaded as usual."""
        path = loader.get_filename(name)
        has_own_way = type(loader).source_to_code is not SourceFileLoader.source_to_code
        if has_own_way or path.startswith(self._others) or _FOREIGN.search(path):
            return None
        real = self._real_path(path)
        by_line = real.endswith(self._wanted)
        if not by_line and (self._is_child or self._seconds_left <= 0):
            return None
        began = self._clock()
        code = self.marked(loader.get_data(path), path, by_line)
        self._seconds_left -= 0 if by_line else self._clock() - began
        if self._seconds_left <= 0:
            self._write(partial=True)
        return code

    def marked(self, source: bytes, path: str, by_line: bool = True) -> Any:
        real = self._real_path(path)
        first = zlib.crc32(ascii(real).encode()) * _MARKS_IN_A_FILE
        tree, marker = ast.parse(source, path), Marker(source, first, by_line)
        marker.mark(tree.body)
        self._write(file=real, first=first, spans=marker.spans, by_line=by_line)
        return _COMPILE(tree, path, "exec", dont_inherit=True)

    def follow_script(self, script: str) -> None:
        """Python compiles a script without a loader, but raises an audit event just before."""
        if not self.changed(script) or sys.implementation.name != "cpython":
            self.note_unmarked(script)
            return

        def run_instead(event: str, arguments: "tuple[Any, ...]") -> None:
            if event == "cpython.run_file":
                path, main = arguments[0], vars(sys.modules["__main__"])
                loader = SourceFileLoader("__main__", path)
                main.update(__file__=path, __cached__=None, __loader__=loader)
                exec(self.marked(loader.get_data(path), path), main)
                raise SystemExit

        # Otherwise the project's own coverage or debugger would be off inside the hook.
        vars(run_instead)["__cantrace__"] = True
        sys.addaudithook(run_instead)

    def note_unmarked(self, file: object) -> None:
        """Changed code that runs without marks, as under `exec`, may run any of its lines."""
        if path := self.changed(file):
            self._write(unmarked=path, test=self._test)

    def note_compiled(self, file: object) -> None:
        """Only an audit hook shows whether it is run too, and that slows every call of `id`."""
        if self.changed(file) and not self._audits:
            self._audits = True
            sys.addaudithook(self._audit)

    def _audit(self, event: str, arguments: "tuple[Any, ...]") -> None:
        if event == "exec" and SEEN not in getattr(arguments[0], "co_names", [SEEN]):
            self.note_unmarked(arguments[0].co_filename)

    def changed(self, file: object) -> "str | None":
        path = os.fsdecode(file) if isinstance(file, (str, bytes, os.PathLike)) else ""
        real = self._real_path(path) if path.endswith(".py") else ""
        return real if real.endswith(self._wanted) else None

    def for_child(self, command: Any, env: Any) -> Any:
        """An environment that takes the tracer along, even if the child is given its own."""
        words = command if isinstance(command, (list, tuple)) else [command]
        if _SHUTS_OUT_PROBES.search(" ".join(map(str, words))):
            self._write(blind=True, test=self._test)
        given = os.environ if env is None else env
        search = str(given.get("PYTHONPATH", ""))
        if str(FOLDER) in search:
            return env
        ours = {key: os.environ[key] for key in (_TEST, WATCHED) if key in os.environ}
        return {**given, **ours, "PYTHONPATH": os.pathsep.join(filter(None, [str(FOLDER), search]))}

    def _write(self, **record: object) -> None:
        # No descriptor is held, since the code under test may close them all.
        open_, write, close, pid, encode = self._calls
        file = open_(self._file + str(pid()), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        write(file, encode(record).encode() + b"\n")
        close(file)


def install() -> None:
    tracer = Tracer.current = Tracer()
    load, start = SourceFileLoader.get_code, subprocess.Popen.__init__

    def get_code(loader: Any, fullname: str) -> Any:
        return tracer.code_of(loader, fullname) or load(loader, fullname)

    @functools.wraps(_COMPILE)
    def compile_(source: Any, filename: Any, *rest: Any, **options: Any) -> Any:
        if tracer.changed(filename) and sys._getframe(1).f_globals.get("__name__") == "runpy":
            return tracer.marked(source, filename)
        made = _COMPILE(source, filename, *rest, **options)
        if not isinstance(made, ast.AST):
            tracer.note_compiled(filename)
        return made

    @functools.wraps(start)
    def start_child(process: Any, args: Any, *rest: Any, **options: Any) -> None:
        env = tracer.for_child(args, options.get("env"))
        start(process, args, *rest, **(options if env is None else {**options, "env": env}))

    vars(builtins).update({SEEN: tracer.seen, REPORT: tracer.report, "compile": compile_})
    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
    subprocess.Popen.__init__ = start_child  # type: ignore[assignment,method-assign]
    tracer.follow_script(sys.argv[0] if sys.argv else "")
