"""Finding a workspace's root, and keeping paths inside it."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path, PureWindowsPath

from assay.core.errors import AssayError

_MAX_NAME_BYTES = 255
_MAX_PATH_CHARS = 1000
_UNWRITABLE = re.compile("[\x00-\x1f\udc80-\udcff]")


def find_root(folder: Path, fallback: Path | None = None) -> Path:
    """The nearest folder upward with `assay.toml` or `.git`, else `fallback`, else `folder`."""
    folder = folder.resolve()
    for parent in (folder, *folder.parents):
        if os.path.lexists(parent / "assay.toml") or os.path.lexists(parent / ".git"):
            return parent
    return fallback or folder


def resolve(root: Path, name: str) -> str:
    """The canonical path of `name`: relative to the root, with symlinks resolved."""
    file = Path(os.path.realpath(named(root, name)))
    if any(len(os.fsencode(part)) > _MAX_NAME_BYTES for part in file.parts):
        raise AssayError(f"A name in the path is over {_MAX_NAME_BYTES} bytes. Shorten it.")
    if not file.is_relative_to(root):
        raise AssayError(f"{name} leads out of the workspace. Only files inside it can be used.")
    inside = file.relative_to(root)
    # `.git` may itself be a link, to a folder of any name.
    in_git = file.is_relative_to(os.path.realpath(root / ".git"))
    if in_git or any(part.lower().rstrip(". ") == ".git" for part in inside.parts):
        raise AssayError(f"{name} belongs to git itself, and is not to be read or changed.")
    return inside.as_posix()


def named(root: Path, name: str) -> Path:
    """The full path of `name`, with the disk's case and Unicode form. Symlinks are not resolved."""
    if not name or "\0" in name:
        raise AssayError("The path is empty or holds a NUL. Give a path relative to the root.")
    if len(name) > _MAX_PATH_CHARS:
        raise AssayError(f"The path is over {_MAX_PATH_CHARS:,} characters. Shorten it.")
    try:
        os.fsencode(name)
    except ValueError as error:
        raise AssayError(f"{name!r} is no usable path: {error}") from error
    file = root
    for part in Path(name).parts:
        file /= _as_on_disk(file, part, ignores_case(root))
    # Outside Windows, a real file's name may contain `C:` or a backslash.
    on_windows = name.startswith("\\") or PureWindowsPath(name).is_absolute()
    if Path(name).anchor or (on_windows and not os.path.lexists(file)):
        raise AssayError(f"{name} is an absolute path. Give a path relative to the root.")
    return file


def listed(path: str) -> str:
    """Escape a path as one line of valid text. `resolve` accepts the escaped form."""
    return _UNWRITABLE.sub(lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", path)


@cache
def ignores_case(root: Path) -> bool:
    """Whether two names that differ only in case are one file here."""
    with suppress(OSError):
        names = {entry.name for entry in root.iterdir()}
        for name in names:
            if name.isascii() and name.swapcase() != name:
                return name.swapcase() not in names and os.path.lexists(root / name.swapcase())
    return sys.platform in ("win32", "darwin")


def as_among(path: str, others: Iterable[str]) -> str:
    """`path`, with the case that `others` give to it or to the folders that it is in."""
    parts = path.split("/")
    for other in others:
        for depth, (ours, theirs) in enumerate(zip(parts, other.split("/"), strict=False)):
            if _key(ours, caseless=True) != _key(theirs, caseless=True):
                break
            parts[depth] = theirs
    return "/".join(parts)


def _as_on_disk(folder: Path, name: str, caseless: bool) -> str:
    """The entry of `folder` that `name` means, or else `name` itself.

    They may differ in Unicode normalization, in the escapes of `listed` or, if `caseless`, in case.
    """
    if not caseless and ((name.isascii() and "\\x" not in name) or os.path.lexists(folder / name)):
        return name
    with suppress(OSError):
        wanted = _key(name, caseless)
        alike = [each.name for each in folder.iterdir() if _key(each.name, caseless) == wanted]
        return alike[0] if alike and name not in alike else name
    return name


def _key(name: str, caseless: bool) -> str:
    return unicodedata.normalize("NFC", listed(name.lower() if caseless else name))
