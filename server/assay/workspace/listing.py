"""Which files belong to a workspace. Everything here blocks, so call it off the event loop."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from assay.workspace.git import GitError, fields, git, repository_top

TOOL_FOLDERS = frozenset(
    {".git", ".hg", ".svn", ".venv", ".tox", ".nox", "node_modules", "__pycache__"}
    | {".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}
)
"""Left out even where no ignore file names them, unless git tracks what is in them."""

TOOL_FOLDER_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")
_BATCH = 100
"""How many paths fit on a command line, even on Windows."""


def list_files(root: Path) -> list[str]:
    """The files and symlinks that are not ignored, sorted, relative and with forward slashes.

    In a repository this includes tracked files that have been deleted from disk.
    """
    return sorted(dict.fromkeys(each_file(root)))


def each_file(root: Path) -> Iterator[str]:
    """Yield the paths of `list_files` as they are found, unordered and perhaps with duplicates."""
    if repository_top(root):
        with suppress(GitError):
            files = _from_git(root)
            # A root that the repository around it ignores lists nothing, and is walked instead.
            if first := next(files, None):
                yield first
                yield from files
                return
    for path, entry in walk(root, _not_ignored_filter(root)):
        if entry.is_symlink() or entry.is_file():
            yield path


def each_folder(root: Path, known: Container[str]) -> Iterator[str]:
    """Yield each folder in which a new file would be listed, before reading that folder.

    The `known` folders skip the `.gitignore` check, which is slow.
    """
    admitting, unread = cache(partial(_not_ignored_filter, root)), [""]
    while unread:
        yield (folder := unread.pop())
        prefix = f"{folder}/" if folder else ""
        for entry in _entries(root, prefix):
            if entry.is_dir(follow_symlinks=False):
                path = prefix + entry.name
                if path in known or admitting()(f"{path}/"):
                    unread.append(path)


def not_ignored(root: Path, paths: Iterable[str]) -> list[str]:
    """The `paths` that no `.gitignore` file of the workspace ignores. They need not exist."""
    return list(filter(_not_ignored_filter(root), paths))


def ignored_among(root: Path, paths: Sequence[str]) -> set[str]:
    """Those of these existing files that are ignored, by every rule that git knows."""
    by_repository: dict[str, list[str]] = {}
    for path in paths:
        # git answers only for its own repository, and not for a submodule.
        folder = _parent(path)
        while folder and not (root / folder / ".git").exists():
            folder = _parent(folder)
        by_repository.setdefault(folder, []).append(path.removeprefix(folder))
    return {
        folder + path
        for folder, inside in by_repository.items()
        for path in _ignored_in(root / folder, inside)
    }


def _ignored_in(root: Path, paths: Sequence[str]) -> set[str]:
    with suppress(GitError):
        if repository_top(root):
            ask = partial(
                git, root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard"
            )
            batches = (paths[at : at + _BATCH] for at in range(0, len(paths), _BATCH))
            return {path for batch in batches for path in fields(ask("--", *batch))} & set(paths)
    return set(paths).difference(not_ignored(root, paths))


def walk(
    root: Path, admitted: Callable[[str], bool] = bool, prefix: str = ""
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield the `admitted` entries under `root` with relative paths, skipping tool folders."""
    for entry in _entries(root, prefix):
        path, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
        if admitted(f"{path}/" if is_folder else path):
            yield path, entry
            if is_folder:
                yield from walk(root, admitted, f"{path}/")


def _entries(root: Path, prefix: str) -> list[os.DirEntry[str]]:
    try:
        entries = {entry.name: entry for entry in os.scandir(f"{root}/{prefix}")}
    except OSError:
        return []
    if prefix and not entries.keys().isdisjoint(TOOL_FOLDER_MARKS):
        return []
    return [entry for name, entry in entries.items() if name not in TOOL_FOLDERS]


def _from_git(root: Path) -> Iterator[str]:
    nested = []
    excludes = [f"--exclude={name}/" for name in sorted(TOOL_FOLDERS)]
    # git has to walk the tree for these, and meanwhile the caller deals with the tracked files.
    with ThreadPoolExecutor(1) as beside:
        others = beside.submit(
            git, root, "ls-files", "-z", "--others", "--exclude-standard", *excludes
        )
        for entry in fields(git(root, "ls-files", "-z", "--stage")):
            path = entry.partition("\t")[2]
            if entry.startswith("160000"):
                nested.append(path)
            else:
                yield path
    untracked = fields(others.result())
    marked = tuple(
        f"{folder}/"
        for folder, _, name in (path.rpartition("/") for path in untracked)
        if folder and name in TOOL_FOLDER_MARKS
    )
    for path in untracked:
        if path.endswith("/"):
            nested.append(path[:-1])
        elif not path.startswith(marked):
            yield path
    for folder in nested:
        if (root / folder / ".git").exists():
            yield from (f"{folder}/{path}" for path in each_file(root / folder))


def _not_ignored_filter(root: Path) -> Callable[[str], bool]:
    """A predicate for paths that no `.gitignore` ignores. A folder's path must end with a slash."""
    from pathspec import GitIgnoreSpec

    @cache
    def rules(folder: str) -> list[tuple[str, GitIgnoreSpec]]:
        """The ignore rules that apply in `folder`, the nearest first."""
        above = rules(_parent(folder)) if folder else []
        with suppress(OSError, ValueError):
            lines = (
                Path(f"{root}/{folder}.gitignore").read_text("utf-8-sig", "replace").splitlines()
            )
            return [(folder, GitIgnoreSpec.from_lines(lines)), *above]
        return above

    @cache
    def admitted(path: str) -> bool:
        folder = _parent(path)
        if folder and (folder.split("/")[-2] in TOOL_FOLDERS or not admitted(folder)):
            return False
        verdicts = (spec.check_file(path[len(at) :]).include for at, spec in rules(folder))
        return not next((ignored for ignored in verdicts if ignored is not None), False)

    return admitted


def _parent(path: str) -> str:
    return path[: path.rfind("/", 0, -1) + 1]
