"""What a second opinion found."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum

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

    @property
    def added(self) -> str:
        old, new = split_lines(self.old or ""), split_lines(self.new)
        return "".join(line for c in diff(old, new) for line in new[c.new_start : c.new_end])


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
