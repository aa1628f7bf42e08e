"""Bringing back the files that a command wrote."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from assay.sandbox.files import modified, read_regular
from assay.workspace.content import mode_of
from assay.workspace.listing import not_ignored
from assay.workspace.snapshot import Content, Snapshot

_ARTIFACT_FILES, _ARTIFACT_MB = 500, 25
ARTIFACT_LIMITS = f"{_ARTIFACT_FILES} files and {_ARTIFACT_MB} MB"


def matches(folder: Path, cwd: str, globs: Iterable[str]) -> dict[str, int]:
    """The files under `folder` that match, and when each was written."""
    # A command may have left a loop of links here, on which `Path.resolve` raises.
    inside, found = os.path.realpath(folder), {}
    for glob in (Path(os.path.normpath(Path(cwd, each))) for each in globs):
        if glob.anchor or not glob.parts or glob.parts[0] == "..":
            continue
        with suppress(ValueError, OSError):
            for file in folder.glob(str(glob / "*" if glob.name == "**" else glob)):
                if Path(os.path.realpath(file.parent)).is_relative_to(inside):
                    found[file.relative_to(folder).as_posix()] = modified(file)
    return found


def written(
    folder: Path, cwd: str, earlier: Callable[[str], int | None], globs: Iterable[str]
) -> dict[str, Path]:
    """The plain files that match, and whose time is not the `earlier` one."""
    times = sorted(matches(folder, cwd, globs).items())
    fresh = {path: folder / path for path, at in times if at != earlier(path)}
    return {path: file for path, file in fresh.items() if file.is_file() and not file.is_symlink()}


def reports(files: Mapping[str, Path]) -> dict[str, bytes]:
    return {path: data for path, file in files.items() if (data := read_regular(file)) is not None}


def artifacts(files: Mapping[str, Path]) -> dict[str, bytes | None]:
    """As many as the limits allow, the smallest first. The others are None."""
    found: dict[str, bytes | None] = dict.fromkeys(files)
    room = _ARTIFACT_MB * 10**6
    for size, path in sorted((f.lstat().st_size, p) for p, f in files.items())[:_ARTIFACT_FILES]:
        if (room := room - size) >= 0:
            with suppress(OSError):
                found[path] = files[path].read_bytes()
    return found


def changes(
    snapshot: Snapshot,
    folder: Path,
    written: Iterable[str],
    is_gone: Callable[[str], bool],
    restore: Callable[[bytes], bytes] = bytes,
) -> dict[str, Content | None]:
    """What is gone, and the `written` files under `folder` that are new to the draft.

    Ignored files do not count. `restore` gives a file's bytes as the workspace would have them.
    """
    deleted = {path for path, content in snapshot.changes.items() if content is None}
    known, written = {*snapshot.files, *snapshot.changes} - deleted, set(written)
    paths = (written & known) | set(not_ignored(snapshot.root, written - known))
    found: dict[str, Content | None] = dict.fromkeys(filter(is_gone, known))
    for path in sorted(paths):
        was = snapshot.changes[path] if path in snapshot.changes else _read(snapshot.root / path)
        now = _read(folder / path, restore)
        if now and not (was and (was.data, was.executable) == (now.data, now.executable)):
            found[path] = now
    return found


def _read(file: Path, restore: Callable[[bytes], bytes] = bytes) -> Content | None:
    data = read_regular(file)
    return None if data is None else Content(restore(data), mode_of(file))
