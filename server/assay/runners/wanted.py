"""The tests that someone asked for, and the files that their names point to."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from assay.runners.manifests import file_text


@dataclass(frozen=True)
class Wanted:
    root: Path
    cwd: str
    """Where the runner starts."""
    names: tuple[str, ...]

    def tests(self, files: str) -> Iterator[tuple[str, str]]:
        """For each name, the file or folder that it starts with, from the root, and the rest.

        Either may be empty. A name is left out if its file does not end as the pattern `files`.
        """
        for name in self.names:
            head, rest = [*re.split("::| > ", name.strip(), maxsplit=1), ""][:2]
            path = self._path(head)
            if path is None:
                yield "", name.strip()
            elif os.path.isdir(self.root / path) or re.search(rf"\.(?:{files})$", path):  # noqa: PTH112
                yield path, rest

    def from_cwd(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", posixpath.normpath(f"/{self.cwd}"))

    def declared(self, path: str, glob: str, pattern: str) -> Iterable[str]:
        """What `pattern` finds in a file, or in those files of a folder that `glob` matches."""
        files = (self.root / path, *(self.root / path).rglob(glob))
        return (name for file in files for name in re.findall(pattern, file_text(file)))

    def _path(self, text: str) -> str | None:
        text = text.replace("\\", "/").removeprefix(f"{self.root.as_posix()}/")
        paths = [posixpath.normpath(posixpath.join(base, text)) for base in (".", self.cwd)]
        inside = [path for path in paths if text and not re.match(r"/|\.\.(/|$)|\w:", path)]
        # A file that only the draft has is known by its ending alone.
        new = inside[:1] if re.search(r"\.(py|[cm]?[jt]sx?|go|rs)$", text) else []
        return next(iter([p for p in inside if os.path.exists(self.root / p)] or new), None)  # noqa: PTH110
