"""Running a command on a copy that stands in for the workspace, with the real one out of sight."""

from dataclasses import replace
from pathlib import Path

from assay.core.errors import AssayError
from assay.sandbox.command import Command, StandIn
from assay.sandbox.environment import VIRTUALENV_NAMES, upward
from assay.sandbox.installs import installed_changes
from assay.sandbox.isolation import Isolation
from assay.sandbox.repository import find_repository, project_top
from assay.sandbox.result import Execution
from assay.workspace.snapshot import Snapshot


class StandInIsolation(Isolation):
    """Only the overlay can do this. What a command writes is dropped."""

    def __init__(self, root: Path, stand_in: StandIn) -> None:
        super().__init__(root, "overlay")
        self._stand_in = stand_in

    async def run(self, snapshot: Snapshot, command: Command) -> Execution:
        """Of the snapshot, only `changes` are laid over the copy."""
        if command.policy.network or command.policy.writable:
            raise AssayError("It was not run: here a command gets no network and no other files.")
        bare = Snapshot(self._root, snapshot.fingerprint, snapshot.changes, snapshot.files)
        return await super().run(
            bare, replace(command, stand_in=self._stand_in, capture_changes=False)
        )


def stand_in_for(tree: Snapshot, copy: Path) -> StandIn | None:
    """None if an installed package is a copy of a file that `tree` changes. It blocks."""
    root = tree.root
    if installed_changes(replace(tree, installed=None)):
        return None
    folders = {root / folder for path in tree.files for folder in Path(path).parents}
    folders = {each for each in folders if (copy / each.relative_to(root)).is_dir()}
    folders |= set(upward(root, project_top(root, find_repository(root))))
    found = (folder / name for folder in folders for name in (*VIRTUALENV_NAMES, "node_modules"))
    packages = [
        each
        for each in sorted(found)
        if (each / "pyvenv.cfg").is_file() or (each.name == "node_modules" and each.is_dir())
        if not (each.is_relative_to(root) and (copy / each.relative_to(root)).exists())
    ]
    return StandIn(copy, tuple(packages))
