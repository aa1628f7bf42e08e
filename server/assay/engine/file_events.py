"""Telling the open tasks and the live checks what the user does to their files."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from assay.draft.diff import LineChange
from assay.draft.lines import Lines
from assay.engine.checking.live_checks import LiveChecks
from assay.engine.open_tasks import OpenTasks
from assay.engine.project import Project
from assay.task.events import EventKind


class FileEvents:
    """An editor reports each keystroke, save and change on disk here."""

    def __init__(
        self,
        tasks: OpenTasks,
        live_checks: Mapping[Path, LiveChecks],
        project: Callable[[Path], Project],
        in_background: Callable[[Awaitable[None]], None],
    ) -> None:
        """`project` opens a root if need be, which adds it to `live_checks`."""
        self._open, self._live_checks = tasks, live_checks
        self._project, self._in_background = project, in_background

    def typed(self, file: Path, lines: Lines, within: LineChange | None) -> None:
        """A buffer has changed."""
        for root, path in self._places(file):
            self._live_checks[root].typed(path, within)
            for _, worker, tracker in self._open.in_root(root):
                task = worker.task
                if task.live.typed(path, lines, within):
                    task.draft_changed()
                if task.on_files.mark_changed():
                    task.emit(EventKind.CHANGED)
                if task.live.draft.source(path) != path or path in task.live.unsure:
                    # Only the disk can tell a move that has happened from one that is now blocked,
                    # and only git an undo from a checkout.
                    self._in_background(task.live.sync())
                if tracker.current:
                    tracker.schedule_check()

    def touched(self, file: Path) -> None:
        """A file was opened, closed or changed on disk."""
        for root, path in self._places(file):
            self._live_checks[root].touched()
            for _, worker, tracker in self._open.in_root(root):
                live = worker.task.live
                if live.concerns(path):
                    live.opened(path)
                    self._in_background(live.sync())
                if tracker.current or live.draft.hunks:
                    tracker.schedule_check()

    def saved(self, file: Path, root: Path) -> None:
        self._project(root)
        for each in self._open.in_root(root):
            with suppress(OSError):
                each.worker.saves[file] = file.stat().st_mtime_ns
        self.touched(file)
        self._live_checks[root].saved(file)

    def _places(self, file: Path) -> Iterator[tuple[Path, str]]:
        for root in self._live_checks:
            if path := self._project(root).workspace.relative(file):
                yield root, path
