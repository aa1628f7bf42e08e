"""A commit, a tree or the index, and how a checkout of it would differ from the disk.

These calls block, and write nothing to the repository.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from assay.core.errors import SetupError
from assay.system.temporary import temporary_folder
from assay.vcs.index import EXECUTABLE, FILE, SUBMODULE, Entry, Index, private_index
from assay.workspace.content import UnreadableError, read_bytes
from assay.workspace.git import fields, git, object_id, records, repository_prefix, repository_top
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
        return committed(self.root, self.tree)


def base_commit(root: Path, name: str = "HEAD") -> str | None:
    """The merge base of `name` and HEAD, or None before the first commit. Raises SetupError."""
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


def committed(root: Path, revision: str | None, *, strays: bool = True) -> Differences:
    """Without `strays`, an untracked file in a submodule does not make the submodule differ."""
    with private_index(_top(root), revision) as index:
        return _differences(root, index, strays=strays)


def staged(root: Path) -> Differences:
    """How the staged files differ from the disk. It avoids `write-tree`, which stores objects."""
    own = _users_index(_top(root))
    entries = own.entries()
    if conflicts := [path for path, entry in entries.items() if entry.in_conflict]:
        raise SetupError(f"{conflicts[0]} has a conflict. Resolve it and `git add` it first.")
    only_intended = fields(own.git("diff-files", "-z", "--name-only", "--diff-filter=A"))
    with private_index(own.top, None) as index:
        index.put({path: entries[path] for path in entries.keys() - only_intended})
        return _differences(root, index, strays=False)


def removed_from_index(root: Path, revision: str | None) -> list[str]:
    """The files of `revision` that a commit would lack but the disk has, even if now ignored."""
    top, prefix = _top(root), repository_prefix(root)
    kept = _users_index(top).entries()
    with private_index(top, revision) as index:
        gone = (
            path
            for path, entry in index.entries().items()
            if path not in kept and path.startswith(prefix) and entry.mode in (FILE, EXECUTABLE)
        )
        return [path.removeprefix(prefix) for path in gone if (top / path).is_file()]


def stored_versions(root: Path, paths: Iterable[str]) -> dict[str, list[Content | None]]:
    """Each file as a checkout of HEAD would have it, and then of the index if that differs.

    None stands for no file. A path that is in no repository is left out.
    """
    names: dict[Path, dict[str, str]] = defaultdict(dict)
    for path in paths:
        # It may be in a submodule.
        if top := repository_top((root / path).parent):
            names[top][(root / path).relative_to(top).as_posix()] = path
    found: dict[str, list[Content | None]] = {}
    for top, inside in names.items():
        with private_index(top, base_commit(top)) as index:
            in_head, in_index = index.entries(), Index(top).entries()
            for name, content in _contents(index, inside).items():
                found[inside[name]] = [content]
            added = {n: e for n in inside if (e := in_index.get(n)) and e != in_head.get(n)}
            if added:
                index.put(added)
                for name, content in _contents(index, added).items():
                    found[inside[name]].append(content)
    return found


def _contents(index: Index, paths: Iterable[str]) -> dict[str, Content | None]:
    found: dict[str, Content | None] = dict.fromkeys(paths)
    modes = {path: entry.mode for path, entry in index.entries().items() if path in found}
    files = {path for path, mode in modes.items() if mode in (FILE, EXECUTABLE)}
    for path, data in _checked_out(index, files).items():
        found[path] = Content(data, int(modes[path], 8) & 0o777)
    return found


def _differences(root: Path, index: Index, *, strays: bool) -> Differences:
    """What a checkout would have for each file under the root that differs, and what else does.

    None stands for no file. Ignored files do not count, nor do line endings that git converts,
    nor what a sparse checkout leaves out. A file may differ in its mode alone. The rest are
    links, submodules and files outside the root, by path from the top. `index` is a private one.
    """
    top, prefix = index.top, repository_prefix(root)
    absent, entries = _sparse_excluded(top), index.entries()
    if unchanged := _unchanged_lfs_files(top, entries):
        index.git("update-index", "--assume-unchanged", "-z", "--stdin", stdin=records(unchanged))
    index.git("update-index", "-q", "--refresh")
    ignore = f"--ignore-submodules={'none' if strays else 'untracked'}"
    changed = set(fields(index.git("diff-files", "-z", "--name-only", ignore)))
    patterns = {**index.env, "GIT_LITERAL_PATHSPECS": "0"}
    filtered = set(fields(git(top, "ls-files", "-z", *_FILTERED, env=patterns)))
    wanted = {
        path
        for path in (changed | filtered) - absent
        if path.startswith(prefix) and entries[path].mode in (FILE, EXECUTABLE)
    }
    files: dict[str, Content | None] = {
        path: Content(
            _with_disk_endings(data, entries[path].blob, top / path),
            int(entries[path].mode, 8) & 0o777,
        )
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


def _unchanged_lfs_files(top: Path, entries: Mapping[str, Entry]) -> list[str]:
    """Those that the user's index knows to match `entries`, so that git need not hash them."""
    listing = git(
        top, "ls-files", "-z", "-v", ":(attr:filter=lfs)", env={"GIT_LITERAL_PATHSPECS": "0"}
    )
    # Any other letter marks a file that git has been told not to look at.
    watched = {line[2:] for line in fields(listing) if line[0] == "H"}
    if not watched:
        return []
    own = Index(top)
    known, touched = own.entries(), fields(own.git("diff-files", "-z", "--name-only"))
    return [path for path in watched.difference(touched) if known[path] == entries.get(path)]


def _with_disk_endings(data: bytes, blob: str, file: Path) -> bytes:
    """Undo a checkout's conversion to CRLF, if the file on disk has not been through it."""
    if b"\r\n" not in data:
        return data
    plain = data.replace(b"\r\n", b"\n")
    stored = b"blob %d\0%b" % (len(plain), plain)
    if blob in (hashlib.new(name, stored).hexdigest() for name in ("sha1", "sha256")):
        with suppress(UnreadableError):
            now = read_bytes(file, file.name) or b""
            if b"\n" in now and b"\r\n" not in now:
                return plain
    return data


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


def _sparse_excluded(top: Path) -> set[str]:
    """The files that a sparse checkout does not have."""
    marked = (line[2:] for line in fields(git(top, "ls-files", "-z", "-t")) if line[0] == "S")
    return {path for path in marked if not os.path.lexists(top / path)}


def _checked_out(index: Index, paths: set[str]) -> dict[str, bytes]:
    with temporary_folder() as folder:
        index.git("checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin=records(paths))
        return {path: Path(folder, path).read_bytes() for path in paths}
