"""Which folder each workspace key stands for, and how to recognise it after a move. It blocks.

Nothing is written into a workspace to mark it. It is known by its inode, which a rename keeps,
and by the sizes and times of a few files, which a move to another drive keeps too.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from assay.system.folders import cache_folder, make_private, state_folder, workspace_key

_MARKED_FILES = 20
_GIT_FILES = (".git/HEAD", ".git/config", ".git/description")


class Identity(NamedTuple):
    root: Path
    inode: int = 0
    marks: frozenset[str] = frozenset()
    """The name, size and time of some files at the top."""

    @classmethod
    def of(cls, root: Path) -> "Identity":
        """Raises OSError if there is no such folder."""
        with os.scandir(root) as entries:
            names = sorted(entry.name for entry in entries if entry.is_file())
        marks = set()
        for name in (*_GIT_FILES, *islice(names, _MARKED_FILES)):
            with suppress(OSError):
                found = (root / name).stat()
                marks.add(f"{name}:{found.st_size}:{found.st_mtime_ns}")
        return cls(root, root.stat().st_ino, frozenset(marks))

    def is_renamed_to(self, other: "Identity") -> bool:
        """Whether the inode and a mark match. A new folder may reuse a deleted folder's inode."""
        return self.inode == other.inode and not self.marks.isdisjoint(other.marks)

    def is_copied_to(self, other: "Identity") -> bool:
        return 2 * len(self.marks & other.marks) > len(self.marks | other.marks)


def record_file(key: str) -> Path:
    """The workspace's record. Every task start writes it, so its mtime is the time of last use."""
    return state_folder() / "workspaces" / f"{key}.json"


def write_record(identity: Identity) -> None:
    """Raises OSError."""
    file = record_file(workspace_key(identity.root))
    record = {"root": str(identity.root), "inode": identity.inode, "marks": sorted(identity.marks)}
    fresh = make_private(file.parent) / f"{file.stem}.{os.urandom(4).hex()}.new"
    try:
        fresh.touch(mode=0o600)
        fresh.write_text(json.dumps({"version": 1, **record}), "ascii")
        fresh.replace(file)
    finally:
        fresh.unlink(missing_ok=True)


def read_record(key: str) -> Identity | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads(record_file(key).read_bytes())
        return Identity(Path(record["root"]), record["inode"], frozenset(record["marks"]))
    return None


def recorded() -> Iterator[Identity]:
    for file in record_file("").parent.glob("*.json"):
        if identity := read_record(file.stem):
            yield identity


def root_of(key: str) -> Path | None:
    """The folder that `key` stands for, or None if nothing that is stored says."""
    return next((root for root in _named_roots(key) if workspace_key(root) == key), None)


def is_gone(root: Path) -> bool:
    """Whether the folder is known not to exist. Other errors, such as no permission, give False."""
    try:
        root.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _named_roots(key: str) -> Iterator[Path]:
    if identity := read_record(key):
        yield identity.root
    # Earlier releases kept no record, but their trust and their index name the folder.
    with suppress(OSError, ValueError, KeyError, TypeError):
        for grant in (state_folder() / "trust" / key).glob("*.json"):
            yield Path(json.loads(grant.read_bytes())["root"])
    with suppress(OSError):
        yield Path(os.fsdecode((cache_folder() / key / "map" / "root").read_bytes()))
