"""One exact state of a workspace, as checks see it, and the fingerprint that names it."""

import hashlib
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from assay.workspace.content import UnreadableError, mode_of, read_bytes
from assay.workspace.installed import Installed
from assay.workspace.scanner import Scanner, stamp_of


class Content(NamedTuple):
    data: bytes
    mode: int = 0o644
    """Permission bits."""

    @property
    def executable(self) -> bool:
        return bool(self.mode & 0o100)


@dataclass(frozen=True)
class Snapshot:
    """The files on disk, overlaid with `changes`."""

    root: Path
    fingerprint: str
    changes: Mapping[str, Content | None]
    """Only what differs from disk. None stands for a deleted file. Paths hold no symlink."""
    files: Sequence[str]
    """The files and symlinks on disk that are not ignored, in no order."""
    links: Sequence[str] = ()
    """The symlinks among them."""
    renewed: Mapping[str, Content] = field(default_factory=dict)
    """Changed files that are already on disk. A run must see them as newer than any build."""
    installed: Installed | None = None
    """Packages that a run gets on top of the user's environment. The fingerprint covers them."""
    watched: tuple[str, ...] = ()
    """Changed files for which a run is to say whether it read them."""
    control: str | None = None
    """An unchanged file that no test needs. A run that opens it may be opening every file."""


class Snapshots:
    """Takes a workspace's snapshots. It blocks, so call it off the event loop.

    Hashing every file would be slow, so the fingerprint uses each file's size and times. Only files
    that have had a buffer or a hunk are identified by a content hash, which is why accepting a hunk
    and saving it do not change the fingerprint.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self.scanner = Scanner(root)
        self.scan = self.scanner.scan
        """The stamp of every file on disk. One scan can serve several snapshots."""
        self._hashed: tuple[Mapping[str, str], dict[object, str]] = ({}, {})
        """The last scan, and the fingerprints cached for it, keyed by the overriding entries."""
        # Each file's digest and stamp when it was first hashed. While it has that content, it is
        # still identified by that stamp, so the fingerprint does not change.
        self._first_seen: dict[str, tuple[str | None, str | None]] = {}

    def name_by_content(self, paths: Iterable[str]) -> None:
        """Identify these files by content hash, so that an earlier process's fingerprints match.

        Pass the files that the earlier process changed.
        """
        for path in paths:
            self._first_seen.setdefault(path, (None, None))

    def take(self, overlay: Mapping[str, Content | None], scan: Mapping[str, str]) -> Snapshot:
        names: dict[str, str | None] = {}
        changes = {}
        with self._lock:
            for path in sorted(overlay.keys() | self._first_seen.keys()):
                stamp = _stamp(str(self._root / path))
                on_disk = self._digest_on_disk(path, stamp)
                first, first_stamp = self._first_seen.setdefault(path, (on_disk, stamp))
                digest = _digest(overlay[path]) if path in overlay else on_disk
                if digest != on_disk:
                    changes[path] = overlay[path]
                if digest is None or (digest == first and path not in scan and path not in changes):
                    names[path] = None
                else:
                    names[path] = first_stamp if first_stamp and digest == first else digest
            if self._hashed[0] is not scan or len(self._hashed[1]) > 100:
                self._hashed = scan, {}
            known = self._hashed[1]
        if (key := tuple(names.items())) not in known:
            pairs = sorted({**scan, **names}.items())
            listing = "\0".join(f"{path}\0{name}" for path, name in pairs if name)
            known[key] = hashlib.sha256(listing.encode("utf-8", "surrogatepass")).hexdigest()[:24]
        return Snapshot(self._root, known[key], changes, tuple(scan), self.scanner.links)

    def _digest_on_disk(self, path: str, stamp: str | None) -> str | None:
        file = self._root / path
        try:
            data = read_bytes(file, path)
            return None if data is None else _digest(Content(data, mode_of(file)))
        except UnreadableError:
            return stamp


def _stamp(file: str) -> str | None:
    try:
        return stamp_of(os.lstat(file))
    except OSError:
        return None


def _digest(content: Content | None) -> str | None:
    if content is None:
        return None
    return hashlib.sha256(content.data).hexdigest() + ("x" if content.executable else "")
