"""The output as the readers of each runner see it, and the notes that they take."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from assay.runners.results import TestStatus

_KEPT_LINES = 80
_NAME_BUDGET = 96 * 2**20
_TEXT_BUDGET = 32 * 2**20
_ACCOUNT_BYTES = 400
_LINE_BYTES = 60


class TooManyResultsError(Exception):
    """The output names more tests or findings than are worth holding in memory."""


@dataclass
class _Budget:
    names: int = _NAME_BUDGET
    text: int = _TEXT_BUDGET


class Account:
    """What has been printed about one test or finding. Keeps the head and tail of long text."""

    __slots__ = ("_budget", "_lines", "name", "status")

    def __init__(self, name: str, status: TestStatus | None, budget: _Budget) -> None:
        self.name = name
        self.status = status
        self._budget = budget
        self._lines: list[str] = []

    def add(self, line: str) -> None:
        if len(self._lines) == 2 * _KEPT_LINES:
            self._budget.text += len(self._lines.pop(_KEPT_LINES + 1)) + _LINE_BYTES
            self._lines[_KEPT_LINES] = "[...]"
        if self._budget.text > 0:
            self._budget.text -= len(line) + _LINE_BYTES
            self._lines.append(line)

    @property
    def has_text(self) -> bool:
        return bool(self._lines)

    @property
    def text(self) -> str:
        return "\n".join(self._lines)


class Lines:
    """An iterator over the output that can take a line back."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._returned: list[str] = []
        self._budget = _Budget()
        self.unclaimed: deque[str] = deque(maxlen=_KEPT_LINES)
        """The lines just before the present stretch that belonged to no runner."""

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        return self._returned.pop() if self._returned else next(self._lines).rstrip()

    def put_back(self, line: str) -> None:
        self._returned.append(line)

    def account(self, name: str, status: TestStatus | None = None) -> Account:
        self._budget.names -= len(name) + _ACCOUNT_BYTES
        if self._budget.names < 0:
            raise TooManyResultsError
        return Account(name, status, self._budget)


def count(summary: str, *words: str) -> int:
    """The sum of the numbers that stand before any of `words`, as in `2 failed, 1 error`."""
    counts = re.findall(r"\b(\d{1,9}) ([a-z]{1,20})", summary)
    return sum(int(number) for number, word in counts if word in words)
