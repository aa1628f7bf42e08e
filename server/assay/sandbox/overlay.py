"""The overlay: bubblewrap shows the draft at the workspace's own path, and drops all writes."""

import os
import re
import stat
import sys
from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass
from errno import EACCES, ENOENT
from functools import partial
from pathlib import Path

from assay.config.settings import format_command
from assay.sandbox.command import Command, Launch, PreparedRun, RunContext
from assay.sandbox.environment import environment
from assay.sandbox.files import later_than, modified, write_file
from assay.sandbox.install_layer import hides_below, layered_folders, read_upper
from assay.sandbox.layer import draft_layer
from assay.sandbox.mounts import Mount, mounts_for, needs_own_tmp, reachable_sockets
from assay.sandbox.policy.policy import Enforcement, connection_rules
from assay.sandbox.process import ConfinementError, ProcessResult
from assay.sandbox.steps import in_steps
from assay.sandbox.visibility.rules import access_for
from assay.sandbox.written_files import changes, written
from assay.system.temporary import temporary_folder
from assay.workspace.content import mode_of
from assay.workspace.listing import walk
from assay.workspace.snapshot import Content, Snapshot


@dataclass(frozen=True)
class Overlay:
    """A way of mounting the overlay. `isolation.py` finds one that works."""

    bwrap: str
    layers: Path
    """Where the draft and the command's writes are put."""
    enforcement: Enforcement
    name = "overlay"

    def place(self, root: Path, *, lasting: bool) -> AbstractAsyncContextManager[Path]:
        return nullcontext(self.layers)

    def stage(self, setting: RunContext, launch: Launch) -> PreparedRun:
        return _stage(self, setting, launch)

    def unwrapped(self, command: Command, ending: ProcessResult) -> ProcessResult:
        if ending.errno:
            raise OverlayError(f"{self.bwrap}: {os.strerror(ending.errno)}")
        complaint = re.fullmatch(r"bwrap: (.+)\n", ending.output) if ending.exit_code == 1 else None
        if complaint is None or re.search(r"(^|[\s/])bwrap\s", format_command(command.run)):
            return ending
        if not complaint[1].startswith("execvp "):
            raise OverlayError(complaint[1])
        absent = complaint[1].endswith(("No such file or directory", "Not a directory"))
        return ending._replace(exit_code=126, output="", errno=ENOENT if absent else EACCES)


class OverlayError(ConfinementError):
    def __init__(self, cause: str) -> None:
        super().__init__(cause, "Run `assay doctor`, or set ASSAY_ISOLATION=mirror.")


def leaves_sockets_in_reach(overlay: Overlay, root: Path) -> bool:
    """Whether the mounts alone would let a command connect to a server of the user's."""
    snapshot, layered = Snapshot(root, "", {}, ()), overlay.enforcement.layered
    launch, own_tmp = Launch("", root, environment(root, root)), needs_own_tmp(layered=layered)
    access = access_for(snapshot, Command("", 0), launch, own_tmp=own_tmp)
    with temporary_folder() as spare:
        mounts = mounts_for(access, [Mount("draft", root)], spare, launch.env, layered=layered)
    return bool(reachable_sockets(mounts))


