"""The mirror: commands run in a corrected copy of the workspace, kept in the cache folder."""

import os
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from assay.config.settings import CommandLine
from assay.core.errors import SetupError
from assay.sandbox.command import Command, Launch, PreparedRun, RunContext
from assay.sandbox.environment import upward
from assay.sandbox.files import Stamp, stamp
from assay.sandbox.install_layer import layered_folders, watch_copy
from assay.sandbox.layer import draft_layer
from assay.sandbox.mirror import imports
from assay.sandbox.mirror.cache import cannot_copy, free_slot, mirrors_folder, note_size, prune
from assay.sandbox.mirror.folders import outside_folders
from assay.sandbox.mirror.protection import Copy, protected
from assay.sandbox.mirror.relocation import Relocation
from assay.sandbox.mirror.sync import Sync
from assay.sandbox.mounts import needs_own_tmp
from assay.sandbox.policy.access import Level
from assay.sandbox.policy.policy import Enforcement
from assay.sandbox.process import ProcessResult
from assay.sandbox.repository import Repository, find_repository, is_too_wide, project_top
from assay.sandbox.shell import tokens
from assay.sandbox.steps import in_steps
from assay.sandbox.visibility.rules import access_for
from assay.sandbox.written_files import changes, matches, written
from assay.system.folders import state_folder
from assay.system.removal import discard, remove
from assay.workspace.listing import list_files, walk
from assay.workspace.snapshot import Content


@dataclass(frozen=True)
class Mirror:
    enforcement: Enforcement
    name = "mirror"

    def place(self, root: Path, *, lasting: bool) -> AbstractAsyncContextManager[Path]:
        if is_too_wide(root):
            raise SetupError(
                f"Checks run in a copy of the workspace, and {root} is too much to copy. "
                "Open the project's own folder, or put an assay.toml in it."
            )
        return free_slot(root, lasting=lasting)

    def stage(self, setting: RunContext, launch: Launch) -> PreparedRun:
        try:
            prune()
            return _stage(self.enforcement, setting, launch)
        except OSError as error:
            discard(setting.place)
            raise cannot_copy(error) from error

    def unwrapped(self, command: Command, ending: ProcessResult) -> ProcessResult:
        return ending


def _stage(enforcement: Enforcement, setting: RunContext, launch: Launch) -> PreparedRun:
    snapshot, command, slot = setting.snapshot, setting.command, setting.place
    root, repository = snapshot.root, find_repository(snapshot.root)
    top = project_top(root, repository)
    own_tmp = enforcement.namespaces and needs_own_tmp(layered=enforcement.layered)
    access = access_for(snapshot, command, launch, own_tmp=own_tmp)
    layered = layered_folders(setting, launch)
    relocation = _lay_out(slot, top, outside_folders(top, launch, repository, layered))
    folder = relocation[root]
    files = snapshot.files if top == root else list_files(top)
    sources = {f"{top}{os.sep}{path.replace('/', os.sep)}" for path in files}
    layer = {str(root / path): content for path, content in draft_layer(snapshot).items()}
    sync = Sync(slot / "manifest", relocation, layer, sources, _left_out(repository), setting)
    note_size(slot, sync.run())
    inspected = command.inspection.globs if command.inspection else ()
    earlier = matches(folder, command.cwd, (*command.reports, *command.artifacts, *inspected))
    before = _stamps(folder) if command.capture_changes else {}
    watches = [watch_copy(each, relocation[each]) for each in layered if command.installs]

    def changed() -> dict[str, Content | None]:
        now = _stamps(folder)
        touched = (path for path in now if now[path] != before.get(path))
        gone = {path for path in before.keys() - now if not (folder / path).is_file()}
        return changes(snapshot, folder, touched, gone.__contains__, relocation.original_content)

    moved, doubt = _moved(launch, relocation, slot, relocation[top]), None
    # With mounts of its own, a command finds the draft at the real path too.
    if not enforcement.namespaces and any(
        path.endswith(".py") for path in (*files, *snapshot.changes)
    ):
        moved = imports.redirect(moved, slot, top, relocation[top])
        doubt = imports.doubt(moved, top) if snapshot.changes else None
    copy = Copy(slot, relocation, sync.borrowed)
    moved, stand_ins = protected(enforcement, command.policy, access, moved, copy, setting.held)
    return PreparedRun(
        in_steps(moved),
        folder,
        folder,
        written=partial(written, folder, command.cwd, earlier.get),
        changed=changed,
        access=access,
        disks=[path for path, level in access.rules.items() if level >= Level.CACHE] or [slot],
        to_workspace=Relocation({**stand_ins, **relocation.copies}).to_original,
        doubt=doubt,
        drop=partial(discard, slot),
        footprints=lambda: [footprint() for footprint in watches],
    )


