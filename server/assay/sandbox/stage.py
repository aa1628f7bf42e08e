"""What the two methods have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack

from assay.sandbox.command import Command
from assay.sandbox.process import Ending, Launch
from assay.workspace.snapshot import Snapshot


class Stage(ABC):
    """The place where one command runs on one draft. Its methods block, `to_workspace` aside."""

    method: str
    doubt: str | None = None

    def __init__(self, snapshot: Snapshot, command: Command) -> None:
        self._snapshot = snapshot
        self._command = command
        self.folder = snapshot.root
        """Where the command sees the root."""
        self.held = ExitStack()
        """What `prepare` took, to be given back however the run ends."""

    @abstractmethod
    def prepare(self, launch: Launch) -> Launch:
        """Lay out the draft, and turn a launch in the real workspace into one in the draft."""

    def to_workspace(self, output: str) -> str:
        """`output` with paths as they are in the user's workspace."""
        return output

    def interpret(self, ending: Ending) -> Ending:
        """The command's own ending, given that of what `prepare` returned."""
        return ending

    @abstractmethod
    def collected(self) -> Mapping[str, bytes]: ...

    @abstractmethod
    def changed(self) -> Mapping[str, bytes | None]: ...
