"""Running git on the workspace's own repository. It blocks."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from assay.core.errors import AssayError
from assay.system.programs import find_program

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
    """git is missing, or it refused."""


def git(
    folder: Path,
    *arguments: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    may_say_no: bool = False,
    as_user: bool = False,
) -> bytes:
    """The output of one git command. It runs no hook, and file names are never patterns.

    With `as_user` it runs as if the user had typed it instead, hooks and all. With `may_say_no`,
    exit status 1 is an answer and no error.
    """
    if not (program := find_program("git")):
        raise GitError("git is not installed. Install it and put it on PATH.")
    if not folder.is_dir():
        raise GitError(f"The folder {folder} is gone: it was renamed, moved or deleted.")
    settings = [] if as_user else [word for each in _QUIET for word in ("-c", each)]
    done = subprocess.run(
        [program, *settings, *arguments],
        cwd=folder,
        env={**unbound_environment(), **({} if as_user else _QUIET_VARIABLES), **(env or {})},
        input=stdin,
        capture_output=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    if done.returncode not in (0, int(may_say_no)):
        said = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise GitError(f"git {arguments[0]} failed: {said or 'a hook refused, and gave no reason'}")
    return done.stdout


def unbound_environment() -> dict[str, str]:
    """The user's variables, less those with which a hook would tie git to its own repository."""
    return {k: v for k, v in os.environ.items() if not _REPOSITORY_VARIABLES.fullmatch(k)}


def fields(output: bytes) -> list[str]:
    """What a command with `-z` printed."""
    return os.fsdecode(output).split("\0")[:-1]


def records(texts: Iterable[str]) -> bytes:
    """The input of a command with `-z`."""
    return os.fsencode("".join(f"{text}\0" for text in texts))


def object_id(folder: Path, revision: str) -> str | None:
    found = git(folder, "rev-parse", "-q", "--verify", revision, may_say_no=True)
    return found.decode().strip() or None


def repository_top(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def repository_prefix(folder: Path) -> str:
    """What git puts before a path in `folder`: nothing at a repository's top, else `sub/`."""
    top = repository_top(folder) or folder
    return "".join(f"{part}/" for part in folder.relative_to(top).parts)
