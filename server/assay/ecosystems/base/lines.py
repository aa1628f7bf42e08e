"""The line iterator that the output parsers read, and the text that they collect per test."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from assay.ecosystems.base.results import TestStatus

_KEPT_LINES = 80
_NAME_BUDGET = 96 * 2**20
_TEXT_BUDGET = 32 * 2**20
_ACCOUNT_BYTES = 400
_LINE_BYTES = 60


class TooManyResultsError(Exception):
    """The output names more tests or findings than are worth holding in memory."""


@dataclass(slots=True)
class Account:
    """What has been printed about one test or finding. Keeps the head and tail of long text."""

    source: "Lines"
    name: str
    status: TestStatus | None
    kept: list[str] = field(default_factory=list)

    def add(self, line: str) -> None:
        if len(self.kept) == 2 * _KEPT_LINES:
            self.source.room_for_text += len(self.kept.pop(_KEPT_LINES + 1)) + _LINE_BYTES
            self.kept[_KEPT_LINES] = "[...]"
        if self.source.room_for_text > 0:
            self.source.room_for_text -= len(line) + _LINE_BYTES
            self.kept.append(line)

    @property
    def text(self) -> str:
        return "\n".join(self.kept)


class Lines:
    """An iterator over the output that can take a line back."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._returned: list[str] = []
        self._room_for_names, self.room_for_text = _NAME_BUDGET, _TEXT_BUDGET
        self.unclaimed: deque[str] = deque(maxlen=_KEPT_LINES)
        """The lines just before the present stretch that belonged to no runner."""

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        return self._returned.pop() if self._returned else next(self._lines).rstrip()

    def put_back(self, line: str) -> None:
        self._returned.append(line)

    def account(self, name: str, status: TestStatus | None = None) -> Account:
        self._room_for_names -= len(name) + _ACCOUNT_BYTES
        if self._room_for_names < 0:
            raise TooManyResultsError
        return Account(self, name, status)


def count(summary: str, *words: str) -> int:
    """The sum of the numbers that stand before any of `words`, as in `2 failed, 1 error`."""
    counts = re.findall(r"\b(\d{1,9}) ([a-z]{1,20})", summary)
    return sum(int(number) for number, word in counts if word in words)
