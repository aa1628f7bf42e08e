"""The commit that a change is measured from, and the index. It blocks, and writes nothing."""

import os
from pathlib import Path

from assay.errors import SetupError
from assay.vcs.git import fields, git, object_id, repository_top
from assay.vcs.index import Index, private_index
from assay.vcs.tree import Differences, differences


def base_commit(root: Path, name: str = "HEAD") -> str | None:
    """Where `name` and HEAD part. None before the first commit. Raises SetupError."""
    top = _top(root)
    commit = None if name.startswith("-") or "\0" in name else object_id(top, f"{name}^{{commit}}")
    if name == "HEAD":
        return commit
    deepen = "In a shallow clone, as in most CI, fetch the whole history first."
    if commit is None:
        raise SetupError(f"git knows no branch or commit called {name}. Check the name. {deepen}")
    if shared := git(top, "merge-base", commit, "HEAD", may_say_no=True).decode().strip():
        return shared
    raise SetupError(f"{name} and HEAD have no commit in common. {deepen}")


def committed(root: Path, commit: str | None) -> Differences:
    with private_index(_top(root), commit) as index:
        return differences(root, index)


def staged(root: Path) -> Differences:
    """What a commit would hold. `write-tree` would add objects to the user's repository."""
    own = _users_index(_top(root))
    entries = own.entries()
    if conflicts := [path for path, entry in entries.items() if entry.in_conflict]:
        raise SetupError(f"{conflicts[0]} has a conflict. Resolve it and `git add` it first.")
    only_intended = fields(own.git("diff-files", "-z", "--name-only", "--diff-filter=A"))
    with private_index(own.top, None) as index:
        index.put({path: entries[path] for path in entries.keys() - only_intended})
        return differences(root, index)


def _users_index(top: Path) -> Index:
    """`git commit -a` and `git commit FILE` give their hooks an index of their own."""
    named = (top / os.environ.get("GIT_INDEX_FILE", "")).resolve()
    folder = Path(os.fsdecode(git(top, "rev-parse", "--absolute-git-dir")).rstrip("\n"))
    return Index(top, {"GIT_INDEX_FILE": str(named)} if named.parent == folder.resolve() else {})


def _top(root: Path) -> Path:
    if top := repository_top(root):
        return top
    raise SetupError(
        f"{root} is in no git repository, so there is no change to judge. `assay check` runs the "
        "checks on the files as they are."
    )
