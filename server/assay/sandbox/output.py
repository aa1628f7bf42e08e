"""A command's output as plain text, in bounded memory."""

import codecs
import re
from collections.abc import Callable

from assay.core.limits import MAX_OUTPUT_CHARS

MAX_REPORTED_LINE_CHARS = 10_000

_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])?"
)
_LOOKBACK = 4096
"""How much of an unfinished line waits for the rest of an escape sequence or a path."""


class Output:
    """Keeps the head and the tail of what it is fed."""

    def __init__(
        self,
        on_line: Callable[[str], None] | None = None,
        rewrite: Callable[[str], str] = str,
    ) -> None:
        self._on_line = on_line
        self._rewrite = rewrite
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._waiting = ""
        self._line = ""
        self._head = self._tail = ""
        self._size = 0

    def another(self) -> "Output":
        """For a second stream of the same run, whose lines go to nobody as they come."""
        return Output(rewrite=self._rewrite)

    def feed(self, data: bytes) -> None:
        text = self._waiting + self._decoder.decode(data)
        cut = _safe_cut(text)
        self._waiting = text[cut:]
        self._add(text[:cut])

    def finish(self) -> str:
        self._add(self._waiting + self._decoder.decode(b"", final=True))
        if self._on_line and self._line:
            self._on_line(self._line)
        head, tail = self._head, self._tail
        if self._size <= MAX_OUTPUT_CHARS:
            return head + tail
        notice = "\n[... {:,} characters left out ...]\n"
        kept = MAX_OUTPUT_CHARS - len(head) - len(notice.format(self._size))
        return head + notice.format(self._size - len(head) - kept) + tail[-kept:]

    def _add(self, text: str) -> None:
        if "\x1b" in text:
            text = _ESCAPE.sub("", text)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if text := self._rewrite(text.replace("\0", "")):
            self._keep(text)
            if self._on_line:
                *lines, rest = (self._line + text).split("\n")
                self._line = rest[:MAX_REPORTED_LINE_CHARS]
                for line in lines:
                    self._on_line(line[:MAX_REPORTED_LINE_CHARS])

    def _keep(self, text: str) -> None:
        half = MAX_OUTPUT_CHARS // 2
        room = half - len(self._head)
        self._size += len(text)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-half:]


def _safe_cut(text: str) -> int:
    """How much of `text` can be cleaned without splitting a CRLF, an escape sequence or a path."""
    line = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
    if len(text) - line <= 2 * _LOOKBACK:
        return line
    end = len(text) - _LOOKBACK
    for opener in ("\x1b]", "\x1b[", "\x1b", " "):
        if (cut := text.rfind(opener, end - _LOOKBACK, end)) >= 0:
            return cut
    return end
