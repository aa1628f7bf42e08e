"""Building the tree of a task's commit, without changing refs or the index. These calls block."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from assay.core.errors import AssayError
from assay.draft.draft import Draft
from assay.vcs.carry import CarriedFile, InTheWayError, carry
from assay.vcs.index import SUBMODULE, Entry, Index, private_index
from assay.vcs.tree import Tree
from assay.workspace.content import Form
from assay.workspace.git import GitError, fields, git, object_id, records, repository_top


@dataclass(frozen=True)
class Prepared(Tree):
    left_out: Mapping[str, str]
    """The task's files that the tree lacks, each with the reason."""
    parent: str | None
    branch: str | None
    changes: Mapping[str, CarriedFile]


def prepare(
    root: Path, undo: Draft, forms: Mapping[str, Form], branch: str | None = None
) -> Prepared:
    """`HEAD` plus the changes that `undo` would reverse, to commit on a new `branch` if given."""
    top = repository_top(root)
    if top is None:
        raise AssayError(f"{root} is not in a git repository. Run `git init` there first.")
    require_ready(top, branch)
    parent = object_id(top, "HEAD")
    with private_index(top, parent) as index:
        committed = index.entries()
        named = {p: CarriedFile.of(root, p, f, forms.get(p, Form())) for p, f in undo.files.items()}
        paths = [change.path for change in named.values()]
        _require_own_files(top, paths, committed | Index(top).entries())
        ignored = _ignored(top, paths)
        left_out = {p: "git ignores it" for p, change in named.items() if change.path in ignored}
        _require_no_move([change for change in named.values() if change.path not in committed])
        changes = {change.path: change for change in named.values() if change.path not in ignored}
        carry(index, changes)
        entries = index.entries()
        # A file takes the place of a folder of its name, and a folder that of a file.
        if lost := sorted(committed.keys() - entries.keys() - changes.keys()):
            raise InTheWayError(lost[0])
        if entries == committed:
            raise AssayError(_nothing_to_do(left_out, changes))
        tree = index.git("write-tree").decode().strip()
    staged(top, changes)
    return Prepared(root, tree, left_out, parent, branch, changes)


def staged(top: Path, changes: Mapping[str, CarriedFile]) -> dict[str, Entry | None]:
    """The user's index entries with the changes added, so git will not show them as reverted."""
    entries = Index(top).entries()
    own = {path: entries[path] for path in changes if path in entries}
    for path, entry in own.items():
        if entry.in_conflict:
            raise AssayError(f"{path} has a conflict. Resolve it and `git add` it first.")
    with private_index(top, None) as index:
        index.put(own)
        return carry(index, changes)


def require_ready(top: Path, branch: str | None) -> None:
    if any(object_id(top, name) for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")):
        raise AssayError("A merge, cherry-pick or revert is under way. Finish it first.")
    if branch is not None:
        try:
            git(top, "check-ref-format", "--branch", branch)
        except GitError as error:
            raise AssayError(f"{branch!r} is not a valid branch name. Choose another.") from error
        if object_id(top, f"refs/heads/{branch}"):
            raise AssayError(f"The branch {branch} already exists. Choose another name.")


def _require_own_files(top: Path, paths: Collection[str], entries: Mapping[str, Entry]) -> None:
    for path in paths:
        for folder in map(str, PurePosixPath(path).parents[:-1]):
            linked = folder in entries and entries[folder].mode == SUBMODULE
            if linked or (top / folder / ".git").exists():
                raise AssayError(
                    f"{path} is in {folder}, a submodule or a repository of its own, so nothing "
                    "was committed. Commit there with git, and then here."
                )


def _require_no_move(untracked: Collection[CarriedFile]) -> None:
    """Refuse the move of an untracked file, which would commit the user's own contents."""
    created = {each.after.data for each in untracked if each.after and not each.before} - {b""}
    for each in untracked:
        if each.before and not each.after and each.before.data in created:
            raise InTheWayError(each.path)


def _ignored(top: Path, paths: Collection[str]) -> set[str]:
    # `check-ignore` takes no literal names, and a leading `./` keeps a `:` from being magic.
    names = records(f"./{path}" for path in paths)
    env = {"GIT_LITERAL_PATHSPECS": "0"}
    found = git(top, "check-ignore", "-z", "--stdin", stdin=names, env=env, may_say_no=True)
    return {name.removeprefix("./") for name in fields(found)}


def _nothing_to_do(left_out: Collection[str], changes: Collection[str]) -> str:
    if changes:
        return "The task's change is already committed, so there is nothing to do."
    return (
        f"git ignores all that the task changed: {', '.join(sorted(left_out))}. "
        "To commit it all the same, run `git add --force` on it first."
    )
