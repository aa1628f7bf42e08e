"""Where a workspace's git data is."""

import os
from pathlib import Path
from typing import NamedTuple

from assay.workspace.git import common_folder, find_repo
from assay.workspace.listing import not_ignored


class Repository(NamedTuple):
    top: Path
    git_folder: Path
    common: Path
    """The folder with the objects and refs. In a linked worktree it is not `git_folder`."""


def find_repository(root: Path) -> Repository | None:
    if (found := find_repo(root)) is None:
        return None
    top, repo = found
    return Repository(top, Path(repo.git_dir).resolve(), common_folder(repo))


def project_top(root: Path, repository: Repository | None) -> Path:
    """The repository's top, since a project in it may use its other parts. Else the root.

    A repository that ignores the root, or that holds a whole home folder, is not the project's.
    """
    if repository is None or repository.top == root or is_too_wide(repository.top):
        return root
    inside = (root / "file").relative_to(repository.top).as_posix()
    return repository.top if not_ignored(repository.top, [inside]) else root


def is_too_wide(folder: Path) -> bool:
    """Whether `folder` holds the user's home folder, or is the root of a file system."""
    return Path.home().resolve().is_relative_to(folder) or folder == folder.parent


def pointed_at(pointer: Path) -> Path | None:
    """The folder that a `.git` file points at."""
    try:
        target = os.fsdecode(pointer.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
        return (pointer.parent / target).resolve()
    except (OSError, ValueError):
        return None
