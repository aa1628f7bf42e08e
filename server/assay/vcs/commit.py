"""Committing one task's changes, and none of the user's other work. It blocks."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from assay.draft.draft import Draft
from assay.draft.lines import Lines, split_lines, unified
from assay.errors import AssayError
from assay.vcs.git import GitError, git, in_repository, repository_prefix
from assay.workspace.content import Form, decode, form_of

_Entry = tuple[str, str] | None
"""A file's mode and blob in an index, or None for no file."""


def commit(root: Path, undo: Draft, message: str, branch: str | None) -> str:
    """Commit the changes that `undo` would reverse, and return the commit's id."""
    if not in_repository(root):
        raise AssayError(f"{root} is in no git repository. Run `git init` there first.")
    for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"):
        if _exists(root, name):
            raise AssayError("A merge, cherry-pick or revert is under way. Finish it first.")
    if branch is not None:
        _check_new_branch(root, branch)
    with tempfile.TemporaryDirectory(prefix="assay-") as scratch:
        private = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        git(root, "read-tree", "HEAD" if _exists(root, "HEAD") else "--empty", env=private)
        committed = {path: _carried(root, path, undo, private) for path in undo.files}
        if all(entry == _entry(root, path, private) for path, entry in committed.items()):
            raise AssayError("The task's change is already committed, so there is nothing to do.")
        staged = {path: _carried(root, path, undo, {}) for path in undo.files}
        _stage(root, committed, private)
        Path(scratch, "message").write_text(message, "utf-8", "replace")
        before = {path: _entry(root, path, {}) for path in undo.files}
        # The user's index gets the change too, or it would show the commit's reverse as staged.
        _stage(root, staged, {})
        try:
            _commit_on(root, branch, Path(scratch, "message"), private)
        except GitError:
            _stage(root, before, {})
            raise
    return git(root, "rev-parse", "--short", "HEAD").decode().strip()


def _commit_on(root: Path, branch: str | None, message: Path, index: Mapping[str, str]) -> None:
    previous = git(root, "branch", "--show-current").decode().strip()
    detached_at = "" if previous else git(root, "rev-parse", "HEAD").decode().strip()
    if branch is not None:
        git(root, "checkout", "-q", "-b", branch)
    try:
        git(root, "commit", "-q", "--cleanup=whitespace", "-F", str(message), env=index)
    except GitError:
        if branch is not None:
            if previous:
                git(root, "symbolic-ref", "HEAD", f"refs/heads/{previous}")
            else:
                git(root, "update-ref", "--no-deref", "HEAD", detached_at)
            git(root, "update-ref", "-d", f"refs/heads/{branch}")
        raise


def _check_new_branch(root: Path, branch: str) -> None:
    try:
        git(root, "check-ref-format", "--branch", branch)
    except GitError as error:
        raise AssayError(f"{branch!r} is no valid branch name. Choose another.") from error
    if _exists(root, f"refs/heads/{branch}"):
        raise AssayError(f"The branch {branch} already exists. Choose another name.")


def _carried(root: Path, path: str, undo: Draft, index: Mapping[str, str]) -> _Entry:
    """The entry that `path` has in `index`, with the task's change and no other carried onto it."""
    entry, file = _entry(root, path, index), undo.files[path]
    form = form_of(root / path, path) or Form()
    base: Lines | None = None
    if entry is not None:
        text, encoding = decode(git(root, "cat-file", "blob", entry[1]), path)
        base, form = split_lines(text), Form(encoding)
    change = Draft().write(path, file.text, file.live).follow(path, {path: base})[0]
    if change.stale:
        raise AssayError(
            f"The task's change to {path} builds on work of yours that is not committed. "
            "Commit that first, or commit both together with git."
        )
    result = change.texts.get(path, base)
    if result is None:
        return None
    # git's own filters apply to a new file. An existing blob keeps the endings that it has.
    filters = "--no-filters" if base is not None and base != unified(base) else f"--path={path}"
    with tempfile.TemporaryFile() as blob:
        blob.write(form.encoding.encode("".join(result)))
        blob.seek(0)
        name = git(root, "hash-object", "-w", "--stdin", filters, stdin=blob).decode().strip()
    return (entry[0] if entry else "100755" if form.mode & 0o100 else "100644", name)


def _entry(root: Path, path: str, index: Mapping[str, str]) -> _Entry:
    fields = git(root, "ls-files", "--stage", "-z", "--", path, env=index).split(None, 2)
    return (fields[0].decode(), fields[1].decode()) if fields else None


def _stage(root: Path, entries: Mapping[str, _Entry], index: Mapping[str, str]) -> None:
    prefix = repository_prefix(root)
    no_blob = "0" * len(git(root, "hash-object", os.devnull).strip())
    with tempfile.TemporaryFile() as lines:
        for path, entry in entries.items():
            mode, name = entry or ("0", no_blob)
            lines.write(os.fsencode(f"{mode} {name}\t{prefix}{path}\0"))
        lines.seek(0)
        git(root, "update-index", "-z", "--index-info", env=index, stdin=lines)


def _exists(root: Path, revision: str) -> bool:
    try:
        git(root, "rev-parse", "-q", "--verify", revision)
    except GitError:
        return False
    return True
