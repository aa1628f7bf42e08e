"""Finding a workspace's repository and running git in it, through GitPython. These calls block.

GitPython's own readers of the index and of objects are not used, because they cannot read a
version 4 index or SHA-256 objects.
"""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from assay.core.errors import AssayError
from assay.system.programs import find_program
from assay.workspace import gitpython

if TYPE_CHECKING:
    from git import Repo

_REPOSITORY_VARIABLES = re.compile(
    r"""GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES
    |NAMESPACE|PREFIX|GRAFT_FILE|SHALLOW_FILE|QUARANTINE_PATH|IMPLICIT_WORK_TREE|CONFIG
    |\w+_PATHSPECS)""",
    re.VERBOSE,
)
_QUIET = ("core.fsmonitor=false", "core.splitIndex=false", f"core.hooksPath={os.devnull}")
_QUIET_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",
}


class GitError(AssayError):
    """git is not installed, or a git command failed."""


def find_repo(folder: Path) -> "tuple[Path, Repo] | None":
    """The top folder of the working tree that holds `folder`, and its repository.

    Only a folder with a `.git` counts. GitPython's search of parent folders would also take a
    project's own files for a bare repository, and then follow the paths in their configuration.
    """
    for top in (folder, *folder.parents):
        try:
            status = (top / ".git").stat()
        except OSError:
            continue
        if repo := _open(top, (status.st_ino, status.st_mtime_ns)):
            return top, repo
        # Like git, look past a `.git` folder that is no repository, but not past a broken file.
        if not (top / ".git").is_dir():
            break
    return None


@lru_cache(maxsize=64)
def _open(top: Path, stamp: tuple[int, int]) -> "Repo | None":
    """The repository of `top/.git`. It is cached until the `stamp` of that entry changes."""
    repo_class, _ = gitpython.classes()
    from configparser import Error as ConfigError

    from git import GitError as GitPythonError

    try:
        repo = repo_class(top, expand_vars=False)
    except (GitPythonError, ConfigError, OSError, ValueError):
        return None
    # It copies these from `os.environ`, which `_overrides` reads afresh for each command.
    repo.git.update_environment(**dict.fromkeys(repo.git.environment()))
    return None if Path(repo.git_dir) == top else repo


def common_folder(repo: "Repo") -> Path:
    """The folder with the objects and refs. `Repo.common_dir` would follow GIT_COMMON_DIR."""
    try:
        named = os.fsdecode(Path(repo.git_dir, "commondir").read_bytes()).rstrip("\r\n")
    except OSError:
        named = ""
    return Path(repo.git_dir, named).resolve()


def repository_top(folder: Path) -> Path | None:
    """The top folder of the working tree that holds `folder`, or None outside a repository."""
    found = find_repo(folder)
    return found[0] if found else None


def repository_prefix(folder: Path) -> str:
    """What git puts before a path in `folder`: nothing at a repository's top, else `sub/`."""
    top = repository_top(folder) or folder
    return "".join(f"{part}/" for part in folder.relative_to(top).parts)


def git(
    folder: Path,
    *arguments: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    may_say_no: bool = False,
    as_user: bool = False,
) -> bytes:
    """Run a git command and return its output. No hook runs, and file names are never patterns.

    With `as_user` it runs as if the user had typed it, hooks included. With `may_say_no`, exit
    status 1 is not an error.
    """
    if not (program := find_program("git")):
        raise GitError("git is not installed. Install it and put it on PATH.")
    if not folder.is_dir():
        raise GitError(f"The folder {folder} is gone: it was renamed, moved or deleted.")
    found, (_, git_class) = find_repo(folder), gitpython.classes()
    from git import GitCommandNotFound

    settings = [] if as_user else [word for each in _QUIET for word in ("-c", each)]
    try:
        process = (found[1].git if found else git_class(folder)).execute(
            [program, "-C", str(folder), *settings, *arguments],
            istream=subprocess.PIPE,
            as_process=True,
            env={**_overrides(found), **({} if as_user else _QUIET_VARIABLES), **(env or {})},
        )
    except GitCommandNotFound as error:
        raise GitError(f"{program} cannot be started. Install git again.") from error
    output, errors = process.communicate(stdin)
    if process.returncode not in (0, int(may_say_no)):
        text = (errors or output).decode(errors="replace").strip()
        raise GitError(f"git {arguments[0]} failed: {text or 'a hook refused, and gave no reason'}")
    return bytes(output)


def _overrides(found: "tuple[Path, Repo] | None") -> dict[str, str]:
    """Values for the variables that git must not inherit, since GitPython cannot unset one.

    GitPython sets the locale to C, but hooks and filters need the user's. An empty locale
    variable means the same as none. And when Assay runs in a git hook, its variables point at the
    hook's repository, so they are pointed at this one.
    """
    values = {name: os.environ.get(name, "") for name in ("LC_ALL", "LANGUAGE")}
    inherited = set(filter(_REPOSITORY_VARIABLES.fullmatch, os.environ))
    own: dict[str, Path] = {}
    if found and inherited:
        top, repo = found
        common = common_folder(repo)
        own = {
            "GIT_DIR": Path(repo.git_dir),
            "GIT_WORK_TREE": top,
            "GIT_COMMON_DIR": common,
            "GIT_INDEX_FILE": Path(repo.git_dir, "index"),
            "GIT_OBJECT_DIRECTORY": common / "objects",
            "GIT_GRAFT_FILE": common / "info" / "grafts",
            "GIT_SHALLOW_FILE": common / "shallow",
        }
        # With GIT_DIR alone, git would take the current folder for the top of the working tree.
        inherited |= {"GIT_WORK_TREE"} if "GIT_DIR" in inherited else set()
    return values | {name: str(own.get(name, "")) for name in inherited}


def unbound_environment() -> dict[str, str]:
    """The user's variables, without those that tie git to the repository of a running hook."""
    with gitpython.ENVIRONMENT_LOCK:
        return {k: v for k, v in os.environ.items() if not _REPOSITORY_VARIABLES.fullmatch(k)}


def fields(output: bytes) -> list[str]:
    """Split the output of a command that was given `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def records(texts: Iterable[str]) -> bytes:
    """Join `texts` as the input of a command that is given `-z`."""
    return os.fsencode("".join(f"{text}\0" for text in texts))


def object_id(folder: Path, revision: str) -> str | None:
    """The full hash that `revision` names, or None if it names nothing."""
    found = git(folder, "rev-parse", "-q", "--verify", revision, may_say_no=True)
    return found.decode().strip() or None
