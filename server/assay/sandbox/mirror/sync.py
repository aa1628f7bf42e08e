"""Making a copy equal to its original plus the draft, by touching only what differs.

Both sides are compared with what the last sync recorded, so whatever a command did to the copy is
undone, and a sync that was cut short does no harm.
"""

import marshal
import os
import re
import stat
import time
from collections.abc import Collection, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from assay.core.text import count
from assay.sandbox.command import RunContext
from assay.sandbox.files import later_than, modified, read_regular, stamp, write_file
from assay.sandbox.mirror.cache import Size
from assay.sandbox.mirror.copying import copy_file, copy_link, relocated
from assay.sandbox.mirror.relocation import Relocation
from assay.system.removal import extended, is_folder, is_link, remove
from assay.workspace.snapshot import Content

_Record = tuple[int | None, int]
"""Hashes of the stamps of an original and its copy. The first is None if it is too recent."""

_SETTLED = 2 * 10**9
"""A file that changed more recently than this may change again and keep its stamp."""
_PYTEST_BYTECODE = re.compile(r"-pytest-[^\\/]*\.pyc$")
"""It holds the absolute path of its source, which pytest does not correct."""
_FORMAT = "2"
_FIRST_REPORT_SECONDS, _REPORT_SECONDS = 1.0, 2.0


