"""Where a workspace's git data is."""

import os
from dataclasses import dataclass
from pathlib import Path

from assay.vcs.git import repository_top


@dataclass(frozen=True)
class Repository:
    top: Path
    git_folder: Path
    common: Path
    """The folder with the objects and refs. In a linked worktree it is not `git_folder`."""


def find_repository(root: Path) -> Repository | None:
    if (top := repository_top(root)) is None:
        return None
    folder = pointed_at(top / ".git") or (top / ".git").resolve()
    return Repository(top, folder, pointed_at(folder / "commondir") or folder)


def pointed_at(pointer: Path) -> Path | None:
    """The folder that a `.git` or `commondir` file names."""
    try:
        target = os.fsdecode(pointer.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
        return (pointer.parent / target).resolve()
    except (OSError, ValueError):
        return None
