"""All that the judge is given: the runs that were made, and facts about the change."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from assay.core.ids import TestId
from assay.draft.hunk import Hunk
from assay.ecosystems.base.results import Failure
from assay.verdicts.comparison import may_have_missed_tests
from assay.verdicts.guards.changed_checks import Role
from assay.verdicts.requirements import Requirements
from assay.verdicts.runs import Run
from assay.verdicts.verdict import Agreement


@dataclass(frozen=True)
class CheckRuns:
    """The runs of one check. Those after `before` are made only if the verdict may rest on them."""

    after: Run
    """On the draft."""
    is_command: bool = True
    """It is one of the project's own commands, and not the task's cases or its evaluator."""
    before: Run | None = None
    """On the baseline."""
    hangs_before: bool = False
    with_marked_exits: Run | None = None
    """On the draft, with each `exit(0)` that the change adds changed to `MARKED_EXIT`."""
    without: Mapping[frozenset[str], Run | None] = field(default_factory=dict)
    """On the draft without some hunks that change tests, by their ids. None if it hung."""
    new_tests_fail_before: bool = False
    """The draft's tests fail on the baseline's code."""
    new_failures_before: tuple[Failure, ...] = ()
    """Those tests, unless their run hung."""
    with_broken_code: Run | None = None
    """On the draft, with each changed file of code made unusable."""
    before_builds: Run | None = None
    """On the baseline, without the `built` files."""
    flaky: frozenset[TestId] = frozenset()
    """The tests that both failed and passed on one of the trees."""
    known_flaky: frozenset[TestId] = frozenset()
    """The baseline's failures that an earlier verdict found flaky."""
    made_flaky: frozenset[TestId] = frozenset()
    """These fail now and then with the change, and not so without it."""

    @property
    def name(self) -> str:
        return self.after.result.name

    @property
    def new_flaky(self) -> frozenset[TestId]:
        """The flaky tests that the baseline does not have."""
        if self.before is None or may_have_missed_tests(self.before):
            return frozenset()
        return self.flaky.intersection(self.after.result.tests).difference(self.before.result.tests)


@dataclass(frozen=True)
class ChangeFacts:
    hunks: tuple[Hunk, ...]
    paths: frozenset[str]
    changes_tests: bool
    roles: Mapping[str, Role]
    """What each hunk does to the checks, for those that do anything and are not agreed to."""
    flagged: frozenset[str]
    """Those of `roles` that could weaken a check."""
    unagreed: frozenset[str]
    agreed: Agreement
    code: tuple[str, ...] = ()
    """The files of source whose change needs a reader: it is more than comments or a deletion."""
    test_code: tuple[str, ...] = ()
    """The same for files of tests."""
    removals: frozenset[str] = frozenset()
    """Hunks outside the known tests that may yet take a test out of a check that names none."""
    built: tuple[str, ...] = ()
    """Ignored files that were written after the change, and so may have been built from it."""
    adds_exits: tuple[str, ...] = ()
    """The hunks that add a clean exit."""
    base_has_tests: bool = True
    source_can_skip: bool = False
    """The changed source calls on a test runner, or sets what a skip depends on."""
    unrevertible_tests: tuple[str, ...] = ()
    """Changed test files whose old version could not be put in place for a run."""
    lowered_checks: str | None = None
    """How the change relaxes the very settings that it is judged by."""
    digests: Mapping[str, str] = field(default_factory=dict)
    """A hash of each file's change, for the files that the user may have to agree to."""

    def paths_of(self, hunks: "frozenset[str] | tuple[str, ...]") -> list[str]:
        return sorted({hunk.path for hunk in self.hunks if hunk.id in hunks})

    @property
    def configuration(self) -> frozenset[str]:
        """The hunks that change a runner's settings, where new tests could make up for that."""
        if Role.NEW_TEST not in self.roles.values():
            return frozenset()
        return frozenset(id_ for id_, role in self.roles.items() if role is Role.CONFIGURATION)


@dataclass(frozen=True)
class ManifestFacts:
    """Where the packages that the checks ran with differ from the manifests, as sentences."""

    unmet: tuple[str, ...] = ()
    """What the change requires and is not installed."""
    unlisted: tuple[str, ...] = ()
    """What the change uses and is installed, but is not in the manifest that was checked."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Observations:
    fingerprint: str
    """The fingerprint of the tree that the verdict is about."""
    checks: tuple[CheckRuns, ...] = ()
    requirements: Requirements = field(default_factory=Requirements)
    change: ChangeFacts | None = None
    """None for the user's own files, which are compared with nothing."""
    not_run: tuple[str, ...] = ()
    """The checks whose `paths` the change does not touch."""
    is_partial: bool = False
    """Only the tests that were likeliest to fail have run."""
    files_changed: bool = False
    """A file that the checks read from disk was written while they ran."""
    manifests: ManifestFacts = ManifestFacts()
    obstacle: str | None = None
    """Why no check could be run."""
    warnings: tuple[str, ...] = ()
