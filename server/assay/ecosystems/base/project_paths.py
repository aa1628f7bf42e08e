"""Turning the paths that runners print into paths in the project."""

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

Place = tuple[str | None, int | None]
"""A path relative to the root and a line, as far as they are known."""

NOWHERE: Place = (None, None)

_FOREIGN = frozenset({"node_modules", "site-packages", "dist-packages", ".venv", ".tox", ".nox"})
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_DRIVE = re.compile(r"^/?([A-Za-z]):/")


def _plain(path: str) -> str:
    if path.startswith("file://"):
        path = unquote(path.removeprefix("file://"))
    return _DRIVE.sub(lambda drive: f"{drive[1].upper()}:/", path.replace("\\", "/"))


Cause = tuple[str, Place]
"""A failure's message, and its innermost frame in the project."""
SOURCE_FILE = re.compile(r"[^\s]\.\w{1,8}$")


class Places:
    def __init__(self, root: Path, seen: Path, cwd: str) -> None:
        """`seen` is where the command saw the root."""
        self.root, self.cwd = root, _plain(cwd)
        names = {_plain(str(name)) for path in (root, seen) for name in (path, path.resolve())}
        self._folders = sorted(names, key=len, reverse=True)

    def path(self, printed: str, base: str | None = None) -> str | None:
        """`printed` relative to the root, or None if it is not the project's own.

        A relative path starts from `base`, or else from the check's folder.
        """
        if not printed or printed.startswith(("<", "node:")) or "\0" in printed:
            return None
        path = posixpath.normpath(posixpath.join(_plain(base or self.cwd), _plain(printed)))
        if _ABSOLUTE.match(_plain(printed)):
            path = posixpath.normpath(_plain(printed))
        for folder in self._folders:
            if f"{path}/".startswith(f"{folder}/"):
                path = path[len(folder) + 1 :] or "."
                break
        parts = path.split("/")
        if _ABSOLUTE.match(path) or parts[0] == ".." or _FOREIGN.intersection(parts):
            return None
        return path

    def near(self, printed: str) -> str | None:
        """Like `path`, for tools such as cargo that count from a folder above the check's."""
        base = posixpath.normpath(self.cwd)
        while base:
            path = self.path(printed, base)
            if path and self.exists(path):
                return path
            base = "" if base in (".", "/") else posixpath.dirname(base) or "."
        return self.path(printed)

    def exists(self, path: str) -> bool:
        """Whether `path` is on disk. A file that only the draft has is not."""
        return os.path.exists(self.root / path)  # noqa: PTH110 (Path's raises for a long name)

    def first(self, frames: Iterable[tuple[str, str | int]], base: str | None = None) -> Place:
        """The first of `frames` that lies in the project."""
        for printed, line in frames:
            if path := self.path(printed, base):
                return path, int(line) or None
        return NOWHERE

    def portable(self, text: str) -> str:
        """`text` without the root's absolute name, which differs from run to run."""
        for folder in self._folders:
            for spelling in (f"{folder}/", f"{folder}/".replace("/", "\\")):
                text = text.replace(f"file://{spelling}", "").replace(spelling, "")
        return text
