"""Bringing back the files that a command wrote."""

import os
import stat
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from assay.limits import MAX_FILE_BYTES
from assay.workspace.listing import not_ignored
from assay.workspace.snapshot import Snapshot

Stamp = tuple[int, int, int]


def stamp(found: os.stat_result) -> Stamp:
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


def read_regular(file: Path) -> bytes | None:
    """None for what is missing, too large, or not a plain file."""
    try:
        found = file.lstat()
        if stat.S_ISREG(found.st_mode) and found.st_size <= MAX_FILE_BYTES:
            return file.read_bytes()
    except OSError:
        pass
    return None


def text_of(file: Path) -> str:
    """Empty for what `read_regular` does not read."""
    return (read_regular(file) or b"").decode(errors="surrogateescape")


def matching(folder: Path, cwd: str, pattern: str | None) -> dict[str, int]:
    """The files under `folder` that match a glob relative to `cwd`, and when each was written."""
    if not pattern:
        return {}
    glob = Path(os.path.normpath(Path(cwd, pattern)))
    if glob.anchor or not glob.parts or glob.parts[0] == "..":
        return {}
    if glob.name == "**":
        glob /= "*"
    inside = folder.resolve()
    return {
        file.relative_to(folder).as_posix(): file.lstat().st_mtime_ns
        for file in folder.glob(str(glob))
        if file.parent.resolve().is_relative_to(inside)
    }


def collect(folder: Path, found: Mapping[str, int], before: Mapping[str, int]) -> dict[str, bytes]:
    fresh = (path for path in sorted(found) if found[path] != before.get(path))
    return {path: data for path in fresh if (data := read_regular(folder / path)) is not None}


def draft_files(snapshot: Snapshot) -> set[str]:
    paths = {*snapshot.files, *snapshot.changes}
    return paths - {path for path, content in snapshot.changes.items() if content is None}


def changes(
    snapshot: Snapshot,
    folder: Path,
    written: Iterable[str],
    deleted: Iterable[str],
    restore: Callable[[bytes], bytes] = bytes,
) -> dict[str, bytes | None]:
    """What is gone, and the `written` files under `folder` that are new to the draft.

    Ignored files do not count. `restore` gives a file's bytes as the workspace would have them.
    """
    known, written = draft_files(snapshot), set(written)
    paths = (written & known) | set(not_ignored(snapshot.root, written - known))
    found: dict[str, bytes | None] = dict.fromkeys(known.intersection(deleted))
    for path in sorted(paths):
        data = read_regular(folder / path)
        if data is not None and (data := restore(data)) != _in_draft(snapshot, path):
            found[path] = data
    return found


def _in_draft(snapshot: Snapshot, path: str) -> bytes | None:
    if path not in snapshot.changes:
        return read_regular(snapshot.root / path)
    content = snapshot.changes[path]
    return content.data if content else None
