"""What a task must meet."""

from dataclasses import dataclass

from assay.config.settings import Check
from assay.verify.cases import Case
from assay.verify.evaluator import Evaluator


@dataclass(frozen=True)
class Standard:
    """It is fixed when the task starts, so no edit can lower it."""

    checks: tuple[Check, ...] = ()
    cases: tuple[Case, ...] = ()
    evaluator: Evaluator | None = None
    targets: tuple[str, ...] = ()
    """Failing tests that must end up passing. `*` stands for every failure."""
    allow_test_changes: bool = False
    require_tests: bool = False
    test_files: tuple[str, ...] = ()
