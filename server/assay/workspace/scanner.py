"""The size and times of every file in a workspace. It blocks, so call it off the event loop."""

import os
import stat
import sys
import threading
import time
import weakref
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from assay.system.mount_table import mount_table, system_at
from assay.workspace.listing import each_file, each_folder

_LARGE = 2000
_PLAIN_SCANS = 2
"""Scans of a large workspace before an inotify watch is set up.

A watch costs more than this many scans, and a task needs them before its checks can start.
"""
_TRUSTED_SECONDS = 60
"""How long a watch is trusted. It misses mmap writes, and ignore rules outside the root."""
_LOCAL = frozenset({"ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay"})
"""Local file systems, where every change goes through this kernel and so reaches inotify."""


def stamp_of(found: os.stat_result) -> str:
    return f"{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"


class Scanner:
    """Scans a workspace. On Linux, a large one's scan is cached until inotify reports a change."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._large_scans = 0
        self._watchable_at = 0.0
        self.latest: dict[str, str] = {}
        self.links: tuple[str, ...] = ()
        """The symbolic links that the latest scan found."""
        self._watched: dict[str, str] = {}
        """The cached scan, which is valid while `_watch` reports no change."""
        self._watch: _Watch | None = None

    def scan(self) -> dict[str, str]:
        pays = self._large_scans >= _PLAIN_SCANS and time.monotonic() >= self._watchable_at
        if sys.platform != "linux" or not pays:
            found = self._stamps(each_file(self._root), None)
            self._large_scans += len(found) >= _LARGE
            return found
        with self._lock:
            if not (self._watch and self._watch.is_quiet()):
                # Each folder is watched before it is read, so no change can fall in between.
                self._watch, watch = None, _Watch(self._root)
                watch.add(each_folder(self._root, _folders_of(self.latest)))
                self._watched = self._stamps(watch.passing(each_file(self._root)), watch)
                # Drop an incomplete watch, since inotify watches are limited per user.
                self._watch = watch if watch.is_whole else None
                self._watchable_at = 0 if self._watch else time.monotonic() + _TRUSTED_SECONDS
            return self._watched

    def confirm(self) -> None:
        """Look at every file, and drop the watch if it has missed a write."""
        with self._lock:
            watch = self._watch
            if watch and not (watch.is_quiet() and self._is_as_watched(watch)):
                self._watch = None

    def _is_as_watched(self, watch: "_Watch") -> bool:
        """Every verdict waits for this, so it builds no new scan, and git runs beside it."""
        with ThreadPoolExecutor(1) as beside, suppress(OSError):
            listed = beside.submit(list, each_file(self._root))
            root = os.open(self._root, os.O_RDONLY)
            try:
                for path, stamp in self._watched.items():
                    if stamp_of(os.lstat(path, dir_fd=root)) != stamp:
                        return False
            finally:
                os.close(root)
            return listed.result() == watch.listed
        return False

    def _stamps(self, files: Iterable[str], watch: "_Watch | None") -> dict[str, str]:
        prefix, stamps, links = f"{self._root}{os.sep}", {}, []
        for path in files:
            try:
                found = os.lstat(prefix + path)
            except OSError:
                continue
            stamps[path] = stamp_of(found)
            if stat.S_ISLNK(found.st_mode):
                links.append(path)
            # A write through another hard link is not reported to this one's folder.
            if watch and found.st_nlink > 1:
                watch.is_whole = False
        # Reuse the previous object if the scan is equal: caches are keyed by its identity.
        latest, self.links = self.latest, tuple(links)
        self.latest = stamps = latest if stamps == latest else stamps
        return stamps


def _folders_of(files: Iterable[str]) -> set[str]:
    folders = nearest = {path.rpartition("/")[0] for path in files}
    while nearest := {folder.rpartition("/")[0] for folder in nearest} - folders:
        folders = folders | nearest
    return folders


class _Watch:
    """inotify, which queues a change before the call that made it returns."""

    _CHANGES = 0xFCE
    """Every event but opening and reading."""

    def __init__(self, root: Path) -> None:
        from inotify_simple import INotify

        self._root, self._folders = root, set[str]()
        self.listed: list[str] = []
        """The files that have been through `passing`."""
        self._began, self._identity = time.monotonic(), self._root_now()
        systems = mount_table() if os.path.exists("/proc/self") else {}  # noqa: PTH110
        inside = {system for point, system in systems.items() if root in point.parents}
        self.is_whole = {system_at(root, systems), *inside} <= _LOCAL
        try:
            self._queue = INotify()
            weakref.finalize(self, self._queue.close)
        except OSError:
            self.is_whole = False

    def add(self, folders: Iterable[str]) -> None:
        for folder in folders if self.is_whole else ():
            while folder not in self._folders:
                self._folders.add(folder)
                try:
                    self._queue.add_watch(f"{self._root}/{folder}", self._CHANGES)
                except OSError:
                    self.is_whole = False
                    return
                folder = folder.rpartition("/")[0]

    def passing(self, files: Iterable[str]) -> Iterator[str]:
        """Each of `files`, once its folder is watched. git may track one in an ignored folder."""
        for path in files:
            if (folder := path.rpartition("/")[0]) not in self._folders:
                self.add([folder])
            self.listed.append(path)
            yield path

    def is_quiet(self) -> bool:
        recent = time.monotonic() - self._began < _TRUSTED_SECONDS
        if not (self.is_whole and recent and self._identity == self._root_now()):
            return False
        self.is_whole = not self._queue.read(timeout=0)
        return self.is_whole

    def _root_now(self) -> tuple[int, ...]:
        """The root's inode and device, which change if a folder above it is replaced."""
        return self._root.stat()[1:3] if self._root.exists() else ()
