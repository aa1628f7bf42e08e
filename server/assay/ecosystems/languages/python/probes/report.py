"""The file that one run of a test runner reports to, one JSON record a line."""

import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent.parent
WATCHED = "ASSAY_WATCHED"


def tracer() -> Any:
    """The tracer, if this run is traced."""
    module = sys.modules.get("_assay_probes.tracing")
    return module and module.Tracer.current


class Selection:
    """The tests that a narrowed check asks for. It is false if the check asks for all."""

    def __init__(self, runner: str) -> None:
        self.names = json.loads((FOLDER.parent / "selection.json").read_text()).get(runner, [])
        self._parts = {_parts(name) for name in self.names}

    def __bool__(self) -> bool:
        return bool(self.names)

    def has(self, *spellings: str) -> bool:
        """Whether a selected name matches consecutive whole parts of any form of a test's id."""
        return () in self._parts or any(
            parts[start:end] in self._parts
            for parts in map(_parts, spellings)
            for end in range(len(parts) + 1)
            for start in range(end)
        )


def _parts(name: str) -> "tuple[str, ...]":
    name, bracket, parameters = name.partition("[")
    return tuple(filter(None, [*re.split(r"::|[./\\]", name), bracket + parameters]))


class Report:
    """While one is open, runners that the tests themselves start are not watched."""

    current = None  # type: Report | None

    @staticmethod
    def nested() -> bool:
        return Report.current is not None or os.environ.get(WATCHED) == FOLDER.parent.name

    def __init__(self, runner: str) -> None:
        Report.current = self
        os.environ[WATCHED] = FOLDER.parent.name
        if os.environ.get("PYTHONUNBUFFERED") == "assay":
            # It would hide a missing flush in a program under test, and reorder its output.
            del os.environ["PYTHONUNBUFFERED"]
        self._process = os.getpid()
        # Bound now, because tests replace such things with mocks.
        self._write, self._encode, self._pid = os.write, json.JSONEncoder().encode, os.getpid
        self._file, _ = tempfile.mkstemp(".jsonl", runner + "-", str(FOLDER.parent / "reports"))
        self._search = os.environ.get("PYTHONPATH", "")
        rest = [entry for entry in self._search.split(os.pathsep) if Path(entry) != FOLDER]
        if tracer() is not None:
            return
        if any(rest):
            os.environ["PYTHONPATH"] = os.pathsep.join(rest)
        else:
            os.environ.pop("PYTHONPATH", None)

    def add(self, **record: object) -> None:
        # A forked child's results reach the parent's hooks too.
        if self._pid() == self._process:
            self._write(self._file, self._encode(record).encode() + b"\n")

    def close(self, finished: bool) -> None:
        self.add(finished=finished)
        os.close(self._file)
        Report.current = None
        os.environ.pop(WATCHED, None)
        if self._search:
            os.environ["PYTHONPATH"] = self._search
