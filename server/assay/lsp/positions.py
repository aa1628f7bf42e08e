"""Columns in the three position encodings."""

from typing import Any

from assay.draft.lines import Lines, body, ending

Json = dict[str, Any]
"""What is sent for each hunk is built as plain data, which is ten times as quick as lsprotocol."""

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Positions:
    def __init__(self, encoding: str) -> None:
        self._codec, self._unit = _CODECS[encoding]

    def width(self, text: str) -> int:
        if text.isascii():
            return len(text)
        return len(text.encode(self._codec, "surrogatepass")) // self._unit

    def index(self, line: str, column: int) -> int:
        """Where in `line` a column is. One past the end means the end, before the line's ending."""
        text = body(line)
        if text.isascii():
            return min(column, len(text))
        units = 0
        for index, char in enumerate(text):
            if units >= column:
                return index
            units += self.width(char)
        return len(text)

    def of_lines(self, start: int, lines: Lines) -> Json:
        """The range of whole `lines` that begin at line `start`."""
        if lines and not ending(lines[-1]):
            return span(start, start + len(lines) - 1, self.width(lines[-1]))
        return span(start, start + len(lines))


def span(start: int, end: int, column: int = 0) -> Json:
    return {"start": {"line": start, "character": 0}, "end": {"line": end, "character": column}}
