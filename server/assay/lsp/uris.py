"""Converting between URIs and real paths, keeping the client's own spelling in replies."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from assay.workspace.paths import find_root


def file_of(uri: str) -> Path | None:
    """The real path of a `file:` URI."""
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
        path = f"//{parts.netloc}{path}"
    elif os.name == "nt" and re.match(r"/[A-Za-z]:", path):
        path = path[1:]
    return Path(os.path.realpath(path))


class Uris:
    def __init__(self) -> None:
        self.folders: list[Path] = []
        self._spellings: dict[Path, str] = {}

    def change_folders(self, added: Iterable[str], removed: Iterable[str] = ()) -> None:
        gone = set(map(file_of, removed))
        self.folders = [folder for folder in self.folders if folder not in gone]
        for uri in added:
            if (path := file_of(uri)) is not None:
                self.folders.append(path)
                self._spellings[path] = uri.rstrip("/")

    def root_of(self, file: Path) -> Path:
        """The nearest project root above `file`, but never one above its workspace folder."""
        folder = file if os.path.isdir(file) else file.parent  # noqa: PTH112 (it never raises)
        around = [each for each in self.folders if folder.is_relative_to(each)]
        nearest = max(around, key=lambda each: len(each.parts), default=None)
        root = find_root(folder, nearest)
        return root if nearest is None or root.is_relative_to(nearest) else nearest

    def uri_of(self, file: Path) -> str:
        """A URI for a file that is not open, spelt as the client spelt its folder."""
        for folder in sorted(self._spellings, key=lambda each: -len(each.parts)):
            if file.is_relative_to(folder):
                rest = file.as_uri().removeprefix(folder.as_uri().rstrip("/"))
                return self._spellings[folder] + rest
        return file.as_uri()
