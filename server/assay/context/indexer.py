"""The child process that brings a workspace's index up to date, and then exits."""

import os
import shutil
import sqlite3
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from assay.context.confined import Confined
from assay.context.index import FILE_NAME, MAX_INDEXED_BYTES, Writer, is_damage, stamp_of
from assay.context.paths import prior, worth_reading
from assay.context.symbols import symbols_in

_COMMIT_SECONDS = 0.5
_MINIFIED_LINE_CHARS = 500
_ABANDONED_SECONDS = 3_600


def main(root: str, listing: str, parent: str, mode: str) -> None:
    """`listing` is a file of paths in the index's folder. `mode` is "rebuild" or "refresh"."""
    if sys.platform != "win32":
        os.nice(19)
    folder = Path(listing).parent
    files = os.fsdecode(Path(listing).read_bytes()).split("\0")
    Path(listing).unlink()
    with suppress(Timeout), FileLock(folder / "lock", timeout=0, mode=0o600):
        (folder / "root").write_bytes(os.fsencode(root))
        if mode == "rebuild":
            _discard(folder)
        try:
            _refresh(Path(root), folder, files, int(parent))
        except (sqlite3.DatabaseError, ValueError) as error:
            if is_damage(error):
                _discard(folder)
                _refresh(Path(root), folder, files, int(parent))
        _prune(folder)


def _refresh(root: Path, folder: Path, files: Sequence[str], parent: int) -> None:
    confined = Confined(root)
    with closing(Writer(folder)) as index:
        stamps = index.prepare()
        due = time.monotonic() + _COMMIT_SECONDS
        for path in sorted(filter(worth_reading, dict.fromkeys(files)), key=prior, reverse=True):
            status = confined.status(path)
            if status and stamps.pop(path, None) != stamp_of(status):
                text = confined.text(path, MAX_INDEXED_BYTES) or ""
                if len(text) > _MINIFIED_LINE_CHARS * (text.count("\n") + text.count("\r") + 4):
                    text = ""
                index.add(path, stamp_of(status), text, symbols_in(path, text))
            if time.monotonic() > due:
                index.commit()
                if not _is_alive(parent):
                    sys.exit()
                due = time.monotonic() + _COMMIT_SECONDS
        for path in stamps:
            index.remove(path)
        index.finish()


def _is_alive(parent: int) -> bool:
    if sys.platform == "win32":
        import psutil

        return psutil.pid_exists(parent)
    return os.getppid() == parent


def _discard(folder: Path) -> None:
    for file in folder.glob(f"{FILE_NAME}*"):
        file.unlink(missing_ok=True)


def _prune(folder: Path) -> None:
    """Remove the indexes of workspaces that are gone, and listings that nobody read."""
    for listing in folder.glob("files-*"):
        with suppress(OSError):
            if listing.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                listing.unlink()
    for record in folder.parent.parent.glob(f"*/{folder.name}/root"):
        with suppress(OSError, ValueError):
            if not Path(os.fsdecode(record.read_bytes())).exists():
                shutil.rmtree(record.parent)
                record.parent.parent.rmdir()
