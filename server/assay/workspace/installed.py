"""The packages that were installed for one draft, kept as a layer over the user's environment.

A layer holds only what the install command wrote. It lies in the cache folder and never changes.
Everything here blocks.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from assay.system.folders import cache_folder
from assay.system.removal import discard, is_folder

_RECORD = "record.json"


@dataclass(frozen=True)
class Installed:
    """One layer of installed packages."""

    name: str
    command: str | tuple[str, ...]
    tops: tuple[str, ...]
    """The folders that it lies over: the root, and then any environment outside it."""
    removed: tuple[str, ...] = ()
    """What the command removed from those folders, by absolute path."""
    covered: Mapping[str, str] = field(default_factory=dict)
    """The `state_of` some of the paths that it adds or replaces, as the user had them then."""
    manifests: tuple[str, ...] = ()
    """The manifests that the draft had changed. A tree without those changes gets no layer."""
    requested: tuple[str, ...] = ()
    """The packages whose requirements the draft had added or changed."""

    @classmethod
    def load(cls, name: str) -> "Installed | None":
        """None if the cache has been cleared since."""
        with suppress(OSError, ValueError, TypeError):
            record = json.loads((layers_folder() / name / _RECORD).read_bytes())
            lists = {key: tuple(value) for key, value in record.items() if isinstance(value, list)}
            return cls(**(record | lists))
        return None

    def save(self) -> None:
        (self.folder / _RECORD).write_text(json.dumps(vars(self)))

    def discard(self) -> None:
        discard(self.folder)

    @property
    def folder(self) -> Path:
        return layers_folder() / self.name

    @property
    def parts(self) -> dict[Path, Path]:
        """Where the files are kept, by the folder that they lie over."""
        return {Path(top): self.folder / str(number) for number, top in enumerate(self.tops)}

    def stored(self, path: Path) -> Path | None:
        """The layer's own file or folder for `path`, if it has one."""
        for top, part in self.parts.items():
            if path.is_relative_to(top) and os.path.lexists(own := part / path.relative_to(top)):
                return own
        return None

    def fits(self, root: Path) -> bool:
        """Whether it is still there, and the user has installed nothing in its place.

        Asking counts as using it, which keeps it from the clean-up.
        """
        try:
            os.utime(self.folder)
        except OSError:
            return False
        is_here = (self.folder / _RECORD).exists() and self.tops[0] == str(root.resolve())
        return is_here and all(state_of(path) == then for path, then in self.covered.items())


def layers_folder() -> Path:
    return (cache_folder() / "installs").resolve()


def state_of(path: Path | str) -> str:
    """A value that changes when a file is written, or a folder is made or removed."""
    try:
        found = os.lstat(path)
    except OSError:
        return ""
    return "folder" if is_folder(found) else f"{found.st_size} {found.st_mtime_ns}"
