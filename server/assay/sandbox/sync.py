"""Making a copy equal to its original plus the draft, by touching only what differs.

Both sides are compared with what the last sync recorded, so whatever a command did to the copy is
undone, and a sync that was cut short does no harm.
"""

import marshal
import os
import stat
import time
from collections.abc import Collection, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from assay.lazy_regex import regex
from assay.removal import extended, is_folder, is_link, remove
from assay.sandbox.command import Setting
from assay.sandbox.copying import copy_file, copy_link, relocated
from assay.sandbox.files import Stamp, later_than, modified, read_regular, stamp, write_file
from assay.sandbox.mirror_cache import Size
from assay.sandbox.relocation import Relocation
from assay.workspace.snapshot import Content

_Record = tuple[Stamp | None, Stamp]
"""The stamps of an original and its copy. None where the original's cannot be relied on."""

_SETTLED = 2 * 10**9
"""A file that changed more recently than this may change again and keep its stamp."""
_PYTEST_BYTECODE = regex(r"-pytest-[^\\/]*\.pyc$")
"""It holds the absolute path of its source, which pytest does not correct."""


@dataclass
class Sync:
    manifest: Path
    relocation: Relocation
    layer: Mapping[str, Content | None]
    """The draft, by the paths of the originals."""
    sources: Collection[str]
    """The originals that are not ignored."""
    left_out: Collection[str]
    setting: Setting

    def run(self) -> Size:
        self.borrowed: list[Path] = []
        key = [str(path) for pair in self.relocation.copies.items() for path in pair]
        self._started, self._used_before = time.time_ns(), self.manifest.exists()
        self._old: dict[str, _Record] = {}
        self._new: dict[str, _Record] = {}
        with suppress(OSError, EOFError, ValueError, TypeError):
            old_key, records = marshal.loads(self.manifest.read_bytes())
            self._old = records if old_key == key else {}
        copies = {path: Path(extended(self.relocation[Path(path)])) for path in self.layer}
        times = {path: (modified(path), modified(copy)) for path, copy in copies.items()}
        for original, copy in self.relocation.copies.items():
            self._make_folders(copy)
            _match_folder(str(copy), original.stat(), copy.lstat())
            self._sync_folder(str(original), extended(copy))
        for path, content in self.layer.items():
            if content:
                self._make_folders(copies[path].parent)
                remove(copies[path])
                moved = Content(self.relocation.content(path, content.data), content.mode)
                write_file(copies[path], moved, later_than(*times[path]))
        if self._new != self._old or not self._used_before:
            self.manifest.write_bytes(marshal.dumps((key, self._new)))
        return Size(len(self._new), sum(each[1][0] for each in self._new.values()))

    def _make_folders(self, folder: Path) -> None:
        """Whatever is in the way goes, so that nothing is written through a link."""
        if extended(folder) != extended(self.manifest.parent):
            self._make_folders(folder.parent)
            if not (folder.is_dir() and is_folder(folder.lstat())):
                remove(folder)
                folder.mkdir()

    def _sync_folder(self, original: str, copy: str) -> None:
        wanted, present = _entries(original), _entries(copy)
        if "Cargo.toml" in wanted and self._is_build_folder(f"{original}{os.sep}target"):
            # The copy keeps a build folder of its own, which cargo brings up to date.
            wanted.pop("target", None)
            if (target := present.get("target")) and target.is_dir(follow_symlinks=False):
                del present["target"]
        if {"HEAD", "objects", "refs"} <= wanted.keys() and wanted["HEAD"].path not in self.sources:
            present.pop("objects", None)
            self.borrowed.append(Path(wanted.pop("objects").path))
            _borrow_objects(self.borrowed[-1], Path(copy, "objects"))
        for name, entry in wanted.items():
            if self.setting.abandoned.is_set():
                raise CancelledError
            if entry.path not in self.layer and entry.path not in self.left_out:
                self._sync_entry(entry, f"{copy}{os.sep}{name}", present.pop(name, None))
        for entry in present.values():
            remove(entry.path)

    def _is_build_folder(self, folder: str) -> bool:
        marked = any(Path(folder, name).exists() for name in ("CACHEDIR.TAG", ".rustc_info.json"))
        prefix = folder + os.sep
        return marked or not any(source.startswith(prefix) for source in self.sources)

    def _sync_entry(self, entry: os.DirEntry[str], copy: str, old: os.DirEntry[str] | None) -> None:
        have = old.stat(follow_symlinks=False) if old else None
        try:
            found = entry.stat(follow_symlinks=False)
        except OSError:
            return remove(copy)
        if is_folder(found):
            _match_folder(copy, found, have)
            return self._sync_folder(entry.path, copy)
        record = self._old.get(copy)
        if have and record == (stamp(found), stamp(have)):
            self._new[copy] = record
            return None
        return self._sync_file(entry.path, found, copy, have)

    def _sync_file(
        self, original: str, found: os.stat_result, copy: str, have: os.stat_result | None
    ) -> None:
        if not self._still_equal(original, found, copy, have):
            if have:
                remove(copy)
            if is_link(found):
                copy_link(Path(original), Path(copy), self.relocation)
            elif stat.S_ISREG(found.st_mode) and not _PYTEST_BYTECODE.search(original):
                # A source that goes back to an older text must still look new to build tools.
                # What they built keeps its time, or it would look newer than its sources.
                renewed = self._used_before and original in self.sources
                earlier = have.st_mtime_ns if have else 0
                mtime = later_than(earlier) if renewed else found.st_mtime_ns
                copy_file(Path(original), Path(copy), found, mtime, self.relocation)
        with suppress(FileNotFoundError):
            settled = max(found.st_mtime_ns, found.st_ctime_ns) < self._started - _SETTLED
            self._new[copy] = (stamp(found) if settled else None, stamp(os.lstat(copy)))

    def _still_equal(
        self, original: str, found: os.stat_result, copy: str, have: os.stat_result | None
    ) -> bool:
        """Whether a source was only touched, in which case nothing need be built again."""
        record = self._old.get(copy)
        if not (have and record and record[1] == stamp(have) and found.st_mode == have.st_mode):
            return False
        if found.st_mtime_ns != have.st_mtime_ns and original not in self.sources:
            return False
        data = read_regular(Path(original))
        if data is None:
            return False
        return relocated(Path(original), data, self.relocation) == read_regular(Path(copy))


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return {entry.name: entry for entry in entries}
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return {}


def _match_folder(copy: str, found: os.stat_result, have: os.stat_result | None) -> None:
    mode = found.st_mode | stat.S_IRWXU
    if have is None or not is_folder(have):
        if have:
            remove(copy)
        # A junction may have had to make its target already.
        Path(copy).mkdir(exist_ok=True)
    elif have.st_mode == mode:
        return
    Path(copy).chmod(stat.S_IMODE(mode))


def _borrow_objects(original: Path, copy: Path) -> None:
    """Give a git folder an empty object store that reads from the original's."""
    remove(copy)
    (copy / "info").mkdir(parents=True)
    (copy / "pack").mkdir()
    (copy / "info" / "alternates").write_bytes(os.fsencode(original.as_posix()) + b"\n")
