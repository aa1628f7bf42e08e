"""Which files belong to a workspace. Everything here blocks, so call it off the event loop."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from assay.vcs.git import GitError, git, in_repository

TOOL_FOLDERS = frozenset(
    {".git", ".hg", ".svn", ".venv", ".tox", ".nox", "node_modules", "__pycache__"}
    | {".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}
)
"""Left out even where no ignore file names them, unless git tracks what is in them."""

_TOOL_FOLDER_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")
_Rules = tuple[tuple[str, GitIgnoreSpec], ...]


def list_files(root: Path) -> list[str]:
    """The files and symlinks that are not ignored, sorted, relative and with forward slashes.

    In a repository this includes tracked files that have been deleted from disk.
    """
    return sorted(dict.fromkeys(each_file(root)))


def each_file(root: Path) -> Iterator[str]:
    """Those of `list_files` as they are found, in no order and perhaps more than once."""
    if in_repository(root):
        with suppress(GitError):
            files = _from_git(root)
            # A root that the repository around it ignores lists nothing, and is walked instead.
            if first := next(files, None):
                yield first
                yield from files
                return
    yield from _walk(root, "", ())


def not_ignored(root: Path, paths: Iterable[str]) -> list[str]:
    """Those of `paths`, which need not exist, that the workspace's `.gitignore` files let in."""
    rules: dict[str, _Rules] = {"": _with_rules(root, "", ())}

    def admitted(path: str) -> bool:
        prefix = ""
        for name in path.split("/")[:-1]:
            folder = f"{prefix}{name}/"
            if name in TOOL_FOLDERS or _ignored(folder, rules[prefix]):
                return False
            if folder not in rules:
                rules[folder] = _with_rules(root, folder, rules[prefix])
            prefix = folder
        return not _ignored(path, rules[prefix])

    return [path for path in paths if admitted(path)]


def _from_git(root: Path) -> Iterator[str]:
    nested = []
    excludes = [f"--exclude={name}/" for name in sorted(TOOL_FOLDERS)]
    # git has to walk the tree for these, and meanwhile the caller deals with the tracked files.
    with ThreadPoolExecutor(1) as beside:
        others = beside.submit(
            git, root, "ls-files", "-z", "--others", "--exclude-standard", *excludes
        )
        for entry in _entries(git(root, "ls-files", "-z", "--stage")):
            path = entry.partition("\t")[2]
            if entry.startswith("160000"):
                nested.append(path)
            else:
                yield path
    untracked = _entries(others.result())
    marked = tuple(
        f"{folder}/"
        for folder, _, name in (path.rpartition("/") for path in untracked)
        if folder and name in _TOOL_FOLDER_MARKS
    )
    for path in untracked:
        if path.endswith("/"):
            nested.append(path[:-1])
        elif not path.startswith(marked):
            yield path
    for folder in nested:
        if (root / folder / ".git").exists():
            yield from (f"{folder}/{path}" for path in each_file(root / folder))


def _entries(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _walk(root: Path, prefix: str, rules: _Rules) -> Iterator[str]:
    try:
        entries = list(os.scandir(root / prefix))
    except OSError:
        return
    if prefix and any(entry.name in _TOOL_FOLDER_MARKS for entry in entries):
        return
    if any(entry.name == ".gitignore" for entry in entries):
        rules = _with_rules(root, prefix, rules)
    for entry in entries:
        path = prefix + entry.name
        if entry.name in TOOL_FOLDERS:
            continue
        if entry.is_dir(follow_symlinks=False):
            if not _ignored(f"{path}/", rules):
                yield from _walk(root, f"{path}/", rules)
        elif (entry.is_symlink() or entry.is_file()) and not _ignored(path, rules):
            yield path


def _with_rules(root: Path, prefix: str, rules: _Rules) -> _Rules:
    try:
        patterns = (root / prefix / ".gitignore").read_text("utf-8-sig", "replace").splitlines()
        return (*rules, (prefix, GitIgnoreSpec.from_lines(patterns)))
    except (OSError, ValueError):
        return rules


def _ignored(path: str, rules: _Rules) -> bool:
    for prefix, spec in reversed(rules):
        matched = spec.check_file(path[len(prefix) :]).include
        if matched is not None:
            return matched
    return False
