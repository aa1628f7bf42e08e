"""In a traced run, records which tests reach the marks in the project's modules.

A mark's first hit is written at once, since a child process may be killed. Marked code is never
saved as bytecode. Needs Python 3.8.
"""

import ast
import builtins
import json
import os
import re
import sys
import time
import zlib
from importlib.machinery import SourceFileLoader
from typing import Any

from .marking import NAME, Marker
from .report import FOLDER, WATCHED

_TEST = "ASSAY_TRACED_TEST"
_FOREIGN = re.compile(r"[/\\](?:site|dist)-packages[/\\]")
_SHUTS_OUT_PROBES = re.compile(r"python[\d.]*(?:\.exe)? (?:-\w+ )*-\w*[IES]|PYTHONPATH=|env -i")
_MARKS_IN_A_FILE = 1 << 20


class Tracer(dict):  # type: ignore[type-arg]
    """The marks that the current test has reached."""

    current = None  # type: Tracer | None

    def __init__(self) -> None:
        paths = json.loads((FOLDER.parent / "traced.json").read_text())
        self._wanted = tuple(os.sep + os.path.normpath(path) for path in paths)
        self._test, self._began = os.environ.get(_TEST, ""), 0.0
        # A test's child process is not worth the time that marking every module takes.
        self._is_child = _TEST in os.environ
        self._others = (os.path.dirname(os.__file__), str(FOLDER))  # noqa: PTH120
        self._ever = set()  # type: set[int]
        self._marked = {}  # type: dict[int, object]
        self._file = str(FOLDER.parent / "coverage" / "python-")
        # Bound now, because tests replace such things with mocks.
        self._calls = os.open, os.write, os.close, os.getpid, json.JSONEncoder().encode
        self._clock, self._real_path = time.perf_counter, os.path.realpath

    def __missing__(self, mark: int) -> None:
        self[mark] = None
        if mark not in self._ever:
            self._ever.add(mark)
            self._write(test=self._test, ran=[mark])

    def switch(self, test: str) -> str:
        """From now on code runs for `test`, or for none if it is empty. Returns the last one."""
        last, now, ran = self._test, self._clock(), list(self)
        self.clear()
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
        if self._is_child and not by_line:
            return None
        source, first = loader.get_data(path), zlib.crc32(ascii(real).encode()) * _MARKS_IN_A_FILE
        tree, marker = ast.parse(source, path), Marker(source, first, by_line)
        marker.mark(tree.body)
        code = compile(tree, path, "exec", dont_inherit=True)
        self._write(file=real, first=first, spans=marker.spans, by_line=by_line)
        self._marked[id(code)] = code
        return code

    def heard(self, event: str, arguments: "tuple[Any, ...]") -> None:
        """Notices changed code that runs without marks, as a script does."""
        if event == "exec":
            code = arguments[0]
            path = getattr(code, "co_filename", "<")
            is_unmarked = self._marked.pop(id(code), None) is None and not path.startswith("<")
            is_project = is_unmarked and not path.startswith(self._others)
            if is_project and self._real_path(path).endswith(self._wanted):
                self._write(unmarked=self._real_path(path), test=self._test)
        elif event == "subprocess.Popen":
            self._follow(arguments[1], arguments[3])
        elif event == "os.system":
            self._follow(arguments[0], None)

    def _follow(self, command: Any, env: Any) -> None:
        """Take the tracer along into a child that is given an environment of its own."""
        words = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
        env = os.environ if env is None else env
        try:
            if _SHUTS_OUT_PROBES.search(" ".join(map(os.fsdecode, words))):
                self._write(blind=True)
            search = str(env.get("PYTHONPATH", ""))
            if str(FOLDER) not in search:
                env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(FOLDER), search]))
                env.update({key: os.environ[key] for key in (_TEST, WATCHED) if key in os.environ})
        except (TypeError, AttributeError):
            self._write(blind=True)

    def _write(self, **record: object) -> None:
        # No descriptor is held, since the code under test may close them all.
        open_, write, close, pid, encode = self._calls
        file = open_(self._file + str(pid()), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        write(file, encode(record).encode() + b"\n")
        close(file)


def install() -> None:
    tracer = Tracer.current = Tracer()
    usual = SourceFileLoader.get_code

    def get_code(loader: Any, fullname: str) -> Any:
        return tracer.code_of(loader, fullname) or usual(loader, fullname)

    setattr(builtins, NAME, tracer)
    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
    sys.addaudithook(tracer.heard)
