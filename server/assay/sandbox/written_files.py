"""Bringing back the files that a command wrote."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from assay.sandbox.command import Command
from assay.sandbox.files import modified, read_regular
from assay.workspace.content import mode_of
from assay.workspace.listing import not_ignored
from assay.workspace.snapshot import Content, Snapshot


def reports(folder: Path, command: Command) -> dict[str, int]:
    """The files under `folder` that the command's `collect` matches, and when each was written."""
    glob = Path(os.path.normpath(Path(command.cwd, command.collect or "")))
    if not command.collect or glob.anchor or not glob.parts or glob.parts[0] == "..":
        return {}
    inside = folder.resolve()
    return {
        file.relative_to(folder).as_posix(): modified(file)
        for file in folder.glob(str(glob / "*" if glob.name == "**" else glob))
        if file.parent.resolve().is_relative_to(inside)
    }


def collect(
    folder: Path, command: Command, earlier: Callable[[str], int | None]
) -> dict[str, bytes]:
    """The reports whose time is not the `earlier` one."""
    fresh = sorted(path for path, at in reports(folder, command).items() if at != earlier(path))
    return {path: data for path in fresh if (data := read_regular(folder / path)) is not None}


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
