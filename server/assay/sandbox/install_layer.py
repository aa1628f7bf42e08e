"""Keeping what an install command wrote, as a layer for later runs. Everything here blocks."""

import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from assay.core.limits import MAX_FILE_BYTES
from assay.sandbox.command import Footprint, Launch, PreparedRun, RunContext
from assay.sandbox.environment import VIRTUALENV_NAMES, project_folders
from assay.sandbox.files import Stamp, link, on_text, stamp
from assay.system.folders import make_private
from assay.system.removal import is_folder, is_link
from assay.system.storage import storage_error
from assay.workspace.installed import Installed, layers_folder, state_of
from assay.workspace.snapshot import Content

_ENVIRONMENT_VARIABLES = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")
_BUILD_METADATA = re.compile(r"(?:^|/)[^/]+\.(?:egg|dist)-info/")
_CACHES = frozenset({"__pycache__", ".cache"})
_MAX_COVERED = 200


class Kept(NamedTuple):
    """What a successful install left."""

    layer: Installed | None
    """None if it changed nothing in the environment."""
    changed: dict[str, Content | None]
    """The project's own files, such as a lock file."""


def layered_folders(setting: RunContext, launch: Launch) -> list[Path]:
    """The folders that a run's layer lies over, or may come to: the root, and those outside it."""
    root, installed = setting.snapshot.root, setting.snapshot.installed
    if not setting.command.installs:
        return list(installed.parts) if installed else [root]
    found = _environments(root, launch)
    outside = (f for f in found if not (f.is_relative_to(root) or root.is_relative_to(f)))
    return [root, *outside]


def keep(
    setting: RunContext,
    launch: Launch,
    staged: PreparedRun,
    changed: Mapping[str, Content | None],
) -> Kept:
    """Store all that the command wrote but the project's own files."""
    snapshot, root = setting.snapshot, setting.snapshot.root
    environments, known = _environments(root, launch), {*snapshot.files, *snapshot.changes}

    def is_projects(path: str) -> bool:
        is_installed = any(map((root / path).is_relative_to, environments))
        return path in known or not (is_installed or _BUILD_METADATA.search(path))

    proposed = {path: content for path, content in changed.items() if is_projects(path)}
    first, *outside = staged.footprints()
    footprints = [_less(first, known | proposed.keys()), *outside]
    removed = [each.top / path for each in footprints for path in each.removed]
    layer = Installed(
        secrets.token_hex(8),
        setting.command.run,
        tuple(str(each.top) for each in footprints),
        tuple(map(str, removed)),
    )
    try:
        make_private(layer.folder)
        written = [
            path
            for footprint, part in zip(footprints, layer.parts.values(), strict=True)
            for path in _store(footprint, part, staged.to_workspace)
        ]
    except OSError as error:
        layer.discard()
        raise storage_error(layers_folder(), error) from error
    if not (written or removed):
        layer.discard()
        return Kept(None, proposed)
    return Kept(replace(layer, covered=_covered([*written, *removed])), proposed)


