"""Where a workspace's git data is."""

import os
from pathlib import Path
from typing import NamedTuple

from assay.workspace.git import repository_top
from assay.workspace.listing import not_ignored


class Repository(NamedTuple):
    top: Path
    git_folder: Path
    common: Path
    """The folder with the objects and refs. In a linked worktree it is not `git_folder`."""


def find_repository(root: Path) -> Repository | None:
    if (top := repository_top(root)) is None:
        return None
    folder = pointed_at(top / ".git") or (top / ".git").resolve()
    return Repository(top, folder, pointed_at(folder / "commondir") or folder)


def project_top(root: Path, repository: Repository | None) -> Path:
    """The repository's top, since a project in it may use its other parts. Else the root.

    A repository that ignores the root, or that holds a whole home folder, is not the project's.
    """
    if repository is None or repository.top == root or is_too_wide(repository.top):
        return root
    inside = (root / "file").relative_to(repository.top).as_posix()
    return repository.top if not_ignored(repository.top, [inside]) else root


def is_too_wide(folder: Path) -> bool:
    return Path.home().resolve().is_relative_to(folder) or folder == folder.parent


def pointed_at(pointer: Path) -> Path | None:
    """The folder that a `.git` or `commondir` file names."""
    try:
        target = os.fsdecode(pointer.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
        return (pointer.parent / target).resolve()
    except (OSError, ValueError):
        return None