def _stage(overlay: Overlay, setting: RunContext, launch: Launch) -> PreparedRun:
    snapshot, command, held = setting.snapshot, setting.command, setting.held
    root, enforcement, env = snapshot.root, overlay.enforcement, dict(launch.env)
    own_tmp = bool(command.stand_in) or needs_own_tmp(layered=enforcement.layered)
    access = access_for(snapshot, command, launch, own_tmp=own_tmp)
    try:
        layers = held.enter_context(temporary_folder(overlay.layers))
        tops = {top: layers / str(n) for n, top in enumerate(layered_folders(setting, launch))}
        stacks = {top: _stack(setting, top, place) for top, place in tops.items()}
        draft, upper = tops[root] / "draft", tops[root] / "up"
        _write_draft(snapshot, draft)
        fixed = [*(Mount("draft", top) for top in tops), *_packages(command)]
        mounts = mounts_for(access, fixed, layers, env, layered=enforcement.layered)
    except OSError as error:
        raise OverlayError(str(error)) from error
    words = [overlay.bwrap, "--unshare-all", "--die-with-parent", "--new-session"]
    words += ["--cap-drop", "ALL", *(["--share-net"] if command.policy.network else [])]
    words += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    for mount in mounts:
        words += stacks[mount.target] if mount.kind == "draft" else _arguments(mount)
    # The repository's top may be above this new mount, where git would stop looking.
    env["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1"
    launch = in_steps(launch)
    run = ("/bin/sh", "-c", launch.run) if isinstance(launch.run, str) else launch.run
    wrapped = (*words, "--chdir", str(launch.cwd), "--", *run)
    real = [mount.target for mount in mounts if mount.kind == "bind"]
    return PreparedRun(
        Launch(
            wrapped,
            Path("/"),
            env,
            connections=connection_rules(enforcement, command.policy, access),
            steps=launch.steps,
        ),
        root,
        draft,
        # A file also reaches the upper layer when only its mode or its name changes.
        written=partial(written, upper, command.cwd, lambda path: modified(root / path)),
        changed=lambda: _changed(snapshot, upper),
        access=access,
        disks=[upper, *real],
        footprints=lambda: [read_upper(top, place / "up") for top, place in tops.items()],
    )


def _packages(command: Command) -> list[Mount]:
    """What a stand-in needs of the real project, less the caches of transformed sources there."""
    packages = command.stand_in.packages if command.stand_in else ()
    caches = (each / name for each in packages for name in (".cache", ".vite", ".vite-temp"))
    return [
        *(Mount("tmp-overlay", each, each.resolve()) for each in packages),
        *(Mount("tmpfs", cache) for cache in caches if cache.is_dir()),
    ]


def _stack(setting: RunContext, top: Path, place: Path) -> list[str]:
    """Make the folders of the overlay on `top`, and return bubblewrap's arguments for it."""
    command, installed = setting.command, setting.snapshot.installed
    draft, upper, work, gone = (place / name for name in ("draft", "up", "work", "gone"))
    for folder in (place, draft, upper, work, gone):
        folder.mkdir()
    upper.chmod(mode_of(top) | stat.S_IRWXU)
    sources = [command.stand_in.copy if command.stand_in else top, draft]
    if installed:
        removed = (path for path in map(Path, installed.removed) if path.is_relative_to(top))
        _mark_deleted(gone / path.relative_to(top) for path in removed)
        sources[1:1] = [gone, installed.parts[top]]
    words = [word for source in sources for word in ("--overlay-src", str(source))]
    inspects = command.inspection and (command.inspection.is_expected or _is_free_to_keep(place))
    if command.collect or command.artifacts or command.capture_changes or inspects:
        return [*words, "--overlay", str(upper), str(work), str(top)]
    return [*words, "--tmp-overlay", str(top)]


def _is_free_to_keep(place: Path) -> bool:
    """Whether an upper layer there is as fast and as large as bubblewrap's own."""
    if not place.is_relative_to(Path("/dev/shm").resolve()):
        return False
    disk, memory = os.statvfs(place), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return disk.f_bavail * disk.f_frsize > 0.4 * memory


def _arguments(mount: Mount) -> list[str]:
    source, target = [str(mount.source)] if mount.source else [], str(mount.target)
    if mount.kind == "tmp-overlay":
        return ["--overlay-src", *source, "--tmp-overlay", target]
    return [f"--{mount.kind}{'-try' if mount.kind.endswith('bind') else ''}", *source, target]


def _write_draft(snapshot: Snapshot, draft: Path) -> None:
    layer = draft_layer(snapshot)
    for path, content in layer.items():
        if content:
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            write_file(draft / path, content, later_than(modified(snapshot.root / path)))
    _mark_deleted(draft / path for path, content in layer.items() if content is None)


def _mark_deleted(paths: Iterable[Path]) -> None:
    if sys.platform == "linux":
        for path in paths:
            # Where the draft swaps a file and a folder, the new one already hides the old.
            with suppress(FileExistsError, NotADirectoryError):
                path.parent.mkdir(parents=True, exist_ok=True)
                os.mknod(path, stat.S_IFCHR, 0)


def _changed(snapshot: Snapshot, upper: Path) -> dict[str, Content | None]:
    entries = dict(walk(upper))
    covers = tuple(f"{path}/" for path, entry in entries.items() if hides_below(entry))

    def is_gone(path: str) -> bool:
        if (entry := entries.get(path)) is None:
            return path.startswith(covers)
        # A character device is how the upper layer marks a deletion.
        return entry.is_dir() or stat.S_ISCHR(entry.stat(follow_symlinks=False).st_mode)

    return changes(snapshot, upper, entries, is_gone)