@dataclass
class Sync:
    manifest: Path
    relocation: Relocation
    layer: Mapping[str, Content | None]
    """The draft, by the paths of the originals."""
    sources: Collection[str]
    """The originals that are not ignored."""
    left_out: Collection[str]
    setting: RunContext

    def run(self) -> Size:
        self.borrowed: list[Path] = []
        """The object stores of git's that the copy reads from."""
        key = [_FORMAT, *(str(path) for pair in self.relocation.copies.items() for path in pair)]
        self._settled, self._used_before = time.time_ns() - _SETTLED, self.manifest.exists()
        self._installed = self.setting.snapshot.installed
        removed = self._installed.removed if self._installed else ()
        self._skipped = {*self.layer, *self.left_out, *removed}
        self._files = self._bytes = self._copied = 0
        self._report_at = time.monotonic() + _FIRST_REPORT_SECONDS
        # By the copy's folder, and then by name.
        self._old: dict[str, dict[str, _Record]] = {}
        self._new: dict[str, dict[str, _Record]] = {}
        with suppress(OSError, EOFError, ValueError, TypeError):
            old_key, records = marshal.loads(self.manifest.read_bytes())
            self._old = records if old_key == key else {}
        copies = {path: Path(extended(self.relocation[Path(path)])) for path in self.layer}
        times = {path: (modified(path), modified(copy)) for path, copy in copies.items()}
        for original, copy in self.relocation.copies.items():
            self._make_folders(copy)
            _match_folder(str(copy), original.stat(), copy.lstat())
            self._sync_folder(str(original), extended(copy), _entries(extended(copy)))
        for path, content in self.layer.items():
            if content:
                self._make_folders(copies[path].parent)
                remove(copies[path])
                moved = Content(self.relocation.content(path, content.data), content.mode)
                write_file(copies[path], moved, later_than(*times[path]))
        if self._new != self._old or not self._used_before:
            self.manifest.write_bytes(marshal.dumps((key, self._new)))
        return Size(self._files, self._bytes)

    def _make_folders(self, folder: Path) -> None:
        """Whatever is in the way goes, so that nothing is written through a link."""
        if extended(folder) != extended(self.manifest.parent):
            self._make_folders(folder.parent)
            if not (folder.is_dir() and is_folder(folder.lstat())):
                remove(folder)
                folder.mkdir()

    def _sync_folder(self, original: str, copy: str, present: dict[str, os.DirEntry[str]]) -> None:
        if self.setting.abandoned.is_set():
            raise CancelledError
        wanted = self._with_installed(original) if self._installed else _entries(original)
        self._leave_to_tools(original, copy, wanted, present)
        old, new = self._old.get(copy, {}), self._new.setdefault(copy, {})
        # A later run spends its time in this loop, so an unchanged file calls nothing more.
        for name, entry in wanted.items():
            if (path := f"{original}{os.sep}{name}") in self._skipped:
                continue
            twin = present.pop(name, None)
            have = twin.stat(follow_symlinks=False) if twin else None
            try:
                found = entry.stat(follow_symlinks=False)
            except OSError:
                remove(f"{copy}{os.sep}{name}")
                continue
            record = old.get(name)
            if have and record == (hash(stamp(found)), hash(stamp(have))):
                new[name] = record
            elif is_folder(found):
                kept = _match_folder(inner := f"{copy}{os.sep}{name}", found, have)
                self._sync_folder(path, inner, _entries(inner) if kept else {})
                continue
            elif made := self._sync_file(path, entry, f"{copy}{os.sep}{name}", have, record):
                new[name] = made
            self._bytes += found.st_size
        self._files += len(new)
        for entry in present.values():
            remove(entry.path)

    def _with_installed(self, original: str) -> dict[str, os.DirEntry[str]]:
        """The entries of a folder, with those that were installed for the draft on top."""
        if not (stored := self._installed and self._installed.stored(Path(original))):
            return _entries(original)
        # The install may have put a folder where the user has a link.
        own = _entries(original) if os.path.realpath(original) == original else {}
        return own | _entries(str(stored))

    def _leave_to_tools(
        self,
        original: str,
        copy: str,
        wanted: dict[str, os.DirEntry[str]],
        present: dict[str, os.DirEntry[str]],
    ) -> None:
        """Take out of both listings what cargo and git keep for themselves."""
        if "Cargo.toml" in wanted and self._is_build_folder(f"{original}{os.sep}target"):
            # The copy keeps a build folder of its own, which cargo brings up to date.
            wanted.pop("target", None)
            if (target := present.get("target")) and target.is_dir(follow_symlinks=False):
                self._bytes += _size(present.pop("target").path)
        if {"HEAD", "objects", "refs"} <= wanted.keys() and wanted["HEAD"].path not in self.sources:
            present.pop("objects", None)
            self.borrowed.append(Path(wanted.pop("objects").path))
            _borrow_objects(self.borrowed[-1], Path(copy, "objects"))

    def _is_build_folder(self, folder: str) -> bool:
        marked = any(Path(folder, name).exists() for name in ("CACHEDIR.TAG", ".rustc_info.json"))
        prefix = folder + os.sep
        return marked or not any(source.startswith(prefix) for source in self.sources)

    def _sync_file(
        self,
        path: str,
        source: os.DirEntry[str],
        copy: str,
        have: os.stat_result | None,
        record: _Record | None,
    ) -> _Record | None:
        original, found = source.path, source.stat(follow_symlinks=False)
        is_intact = have and record and record[1] == hash(stamp(have))
        if not (have and is_intact and self._still_equal(original, found, copy, have)):
            if have:
                remove(copy)
            if is_link(found):
                copy_link(Path(path), Path(copy), self.relocation, Path(original))
            elif stat.S_ISREG(found.st_mode) and not _PYTEST_BYTECODE.search(original):
                # A source that goes back to an older text must still look new to build tools.
                # What they built keeps its time, or it would look newer than its sources.
                renewed = self._used_before and original in self.sources
                earlier = have.st_mtime_ns if have else 0
                mtime = later_than(earlier) if renewed else found.st_mtime_ns
                copy_file(original, copy, found, mtime, self.relocation)
                self._count_copy()
        try:
            settled = max(found.st_mtime_ns, found.st_ctime_ns) < self._settled
            return hash(stamp(found)) if settled else None, hash(stamp(os.lstat(copy)))
        except FileNotFoundError:
            return None

    def _count_copy(self) -> None:
        self._copied += 1
        if self.setting.abandoned.is_set():
            raise CancelledError
        if time.monotonic() > self._report_at:
            self._report_at = time.monotonic() + _REPORT_SECONDS
            so_far = count(self._copied, "file")
            self.setting.on_progress(f"Copying the workspace for the checks: {so_far} so far")

    def _still_equal(
        self, original: str, found: os.stat_result, copy: str, have: os.stat_result
    ) -> bool:
        """Whether a source was only touched, in which case nothing need be built again."""
        if found.st_mode != have.st_mode:
            return False
        if found.st_mtime_ns != have.st_mtime_ns and original not in self.sources:
            return False
        data = read_regular(Path(original))
        if data is None:
            return False
        return relocated(original, data, self.relocation) == read_regular(Path(copy))


def _size(folder: str) -> int:
    return sum(
        _size(each.path)
        if each.is_dir(follow_symlinks=False)
        else each.stat(follow_symlinks=False).st_size
        for each in _entries(folder).values()
    )


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return {entry.name: entry for entry in entries}
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return {}


def _match_folder(copy: str, found: os.stat_result, have: os.stat_result | None) -> bool:
    """Returns whether the folder may hold anything yet."""
    mode = found.st_mode | stat.S_IRWXU
    if have and have.st_mode == mode and is_folder(have):
        return True
    if have and not is_folder(have):
        remove(copy)
    try:
        os.mkdir(copy)  # noqa: PTH102
        existed = False
    except FileExistsError:
        # A junction may have had to make its target already.
        existed = True
    os.chmod(copy, stat.S_IMODE(mode))  # noqa: PTH101
    return existed


def _borrow_objects(original: Path, copy: Path) -> None:
    """Give a git folder an empty object store that reads from the original's."""
    remove(copy)
    (copy / "info").mkdir(parents=True)
    (copy / "pack").mkdir()
    (copy / "info" / "alternates").write_bytes(os.fsencode(original.as_posix()) + b"\n")
