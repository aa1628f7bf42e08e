"""What a task must meet."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from assay.config.settings import Check, Settings
from assay.sandbox.policy.policy import Policy
from assay.verdicts.cases import Case
from assay.verdicts.evaluator import Evaluator


@dataclass(frozen=True)
class Requirements:
    """It is fixed when the task starts, so no edit can lower it."""

    checks: tuple[Check, ...] = ()
    cases: tuple[Case, ...] = ()
    evaluator: Evaluator | None = None
    targets: tuple[str, ...] = ()
    """Failing tests that must end up passing. `*` stands for every failure."""
    allow_test_changes: bool = False
    require_tests: bool = False
    test_files: tuple[str, ...] = ()
    needs_change: bool = True
    """False where passing checks are all that was asked for."""
    from_settings: bool = False
    """The checks are the project's own, and were not given with the task."""

    def completed_by(self, settings: Settings) -> "Requirements":
        checks = self.checks if self.has_checks else settings.checks
        return replace(
            self,
            checks=checks,
            from_settings=not self.has_checks,
            require_tests=settings.require_tests,
            test_files=settings.test_files,
        )

    def with_policies_of(self, checks: Sequence[Check]) -> "Requirements":
        """A copy whose checks take their sandbox policy from `checks`, by name and command.

        A setup that was added or mended comes along too, with the variables that lead to it.
        """
        latest = {(check.name, check.run): check for check in checks}

        def updated(old: Check) -> Check:
            new = latest.get((old.name, old.run), old)
            if new.setup or new.teardown:
                old = replace(old, setup=new.setup, teardown=new.teardown, env=new.env)
            return replace(old, **asdict(Policy.of(new)))

        return replace(self, checks=tuple(map(updated, self.checks)))

    @property
    def has_checks(self) -> bool:
        return bool(self.checks or self.cases or self.evaluator)

    @property
    def is_met_unchanged(self) -> bool:
        """Whether a pass says that the task is done, even if nothing has changed."""
        return bool(self.targets or self.cases or self.evaluator) or not self.needs_change
