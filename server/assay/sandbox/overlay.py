"""The overlay: bubblewrap shows the draft at the workspace's own path, and drops all writes."""

import os
import re
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from errno import EACCES, ENOENT
from pathlib import Path

from assay.config.settings import spell
from assay.errors import SetupError
from assay.sandbox import written_files
from assay.sandbox.command import Command
from assay.sandbox.disposal import temporary
from assay.sandbox.layer import draft_layer, later_than, modified, write_file
from assay.sandbox.mounts import surroundings
from assay.sandbox.process import Ending, Launch
from assay.sandbox.stage import Stage
from assay.workspace.content import mode_of
from assay.workspace.listing import walk
from assay.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Overlay:
    """A way of mounting the overlay. `probe.py` finds one that works."""

    bwrap: str
    layers: Path
    """Where the draft and the command's writes are put."""
    layered_surroundings: bool


class OverlayError(SetupError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The overlay could not be set up ({cause}). Run `assay doctor`, "
            "or set ASSAY_ISOLATION=mirror."
        )
        self.cause = cause


class OverlayStage(Stage):
    method = "overlay"

    def __init__(self, overlay: Overlay, snapshot: Snapshot, command: Command) -> None:
        super().__init__(snapshot, command)
        self._overlay = overlay
        self._upper = Path()

    def prepare(self, launch: Launch) -> Launch:
        overlay, command, root = self._overlay, self._command, str(self.folder)
        try:
            layers = self.held.enter_context(temporary(overlay.layers))
            draft, self._upper, work = (layers / name for name in ("draft", "up", "work"))
            for folder in (draft, self._upper, work):
                folder.mkdir()
            self._upper.chmod(mode_of(self.folder) | stat.S_IRWXU)
            self._write_draft(draft)
        except OSError as error:
            raise OverlayError(str(error)) from error
        words = [overlay.bwrap, "--unshare-all", "--die-with-parent", "--new-session"]
        words += ["--cap-drop", "ALL", *(["--share-net"] if command.network else [])]
        words += surroundings(
            self.folder, launch, network=command.network, layered=overlay.layered_surroundings
        )
        words += ["--overlay-src", root, "--overlay-src", str(draft)]
        if command.collect or command.capture_changes:
            words += ["--overlay", str(self._upper), str(work), root]
        else:
            words += ["--tmp-overlay", root]
        # The repository's top may be above this new mount, where git would stop looking.
        words += ["--setenv", "GIT_DISCOVERY_ACROSS_FILESYSTEM", "1"]
        if command.scratch:
            words += ["--bind", str(command.scratch), str(command.scratch.resolve())]
        run = ("/bin/sh", "-c", launch.run) if isinstance(launch.run, str) else launch.run
        return Launch((*words, "--chdir", str(launch.cwd), "--", *run), Path("/"), launch.env)

    def interpret(self, ending: Ending) -> Ending:
        if ending.errno:
            raise OverlayError(f"{self._overlay.bwrap}: {os.strerror(ending.errno)}")
        complaint = re.fullmatch(r"bwrap: (.+)\n", ending.output) if ending.exit_code == 1 else None
        if complaint is None or re.search(r"(^|[\s/])bwrap\s", spell(self._command.run)):
            return ending
        if not complaint[1].startswith("execvp "):
            raise OverlayError(complaint[1])
        absent = complaint[1].endswith(("No such file or directory", "Not a directory"))
        return replace(ending, exit_code=126, output="", errno=ENOENT if absent else EACCES)

    def collected(self) -> Mapping[str, bytes]:
        found = written_files.matching(self._upper, self._command.cwd, self._command.collect)
        # A file also reaches the upper layer when only its mode or its name changes.
        stale = {path: modified(self.folder / path) for path in found}
        return written_files.collect(self._upper, found, stale)

    def changed(self) -> Mapping[str, bytes | None]:
        entries = dict(walk(self._upper))
        covers = tuple(f"{path}/" for path, entry in entries.items() if _hides_below(entry))
        whiteouts = {path for path, entry in entries.items() if _is_whiteout(entry)}
        deleted = (
            path
            for path in written_files.draft_files(self._snapshot)
            if path in whiteouts
            or (entries[path].is_dir() if path in entries else path.startswith(covers))
        )
        return written_files.changes(self._snapshot, self._upper, entries, deleted)

    def _write_draft(self, draft: Path) -> None:
        layer = draft_layer(self._snapshot)
        for path, content in layer.items():
            if content:
                (draft / path).parent.mkdir(parents=True, exist_ok=True)
                write_file(draft / path, content, later_than(modified(self.folder / path)))
        for path, content in layer.items():
            if content is None:
                # Where the draft swaps a file and a folder, the new one already hides the old.
                with suppress(FileExistsError, NotADirectoryError):
                    (draft / path).parent.mkdir(parents=True, exist_ok=True)
                    if sys.platform == "linux":
                        os.mknod(draft / path, stat.S_IFCHR, 0)


def _is_whiteout(entry: os.DirEntry[str]) -> bool:
    return stat.S_ISCHR(entry.stat(follow_symlinks=False).st_mode)


def _hides_below(entry: os.DirEntry[str]) -> bool:
    """Whether an entry of the upper layer replaces a folder, instead of adding to it."""
    if not entry.is_dir(follow_symlinks=False):
        return True
    try:
        return sys.platform == "linux" and os.getxattr(entry.path, "user.overlay.opaque") == b"y"
    except OSError:
        return False
