"""Bringing back the files that a command wrote."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from assay.sandbox.command import Command
from assay.sandbox.files import modified, read_regular
from assay.workspace.listing import not_ignored
from assay.workspace.snapshot import Snapshot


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
) -> dict[str, bytes | None]:
    """What is gone, and the `written` files under `folder` that are new to the draft.

    Ignored files do not count. `restore` gives a file's bytes as the workspace would have them.
    """
    deleted = {path for path, content in snapshot.changes.items() if content is None}
    known, written = {*snapshot.files, *snapshot.changes} - deleted, set(written)
    paths = (written & known) | set(not_ignored(snapshot.root, written - known))
    found: dict[str, bytes | None] = dict.fromkeys(filter(is_gone, known))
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
