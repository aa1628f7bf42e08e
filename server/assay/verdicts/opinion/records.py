"""What a second opinion found."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from assay.draft.diff import diff
from assay.draft.lines import split_lines
from assay.ecosystems.base.results import Failure


class OpinionStatus(StrEnum):
    AGREES = "agrees"
    DISAGREES = "disagrees"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class WrittenTests:
    """One test file, before the change and as the second conversation left it."""

    path: str
    old: str | None
    new: str

    @cached_property
    def added_rows(self) -> frozenset[int]:
        """The lines of `new`, from 1, that `old` lacks."""
        changes = diff(split_lines(self.old or ""), split_lines(self.new))
        return frozenset(row + 1 for c in changes for row in range(c.new_start, c.new_end))

    @cached_property
    def added(self) -> str:
        lines = split_lines(self.new)
        return "".join(lines[row - 1] for row in sorted(self.added_rows))


@dataclass(frozen=True)
class Opinion:
    """What independent tests say of the tree that has this fingerprint. It decides no outcome."""

    status: OpinionStatus
    reason: str
    fingerprint: str = ""
    failures: tuple[Failure, ...] = ()
    """The disagreements."""
    tests: tuple[WrittenTests, ...] = ()
    diff: str = ""
    task: str = ""
    """The words that the tests were written from."""
    dismissed: bool = False
    kept: bool = False
    """The tests have been proposed as hunks."""

    @property
    def is_open(self) -> bool:
        """Whether it has disagreements that the user has yet to deal with."""
        return bool(self.failures) and not (self.dismissed or self.kept)

    def redacted(self, hide: Callable[[str], str]) -> "Opinion":
        failures = tuple(
            replace(f, test=f.test.redacted(hide), message=hide(f.message), detail=hide(f.detail))
            for f in self.failures
        )
        return replace(self, reason=hide(self.reason), failures=failures, diff=hide(self.diff))
