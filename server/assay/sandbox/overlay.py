"""The overlay: bubblewrap shows the draft at the workspace's own path, and drops all writes."""

import os
import re
import stat
import sys
import tempfile
from contextlib import ExitStack, suppress
from errno import EACCES, ENOENT
from functools import partial
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from assay.config.settings import spell
from assay.errors import SetupError
from assay.sandbox.command import Command, Launch, Stage
from assay.sandbox.files import discard, is_folder, later_than, modified, remove, write_file
from assay.sandbox.layer import draft_layer
from assay.sandbox.mounts import surroundings
from assay.sandbox.process import Ending
from assay.sandbox.written_files import changes, written
from assay.workspace.content import mode_of
from assay.workspace.listing import walk
from assay.workspace.snapshot import Content, Snapshot

_PREFIX = "assay-draft-"


class Overlay(NamedTuple):
    """A way of mounting the overlay. `probe.py` finds one that works."""

    bwrap: str
    layers: Path
    """Where the draft and the command's writes are put."""
    layered: bool
    """Whether the home and temporary folders get overlays too."""


class OverlayError(SetupError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The overlay could not be set up ({cause}). Run `assay doctor`, "
            "or set ASSAY_ISOLATION=mirror."
        )
        self.cause = cause


def stage(
    overlay: Overlay, snapshot: Snapshot, command: Command, launch: Launch, held: ExitStack
) -> Stage:
    """Lay out the draft, and turn a launch in the real workspace into one in the draft."""
    root = snapshot.root
    try:
        layers = _temporary(overlay.layers, held)
        draft, upper, work = (layers / name for name in ("draft", "up", "work"))
        for folder in (draft, upper, work):
            folder.mkdir()
        upper.chmod(mode_of(root) | stat.S_IRWXU)
        _write_draft(snapshot, draft)
    except OSError as error:
        raise OverlayError(str(error)) from error
    words = [overlay.bwrap, "--unshare-all", "--die-with-parent", "--new-session"]
    words += ["--cap-drop", "ALL", *(["--share-net"] if command.network else [])]
    words += surroundings(root, launch, network=command.network, layered=overlay.layered)
    words += ["--overlay-src", str(root), "--overlay-src", str(draft)]
    if command.collect or command.artifacts or command.capture_changes:
        words += ["--overlay", str(upper), str(work), str(root)]
    else:
        words += ["--tmp-overlay", str(root)]
    # The repository's top may be above this new mount, where git would stop looking.
    words += ["--setenv", "GIT_DISCOVERY_ACROSS_FILESYSTEM", "1"]
    if command.scratch:
        words += ["--bind", str(command.scratch), str(command.scratch.resolve())]
    run = ("/bin/sh", "-c", launch.run) if isinstance(launch.run, str) else launch.run
    return Stage(
        Launch((*words, "--chdir", str(launch.cwd), "--", *run), Path("/"), launch.env),
        root,
        # A file also reaches the upper layer when only its mode or its name changes.
        written=partial(written, upper, command.cwd, lambda path: modified(root / path)),
        changed=lambda: _changed(snapshot, upper),
    )


def unwrapped(overlay: Overlay, command: Command, ending: Ending) -> Ending:
    """The command's own ending, given bubblewrap's."""
    if ending.errno:
        raise OverlayError(f"{overlay.bwrap}: {os.strerror(ending.errno)}")
    complaint = re.fullmatch(r"bwrap: (.+)\n", ending.output) if ending.exit_code == 1 else None
    if complaint is None or re.search(r"(^|[\s/])bwrap\s", spell(command.run)):
        return ending
    if not complaint[1].startswith("execvp "):
        raise OverlayError(complaint[1])
    absent = complaint[1].endswith(("No such file or directory", "Not a directory"))
    return ending._replace(exit_code=126, output="", errno=ENOENT if absent else EACCES)


def _write_draft(snapshot: Snapshot, draft: Path) -> None:
    layer = draft_layer(snapshot)
    for path, content in sorted(layer.items(), key=lambda change: change[1] is None):
        if content:
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            write_file(draft / path, content, later_than(modified(snapshot.root / path)))
        elif sys.platform == "linux":
            # Where the draft swaps a file and a folder, the new one already hides the old.
            with suppress(FileExistsError, NotADirectoryError):
                (draft / path).parent.mkdir(parents=True, exist_ok=True)
                os.mknod(draft / path, stat.S_IFCHR, 0)


def _changed(snapshot: Snapshot, upper: Path) -> dict[str, Content | None]:
    entries = dict(walk(upper))
    covers = tuple(f"{path}/" for path, entry in entries.items() if _hides_below(entry))

    def is_gone(path: str) -> bool:
        if (entry := entries.get(path)) is None:
            return path.startswith(covers)
        # A character device is how the upper layer marks a deletion.
        return entry.is_dir() or stat.S_ISCHR(entry.stat(follow_symlinks=False).st_mode)

    return changes(snapshot, upper, entries, is_gone)


def _hides_below(entry: os.DirEntry[str]) -> bool:
    """Whether an entry of the upper layer replaces a folder, instead of adding to it."""
    if not entry.is_dir(follow_symlinks=False):
        return True
    try:
        return sys.platform == "linux" and os.getxattr(entry.path, "user.overlay.opaque") == b"y"
    except OSError:
        return False


def _temporary(parent: Path, held: ExitStack) -> Path:
    """A private folder, locked while its maker lives, so that `sweep` can tell an orphan."""
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    held.enter_context(FileLock(folder / "new", thread_local=False))
    # The lock takes its real name only when it is held.
    (folder / "new").rename(folder / "lock")
    held.callback(discard, folder)
    return folder


def sweep(parent: Path) -> None:
    """Remove the temporary folders of processes that were killed."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            found, lock = folder.lstat(), folder / "lock"
            own = sys.platform == "win32" or found.st_uid == os.getuid()
            if is_folder(found) and own and lock.exists():
                with FileLock(lock, blocking=False):
                    remove(folder)
