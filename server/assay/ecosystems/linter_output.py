"""What compilers and linters say about a line of a file."""

import re
from typing import NamedTuple

from assay.ecosystems.base.lines import Account, Lines
from assay.ecosystems.base.tally import Tally

_PATH = r"((?:[A-Za-z]:)?[^\s:(\"'][^:\"']{0,400}?\.\w{1,10})"
_INLINE = re.compile(
    rf"(?:vet: |  )?{_PATH}"
    r"(?::(\d{1,9})(?::\d{1,9}){1,3}(?::| -)|:(\d{1,9}):(?= (?:fatal )?error| warning)"
    r"|\((\d{1,9}),\d{1,9}\):) (.+)"
)
_ARROW = re.compile(r" {1,12}--> (.{1,500}?):(\d{1,9}):\d{1,9}$")
_STYLISH = re.compile(r" {2,12}(\d{1,9}):\d{1,9} +(error|warning) +(.+)")
_UNFORMATTED = re.compile(
    rf"(?:[Ww]ould reformat:? |\[warn\] |Diff in |diff \S+\.orig ){_PATH}(?::(\d{{1,9}}):)?$"
)
"""As ruff, black, prettier, rustfmt and gofmt say it."""
_NOT_FORMATTED = "not formatted"
_SEVERITY = re.compile(r"(fatal error|error|warning|note|help|info|information|hint)\b:? ?")
_CONTEXT = re.compile(r"[ \t]|[-+@]|\d{1,9} {1,12}[|+-]|help: |note: |\.\.\.$")


class _Finding(NamedTuple):
    path: str
    line: int
    warning: bool
    account: Account


class LinterOutput:
    """Takes the lines that belong to no test runner."""

    def __init__(self, lines: Lines, tally: Tally) -> None:
        self._lines = lines
        self._tally = tally
        self._found: list[_Finding] = []
        self._heading = ""
        self._warnings_fail = False
        self._open: Account | None = None

    def add(self, line: str) -> bool:
        """Whether the line is part of a finding."""
        if found := _UNFORMATTED.match(line):
            self._start(self._tally.places.path(found[1]), found[2] or "0", _NOT_FORMATTED, line)
            return True
        if ":" in line and self._finding(line):
            return True
        # A formatter's diff may hold empty lines.
        if self._open and (_CONTEXT.match(line) if line else self._open.name == _NOT_FORMATTED):
            self._open.add(line)
        else:
            self._open = None
        if line[:1].strip():
            self._warnings_fail |= "too many warnings" in line
            self._heading = line
        return self._open is not None

    def _finding(self, line: str) -> bool:
        places = self._tally.places
        if found := _ARROW.match(line):
            self._start(places.near(found[1]), found[2], self._heading, f"{self._heading}\n{line}")
        elif found := _STYLISH.match(line):
            message = " ".join(f"{found[2]}: {found[3]}".split())
            self._start(places.path(self._heading), found[1], message, line)
        elif found := _INLINE.match(line):
            path = places.path(found[1])
            # A log line can end in a file's name and place.
            if path and " " in path and not places.exists(path):
                return False
            self._start(path, found[2] or found[3] or found[4], found[5], line)
        return found is not None

    def _start(self, path: str | None, line: str, message: str, text: str) -> None:
        severity = _SEVERITY.match(message)
        level = severity[1] if severity else "error"
        if level not in ("fatal error", "error", "warning"):
            if self._open:
                self._open.add(text)
            return
        self._open = None
        if path and message:
            message = message[severity.end() if severity else 0 :].replace(" [*] ", " ", 1)
            self._open = self._lines.account(re.sub(r"^\[(E\d+)\]:", r"\1", message))
            self._open.add(text)
            self._found.append(_Finding(path, int(line), level == "warning", self._open))

    def record(self) -> None:
        """Record the errors, and the warnings if the tool said that it failed for them."""
        for path, line, is_warning, account in self._found:
            if self._warnings_fail or not is_warning:
                self._tally.finding(path, line, account.name, account.text)
