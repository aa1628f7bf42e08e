"""The stop hook's record of another agent's session. It blocks.

The record is only a cache: if it is lost or unreadable, changes are compared with HEAD.
"""

import hashlib
import json
import os
import zipfile
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from assay.system.folders import cache_folder, make_private, workspace_key
from assay.system.storage import using
from assay.workspace.snapshot import Content


@dataclass
class Note:
    commit: str | None
    modes: dict[str, int | None] = field(default_factory=dict)
    """The mode of each file that differed from the commit at session start. None if deleted."""
    unnoted: list[str] = field(default_factory=list)
    settled: str = ""
    """The files' fingerprint at session start, or when the hook last allowed the agent to stop."""
    refused: list[str] = field(default_factory=list)
    """The fingerprints at which the hook has since refused to let the agent stop."""
    questioned: list[str] = field(default_factory=list)
    """The changed tests, and the topics of advice, that the agent has been sent back for."""
    told_of_uncovered: bool = False
    unsaid: str = ""
    """The verdict on the `settled` files, if the user is yet to be told it."""


@dataclass
class Start:
    """Where a session began."""

    root: str
    heads: dict[str, str | None] = field(default_factory=dict)
    """The commit of each worktree at that time, by its top folder."""
    visited: list[str] = field(default_factory=list)
    """The other workspaces that have been judged as its work."""


def read_start(name: str) -> Start | None:
    return _start_in(_start_file(name))


def write_start(name: str, start: Start) -> None:
    file = _start_file(name)
    with using(file.parent):
        make_private(file.parent)
        file.write_text(json.dumps(asdict(start)))


def a_session_began_in(root: Path) -> bool:
    starts = map(_start_in, (cache_folder() / "sessions").glob("start-*.json"))
    return any(start and start.root == str(root) for start in starts)


def _start_in(file: Path) -> Start | None:
    with suppress(OSError, ValueError, TypeError):
        return Start(**json.loads(file.read_bytes()))
    return None


def _start_file(name: str) -> Path:
    return cache_folder() / "sessions" / f"start-{_digest(name)}.json"


def _digest(name: str) -> str:
    return hashlib.sha256(ascii(name).encode()).hexdigest()[:16]


class HookSession:
    def __init__(self, root: Path, name: str) -> None:
        self._file = cache_folder() / "sessions" / f"{workspace_key(root)}-{_digest(name)}.json"
        self._archive = self._file.with_suffix(".zip")

    def read(self) -> tuple[Note, dict[str, Content | None]] | None:
        with suppress(OSError, ValueError, TypeError, KeyError, zipfile.BadZipFile):
            note = Note(**json.loads(self._file.read_bytes()))
            with zipfile.ZipFile(self._archive) as archive:
                return note, {
                    path: None if mode is None else Content(archive.read(str(number)), mode)
                    for number, (path, mode) in enumerate(note.modes.items())
                }
        return None

    def begin(self, note: Note, files: dict[str, Content | None]) -> None:
        note.modes = {path: content.mode if content else None for path, content in files.items()}
        with using(self._file.parent):
            make_private(self._file.parent)
            with zipfile.ZipFile(self._archive, "w") as archive:
                for number, content in enumerate(files.values()):
                    archive.writestr(str(number), content.data if content else b"")
        self.write(note)

    def write(self, note: Note) -> None:
        with using(self._file.parent):
            self._file.write_text(json.dumps(asdict(note)))
            os.utime(self._archive)
