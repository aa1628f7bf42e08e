"""Leaving the frames of installed libraries out of a traceback."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

_LIBRARY = re.compile(
    r"(?:^|[/\\(\s])(?:(?:site|dist)-packages|node_modules|\.cargo[/\\]registry|pkg[/\\]mod)"
    r"[/\\]|[/\\][Ll]ib(?:64)?[/\\]python\d|[/\\]vendor[/\\].*\.php|\bnode:\w|<frozen "
    r"|[/\\]gems[/\\][\w.-]+-\d|[/\\]lib[/\\]ruby[/\\]"
)
_FRAME = re.compile(
    r'[ |E]*File "[^"]+", line \d+'
    r"|(?!E  )[^\s>].*\.py:\d+: in \S+$"
    r"|\s*(?:at|❯|from|#\d*) .*(?::\d+|\(\d+\):)"
    r"|\s*\S+\.rb:\d+:in |\S+\.php:\d+$"
)
"""The first line of a frame: Python's, pytest's short form, and those that fit on one line."""
_PYTHON_SOURCE = re.compile(r"(?:E   |[ ]*\| )? {4,}\S")
_LONG_FRAME_END = re.compile(r"(?!E  )[^\s>].*\.py:\d+:(?: \w*)?$")
"""In pytest's long form a frame's place comes last, after its arguments and its whole function."""
_DIVIDER = re.compile(r"(?:_ ){3,}_? ?$")
_LONG_FRAME_START = re.compile(
    rf"{_DIVIDER.pattern}|_+ .+ _+$|The above exception was|During handling of the above"
)
_ERROR = re.compile(r"E(?:  |$)")
_LONGEST_LINE = 1000


class _Part(NamedTuple):
    lines: list[str]
    place: str = ""
    """The line that says where a frame is. Empty for text that is no frame."""

    @property
    def is_foreign(self) -> bool:
        return bool(_LIBRARY.search(self.place))


def own_frames(text: str) -> str:
    """`text` with each stretch of library frames replaced by a count. Error messages all stay.

    If no frame is the project's, the text is left whole, since only the libraries explain it.
    """
    if not _LIBRARY.search(text):
        return text
    parts = list(_parts(text.split("\n")))
    if {part.is_foreign for part in parts if part.place} != {True, False}:
        return text
    kept: list[str] = []
    for is_foreign, stretch in groupby(parts, lambda part: part.is_foreign):
        alike = list(stretch)
        lines = [line for part in alike for line in part.lines]
        if is_foreign:
            kept.append(f"  [{len(alike)} library frame{'s' * (len(alike) > 1)} left out]")
            lines = [line for part in alike for line in _errors(part)]
        kept += lines
    return "\n".join(kept)


def _errors(frame: _Part) -> list[str]:
    """The lines of a frame that belong to the error, and not to the frame."""
    if frame.place.endswith(" {"):
        # Node prints an error's properties after its last frame.
        return ["{"]
    return [] if _FRAME.match(frame.place) else list(filter(_ERROR.match, frame.lines))


def _parts(lines: list[str]) -> Iterator[_Part]:
    loose: list[str] = []
    at = 0
    while at < len(lines):
        line, start, at = lines[at], at, at + 1
        if len(line) > _LONGEST_LINE:
            loose.append(line)
        elif _FRAME.match(line):
            while ".py" in line and at < len(lines) and _is_source(lines[at], line):
                at += 1
            yield from [_Part(loose)] if loose else []
            yield _Part(lines[start:at], line)
            loose = []
        elif _LONG_FRAME_END.match(line):
            begin = _long_frame_start(loose)
            yield from [_Part(loose[:begin])] if begin else []
            if at < len(lines) and _DIVIDER.match(lines[at]):
                at += 1
            yield _Part(loose[begin:] + lines[start:at], line)
            loose = []
        else:
            loose.append(line)
    yield from [_Part(loose)] if loose else []


def _is_source(line: str, frame: str) -> bool:
    same_kind = line.startswith("E") == frame.startswith("E ")
    return same_kind and bool(_PYTHON_SOURCE.match(line)) and not _FRAME.match(line[:_LONGEST_LINE])


def _long_frame_start(lines: list[str]) -> int:
    """Where the frame that ends after `lines` begins. Without a marked line, there is none."""
    for at in reversed(range(len(lines))):
        if _LONG_FRAME_START.match(lines[at][:_LONGEST_LINE]):
            start = at if _DIVIDER.match(lines[at]) else at + 1
            break
    else:
        start = 0
    return start if any(line.startswith(">") for line in lines[start:]) else len(lines)
