"""What the two methods have in common."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from assay.sandbox.process import Ending, Launch


class Stage(Protocol):
    """The place where one command runs on one draft. Its methods block, `to_workspace` aside."""

    method: str

    @property
    def folder(self) -> Path:
        """Where the command sees the root."""

    def prepare(self, launch: Launch) -> Launch:
        """Lay out the draft, and turn a launch in the real workspace into one in the draft."""

    def to_workspace(self, output: str) -> str:
        """`output` with paths as they are in the user's workspace."""

    def interpret(self, ending: Ending) -> Ending:
        """The command's own ending, given that of what `prepare` returned."""

    def collected(self) -> Mapping[str, bytes]: ...

    def changed(self) -> Mapping[str, bytes | None]: ...

    def doubt(self) -> str | None: ...

    def release(self) -> None: ...
