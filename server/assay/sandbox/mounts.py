"""What a command sees of the machine in the overlay, the workspace aside."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from assay.config.settings import spell
from assay.sandbox.command import Launch
from assay.sandbox.environment import VIRTUALENV_NAMES, environment, upward
from assay.sandbox.repository import find_repository
from assay.workspace.mount_table import mount_table, system_at

_TMP, _RUN = Path("/tmp"), Path("/run")
_TOOL_FOLDERS = (".cache", ".cargo", ".npm", ".gradle", ".m2", ".local/share", ".config", "go")
_TOOL_VARIABLES = (
    *("TMPDIR", "XDG_CACHE_HOME", "VIRTUAL_ENV", "UV_CACHE_DIR", "UV_PROJECT_ENVIRONMENT"),
    *("CARGO_HOME", "CARGO_TARGET_DIR", "GOCACHE", "GOPATH", "GOMODCACHE", "GRADLE_USER_HOME"),
    *("npm_config_cache", "NPM_CONFIG_CACHE", "CCACHE_DIR", "PYTHONPYCACHEPREFIX"),
)
_UNLAYERED = ("fuse", "nfs", "cifs", "smb", "9p", "vfat", "exfat", "autofs", "ecryptfs")
"""File systems that cannot be relied on to carry an overlay."""


def below(folder: Path, paths: Iterable[Path | str]) -> list[Path]:
    """Those of `paths` that are inside `folder`. Comparing their text is much the quickest way."""
    prefix = f"{folder}/".replace("//", "/")
    return [Path(path) for path in map(str, paths) if path.startswith(prefix) and path != prefix]


def is_foreign(path: Path) -> bool:
    """Only the user's own id and main group exist in the overlay. Writes to the rest fail."""
    found = path.lstat()
    return sys.platform != "win32" and (found.st_uid, found.st_gid) != (os.getuid(), os.getgid())


def surroundings(root: Path, launch: Launch, *, network: bool, layered: bool) -> list[str]:
    """Arguments for bubblewrap. Everything is read-only, or its changes are thrown away.

    Without `layered`, only the temporary folders can be written.
    """
    writable = _writable(root, launch) if layered else []
    emptied = [] if _TMP in writable else [_TMP]
    # /run holds the sockets of the user's services, and often the resolver's settings.
    emptied += [] if network else [_RUN]
    arguments = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    for folder in filter(Path.is_dir, emptied):
        arguments += ["--tmpfs", str(folder)]
        for path in _still_needed(folder, root, launch):
            arguments += ["--ro-bind-try", path, path]
    for folder in writable:
        arguments += ["--overlay-src", str(folder), "--tmp-overlay", str(folder)]
    for name, folder in _fallbacks(launch).items():
        real = folder.resolve()
        reached = os.access(real, os.W_OK) and any(_reaches(each, real) for each in writable)
        if not (reached or real.is_relative_to(root)):
            spare = str(_TMP / name.lower())
            arguments += ["--dir", spare, "--setenv", name, spare]
    return arguments


def reachable_sockets(root: Path, *, layered: bool) -> list[Path]:
    """The Unix sockets that a command with no network could still connect to.

    A read-only mount lets a connection through, and an overlay or an emptied folder does not.
    /tmp does not count as emptied, since a command gets back whatever it names there.
    """
    launch = Launch("", root, environment(root, root))
    hidden = [root, _RUN, Path("/dev"), *(_writable(root, launch) if layered else [])]
    restored = _still_needed(_RUN, root, launch)
    return [
        socket
        for socket in _sockets()
        if any(map(socket.is_relative_to, restored)) or not any(map(socket.is_relative_to, hidden))
    ]


def _sockets() -> set[Path]:
    """Those of this machine's programs, and those that a container was handed as mounts."""
    bound = re.findall(rb"(?m)^(?:\S+ +){7}(/.*)$", Path("/proc/net/unix").read_bytes())
    paths = {*map(os.fsdecode, bound), *map(str, mount_table())}
    usable = (Path(path) for path in paths if os.access(path, os.W_OK))
    return {path.resolve() for path in usable if path.is_socket()}


def _fallbacks(launch: Launch) -> dict[str, Path]:
    """The folders that tools cannot do without writing to, by the variable that moves them."""
    cache = launch.env.get("XDG_CACHE_HOME") or f"{launch.env.get('HOME', '')}/.cache"
    temporary = launch.env.get("TMPDIR")
    return {"XDG_CACHE_HOME": Path(cache)} | ({"TMPDIR": Path(temporary)} if temporary else {})


def _writable(root: Path, launch: Launch) -> list[Path]:
    home = Path(launch.env.get("HOME", "/"))
    wanted = [_TMP, Path("/var/tmp"), home, *(home / name for name in _TOOL_FOLDERS)]
    wanted += [Path(launch.env[name]) for name in _TOOL_VARIABLES if name in launch.env]
    wanted += [root / name for name in (*VIRTUALENV_NAMES, "node_modules", "target")]
    if repository := find_repository(root):
        wanted += [repository.top, repository.common]
    table = mount_table()
    chosen: list[Path] = []
    usable = (each for each in wanted if each.is_absolute() and os.access(each, os.W_OK))
    for folder in sorted({each.resolve() for each in usable if each.is_dir()}):
        system = system_at(folder, table)
        covered = folder.is_relative_to(root) or any(_reaches(each, folder) for each in chosen)
        if not (covered or below(folder, table) or system.startswith(_UNLAYERED)):
            chosen.append(folder)
    return chosen


def _reaches(layered: Path, folder: Path) -> bool:
    """Whether an overlay on `layered` makes `folder` writable."""
    way = list(upward(folder, layered))
    return bool(way) and not any(map(is_foreign, way[:-1]))


def _still_needed(emptied: Path, root: Path, launch: Launch) -> list[str]:
    """What the command's tools, and the project, have in a folder that is about to be hidden."""
    forms = (form for path in _mentioned(root, launch) for form in (path, os.path.realpath(path)))
    # Under /run/user are sockets that must stay hidden, beside version managers' links.
    needed = {
        path if path.is_relative_to(_RUN / "user") else Path(*path.parts[:3])
        for path in below(emptied, forms)
    }
    return sorted(str(path) for path in needed if os.access(path, os.R_OK))


def _mentioned(root: Path, launch: Launch) -> Iterator[Path]:
    yield from (root, _RUN / "current-system", _RUN / "opengl-driver")
    yield from (root / name / "bin" / "python" for name in VIRTUALENV_NAMES)
    yield Path(launch.env.get("VIRTUAL_ENV", root), "bin", "python")
    yield from map(Path, launch.env["PATH"].split(":"))
    if repository := find_repository(root):
        yield repository.common
    words = " ".join([spell(launch.run), *launch.env.values()])
    yield from map(Path, re.findall(r"(?<![\w/])/tmp/[^\s:'\"]+", words))
