"""What a check's runner reported."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from assay.core.ids import TestId


class TestStatus(StrEnum):
    __test__ = False

    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Failure:
    """A failing test, a compiler's or linter's finding, or a whole check that says no more."""

    test: TestId
    message: str
    path: str | None = None
    """Relative to the root, with forward slashes."""
    line: int | None = None
    """Counted from 1."""
    detail: str = ""
    """The traceback or the runner's own account."""
    preexisting: bool = False
    did_not_load: bool = False
    """It stands for a file whose tests could not be read or built."""
    subtests: tuple[str, ...] = ()
    """The subtests that failed, where the runner reports them all under this one id."""

    @property
    def id(self) -> str:
        return self.test.text


@dataclass(frozen=True)
class Results:
    """What a check's output and reports say, whatever its exit status."""

    tests: Mapping[TestId, TestStatus] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    """A failing test has the same id here as in `tests`."""
    unnamed_passes: int = 0
    """Tests that the runner counted as passed without naming them."""
    unfinished: bool = False
    """A known test runner started and never reached its closing report."""
    complaints: tuple[str, ...] = ()
    """Output lines that look like errors and are not part of any report that was parsed."""
    left_unrun: str | None = None
    """What a failure may have kept from running, and the remedy, as a sentence."""
    doubt: str | None = None
    """Why the run shows nothing of this tree, however it ended, and the remedy."""
    indexed_sources: bool = False
    """A runner ran that opens every source file, even one that no test uses."""
