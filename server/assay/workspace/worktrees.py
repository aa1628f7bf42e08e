"""The working trees that share one git repository. These calls block."""

import os
from contextlib import suppress
from pathlib import Path

from assay.workspace.git import common_folder, find_repo


def same_in_other_worktrees(root: Path) -> list[Path]:
    """The folder that corresponds to `root` in each other worktree of its repository.

    Any folder can claim to be a worktree, or to have one. So the repository must list each of
    them, and each must point back to it.
    """
    if not (found := find_repo(root)):
        return []
    top, common = found[0], common_folder(found[1])
    listed = [common.parent] if common.name == ".git" else []
    for file in sorted(common.glob("worktrees/*/gitdir")):
        with suppress(OSError, ValueError):
            named = os.fsdecode(file.read_bytes()).rstrip("\r\n")
            listed.append((file.parent / named).parent.resolve())
    if top not in listed:
        return []
    others = (each for each in listed if each != top and _is_worktree_of(each, common))
    return [each / root.relative_to(top) for each in others]


def _is_worktree_of(top: Path, common: Path) -> bool:
    found = find_repo(top)
    return found is not None and found[0] == top and common_folder(found[1]) == common
