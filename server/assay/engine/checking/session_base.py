"""The files that a session's own work is compared with. These calls block."""

import re
from contextlib import suppress
from pathlib import Path

from assay.system.temporary import temporary_folder
from assay.vcs import tree
from assay.vcs.index import SUBMODULE
from assay.workspace.git import GitError, fields, git, object_id, repository_top
from assay.workspace.snapshot import Content
from assay.workspace.two_trees import UNREAD, Files, on_disk

_MAKES_A_COMMIT = re.compile(
    r"commit|cherry-pick|revert|am\b|[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\)"
    r"|.*: Merge made by"
)
"""How the reflog describes a commit that was made in this repository."""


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


def with_pulled_changes(root: Path, start: str | None, noted: Files) -> Files:
    """`noted`, with the changes of other people's commits that have arrived since `start`."""
    if not start or not (ranges := _pulled(root, start)):
        return noted
    files, at_start = dict(noted), tree.committed(root, start)[0]
    for first, last in ranges:
        before, after = tree.committed(root, first)[0], tree.committed(root, last)[0]
        for path in before.keys() | after.keys():
            now = on_disk(root, path)
            old, new = before.get(path, now), after.get(path, now)
            ours = files.get(path, at_start.get(path, now))
            if old != new and not any(each is UNREAD for each in (ours, old, new)):
                files[path] = _merged(root, ours, old, new)
    return files


def _pulled(root: Path, start: str) -> list[tuple[str, str]]:
    """Each run of commits that came from a remote, oldest first, as its base and its last commit.

    The session's own commits are on the remote too once pushed, and only the reflog tells them
    apart. So with no reflog, nothing counts as pulled.
    """

    def lines(*arguments: str) -> list[str]:
        return git(root, *arguments).decode(errors="replace").splitlines()

    if object_id(root, "HEAD") in (start, None) or not lines("log", "-g", "-1", "--format=%H"):
        return []
    reflog = (line.partition(" ") for line in lines("log", "-g", "--all", "--format=%H %gs"))
    own = {commit for commit, _, action in reflog if _MAKES_A_COMMIT.match(action)}
    fetched = ["FETCH_HEAD"] if object_id(root, "FETCH_HEAD") else []
    own.update(lines("rev-list", "HEAD", "--not", start, "--remotes", *fetched, "--"))
    history = lines("rev-list", "--topo-order", "--reverse", "--parents", f"{start}..HEAD", "--")
    theirs = {each[0]: each[1:] for each in map(str.split, history) if each[0] not in own}
    theirs = {commit: parents for commit, parents in theirs.items() if parents}
    inner = {parent for parents in theirs.values() for parent in parents}
    ranges = []
    for last in (commit for commit in theirs if commit not in inner):
        first = last
        while first in theirs:
            first = theirs[first][0]
        ranges.append((first, last))
    return ranges


def _merged(
    root: Path, ours: Content | None, old: Content | None, new: Content | None
) -> Content | None:
    """`ours` with the change from `old` to `new`, which wins a conflict."""
    if ours is None or old is None or new is None or ours.data == old.data:
        return new
    # git refuses to merge binary files.
    with temporary_folder() as folder, suppress(GitError):
        files = [Path(folder, name) for name in ("ours", "old", "new")]
        for file, content in zip(files, (ours, old, new), strict=True):
            file.write_bytes(content.data)
        return new._replace(data=git(root, "merge-file", "-p", "--theirs", *map(str, files)))
    return new
