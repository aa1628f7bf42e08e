"""Converting between string offsets and LSP columns in UTF-8, UTF-16 or UTF-32."""

from typing import Any

from assay.draft.lines import Lines, body, ending

Json = dict[str, Any]
"""A JSON object. Hunks are sent as these, which are ten times as fast as lsprotocol's classes."""

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Positions:
    def __init__(self, encoding: str) -> None:
        self._codec, self._unit = _CODECS[encoding]

    def width(self, text: str) -> int:
        if text.isascii():
            return len(text)
        return len(text.encode(self._codec, "surrogatepass")) // self._unit

    def index(self, line: str, column: int) -> int:
        """The offset of `column` in `line`. A column past the end stops at the line ending."""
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
