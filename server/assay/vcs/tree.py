"""A git tree, and how a checkout of it would differ from the files on disk. It blocks."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from assay.vcs.git import fields, git, records, repository_prefix, repository_top
from assay.vcs.index import EXECUTABLE, FILE, SUBMODULE, Index, private_index
from assay.workspace.listing import list_files
from assay.workspace.snapshot import Content

# A filter can keep part of a file from git, which then sees no difference. LFS keeps nothing back.
_FILTERED = (".", ":(exclude,attr:!filter)", ":(exclude,attr:filter=lfs)")
Differences = tuple[dict[str, Content | None], list[str]]


@dataclass(frozen=True)
class Tree:
    root: Path
    tree: str

    @property
    def top(self) -> Path:
        return repository_top(self.root) or self.root

    def differences(self) -> Differences:
        with private_index(self.top, self.tree) as index:
            return differences(self.root, index)


def differences(root: Path, index: Index) -> Differences:
    """What a checkout would have for each file under the root that differs, and what else does.

    None stands for no file. Ignored files do not count, nor do line endings that git converts,
    nor what a sparse checkout leaves out. A file may differ in its mode alone. The rest are
    links, submodules and files outside the root, by path from the top. `index` is a private one.
    """
    top, prefix = index.top, repository_prefix(root)
    absent, entries = _left_off_disk(top), index.entries()
    index.git("update-index", "-q", "--refresh")
    changed = set(fields(index.git("diff-files", "-z", "--name-only", "--ignore-submodules=none")))
    patterns = {**index.env, "GIT_LITERAL_PATHSPECS": "0"}
    filtered = set(fields(git(top, "ls-files", "-z", *_FILTERED, env=patterns)))
    wanted = {
        path
        for path in (changed | filtered) - absent
        if path.startswith(prefix) and entries[path].mode in (FILE, EXECUTABLE)
    }
    files: dict[str, Content | None] = {
        path: Content(data, int(entries[path].mode, 8) & 0o777)
        for path, data in _checked_out(index, wanted).items()
        if path in changed or data != (top / path).read_bytes()
    }
    submodules = tuple(f"{path}/" for path, each in entries.items() if each.mode == SUBMODULE)
    for path in list_files(top):
        if not (path in entries or path.startswith(submodules)) and os.path.lexists(top / path):
            if path.startswith(prefix):
                files[path] = None
            else:
                changed.add(path)
    others = sorted(changed - files.keys() - absent)
    return {path.removeprefix(prefix): content for path, content in files.items()}, others


def _left_off_disk(top: Path) -> set[str]:
    """The files that a sparse checkout does not have."""
    marked = (line[2:] for line in fields(git(top, "ls-files", "-z", "-t")) if line[0] == "S")
    return {path for path in marked if not os.path.lexists(top / path)}


def _checked_out(index: Index, paths: set[str]) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory(prefix="assay-") as folder:
        index.git("checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin=records(paths))
        return {path: Path(folder, path).read_bytes() for path in paths}
