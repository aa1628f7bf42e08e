"""The mounts that give a command with its own namespaces the access that it may have."""

import os
import re
import sys
from pathlib import Path
from typing import Literal, NamedTuple

from assay.sandbox.environment import upward
from assay.sandbox.policy.access import Access, Level, below
from assay.sandbox.visibility.rules import TMP
from assay.system.mount_table import mount_table, system_at

_UNLAYERED = ("fuse", "nfs", "cifs", "smb", "9p", "vfat", "exfat", "autofs", "ecryptfs")
"""File systems that cannot be relied on to carry an overlay."""


class Mount(NamedTuple):
    """One step, named as in bubblewrap. It is taken on a system that is all read-only at first."""

    kind: Literal["bind", "ro-bind", "tmp-overlay", "tmpfs", "dir", "symlink", "draft"]
    target: Path
    source: Path | None = None

    @property
    def is_writable(self) -> bool:
        return self.kind not in ("ro-bind", "symlink")


def is_foreign(path: Path) -> bool:
    """Only the user's own id and main group exist in the overlay. Writes to the rest fail."""
    found = path.lstat()
    return sys.platform != "win32" and (found.st_uid, found.st_gid) != (os.getuid(), os.getgid())


def can_layer(folder: Path, table: dict[Path, str]) -> bool:
    usable = folder.is_dir() and os.access(folder, os.W_OK)
    return usable and not (below(folder, table) or system_at(folder, table).startswith(_UNLAYERED))


def needs_own_tmp(*, layered: bool) -> bool:
    return not (layered and can_layer(TMP, mount_table()))


def mounts_for(
    access: Access, fixed: list[Mount], spare: Path, env: dict[str, str], *, layered: bool
) -> list[Mount]:
    """In order. `fixed` stand in for any rules at their paths, and `spare` is an empty folder.

    A variable in `env` that names a folder which tools must write to, and cannot, is changed.
    """
    table = mount_table()
    rules = {TMP: Level.DISCARD, Path("/var/tmp").resolve(): Level.DISCARD, **access.rules}
    chosen = {mount.target: mount for mount in fixed}
    for number, (path, data) in enumerate(access.copies.items()):
        (copy := spare / f"settings-{number}").write_bytes(data)
        chosen[path] = Mount("ro-bind", path, copy)
    made: dict[Path, Mount] = {}
    for path in sorted({*rules, *chosen}):
        around = _around(path, made)
        mount = chosen.get(path) or _mount(path, rules[path], around, table, layered)
        made |= {path: mount} if mount else {}
    for link, target in access.links.items():
        if (around := _around(link, made)) and around.kind == "tmpfs" and link not in made:
            made[link] = Mount("symlink", link, target)
    cache = env.get("XDG_CACHE_HOME") or f"{env.get('HOME', '')}/.cache"
    for name, folder in {"XDG_CACHE_HOME": cache, "TMPDIR": env.get("TMPDIR", str(TMP))}.items():
        real = Path(os.path.realpath(folder))
        around = made.get(real) or _around(real, made)
        if not (around and _can_write(around, real)):
            env[name] = str(real := TMP / name.lower())
        made.setdefault(real, Mount("dir", real))
    return [made[path] for path in sorted(made)]


def _around(path: Path, made: dict[Path, Mount]) -> Mount | None:
    return next((made[folder] for folder in path.parents if folder in made), None)


def _mount(
    path: Path, level: Level, around: Mount | None, table: dict[Path, str], layered: bool
) -> Mount | None:
    is_gone = around is not None and around.kind == "tmpfs"
    if not os.path.exists(path):  # noqa: PTH110
        return None
    if level is Level.HIDDEN:
        if path.is_dir():
            return Mount("tmpfs", path)
        return None if is_gone else Mount("ro-bind", path, Path(os.devnull))
    if level is Level.WRITE:
        return Mount("bind", path, path)
    if around and around.kind == "draft":
        return None
    if level is not Level.READ:
        if around and around.kind == "tmp-overlay" and _can_write(around, path):
            return None
        if layered and can_layer(path, table):
            return Mount("tmp-overlay", path, path)
    return Mount("ro-bind", path, path) if around and around.is_writable else None


def _can_write(around: Mount, path: Path) -> bool:
    if around.kind != "tmp-overlay":
        return around.is_writable
    way = list(upward(path, around.target))[:-1]
    return not any(each.exists() and is_foreign(each) for each in way)


def reachable_sockets(mounts: list[Mount]) -> list[Path]:
    """The user's Unix sockets that these mounts leave in reach.

    A read-only mount lets a connection through, and an overlay or an emptied folder does not.
    """
    bound = re.findall(rb"(?m)^(?:\S+ +){7}(/.*)$", Path("/proc/net/unix").read_bytes())
    # A container is handed its sockets as mounts.
    paths = {*map(os.fsdecode, bound), *map(str, mount_table())}
    usable = (Path(path).resolve() for path in paths if os.access(path, os.W_OK))
    made = {mount.target: mount for mount in mounts}
    return [
        socket
        for socket in usable
        if socket.is_socket() and not socket.is_relative_to("/dev")
        if (around := _around(socket, made)) is None or around.kind == "ro-bind"
    ]
