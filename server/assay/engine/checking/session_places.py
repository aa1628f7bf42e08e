"""The workspaces that another agent's session has worked in. These calls block."""

import os
from pathlib import Path

from assay.store.sessions import Start, a_session_began_in, read_start, write_start
from assay.vcs import tree
from assay.workspace.git import git, object_id, repository_top
from assay.workspace.paths import find_root
from assay.workspace.worktrees import same_in_other_worktrees


def record_start(root: Path, name: str) -> Start:
    """Record where the session began, unless that is known already."""
    if (start := read_start(name)) is None:
        top = repository_top(root)
        tops = [top, *same_in_other_worktrees(top)] if top else []
        start = Start(str(root), {str(each): object_id(each, "HEAD") for each in tops})
        write_start(name, start)
    return start


def workspaces(here: Path, name: str) -> list[Path]:
    """Where the session began, where its shell has been, and the worktrees made since."""
    start = read_start(name) or record_start(_outside_submodules(here), name)
    home = Path(start.root)
    found = [*map(Path, start.visited)]
    if repository_top(here) == repository_top(home) or _outside_submodules(here) == here:
        found.append(here)
    elif not here.is_relative_to(home) or not repository_top(home):
        found.append(_outside_submodules(here))
    for other in same_in_other_worktrees(home):
        # A worktree where another session began is that session's.
        if str(repository_top(other)) not in start.heads and not a_session_began_in(other):
            found.append(other)
    found = [each for each in dict.fromkeys(found) if each != home]
    start.visited = [str(each) for each in found]
    write_start(name, start)
    return [each for each in (home, *found) if each.is_dir() and repository_top(each)] or [here]


def first_commit(root: Path, name: str) -> str | None:
    """The commit that `root` was at before the session could have worked there."""
    start, top = read_start(name), repository_top(root)
    if start and str(top) in start.heads:
        return start.heads[str(top)]
    head = tree.base_commit(root)
    if start and top and head:
        known = [each for each in same_in_other_worktrees(top) if str(each) in start.heads]
        # The oldest entry of a new worktree's reflog is the commit that it was made from.
        if known and (log := git(top, "log", "-g", "--format=%H", "HEAD").split()):
            return log[-1].decode()
        if known:
            return tree.base_commit(root, start.heads[str(known[0])] or "HEAD")
    return head


def _outside_submodules(root: Path) -> Path:
    while repository_top(root):
        if not (outer := git(root, "rev-parse", "--show-superproject-working-tree")):
            break
        root = find_root(Path(os.fsdecode(outer).rstrip("\r\n")))
    return root
