"""Finding out that the state or cache folder cannot be written, and saying why. It blocks."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from assay.core.errors import SetupError
from assay.system.folders import cache_folder, make_private, state_folder

_PROBE_BYTES = 64 * 1024
_FULL = (errno.ENOSPC, errno.EDQUOT)


class StorageError(SetupError):
    """One of Assay's own folders is full, read-only or closed to the user."""


def require_room(folder: Path) -> None:
    """Raises StorageError unless a file can be written in `folder`, which is made if need be."""
    with using(folder):
        _probe(folder)


@contextmanager
def using(folder: Path) -> Iterator[None]:
    """Turn an OSError into a StorageError. `folder` is in the state or the cache folder."""
    try:
        yield
    except OSError as error:
        raise storage_error(folder, error) from error


def storage_error(folder: Path, error: OSError) -> StorageError:
    # On Windows the cache folder lies inside the state folder.
    is_cache = folder.is_relative_to(cache_folder())
    kind, top = ("cache", cache_folder()) if is_cache else ("state", state_folder())
    if error.errno in _FULL:
        problem, remedy = "is full", "Free some space there"
    elif error.errno == errno.EROFS:
        problem, remedy = "is read-only", "Make it writable"
    else:
        problem, remedy = "cannot be written", f"Make {folder} a folder that you can write to"
    return StorageError(
        f"Assay's {kind} folder {top} {problem} ({error.strerror or error}). "
        f"{remedy}, or set XDG_{kind.upper()}_HOME to another folder."
    )


def diagnose(error: BaseException) -> StorageError | None:
    """A StorageError for an unexpected error, if the state or cache folder is its cause."""
    if not isinstance(error, OSError):
        return None
    tops = (cache_folder(), state_folder())
    if isinstance(error.filename, str | bytes | os.PathLike):
        file = Path(os.fsdecode(error.filename))
        is_ours = any(map(file.is_relative_to, tops)) and error.errno != errno.ENOENT
        return storage_error(file.parent, error) if is_ours else None
    # A failed write does not name its file.
    for top in tops if error.errno in _FULL else ():
        try:
            _probe(top)
        except OSError as found:
            if found.errno in _FULL:
                return storage_error(top, found)
    return None


def _probe(folder: Path) -> None:
    """A real write, since the free space tells nothing of quotas, inodes or permissions."""
    # Not `tempfile`, which on Windows tries name after name in a folder that refuses them all.
    file = make_private(folder) / f"probe-{os.urandom(6).hex()}"
    stream = file.open("xb")
    try:
        with stream:
            stream.write(bytes(_PROBE_BYTES))
    finally:
        file.unlink()
