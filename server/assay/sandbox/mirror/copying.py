"""Copying one file or link into the mirror, so that nothing in it leads back to the original."""

import os
import re
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

from assay.core.limits import MAX_FILE_BYTES
from assay.sandbox.files import BINARY, link, write_file
from assay.sandbox.mirror.relocation import Relocation
from assay.sandbox.repository import pointed_at
from assay.workspace.snapshot import Content

_SMALL = 64 * 1024
"""Up to this size, reading a file costs no more than cloning it."""
_WORKTREE_SETTING = re.compile(rb"^(\s*worktree = )(\.\..*)$", re.MULTILINE)


def copy_file(
    original: str, copy: str, found: os.stat_result, mtime: int, relocation: Relocation
) -> None:
    """Never a hard link: a write in place would go through it.

    A first copy spends its time here, so this works with plain descriptors and strings.
    """
    mode = stat.S_IMODE(found.st_mode) | stat.S_IRUSR
    try:
        source = os.open(original, os.O_RDONLY | BINARY)
    except (FileNotFoundError, PermissionError):
        # The command could not have read it in the workspace either.
        return None
    try:
        data = os.read(source, _SMALL)
    finally:
        os.close(source)
    with suppress(FileNotFoundError):
        if len(data) < found.st_size:
            is_text = b"\0" not in data and found.st_size <= MAX_FILE_BYTES
            if not (is_text and relocation.concerns(original)):
                return _copy_large(Path(original), Path(copy), mode, mtime)
            data = Path(original).read_bytes()
        write_file(copy, Content(relocated(original, data, relocation), mode), mtime)
    return None


def _copy_large(original: Path, copy: Path, mode: int, mtime: int) -> None:
    if not _clone(original, copy):
        shutil.copyfile(original, copy)
    os.utime(copy, ns=(mtime, mtime))
    copy.chmod(mode)


def relocated(file: str, data: bytes, relocation: Relocation) -> bytes:
    """What the copy of a file holds."""
    if not file.endswith((".git", "config")):
        return relocation.content(file, data)
    original = Path(file)

    def copy_of(path: Path) -> bytes:
        return os.fsencode((relocation.place(path) or path).as_posix())

    if original.name == ".git" and (target := pointed_at(original)):
        return b"gitdir: " + copy_of(target) + b"\n"
    data = relocation.content(file, data)
    if original.name == "config" and original.with_name("HEAD").exists():
        # A submodule's git folder names its working tree by a relative path.
        return _WORKTREE_SETTING.sub(
            lambda line: line[1] + copy_of((original.parent / os.fsdecode(line[2])).resolve()), data
        )
    return data


def copy_link(original: Path, copy: Path, relocation: Relocation, source: Path) -> None:
    """The link is read from `source`, which is not `original` if it is in an installed layer."""
    try:
        # Windows gives a junction's target with this prefix.
        written = Path(str(source.readlink()).removeprefix("\\\\?\\"))
    except OSError:
        return
    named = Path(os.path.normpath(original.parent / written))
    final = Path(os.path.realpath(original.parent / written))
    to_folder = final.is_dir() or source.is_dir()
    if placed := relocation.place(named):
        stays = Path(os.path.normpath(copy.parent / written)) == placed
        link(copy, written if stays else placed, to_folder=to_folder)
    else:
        link(copy, relocation.place(final) or named, to_folder=to_folder)


def _clone(original: Path, copy: Path) -> bool:
    """Share the original's blocks until one of the two is written, where the file system can."""
    cloned = False
    if sys.platform == "linux":
        import fcntl

        ficlone = 0x40049409
        with suppress(OSError), original.open("rb") as source, copy.open("xb") as target:
            cloned = fcntl.ioctl(target, ficlone, source.fileno()) == 0
    elif sys.platform == "darwin":
        import ctypes

        cloned = not ctypes.CDLL(None).clonefile(bytes(original), bytes(copy), 0)
    return cloned
