"""The files that a session's own work is compared with. These calls block."""

from pathlib import Path

from assay.vcs import tree
from assay.vcs.index import SUBMODULE
from assay.workspace.git import fields, git, object_id, repository_top
from assay.workspace.snapshot import Content


def in_submodules(root: Path, commit: str | None) -> tree.Differences:
    """How the submodules' files at `commit` differ from the disk, and the submodules compared."""
    files: dict[str, Content | None] = {}
    compared: list[str] = []
    if not commit or not ((repository_top(root) or root) / ".gitmodules").exists():
        return files, compared
    for line in fields(git(root, "ls-tree", "-r", "-z", commit)):
        facts, _, path = line.partition("\t")
        mode, _, pinned = facts.split()
        if mode != SUBMODULE or repository_top(folder := root / path) != folder:
            continue
        if object_id(folder, f"{pinned}^{{commit}}"):
            own, others = tree.committed(folder, pinned)
            nested, inner = in_submodules(folder, pinned)
            files |= {f"{path}/{name}": content for name, content in (own | nested).items()}
            compared += [path] if set(others) <= set(inner) else []
    return files, compared
