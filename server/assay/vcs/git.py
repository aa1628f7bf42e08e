"""Running git so that reading a repository changes nothing and runs nothing from it."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from assay.errors import AssayError


class GitError(AssayError):
    """git is missing, or it refused."""


def git(
    folder: Path,
    *arguments: str,
    env: Mapping[str, str] | None = None,
    stdin: BinaryIO | None = None,
) -> bytes:
    """The output of one git command. File names in `arguments` are never patterns."""
    program = shutil.which("git")
    if program is None:
        raise GitError("git is not installed. Install it and put it on PATH.")
    # Imported late: GitPython runs git as it loads, and fails to load without it.
    from git import Git

    variables = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", **(env or {})}
    status, output, errors = Git(folder).execute(
        [program, "-c", "core.fsmonitor=false", "--literal-pathspecs", *arguments],
        istream=stdin,
        env=variables,
        with_extended_output=True,
        with_exceptions=False,
        stdout_as_string=False,
        strip_newline_in_stdout=False,
    )
    if status != 0:
        raise GitError(f"git {arguments[0]} failed: {errors or os.fsdecode(output).strip()}")
    return output


def in_repository(folder: Path) -> bool:
    return _top(folder) is not None


def repository_prefix(folder: Path) -> str:
    """What git puts before a path in `folder`: nothing at a repository's top, else `sub/`."""
    return "".join(f"{part}/" for part in folder.relative_to(_top(folder) or folder).parts)


def _top(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
