"""A binary file as one line, so that a draft can hold, move and restore it like any text."""

import base64

from assay.draft.lines import Lines

_MARK = "\0binary:"
"""No text file can start with this, since a file with a NUL counts as binary."""


def as_line(data: bytes) -> str:
    return _MARK + base64.b64encode(data).decode()


def as_bytes(line: str) -> bytes:
    return base64.b64decode(line.removeprefix(_MARK))


def is_binary(*texts: Lines | None) -> bool:
    """Whether any of `texts` is an encoded binary file."""
    return any(lines and lines[0].startswith(_MARK) for lines in texts)


def described(lines: Lines) -> Lines:
    """Return text unchanged, and a one-line description in place of a binary file."""
    if not is_binary(lines):
        return lines
    return (f"[A binary file of {len(lines[0][len(_MARK) :].rstrip('=')) * 3 // 4:,} bytes]\n",)
