"""The mirror: commands run in a corrected copy of the workspace, kept in the cache folder."""

import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from assay.errors import SetupError
from assay.folders import state_folder
from assay.sandbox import imports, written_files
from assay.sandbox.command import Command
from assay.sandbox.disposal import remove
from assay.sandbox.environment import upward
from assay.sandbox.layer import draft_layer
from assay.sandbox.mirror_cache import free_slot, mirrors_folder, prune
from assay.sandbox.mirrored_folders import is_too_wide, outside_folders, project_top, words
from assay.sandbox.process import Launch
from assay.sandbox.relocation import Relocation
from assay.sandbox.repository import Repository, find_repository
from assay.sandbox.stage import Stage
from assay.sandbox.sync import Sync
from assay.workspace.listing import list_files, walk
from assay.workspace.snapshot import Snapshot


class MirrorStage(Stage):
    method = "mirror"

    def __init__(self, snapshot: Snapshot, command: Command, abandoned: threading.Event) -> None:
        super().__init__(snapshot, command)
        self._abandoned = abandoned
        self._relocation = Relocation({})
        self._reports: Mapping[str, int] = {}
        self._files: Mapping[str, written_files.Stamp] = {}

    def prepare(self, launch: Launch) -> Launch:
        root, slot = self._snapshot.root, None
        if is_too_wide(root):
            raise SetupError(
                f"Checks run in a copy of the workspace, and {root} is too much to copy. "
                "Open the project's own folder, or put an assay.toml in it."
            )
        try:
            prune()
            slot = self.held.enter_context(free_slot(root))
            return self._prepare(slot, launch)
        except OSError as error:
            if slot:
                with suppress(OSError):
                    remove(slot)
            raise SetupError(
                f"The workspace could not be copied to {mirrors_folder()} ({error}). "
                "Free some space there, or set XDG_CACHE_HOME to another folder."
            ) from error

    def to_workspace(self, output: str) -> str:
        return self._relocation.to_original(output)

    def collected(self) -> Mapping[str, bytes]:
        return written_files.collect(self.folder, self._matching_reports(), self._reports)

    def changed(self) -> Mapping[str, bytes | None]:
        now = self._stamps()
        written = (path for path, stamp in now.items() if stamp != self._files.get(path))
        gone = (path for path in self._files.keys() - now if not (self.folder / path).is_file())
        restore = self._relocation.original_content
        return written_files.changes(self._snapshot, self.folder, written, gone, restore)

    def _prepare(self, slot: Path, launch: Launch) -> Launch:
        snapshot, root = self._snapshot, self._snapshot.root
        repository = find_repository(root)
        top = project_top(root, repository)
        self._relocation = _lay_out(slot, top, outside_folders(top, launch, repository))
        self.folder = self._relocation.place(root) or root
        files = snapshot.files if top == root else list_files(top)
        sources = {f"{top}{os.sep}{path.replace('/', os.sep)}" for path in files}
        sync = Sync(
            slot / "manifest", self._relocation, sources, _left_out(repository), self._abandoned
        )
        sync.run({root / path: content for path, content in draft_layer(snapshot).items()})
        self._reports = self._matching_reports()
        if self._command.capture_changes:
            self._files = self._stamps()
        moved = self._move(launch, slot, top)
        if any(path.endswith(".py") for path in (*files, *snapshot.changes)):
            moved = imports.redirect(moved, slot, top, self._relocation.copies[top])
            self.doubt = imports.doubt(moved, top) if snapshot.changes else None
        return moved

    def _move(self, launch: Launch, slot: Path, top: Path) -> Launch:
        """The same launch, with every path that leads to an original leading to its copy."""
        copies = self._relocation.copies
        move = Relocation({**_aliases(launch, self._relocation), **copies}).to_copy
        cwd = self._relocation.place(launch.cwd) or self.folder
        cwd.mkdir(parents=True, exist_ok=True)
        env = {name: move(value) for name, value in launch.env.items()}
        env["GIT_CEILING_DIRECTORIES"] = str(slot)
        # A build folder shared with the user would hand the draft's binaries to their next run.
        crates = [each for each in upward(cwd, copies[top]) if (each / "Cargo.toml").exists()]
        target = Path(os.path.normpath(cwd / env.get("CARGO_TARGET_DIR", slot)))
        if not target.is_relative_to(copies[top]):
            target = crates[-1] / "target" if crates else slot / "cargo"
        env["CARGO_TARGET_DIR"] = env["CARGO_BUILD_BUILD_DIR"] = str(target)
        run = move(launch.run) if isinstance(launch.run, str) else tuple(map(move, launch.run))
        return Launch(run, cwd, env)

    def _matching_reports(self) -> Mapping[str, int]:
        return written_files.matching(self.folder, self._command.cwd, self._command.collect)

    def _stamps(self) -> dict[str, written_files.Stamp]:
        return {
            path: written_files.stamp(entry.stat(follow_symlinks=False))
            for path, entry in walk(self.folder)
            if not entry.is_dir(follow_symlinks=False)
        }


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
    values = [*launch.env.values(), *(word.rpartition("=")[2] for word in words(launch))]
    aliases = {}
    for text in {part.rstrip(";") for value in values for part in value.split(os.pathsep)}:
        path = Path(text)
        if path.is_absolute() and not relocation.place(path):
            with suppress(OSError, ValueError):
                if relocation.place(path.resolve()):
                    for folder in (path, *path.parents):
                        if copy := relocation.place(folder.resolve()):
                            aliases[folder] = copy
    return aliases
