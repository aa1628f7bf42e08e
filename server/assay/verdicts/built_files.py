"""Ignored files that may have been built from a change that is already on disk. It blocks.

The baseline sees them too, so it may fail for the change's own fault.
"""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from assay.sandbox.files import modified
from assay.workspace.listing import TOOL_FOLDER_MARKS, TOOL_FOLDERS
from assay.workspace.snapshot import Snapshot

_MAX_FILES = 200_000


def built_since_change(head: Snapshot) -> tuple[str, ...]:
    on_disk = [modified(head.root / path) for path in head.watched if path not in head.changes]
    if not on_disk:
        return ()
    since, listed = min(on_disk), {*head.files, *head.renewed, *head.changes}
    ignored = (path for path in islice(_files(head.root), _MAX_FILES) if path not in listed)
    return tuple(sorted(path for path in ignored if modified(head.root / path) > since))


def _files(root: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        if any(mark in names for mark in TOOL_FOLDER_MARKS):
            folders.clear()
            continue
        folders[:] = [name for name in folders if name not in TOOL_FOLDERS]
        place = Path(folder).relative_to(root)
        yield from ((place / name).as_posix() for name in names if not name.startswith("."))
