"""Telling a switch of branch from an undo, when accepted text leaves a file."""

from contextlib import suppress
from pathlib import Path

from assay.draft.lines import Lines, unified
from assay.workspace.content import UnreadableError, load
from assay.workspace.git import GitError, find_repo, git
from assay.workspace.live import load_saved

_RECENT_HEADS = 20


def head_has_moved(root: Path, since: float) -> bool:
    """Whether there has been a commit or a checkout since then. It runs no program."""
    with suppress(OSError, GitError):
        found = find_repo(root)
        return bool(found and Path(found[1].git_dir, "logs", "HEAD").stat().st_mtime >= since)
    return False


def left_in_a_commit(
    root: Path, path: str, before: Lines | None, now: Lines | None, since: float
) -> bool:
    """Whether a file went from `before`, which a new commit holds, to `now` on disk. It blocks."""
    with suppress(GitError, UnreadableError):
        if not _same(load_saved(root, path), now):
            return False
        log = git(root, "log", "-g", f"-n{_RECENT_HEADS}", "--no-show-signature", "--format=%H %ct")
        commits = dict(line.split() for line in log.decode().splitlines())
        new = (commit for commit, time in commits.items() if int(time) >= int(since))
        return any(_same(_text_in(root, commit, path), before) for commit in new)
    return False


def _text_in(root: Path, commit: str, path: str) -> Lines | None:
    try:
        return load(git(root, "cat-file", "blob", f"{commit}:./{path}"))[0]
    except GitError:
        return None


def _same(one: Lines | None, other: Lines | None) -> bool:
    return (one and unified(one)) == (other and unified(other))
