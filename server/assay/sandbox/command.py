"""A command to run on a draft, and the steps by which it becomes a process."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import NamedTuple

from assay.config.settings import Check, CommandLine
from assay.core.errors import SetupError
from assay.sandbox.dialogue import Dialogue
from assay.sandbox.policy.access import Access
from assay.sandbox.policy.policy import Policy
from assay.workspace.snapshot import Content, Snapshot


class CommandNotFoundError(SetupError):
    """The command's own program, or the folder that it should run in, does not exist."""


class Steps(NamedTuple):
    """What runs before and after a command, in its sandbox."""

    setup: CommandLine | None
    teardown: CommandLine | None
    setup_may_fail: bool = False
    """The command runs even then."""
    run_in: str = "."
    """The command's folder, relative to theirs."""
    run: CommandLine = ""
    """The command, once the program that takes the steps has taken its place in a `Launch`."""

    @classmethod
    def of(cls, check: Check, *, is_check: bool = True) -> "Steps | None":
        """Another command than the check itself may be what mends a failing setup. So it runs
        anyway, unless it could then reach the user's real data."""
        may_fail = not (is_check or check.network or check.writable)
        return cls(check.setup, check.teardown, may_fail) if check.setup or check.teardown else None


class StandIn(NamedTuple):
    """A folder that a command sees in place of the workspace."""

    copy: Path
    packages: tuple[Path, ...]
    """The project's folders of installed packages, which stay in sight."""


class Inspection(NamedTuple):
    """For files that are read where the command wrote them, being too large to bring back."""

    globs: tuple[str, ...]
    """Relative to the command's `cwd`."""
    read: Callable[[Mapping[str, Path], Path], None]
    """Given the matches that this run wrote, and where it saw the root. It may block."""
    is_expected: bool
    """Whether such files are likely. If not, they are looked for only where that is free."""


@dataclass(frozen=True)
class Command:
    """What to run on a draft, and what to bring back from the run."""

    run: CommandLine
    timeout: float
    cwd: str = "."
    env: Mapping[str, str] = field(default_factory=dict)
    """Set on top of the project's environment."""
    env_additions: Mapping[str, str] = field(default_factory=dict)
    """Appended to the value that a variable has by then: after `os.pathsep` if its name ends in
    `PATH`, else after a space."""
    policy: Policy = field(default_factory=Policy)
    steps: Steps | None = None
    scratch: Path | None = None
    """A folder outside the workspace that the command can read and write at this same path."""
    collect: str | None = None
    """A glob, relative to `cwd`, of files to bring back if this run wrote them."""
    artifacts: tuple[str, ...] = ()
    """More such globs, of files that are brought back within a limit."""
    inspection: Inspection | None = None
    capture_changes: bool = False
    """Bring back every file that the command changes, ignored ones aside."""
    runner_reports: Path | None = None
    """Where its test runner reports to. Give it if the command also runs linters."""
    installs: bool = False
    """If it succeeds, keep what it wrote to the environment as a layer. Else keep nothing."""
    on_line: Callable[[str], None] | None = None
    """Given each line of output as it comes, without its ending or escape sequences."""
    on_start: Callable[[], None] = lambda: None
    """Called when the command has left the queue and the draft's files are in place."""
    dialogue: Dialogue | None = None
    """For a command, with no steps, that lasts and is spoken to."""
    stand_in: StandIn | None = None
    """Only for the overlay. The project, its git data, /tmp and build caches are then hidden."""

    @property
    def reports(self) -> tuple[str, ...]:
        return (self.collect,) if self.collect else ()


class Launch(NamedTuple):
    """A command as the system gets it."""

    run: CommandLine
    cwd: Path
    env: dict[str, str]
    wrapper: tuple[str, ...] = ()
    """A program that the supervisor runs under, with its options."""
    namespaces: tuple[list[tuple[str, str, str]], bool] | None = None
    """The mounts to make, and whether to keep the machine's network."""
    landlock: tuple[int, list[str], list[str]] | None = None
    """Landlock's version, and the trees that it lets the command read and write."""
    connections: tuple[bool, list[str]] | None = None
    """Whether the command has a network of its own, and the folders whose sockets are its own."""
    attributes: list[str] | None = None
    """The only trees in which it may change modes, owners and times."""
    steps: Steps | None = None

    @property
    def commands(self) -> list[CommandLine]:
        """With its setup and teardown."""
        around = (self.steps.setup, self.steps.teardown) if self.steps else ()
        return [self.run, *filter(None, around)]


class RunContext(NamedTuple):
    """What a method is given to lay out one command on one draft."""

    snapshot: Snapshot
    command: Command
    place: Path
    held: ExitStack
    """It is closed when the run is over."""
    abandoned: Event
    on_progress: Callable[[str], None]


class Footprint(NamedTuple):
    """All that a command did to one folder, ignored files included. Paths are relative."""

    top: Path
    """The real folder."""
    folder: Path
    """Where the written files are now."""
    written: Sequence[str]
    removed: Sequence[str]


class PreparedRun(NamedTuple):
    """The place that a method has laid out for one command on one draft."""

    launch: Launch
    folder: Path
    """Where the command sees the root."""
    layer: Path
    """Where the draft's own files lie, as seen from outside the sandbox."""
    written: Callable[[Sequence[str]], Mapping[str, Path]]
    """The files that the command wrote and some globs match, by their paths from the root."""
    changed: Callable[[], Mapping[str, Content | None]]
    """The files that the command changed.

    This and `written` block, and must be called after the command has ended, or between steps.
    """
    access: Access
    disks: Sequence[Path]
    """Folders on the disks that the command can fill."""
    to_workspace: Callable[[str], str] = str
    """Gives output with paths as they are in the user's workspace."""
    doubt: str | None = None
    drop: Callable[[], None] = lambda: None
    """Frees at once the disk that the command has filled."""
    footprints: Callable[[], Sequence[Footprint]] = tuple
    """For a command that `installs`: of the root, and then of each environment outside it."""
