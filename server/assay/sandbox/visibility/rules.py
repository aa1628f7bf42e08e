"""From a policy to the table of what one command may read and write."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from assay.config.settings import format_command
from assay.core.errors import SetupError
from assay.sandbox.command import Command, Launch
from assay.sandbox.environment import VIRTUALENV_NAMES
from assay.sandbox.policy.access import Access, Level
from assay.sandbox.repository import find_repository, project_top
from assay.sandbox.steps import show_steps_program
from assay.sandbox.visibility.clean_files import clean_files
from assay.sandbox.visibility.home import hide_home, home_folders, show_tools
from assay.sandbox.visibility.needs import show_needs
from assay.system.folders import cache_folder, config_folder, state_folder
from assay.workspace.secrets import is_secret_name
from assay.workspace.snapshot import Snapshot

TMP, RUN = Path("/tmp"), Path("/run")
_BUILD_VARIABLES = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CARGO_TARGET_DIR")
_BUILD_CACHES = (
    *("CARGO_TARGET_DIR", "GOCACHE", "PYTHONPYCACHEPREFIX"),
    *("NODE_COMPILE_CACHE", "MYPY_CACHE_DIR", "CCACHE_DIR"),
)
_CACHED_TOOLS = ("pypoetry/virtualenvs", "node/corepack", "ms-playwright")
"""The parts of the user's cache folder that hold installed programs."""
_BUILD_FOLDERS = (*VIRTUALENV_NAMES, "node_modules", "target")


def access_for(
    snapshot: Snapshot, command: Command, launch: Launch, *, own_tmp: bool = False
) -> Access:
    """With `own_tmp`, /tmp starts empty but for what the command needs from it. It blocks."""
    root, env, access = snapshot.root, launch.env, Access()
    repository = find_repository(root)
    top = project_top(root, repository)
    _hide(access, env, network=command.policy.network, own_tmp=own_tmp)
    if command.stand_in:
        _hide_leftovers(access, env)
    project = access.project = [root, top, *([repository.common] if repository else [])]
    access.rules |= dict.fromkeys(project, Level.DISCARD)
    for home in home_folders(env):
        if home.is_relative_to(top):
            _hide_settings(access, home)
    built = [launch.cwd / env[name] for name in _BUILD_VARIABLES if env.get(name)]
    for folder in (*built, *(root / name for name in _BUILD_FOLDERS)):
        access.show(folder)
    show_tools(access, env, [top])
    show_needs(access, launch, top, [root / link for link in snapshot.links])
    clean_files().save()
    if launch.steps:
        show_steps_program(access)
    if own_tmp and not command.stand_in:
        _show_named(access, launch)
    if command.policy.network:
        access.show(Path(env.get("DOCKER_HOST", "").removeprefix("unix://") or "/nowhere"))

    for path in _paths(command.policy.readable, root, env):
        access.open(path, Level.READ)
    for path in _paths(command.policy.writable, root, env):
        access.open(_made(path, project), Level.WRITE)
    # An exception for a folder around the project is none for the project.
    access.rules |= dict.fromkeys(project, Level.DISCARD)
    if command.stand_in:
        _hide_project(access, launch, root)
    if command.scratch:
        access.rules[command.scratch.resolve()] = Level.WRITE
    return access


def _hide(access: Access, env: dict[str, str], *, network: bool, own_tmp: bool) -> None:
    hide_home(access, env)
    if own_tmp:
        access.hide(TMP)
    if sys.platform == "linux" and not network:
        # It holds the sockets of the user's services, and the secrets that a container is given.
        access.hide(RUN)
        for needed in ("current-system", "opengl-driver", "systemd/userdb", "nscd"):
            access.show(RUN / needed, Level.READ)
    for folder in (config_folder(), state_folder(), cache_folder()):
        access.hide(folder, for_good=True)


def _hide_leftovers(access: Access, env: dict[str, str]) -> None:
    """The folders in which editors, language servers and compilers leave copies of source files."""
    homes = home_folders(env)
    caches = [Path(env.get("XDG_CACHE_HOME", "")), *(home / ".cache" for home in homes)]
    others = [Path("/var/tmp"), Path(env.get("TMPDIR", "")), *(home / ".ccache" for home in homes)]
    for folder in (*caches, *others):
        if folder.is_absolute() and folder.is_dir():
            access.hide(folder)
    for tool in (cache / name for cache in caches if cache.is_absolute() for name in _CACHED_TOOLS):
        access.show(tool)


def _hide_project(access: Access, launch: Launch, root: Path) -> None:
    """With what has been built from it. The stand-in covers all that is inside `root`."""
    env = launch.env
    built = [launch.cwd / env[name] for name in _BUILD_CACHES if env.get(name)]
    for folder in (*access.project, *(each.resolve() for each in built)):
        for inner in access.inside(folder):
            del access.rules[inner]
        if not folder.is_relative_to(root):
            access.hide(folder)


def _hide_settings(access: Access, home: Path) -> None:
    """A home folder that is a part of the project cannot be hidden whole."""
    access.rules[home] = Level.DISCARD
    for entry in home.iterdir():
        is_settings = entry.name.startswith(".") and entry.name not in (".git", *VIRTUALENV_NAMES)
        if (
            is_settings
            and not entry.is_symlink()
            and (entry.is_dir() or is_secret_name(entry.name))
        ):
            access.hide(entry)


def _show_named(access: Access, launch: Launch) -> None:
    """What the command and its variables name in /tmp, unless another rule hides it."""
    words = " ".join([*map(format_command, launch.commands), *launch.env.values()])
    for name in set(re.findall(r"(?<![\w/])/tmp/[^\s:'\"/]+", words)):
        if Path(name) not in access.rules:
            access.show(Path(name))


def _paths(written: Iterable[str], root: Path, env: dict[str, str]) -> list[Path]:
    home = env.get("HOME") or str(Path.home())
    spelt = (re.sub(r"^(~|\$HOME|\$\{HOME\})(?=[/\\]|$)", lambda _: home, each) for each in written)
    return [Path(os.path.normpath(root / each)) for each in spelt]


def _made(path: Path, project: list[Path]) -> Path:
    """A path in `writable`. Only what exists can be granted, so a missing one is made."""
    if any(map(Path(os.path.realpath(path)).is_relative_to, project)):
        raise SetupError(
            f"`writable` names {path}, which is in the project. A check writes only to its draft "
            "of the project. Remove that path, or list it in `artifacts` to keep the files."
        )
    try:
        if not path.exists():
            (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
            path.touch()
    except OSError as error:
        raise SetupError(
            f"`writable` names {path}, which cannot be made: {error.strerror}. Correct the path."
        ) from error
    return path
