"""The result of running a command on a draft."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from assay.core.text import one_line
from assay.sandbox.denials import Observed
from assay.sandbox.process import StepResults
from assay.sandbox.reads import Reads
from assay.workspace.installed import Installed
from assay.workspace.snapshot import Content


@dataclass(frozen=True)
class Execution:
    """How a command ended, and what it left."""

    exit_code: int | None
    """None after a timeout."""
    output: str
    """Both streams, cut to head and tail, with paths as they are in the user's workspace."""
    seconds: float
    method: str
    folder: Path
    """Where the command saw the root: what absolute paths in the files it wrote start with."""
    collected: Mapping[str, bytes] = field(default_factory=dict)
    changed: Mapping[str, Content | None] = field(default_factory=dict)
    """By path relative to the root. None stands for a deleted file."""
    doubt: str | None = None
    """Why it is not certain that the command saw the draft, and what the user can do about it."""
    protection: str | None = None
    """What kept the command from writing to the real workspace."""
    artifacts: Mapping[str, bytes | None] = field(default_factory=dict)
    """None stands for a file that was beyond the limit."""
    observed: Observed | None = None
    """With the command's output, this is enough to work out what the sandbox blocked."""
    warning: str | None = None
    """What the sandbox could not enforce."""
    installed: Installed | None = None
    """What a command that `installs` added to the environment. It is the caller's to save."""
    reads: Reads = Reads()  # noqa: RUF009
    """Which of the snapshot's `watched` files it was seen to read."""
    steps: StepResults | None = None
    setup_failure: str | None = None
    """How the setup ended, if that kept the command from running. The rest is then the setup's."""

    @property
    def teardown_failure(self) -> str | None:
        """A sentence without its first word, if the teardown may have left something behind."""
        if self.steps is None or self.steps.teardown == 0:
            return None
        status = self.steps.teardown
        ended = "was stopped" if status is None else f"exited with status {status}"
        last = self.steps.teardown_output.strip().rpartition("\n")[2]
        said = f" It printed: {one_line(last, 1000)}" if last else ""
        return f"teardown {ended}, so it may have left something behind.{said}"
