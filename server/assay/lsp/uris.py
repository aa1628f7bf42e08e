"""One file, however its URI is spelt, and the client's own spelling for replies."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lsprotocol import types

from assay.workspace.paths import find_root


def path_of(uri: str) -> Path | None:
    """The path that a `file:` URI spells, with any symlinks still in it."""
    try:
        parts = urlsplit(uri, allow_fragments=False)
    except ValueError:
        return None
    path = unquote(
        parts.path + (f"?{parts.query}" if parts.query else ""), errors="surrogateescape"
    )
    if parts.scheme != "file" or not path or "\0" in path:
        return None
    if parts.netloc not in ("", "localhost"):
        return Path(f"//{parts.netloc}{path}")
    return Path(path[1:] if os.name == "nt" and re.match(r"/[A-Za-z]:", path) else path)


def file_of(uri: str) -> Path | None:
    path = path_of(uri)
    return None if path is None else Path(os.path.realpath(path))


class Uris:
    def __init__(self, folders: Iterable[str]) -> None:
        self._folders: list[Path] = []
        self._spellings: dict[Path, str] = {}
        self.change_folders([types.WorkspaceFolder(uri, "") for uri in folders], [])

    @property
    def folders(self) -> list[Path]:
        return list(self._folders)

    def change_folders(
        self, added: Iterable[types.WorkspaceFolder], removed: Iterable[types.WorkspaceFolder]
    ) -> None:
        gone = {file_of(folder.uri) for folder in removed}
        self._folders = [folder for folder in self._folders if folder not in gone]
        for folder in added:
            if (path := file_of(folder.uri)) is not None:
                self._folders.append(path)
                self._spellings[path] = folder.uri.rstrip("/")

    def root_of(self, file: Path) -> Path:
        """The nearest project root above `file`, but never one above its workspace folder."""
        folder = file if os.path.isdir(file) else file.parent  # noqa: PTH112 (it never raises)
        around = [each for each in self._folders if folder.is_relative_to(each)]
        nearest = max(around, key=lambda each: len(each.parts), default=None)
        root = find_root(folder, nearest)
        return root if nearest is None or root.is_relative_to(nearest) else nearest

    def uri_of(self, file: Path) -> str:
        """A URI for a file that is not open, spelt as the client spelt its folder."""
        for folder in sorted(self._spellings, key=lambda each: -len(each.parts)):
            if file.is_relative_to(folder):
                return self._spellings[folder] + file.as_uri().removeprefix(
                    folder.as_uri().rstrip("/")
                )
        return file.as_uri()
