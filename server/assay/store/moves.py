"""Migrating a workspace's tasks when it has been renamed or moved. It blocks.

Trust is not migrated: it was granted to a path, and a similar folder is not proof enough.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from assay.store.journal import Journal, task_ids, tasks_folder
from assay.store.workspaces import Identity, is_gone, read_record, recorded, root_of, write_record
from assay.system.folders import make_private, workspace_key
from assay.system.storage import using


def register(root: Path) -> None:
    """Record the workspace as it is now, so that it can be recognised elsewhere."""
    with suppress(OSError):
        if read_record(workspace_key(root)) is None:
            follow_move(root)
        write_record(Identity.of(root))


def follow_move(root: Path) -> None:
    """Take over the tasks that this workspace had at a path which no longer exists."""
    with suppress(OSError):
        here, is_new = Identity.of(root), read_record(workspace_key(root)) is None
        for old in list(recorded()):
            # A copy that has had tasks of its own is another workspace.
            is_same = old.is_renamed_to(here) or (is_new and old.is_copied_to(here))
            if is_same and old.root != root and is_gone(old.root):
                write_record(here)
                moved = [_move(task, old.root, root) for task in task_ids(old.root)]
                if all(moved):
                    write_record(Identity(old.root))


def find_task(root: Path, task: str) -> None:
    """Bring in a task that the user has named, if its own workspace is no longer where it was.

    Where this folder is not recognised as that workspace, the journal is only copied: the other
    may be on a drive that is unplugged.
    """
    file = Journal(root, task).file
    if not os.path.lexists(file):
        follow_move(root)
    if os.path.lexists(file):
        return
    with using(file.parent):
        for other in file.parent.parent.glob(f"*/{file.name}"):
            if _has_left(other.parent.name):
                make_private(file.parent)
                shutil.copy2(other, fresh := file.with_suffix(".new"))
                fresh.replace(file)
                register(root)
                return


def _has_left(key: str) -> bool:
    """Whether the workspace's path is unknown, is gone, or now holds a different folder."""
    root, identity = root_of(key), read_record(key)
    if root is None or is_gone(root):
        return True
    return identity is not None and identity.inode != root.stat().st_ino


def _move(task: str, old: Path, new: Path) -> bool:
    """Move a task's journal. Returns False if that fails, as when a process holds its lock.

    Artifacts stay where they are, since the journal records their paths.
    """
    source = Journal(old, task).file
    target = make_private(tasks_folder(new)) / source.name
    with suppress(OSError), FileLock(source.with_suffix(".lock"), mode=0o600, blocking=False):
        if target.exists() and target.stat().st_mtime_ns >= source.stat().st_mtime_ns:
            source.unlink()
        else:
            source.replace(target)
        return True
    return False
