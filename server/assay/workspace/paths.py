"""Finding a workspace's root, and keeping paths inside it."""

import os
import unicodedata
from pathlib import Path, PureWindowsPath

from assay.errors import AssayError

_MAX_NAME_BYTES = 255


def find_root(folder: Path, fallback: Path | None = None) -> Path:
    """The nearest folder upward with `assay.toml` or `.git`, else `fallback`, else `folder`."""
    folder = folder.resolve()
    for parent in (folder, *folder.parents):
        if os.path.lexists(parent / "assay.toml") or os.path.lexists(parent / ".git"):
            return parent
    return fallback or folder


def resolve(root: Path, name: str) -> str:
    """The one name of the file that `name` leads to: relative, and through no symlink."""
    if not name.strip() or "\0" in name:
        raise AssayError("The path is empty or holds a NUL. Give a path relative to the root.")
    if name.startswith(("/", "\\")) or PureWindowsPath(name).is_absolute():
        raise AssayError(f"{name} is an absolute path. Give a path relative to the root.")
    try:
        file = Path(os.path.realpath(_as_on_disk(root, name)))
        too_long = any(len(os.fsencode(part)) > _MAX_NAME_BYTES for part in file.parts)
    except (OSError, ValueError) as error:
        raise AssayError(f"{name!r} is no usable path: {error}") from error
    if too_long:
        raise AssayError(f"A name in the path is over {_MAX_NAME_BYTES} bytes. Shorten it.")
    if not file.is_relative_to(root):
        raise AssayError(f"{name} leads out of the workspace. Only files inside it can be used.")
    inside = file.relative_to(root)
    if any(part.lower().rstrip(". ") == ".git" for part in inside.parts):
        raise AssayError(f"{name} belongs to git itself, and is not to be read or changed.")
    return inside.as_posix()


def _as_on_disk(root: Path, name: str) -> Path:
    """Accented letters have two spellings that look alike. Take the one that the disk has."""
    file = root
    for part in Path(name).parts:
        spellings = (part, unicodedata.normalize("NFC", part), unicodedata.normalize("NFD", part))
        file /= next((each for each in spellings if os.path.lexists(file / each)), part)
    return file
