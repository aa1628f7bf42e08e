"""What a check's runner reported."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from assay.checks.verdict import Failure, TestStatus


@dataclass(frozen=True)
class Results:
    tests: Mapping[str, TestStatus] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    """A failing test has the same id here as in `tests`."""
    unnamed_passes: int = 0
    """Tests that the runner counted as passed without naming them."""
    unfinished: bool = False
    """A known test runner started and never reached its closing report."""
    complaints: tuple[str, ...] = ()
    """Lines that speak of trouble and belong to no report that could be read."""
