"""A job is something that can be run on a tree, and a run is what came of that."""

import marshal
import tempfile
import threading
import weakref
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from assay.config.settings import Check
from assay.core.errors import SetupError
from assay.core.ids import TestId
from assay.ecosystems.base.coverage import Coverage
from assay.ecosystems.base.results import TestStatus
from assay.sandbox.policy.policy import Sharing
from assay.sandbox.reads import Reads
from assay.verdicts.verdict import CheckResult, CheckStatus
from assay.workspace.snapshot import Snapshot

SLOW_SECONDS = 3.0
"""A quicker check is mostly its start-up, so it gains nothing from early runs or from the cache."""
PATIENCE_SECONDS = 20.0
PATIENCE_FACTOR = 10


def patience(seconds: float) -> float:
    """After how long a run counts as hanging, if the same check took `seconds` on the draft."""
    return max(PATIENCE_SECONDS, PATIENCE_FACTOR * seconds)


class RunArtifacts:
    """One run's artifacts, in an anonymous temporary file.

    Most runs are never shown and many are cached, so they are not held in memory.
    """

    def __init__(self, files: Mapping[str, bytes | None]) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.write(marshal.dumps(dict(files)))

    def read(self) -> dict[str, bytes | None]:
        with self._lock:
            self._file.seek(0)
            return dict(marshal.loads(self._file.read()))


class Run(NamedTuple):
    """A check's result, with what it takes to know how far the result can be believed."""

    result: CheckResult
    method: str | None = None
    unnamed_passes: int = 0
    unfinished: bool = False
    """The test runner started and never reported."""
    opaque: bool = False
    """It failed, and its failures are not the whole account: a timeout, a crash, unknown output."""
    doubt: str | None = None
    missing: SetupError | None = None
    """The command's program was not found."""
    complaints: tuple[str, ...] = ()
    """Output lines that look like errors and are not part of any report that was parsed."""
    is_test_runner: bool = False
    """The command is just a test runner, so its findings are build errors, not lint."""
    protection: str | None = None
    artifacts: RunArtifacts | None = None
    warnings: tuple[str, ...] = ()
    """What the sandbox could not enforce, and a teardown's failure."""
    setup_failed: bool = False
    left_unrun: str | None = None
    """What a failure may have kept from running, and the remedy, as a sentence."""
    began: float = 0
    """The Unix time at which it was set going."""
    reads: Reads = Reads()
    only_lints: bool = False
    """The command only looks at the code, and neither builds nor runs it."""
    hit_limit: bool = False
    """It was stopped at its limit on memory or disk."""
    flaky: frozenset[TestId] = frozenset()
    """The tests that failed in another run on this tree, and passed in one."""
    coverage: Coverage | None = None
    """What a traced run saw, or what the check's own coverage report says."""

    @property
    def passed(self) -> bool:
        return self.result.status is CheckStatus.PASSED

    @property
    def ran(self) -> int:
        """How many tests ran, whether or not they passed."""
        statuses = self.result.tests.values()
        return self.unnamed_passes + sum(status is not TestStatus.SKIPPED for status in statuses)


Started = Callable[[], None]


async def _shares_nothing() -> Sharing:
    return Sharing.NOTHING


@dataclass(frozen=True, eq=False)
class Job:
    """Something that judges a snapshot: a configured check, the cases or the evaluator."""

    name: str
    execute: Callable[[Snapshot, Started], Awaitable[Run]]
    """Runs the job. It calls its second argument when it stops queueing and really starts."""
    key: Hashable
    """Jobs with the same key give the same run."""
    check: Check | None = None
    """The project's own command that it runs, if it is one."""
    sharing: Callable[[], Awaitable[Sharing]] = _shares_nothing
    since: float = 0
    """When its task began, by the monotonic clock. A run that had ended by then does not count,
    since no fingerprint shows a change in what is installed, or in a service."""
