"""A task's journal: an append-only file of JSON lines, outside the workspace. It blocks.

The first line names the format and its version. Each later line sets and drops keys, and is all or
nothing: a line that a crash tore is ignored. `engine/journal/format_v1.py` says what the keys are.
"""

import json
import os
import re
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from assay.core.errors import AssayError
from assay.system.folders import make_private, state_folder, workspace_key
from assay.system.storage import storage_error

FORMAT_VERSION = 1
MAX_TASKS = 200
"""How many journals a workspace keeps. The least recently written go first."""

_HEADER = {"format": "assay-task", "version": FORMAT_VERSION}
_SLACK_BYTES = 2_000_000
_ID = re.compile(r"t-[0-9a-f]{4,16}")


class JournalTakenError(AssayError):
    """Another process is working on the task, or has since this one read it."""


class Journal:
    def __init__(self, root: Path, task: str) -> None:
        if not _ID.fullmatch(task):
            raise AssayError(f"{task!r} is no task id. `assay tasks` lists them.")
        self._task = task
        self.file = tasks_folder(root) / f"{task}.jsonl"
        self._owner = FileLock(self.file.with_suffix(".lock"), mode=0o600, thread_local=False)
        self._writing = threading.RLock()
        """Also held to claim and release, or a thread's write would look like another process's."""
        self._values: dict[str, Any] = {}
        self._seen: tuple[int, int] | None = None
        self._rewrite_at = 0

    @property
    def keys(self) -> set[str]:
        return set(self._values)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the task against other processes until the block ends or this process dies."""
        make_private(self.file.parent)
        try:
            with self._writing:
                self._owner.acquire(blocking=False)
        except Timeout as error:
            raise JournalTakenError(
                f"Task {self._task} is running in another Assay process. Wait, or cancel it there."
            ) from error
        if not self.is_as_seen():
            with self._writing:
                self._owner.release()
            raise JournalTakenError(
                f"Another Assay process has changed task {self._task}. Resume it to load it again."
            )
        try:
            yield
        finally:
            with self._writing:
                self._owner.release()
            if self._seen is None and not self._owner.is_locked:
                # A task that never began leaves nothing behind.
                with suppress(OSError):
                    Path(self._owner.lock_file).unlink()

    def is_as_seen(self) -> bool:
        with self._writing:
            return self._seen == self._identity()

    def read(self) -> dict[str, Any]:
        try:
            with self.file.open("rb") as stream:
                data = stream.read()
                self._seen = (os.fstat(stream.fileno()).st_ino, len(data))
        except FileNotFoundError as error:
            raise AssayError(
                f"This workspace has no task {self._task}. `assay tasks` lists those it has."
            ) from error
        except OSError as error:
            raise storage_error(self.file.parent, error) from error
        self._values, whole = replay(data, str(self.file))
        self._rewrite_at = 2 * len(data) + _SLACK_BYTES if whole else 0
        return dict(self._values)

    def write(self, values: Mapping[str, Any], dropped: Sequence[str]) -> None:
        """Record one step. Once mostly outdated lines have piled up, start the file afresh."""
        with self._writing, self.claimed():
            self._values = {k: v for k, v in self._values.items() if k not in dropped}
            self._values.update(values)
            appendable = self._seen is not None and self._seen[1] < self._rewrite_at
            limit, self._rewrite_at = self._rewrite_at, 0
            try:
                if appendable:
                    with self.file.open("ab") as stream:
                        stream.write(_line({"set": values, "drop": dropped}))
                    self._rewrite_at = limit
                else:
                    self._rewrite()
            finally:
                self._seen = self._identity()

    def _rewrite(self) -> None:
        data = _line(_HEADER) + _line({"set": self._values, "drop": []})
        fresh = self.file.with_suffix(".new")
        try:
            fresh.touch(mode=0o600)
            fresh.write_bytes(data)
            fresh.replace(self.file)
        finally:
            # Remove a partial copy, which would use up the last space on a full disk.
            fresh.unlink(missing_ok=True)
        self._rewrite_at = 2 * len(data) + _SLACK_BYTES

    def _identity(self) -> tuple[int, int] | None:
        try:
            status = self.file.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_size


def replay(data: bytes, name: str) -> tuple[dict[str, Any], bool]:
    """The values after the last whole line, and whether every line was whole."""
    header, *lines = data.split(b"\n")
    found = _parsed(header)
    if found.get("format") != _HEADER["format"]:
        raise AssayError(f"{name} is damaged: it does not begin as a journal does. Delete it.")
    if found.get("version") != FORMAT_VERSION:
        raise AssayError(f"{name} was written by a newer Assay. Upgrade to open it.")
    values: dict[str, Any] = {}
    for line in lines[:-1]:
        record = _parsed(line)
        if not isinstance(record.get("set"), dict) or not isinstance(record.get("drop"), list):
            return values, False
        for key in record["drop"]:
            values.pop(str(key), None)
        values.update(record["set"])
    return values, lines[-1:] == [b""]


def task_ids(root: Path) -> list[str]:
    """The workspace's tasks, the most recently written first."""
    written = []
    for file in tasks_folder(root).glob("t-*.jsonl"):
        with suppress(OSError):
            written.append((file.stat().st_mtime_ns, file.stem))
    return [task for _, task in sorted(written, reverse=True) if _ID.fullmatch(task)]


def prune(root: Path) -> None:
    for task in task_ids(root)[MAX_TASKS:]:
        shutil.rmtree(artifacts_folder(root, task), ignore_errors=True)
        for file in tasks_folder(root).glob(f"{task}.*"):
            with suppress(OSError):
                file.unlink()


def artifacts_folder(root: Path, owner: str) -> Path:
    return tasks_folder(root) / f"{owner}.artifacts"


def tasks_folder(root: Path) -> Path:
    return state_folder() / "tasks" / workspace_key(root)


def _line(record: Mapping[str, Any]) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}
