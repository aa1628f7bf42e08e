"""Reading workspace files without following symlinks or opening pipes."""

import os
import stat
from pathlib import Path

from assay.system.removal import is_folder
from assay.workspace.content import UnreadableError, decode, read_bytes

MAX_TEXT_BYTES = 500_000


class Confined:
    """Caches which folders are not symlinks, so make a new instance for each piece of work."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._prefix = f"{root}{os.sep}"
        self._folders = {"": True}

    def status(self, path: str) -> os.stat_result | None:
        """None unless `path` is a regular file that is reached through no symlink."""
        found = self._lstat(path)
        return found if found and stat.S_ISREG(found.st_mode) else None

    def text(self, path: str) -> str | None:
        found = self.status(path)
        if found is None or found.st_size > MAX_TEXT_BYTES:
            return None
        try:
            data = read_bytes(self._root / path, path)
            return None if data is None else decode(data, path)[0]
        except UnreadableError:
            return None

    def _lstat(self, path: str) -> os.stat_result | None:
        folder, _, name = path.rpartition("/")
        if name == ".." or not self._is_folder(folder):
            return None
        try:
            return os.lstat(self._prefix + path)
        except (OSError, ValueError):
            return None

    def _is_folder(self, path: str) -> bool:
        if path not in self._folders:
            found = self._lstat(path)
            self._folders[path] = bool(found and is_folder(found))
        return self._folders[path]