def every_entry(folder: Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All that is under `folder`, ignored or not, but for git's own files."""
    with os.scandir(folder / prefix) as found:
        entries = [entry for entry in found if entry.name != ".git"]
    for entry in entries:
        yield prefix + entry.name, entry
        if is_folder(entry.stat(follow_symlinks=False)):
            yield from every_entry(folder, f"{prefix}{entry.name}/")


def watch_copy(top: Path, copy: Path) -> Callable[[], Footprint]:
    """Note how a copy is now. The result tells what has been done to it since."""

    def stamps() -> dict[str, Stamp | None]:
        found = ((path, entry.stat(follow_symlinks=False)) for path, entry in every_entry(copy))
        return {path: None if is_folder(each) else stamp(each) for path, each in found}

    def footprint() -> Footprint:
        now = stamps()
        written = [path for path in now if now[path] and now[path] != before.get(path)]
        gone = before.keys() - now.keys()
        return Footprint(top, copy, written, [p for p in gone if p.rpartition("/")[0] not in gone])

    before = stamps()
    return footprint


def read_upper(top: Path, upper: Path) -> Footprint:
    """What an overlay's upper layer says was done to `top`."""
    written, removed, replaced = [], [], set[str]()
    for path, entry in every_entry(upper):
        found = entry.stat(follow_symlinks=False)
        if stat.S_ISCHR(found.st_mode):
            removed.append(path)
        elif not is_folder(found):
            written.append(path)
        elif path.rpartition("/")[0] in replaced or hides_below(entry):
            replaced.add(path)
            if _is_real_folder(top / path):
                names = {each.name for each in (top / path).iterdir()}
                names -= {each.name for each in Path(entry).iterdir()}
                removed += [f"{path}/{name}" for name in names]
    return Footprint(top, upper, written, removed)


def hides_below(entry: os.DirEntry[str]) -> bool:
    """Whether an entry of the upper layer replaces a folder, instead of adding to it."""
    if not entry.is_dir(follow_symlinks=False):
        return True
    try:
        return sys.platform == "linux" and os.getxattr(entry.path, "user.overlay.opaque") == b"y"
    except OSError:
        return False


def _environments(root: Path, launch: Launch) -> list[Path]:
    """The virtualenvs and `node_modules` that the command may install into."""
    names = (*VIRTUALENV_NAMES, "node_modules")
    found = [folder / name for folder in project_folders(root, launch.cwd) for name in names]
    found += [launch.cwd / launch.env[n] for n in _ENVIRONMENT_VARIABLES if launch.env.get(n)]
    return sorted({each.resolve() for each in found if each.is_dir()})


def _less(footprint: Footprint, own: Collection[str]) -> Footprint:
    """Leave out the project's `own` files, and the folders that hold them."""
    folders = {path[:at] for path in own for at, c in enumerate(path) if c == "/"}
    return footprint._replace(
        written=[path for path in footprint.written if path not in own],
        removed=[path for path in footprint.removed if path not in own and path not in folders],
    )


def _store(footprint: Footprint, part: Path, restore: Callable[[str], str]) -> Iterator[Path]:
    """Copy the written files into `part`, and yield where each belongs.

    `restore` turns the paths that the command saw into those of the workspace.
    """
    part.mkdir()
    for path in footprint.written:
        source, target = footprint.folder / path, part / path
        beside, is_bytecode, _ = f"/{path}".partition("/__pycache__/")
        if is_bytecode and os.path.lexists(f"{footprint.top}{beside}"):
            # Python compiled what the user already had, such as pip itself.
            continue
        found = source.lstat()
        target.parent.mkdir(parents=True, exist_ok=True)
        if is_link(found):
            link(target, Path(restore(str(source.readlink()))), to_folder=source.is_dir())
        elif stat.S_ISREG(found.st_mode):
            _copy(source, target, found, restore)
        yield footprint.top / path


def _copy(source: Path, target: Path, found: os.stat_result, restore: Callable[[str], str]) -> None:
    if restore is str or found.st_size > MAX_FILE_BYTES:
        shutil.copyfile(source, target)
    else:
        target.write_bytes(on_text(restore, source.read_bytes()))
    os.utime(target, ns=(found.st_mtime_ns, found.st_mtime_ns))
    target.chmod(stat.S_IMODE(found.st_mode) | stat.S_IRUSR)


def _covered(paths: Iterable[Path]) -> dict[str, str]:
    """The user's side of these paths. A new folder stands for all that is in it."""
    exists, outermost = cache(os.path.lexists), set()
    for path in paths:
        outermost.add(next((each for each in reversed(path.parents) if not exists(each)), path))
    # Tools keep caches among the packages, and may write to those at any time.
    lasting = (path for path in outermost if path.name not in _CACHES)
    shallowest = sorted(lasting, key=lambda path: (len(path.parts), path))[:_MAX_COVERED]
    return {str(path): state_of(path) for path in shallowest}


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and path.resolve() == path
