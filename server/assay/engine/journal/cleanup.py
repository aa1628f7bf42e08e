"""Clearing what Assay has stored for workspaces that are gone, and caches that have expired.

A deleted workspace looks just like one that was renamed or is on an unplugged drive, so nothing
goes at once, and pending hunks stay longest. Trust is never cleared, nor is a journal whose
workspace is unknown. The mirrors have a clean-up of their own.
"""

import asyncio
import re
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from assay.core.errors import AssayError
from assay.engine.journal.saving import pending_hunks
from assay.store.journal import replay
from assay.store.workspaces import is_gone, record_file, root_of
from assay.system.folders import cache_folder, make_private, state_folder
from assay.verdicts.flaky import memory

_UNUSED_DAYS = 30
_MISSING_DAYS = 90
"""How long pending hunks are kept once their workspace is found missing."""
_ABANDONED_DAYS = 365
"""After this long unused, they go as soon as it is."""
_CACHE_DAYS = {
    "installs": 14,
    "sessions": 30,
    "baselines": 30,
    "pages": 30,
    "flaky": memory.DAYS,
    "functions": 30,
    "unsaved": _MISSING_DAYS,
}
_EVIDENCE_SECONDS = 2
_KEY = re.compile(r"[0-9a-f]{16}")


async def clean_up() -> None:
    """At most once a day. A network drive that does not answer cannot keep Assay from ending."""
    stamp = state_folder() / "cleaned"
    if abs(_days_unused([stamp])) >= 1:
        # A full folder is the one that most needs clearing.
        with suppress(OSError):
            stamp.touch(mode=0o600)
        (thread := threading.Thread(target=_sweep, daemon=True)).start()
        await asyncio.to_thread(thread.join, _EVIDENCE_SECONDS)


def _sweep() -> None:
    state, cache = state_folder(), cache_folder()
    for name, days in _CACHE_DAYS.items():
        _remove(each for each in _entries(cache / name) if _days_unused([each]) > days)
    folders = (state / "tasks", state / "workspaces", state / "writes", cache)
    names = {entry.name.partition(".")[0] for folder in folders for entry in _entries(folder)}
    for key in filter(_KEY.fullmatch, names):
        with suppress(OSError):
            _sweep_workspace(key)


def _sweep_workspace(key: str) -> None:
    root, record, tasks = root_of(key), record_file(key), state_folder() / "tasks" / key
    missing = record.with_suffix(".missing")
    if root is not None and not is_gone(root):
        missing.unlink(missing_ok=True)
        return
    if root is not None and not missing.exists():
        with suppress(OSError):
            (make_private(missing.parent) / missing.name).touch(mode=0o600)
    index, write = cache_folder() / key, state_folder() / "writes" / key
    files = _entries(tasks)
    unused = _days_unused([record, write, *files, *_entries(index / "map")])
    if unused <= _UNUSED_DAYS:
        return
    is_long_missing = missing.exists() and _days_unused([missing]) > _MISSING_DAYS
    is_given_up = root is not None and (is_long_missing or unused > _ABANDONED_DAYS)
    by_task = defaultdict(list)
    for file in files:
        by_task[file.name.partition(".")[0]].append(file)
    for task, its_files in by_task.items():
        journal = tasks / f"{task}.jsonl"
        if is_given_up or not journal.exists() or (root and not _may_hold_work(journal)):
            _remove(its_files)
    _remove([index])
    # The record of a write that was cut short says where the user's original files are.
    if not _entries(tasks) and (is_given_up or not write.exists()):
        _remove([tasks, write, write.with_suffix(".lock"), *record.parent.glob(f"{key}.*")])


def _may_hold_work(journal: Path) -> bool:
    try:
        return pending_hunks(replay(journal.read_bytes(), journal.name)[0]) > 0
    except (AssayError, TypeError):
        return True


def _days_unused(paths: Iterable[Path]) -> float:
    """Since the last of them was written. What does not exist is very old."""
    written = 0.0
    for path in paths:
        with suppress(OSError):
            written = max(written, path.lstat().st_mtime)
    return (time.time() - written) / (24 * 3600)


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
