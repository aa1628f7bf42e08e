"""All that a check printed, kept on disk so that memory stays bounded."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

LINE_CHARACTERS = 2000
_BATCH_LINES = 2000
_FILE_BYTES = 256 * 2**20


class Transcript:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._written = 0
        self._batch: deque[str] = deque(maxlen=_BATCH_LINES)
        self.cut = False
        """Whether lines were dropped, for the size of the output or for want of disk."""

    def add(self, line: str) -> None:
        if len(self._batch) == _BATCH_LINES:
            self._flush()
        self._batch.append(line[:LINE_CHARACTERS])

    def _flush(self) -> None:
        if not self.cut:
            data = "\n".join([*self._batch, ""]).encode(errors="replace")
            self.cut = self._written + len(data) > _FILE_BYTES or not self._append(data)
        if not self.cut:
            self._batch.clear()

    def _append(self, data: bytes) -> bool:
        # One write to the page cache for many lines is cheap enough for the event loop.
        try:
            with self._file.open("ab") as file:
                self._written += file.write(data)
        except OSError:
            return False
        return True

    def __bool__(self) -> bool:
        return bool(self._batch)

    def __iter__(self) -> Iterator[str]:
        if self._written:
            try:
                with self._file.open(encoding="utf-8", errors="replace", newline="\n") as file:
                    yield from (line[:-1] for line in file)
            except OSError:
                self.cut = True
        yield from self._batch
