"""The files that are brought back from a run, whatever its setup and teardown do to them."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from assay.sandbox.command import PreparedRun, RunContext
from assay.sandbox.written_files import artifacts, reports
from assay.workspace.snapshot import Content, Snapshot

Changes = Mapping[str, Content | None]


class Files(NamedTuple):
    reports: Mapping[str, bytes]
    artifacts: Mapping[str, bytes | None]
    changed: Changes


class BroughtBack:
    """Its methods block."""

    def __init__(self, setting: RunContext, staged: PreparedRun) -> None:
        self._snapshot, self._command, self._staged = setting.snapshot, setting.command, staged
        self._after_setup: Changes = {}
        self._before_teardown: Files | None = None

    def between_steps(self, ended: str) -> None:
        if ended != "setup":
            self._before_teardown = self.files(was_stopped=False)
        elif self._command.capture_changes:
            self._after_setup = self._staged.changed()

    def files(self, *, was_stopped: bool) -> Files:
        """A command that was stopped may have left a file half written, so no change counts."""
        if self._before_teardown:
            return self._before_teardown
        command, staged = self._command, self._staged
        if command.inspection and not was_stopped:
            command.inspection.read(staged.written(command.inspection.globs), staged.folder)
        changed = staged.changed() if command.capture_changes and not was_stopped else {}
        return Files(
            reports(staged.written(command.reports)),
            artifacts(staged.written(command.artifacts)),
            _own_changes(self._snapshot, self._after_setup, changed),
        )


def _own_changes(snapshot: Snapshot, after_setup: Changes, after_run: Changes) -> Changes:
    """The command's changes, without the setup's and without what goes on in the setup's files.

    A scratch database or a server's log changes during the command, and is no part of the draft.
    """
    files = {*snapshot.files, *snapshot.changes} if after_setup else set()
    known = files | {str(folder) for path in files for folder in PurePosixPath(path).parents}
    made = {part for path in after_setup for part in _with_parents(path)} - known - {"."}
    return {
        path: content
        for path, content in after_run.items()
        if made.isdisjoint(_with_parents(path))
        and not (path in after_setup and after_setup[path] == content)
    }


def _with_parents(path: str) -> list[str]:
    return [path, *map(str, PurePosixPath(path).parents)]
