"""An on-disk log for rolling back a write of several files, even after a crash. It blocks.

Each step is logged before it runs, so reversing a step that never ran must be harmless.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

from filelock import FileLock, Timeout

from assay.system.folders import make_private, state_folder, workspace_key
from assay.system.storage import using

_Action = Literal["spare", "create", "swap", "overwrite", "rename", "mkdir", "chmod", "done"]


class RollbackStep(NamedTuple):
    action: _Action
    path: str
    other: str = ""
    """The path of the backup or the renamed file, or the old mode for `chmod`."""
    written: str = ""
    """The digest of the new bytes."""


class RollbackRecord:
    def __init__(self, steps: list[RollbackStep], stream: TextIO | None = None) -> None:
        self._steps, self._stream = steps, stream

    def note(self, action: _Action, path: Path, other: object = "", data: bytes = b"") -> None:
        step = RollbackStep(action, str(path), str(other), _digest(data))
        if self._stream:
            with using(state_folder()):
                print(json.dumps(step), file=self._stream, flush=True)
        self._steps.append(step)

    def forget_last(self) -> None:
        """Drop the last step, which failed because someone else's file was already at its path."""
        self._steps.pop()

    def take_back(self) -> str:
        """Roll back every step. Returns a message naming any files that were not restored."""
        left = []
        for step in reversed(self._steps):
            try:
                # Once the writer has died, the user may have worked on these files.
                _reverse(step, careful=self._stream is None)
            except OSError:
                left.append(step)
        self.remove_spares(keep={step.other for step in left})
        kept = "; ".join(
            f"{s.path} (its original is {s.other})" if s.other else s.path for s in left
        )
        return kept and f"Not every file could be put back: {kept}."

    def remove_spares(self, keep: Collection[str] = ()) -> None:
        for step in self._steps:
            if step.action == "spare" and step.path not in keep:
                with suppress(OSError):
                    Path(step.path).unlink()


@contextmanager
def recording(root: Path) -> Iterator[RollbackRecord]:
    """Lock the workspace for one write and log it. First roll back any interrupted write."""
    file = _file(root)
    with ExitStack() as held:
        with using(file.parent):
            make_private(file.parent)
            held.enter_context(FileLock(f"{file}.lock"))
            _recover(file)
            stream = file.open("w", encoding="ascii")
        try:
            yield RollbackRecord([], stream)
        finally:
            # Closing would try a failed write again.
            with suppress(OSError):
                stream.close()
            with suppress(OSError):
                file.unlink()


def recover(root: Path) -> str | None:
    """Roll back a write whose process was killed. Returns a message for the user, if any."""
    file = _file(root)
    with suppress(Timeout, OSError):
        if file.exists():
            with FileLock(f"{file}.lock", blocking=False):
                return _recover(file)
    return None


def overwrite(file: Path, source: Path) -> None:
    with file.open("r+b") as stream:
        stream.write(source.read_bytes())
        stream.truncate()
        os.fsync(stream.fileno())
    # Only its owner may set a file's times.
    with suppress(PermissionError):
        shutil.copystat(source, file)


def _recover(file: Path) -> str | None:
    steps = []
    with suppress(FileNotFoundError, ValueError, TypeError):
        for line in file.read_text("ascii").splitlines():
            steps.append(RollbackStep(*json.loads(line)))
    message = None
    if steps and steps[-1].action == "done":
        RollbackRecord(steps).remove_spares()
    elif steps:
        message = (
            "Assay was killed while it wrote a change to your files, and has now taken that write "
            f"back. Apply or undo the task again. {RollbackRecord(steps).take_back()}"
        ).rstrip()
    file.unlink(missing_ok=True)
    return message


def _reverse(step: RollbackStep, *, careful: bool) -> None:
    path, other = Path(step.path), Path(step.other)
    match step.action:
        case "create" if os.path.lexists(path):
            _require(not careful or _digest(path.read_bytes()) in (step.written, _digest(b"")))
            path.unlink()
        case "swap" | "overwrite" if other.exists() and path.read_bytes() != other.read_bytes():
            _require(not careful or _digest(path.read_bytes()) == step.written)
            other.replace(path) if step.action == "swap" else overwrite(path, other)
        case "rename" if os.path.lexists(other):
            _require(not os.path.lexists(path))
            other.rename(path)
        case "mkdir" if path.is_dir() and not any(path.iterdir()):
            path.rmdir()
        case "chmod":
            with suppress(FileNotFoundError, PermissionError):
                path.chmod(int(step.other))


def _require(untouched: bool) -> None:
    if not untouched:
        raise FileExistsError


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _file(root: Path) -> Path:
    return state_folder() / "writes" / workspace_key(root)