def _moved(launch: Launch, relocation: Relocation, slot: Path, top: Path) -> Launch:
    """The same launch, with every path that leads to an original leading to its copy."""
    move = Relocation({**_aliases(launch, relocation), **relocation.copies}).to_copy
    cwd = relocation[launch.cwd]
    cwd.mkdir(parents=True, exist_ok=True)
    env = {name: move(value) for name, value in launch.env.items()}
    env["GIT_CEILING_DIRECTORIES"] = str(slot)
    # A build folder shared with the user would hand the draft's binaries to their next run.
    crates = [each for each in upward(cwd, top) if (each / "Cargo.toml").exists()]
    target = Path(os.path.normpath(cwd / env.get("CARGO_TARGET_DIR", slot)))
    if not target.is_relative_to(top):
        target = crates[-1] / "target" if crates else slot / "run" / "cargo"
    env["CARGO_TARGET_DIR"] = env["CARGO_BUILD_BUILD_DIR"] = str(target)

    def moved(run: CommandLine) -> CommandLine:
        return move(run) if isinstance(run, str) else tuple(map(move, run))

    if steps := launch.steps:
        setup, teardown = (run and moved(run) for run in (steps.setup, steps.teardown))
        steps = steps._replace(setup=setup, teardown=teardown)
    return Launch(moved(launch.run), cwd, env, steps=steps)


def _stamps(folder: Path) -> dict[str, Stamp]:
    stamps = {}
    for path, entry in walk(folder):
        # A setup's server may be at work in the folder.
        with suppress(FileNotFoundError):
            if not entry.is_dir(follow_symlinks=False):
                stamps[path] = stamp(entry.stat(follow_symlinks=False))
    return stamps


def _lay_out(slot: Path, top: Path, outside: list[Path]) -> Relocation:
    """Copies keep their places relative to each other, so that `../library` still leads there."""
    near = [each for each in outside if each.anchor == top.anchor]
    shared = Path(os.path.commonpath([top.parent, *near]))
    tree = slot / "tree"
    copies = {each: tree / each.relative_to(shared) for each in (top, *near)}
    far = (each for each in outside if each not in near)
    copies |= {each: tree / f"drive-{number}" / each.name for number, each in enumerate(far)}
    _clear_around(tree, set(copies.values()))
    return Relocation(copies)


def _clear_around(folder: Path, copies: set[Path]) -> None:
    """Remove what earlier runs left beside the copies."""
    if folder in copies:
        return
    if folder.is_dir() and not folder.is_symlink() and any(folder in c.parents for c in copies):
        for child in folder.iterdir():
            _clear_around(child, copies)
    else:
        remove(folder)


def _left_out(repository: Repository | None) -> set[str]:
    folders = [mirrors_folder(), state_folder()]
    if repository:
        # Through these, git could reach the user's other worktrees.
        others = (repository.common / "worktrees").glob("*")
        folders += [each for each in others if each != repository.git_folder]
        folders += [repository.common / "lfs", repository.git_folder / "index.lock"]
    return set(map(str, folders))


def _aliases(launch: Launch, relocation: Relocation) -> dict[Path, Path]:
    """Paths in the command and its variables that reach an original through a symlink."""
    words = (word for run in launch.commands for word in tokens(run))
    values = [*launch.env.values(), *(word.rpartition("=")[2] for word in words)]
    aliases = {}
    for text in {part for value in values for part in value.split(os.pathsep)}:
        path = Path(text)
        if path.is_absolute() and not relocation.place(path):
            with suppress(OSError, ValueError):
                if relocation.place(path.resolve()):
                    for folder in (path, *path.parents):
                        if copy := relocation.place(folder.resolve()):
                            aliases[folder] = copy
    return aliases
