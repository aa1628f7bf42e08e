"""Committing a prepared tree with the user's hooks and signing key. These calls block."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from assay.core.errors import AssayError
from assay.vcs.index import Index, private_index
from assay.vcs.prepare import Prepared, require_ready, staged
from assay.vcs.tree import Tree
from assay.workspace.git import GitError, fields, git, object_id

Trailers = Mapping[str, str | Sequence[str]]
"""A commit message's trailers, by key. A key with several values gets a line for each."""

_VERDICT = "Assay-Verdict"
_TRAILER = re.compile(r"[\w-]+: .*")
_COMMIT = ("commit", "-q", "--cleanup=whitespace", "--file=-")


@dataclass(frozen=True)
class Committed(Tree):
    id: str
    """The commit's abbreviated hash."""


def commit(prepared: Prepared, message: str, trailers: Trailers) -> Committed:
    """Commit, or leave `HEAD` and the user's index as they were.

    The trailers describe the prepared tree. If a hook changes the tree, the commit has none of
    them, and `restamp` can add correct ones.
    """
    top, parent = prepared.top, prepared.parent
    require_ready(top, prepared.branch)
    if object_id(top, "HEAD") != parent:
        raise AssayError("HEAD moved while the commit was being checked. Commit again.")
    # The user's index gets the change first, so that one that is locked stops the commit.
    users = Index(top)
    before = users.entries()
    users.put(staged(top, prepared.changes))
    undo: list[Sequence[str]] = []
    try:
        if prepared.branch is not None:
            previous = git(top, "branch", "--show-current").decode().strip()
            detach = ("update-ref", "--no-deref", "HEAD", parent or "")
            undo += [("symbolic-ref", "HEAD", f"refs/heads/{previous}") if previous else detach]
            undo += [("update-ref", "-d", f"refs/heads/{prepared.branch}")]
            git(top, "checkout", "-q", "-b", prepared.branch, as_user=True)
        own_work = _paths_differing_on_disk(top, prepared.tree)
        with private_index(top, prepared.tree, like_users=True) as index:
            git(top, *_COMMIT, env=index.env, stdin=_with_trailers(message, trailers), as_user=True)
        # A post-commit hook may have made commits of its own on top.
        since = f"{parent}..HEAD" if parent else "HEAD"
        made = git(top, "rev-list", "--first-parent", since).decode().split()
        committed = _committed(prepared.root, made[-1] if made else "HEAD")
        if committed.tree == prepared.tree:
            return committed
        trees = prepared.tree, committed.tree
        hooked = fields(git(top, "diff-tree", "-r", "-z", "--name-only", *trees))
        back = ("HEAD", parent) if parent else ("-d", "HEAD")
        undo.insert(0, ("update-ref", "-m", "assay: commit taken back", *back))
        if swept := sorted(
            own_work.intersection(hooked) - _paths_differing_on_disk(top, committed.tree)
        ):
            raise AssayError(
                f"A hook added your uncommitted work in {', '.join(swept)} to the commit, so "
                "the commit was taken back. Stash that work, or commit both together with git."
            )
        committed = restamp(committed, dict.fromkeys(trailers, ()))
    except AssayError:
        for command in undo:
            git(top, *command)
        users.put({path: before.get(path) for path in prepared.changes})
        raise
    for path in hooked:
        patch = git(top, "diff-tree", "-p", "--binary", *trees, "--", path)
        # Where the user has staged other text for the very same lines, theirs stays.
        with suppress(GitError):
            git(top, "apply", "--cached", "-C1", "--whitespace=nowarn", stdin=patch)
    return committed


def restamp(committed: Committed, trailers: Trailers) -> Committed:
    """Amend the commit, replacing any trailers that have these keys. No hook runs."""
    top = committed.top
    if object_id(top, "HEAD") != object_id(top, f"{committed.id}^{{commit}}"):
        raise AssayError(f"HEAD has moved on from {committed.id}, so its message stays as it is.")
    message = git(top, "cat-file", "commit", "HEAD").partition(b"\n\n")[2].decode(errors="replace")
    with private_index(top, committed.tree) as index:
        index.git(*_COMMIT, "--amend", "--allow-empty", stdin=_with_trailers(message, trailers))
    return _committed(committed.root, "HEAD")


def _with_trailers(message: str, trailers: Trailers) -> bytes:
    """`message` with `trailers` appended. A verdict in the message itself is removed."""
    keys = tuple(f"{key.lower()}:" for key in (_VERDICT, *trailers))
    lines = (line for line in message.split("\n") if not line.lower().startswith(keys))
    text = "\n".join(lines).strip()
    # Trailers are read from the last paragraph, which may hold those of the user's hooks.
    body, _, last = text.rpartition("\n\n")
    text += "\n" if body and all(map(_TRAILER.fullmatch, last.split("\n"))) else "\n\n"
    for key, values in trailers.items():
        for value in [values] if isinstance(values, str) else values:
            text += f"{key}: {' '.join(value.split())}\n"
    return text.encode(errors="replace")


def _committed(root: Path, revision: str) -> Committed:
    name = git(root, "rev-parse", "--short", revision).decode().strip()
    return Committed(root, object_id(root, f"{name}^{{tree}}") or "", name)


def _paths_differing_on_disk(top: Path, tree: str) -> set[str]:
    """The paths at which the working tree differs from `tree`, including untracked files."""
    with private_index(top, tree, like_users=True) as index:
        return set(fields(index.git("ls-files", "-z", "-m", "-o", "--exclude-standard")))
