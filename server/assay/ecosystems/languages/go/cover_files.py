"""The binary files that a program built with `go build -cover` writes to GOCOVERDIR.

`go tool covdata` reads them too, but leaves out the numbers by which the counters name a function.
"""

import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

_META, _COUNTERS = b"\0cvm\1\0\0\0", b"\0cwm\1\0\0\0"
"""Each file's magic number and version."""
_META_HEADER, _PACKAGE_HEADER, _COUNTERS_HEADER, _SEGMENT_HEADER = 56, 44, 32, 16
_VARIABLE_LENGTH = 2


class Block(NamedTuple):
    """Statements that run one after the other. Columns count bytes from 1."""

    line: int
    column: int
    end_line: int
    end_column: int


class Function(NamedTuple):
    file: str
    """Its package's import path, a slash and the file's name."""
    blocks: list[Block]


class Hit(NamedTuple):
    """The blocks of one function that ran, each by its position."""

    package: int
    function: int
    blocks: list[int]


class _Reader:
    def __init__(self, data: bytes, at: int) -> None:
        self._data, self._at = data, at

    def number(self) -> int:
        """An unsigned LEB128."""
        value = shift = 0
        while True:
            byte = self._data[self._at]
            self._at += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
            shift += 7

    def string(self) -> str:
        length = self.number()
        self._at += length
        return self._data[self._at - length : self._at].decode()


def _unpack(layout: str, data: bytes, at: int) -> tuple[int, ...]:
    try:
        return struct.unpack_from(f"<{layout}", data, at)
    except struct.error as error:
        raise ValueError("a coverage file is cut short") from error


class Package:
    def __init__(self, data: bytes) -> None:
        self._data = data
        (path,), (count,) = _unpack("I", data, 8), _unpack("I", data, _PACKAGE_HEADER - 4)
        self._offsets = _unpack(f"{count}I", data, _PACKAGE_HEADER)
        reader = _Reader(data, _PACKAGE_HEADER + 4 * count)
        self._strings = [reader.string() for _ in range(reader.number())]
        self.path = self._strings[path]

    @cached_property
    def functions(self) -> list[Function]:
        return list(map(self._function, self._offsets))

    def _function(self, offset: int) -> Function:
        number = _Reader(self._data, offset).number
        count, _name, file = number(), number(), number()
        blocks = []
        for _ in range(count):
            blocks.append(Block(number(), number(), number(), number()))
            number()  # How many statements it has.
        return Function(self._strings[file], blocks)


def packages_in(meta: bytes) -> list[bytes]:
    """The description of each package in a `covmeta` file, for `Package` to read."""
    if not meta.startswith(_META):
        raise ValueError("unknown format of coverage meta-data")
    (count,) = _unpack("Q", meta, 16)
    table = _unpack(f"{2 * count}Q", meta, _META_HEADER)
    return [meta[at : at + size] for at, size in zip(table[:count], table[count:], strict=True)]


def hits_in(counters: bytes) -> Iterator[Hit]:
    """What a `covcounters` file says has run."""
    if not counters.startswith(_COUNTERS) or counters[24] != _VARIABLE_LENGTH:
        raise ValueError("unknown format of coverage counters")
    functions, strings, arguments = _unpack("QII", counters, _COUNTERS_HEADER)
    start = _COUNTERS_HEADER + _SEGMENT_HEADER + strings + arguments
    number = _Reader(counters, start + -start % 4).number
    for _ in range(functions):
        count, package, function = number(), number(), number()
        yield Hit(package, function, [block for block in range(count) if number()])
