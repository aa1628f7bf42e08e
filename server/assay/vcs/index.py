"""A git index: the user's own, or a temporary one. These calls block."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from assay.system.temporary import temporary_folder
from assay.workspace.git import fields, git, records

FILE, EXECUTABLE, SUBMODULE = "100644", "100755", "160000"


@dataclass(frozen=True)
class Entry:
    mode: str
    blob: str
    in_conflict: bool = False


@dataclass(frozen=True)
class Index:
    """An index file. Its paths are relative to `top`, the repository's top folder."""

    top: Path
    env: Mapping[str, str] = field(default_factory=dict)
    """The variables that make git use this index. The user's own index needs none."""

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return git(self.top, *arguments, env=self.env, stdin=stdin)

    def entries(self) -> dict[str, Entry]:
        found = {}
        for line in fields(self.git("ls-files", "-z", "--stage")):
            facts, _, path = line.partition("\t")
            mode, blob, stage = facts.split()
            found[path] = Entry(mode, blob, stage != "0")
        return found

    def put(self, entries: Mapping[str, Entry | None]) -> None:
        """Set these entries, all or none. None removes one."""
        # A removal has to name a blob too, and any will do.
        removal = Entry("0", self.git("hash-object", "--stdin").decode().strip())
        given = ((path, entry or removal) for path, entry in entries.items())
        lines = (f"{entry.mode} {entry.blob}\t{path}" for path, entry in given)
        self.git("update-index", "-z", "--index-info", stdin=records(lines))


@contextmanager
def private_index(top: Path, tree: str | None, *, like_users: bool = False) -> Iterator[Index]:
    """An index that holds `tree`, in a temporary folder.

    With `like_users` it starts as a copy of the user's index, and so knows which files a sparse
    checkout leaves out. Otherwise git has to read every file again.
    """
    with temporary_folder() as scratch:
        file = Path(scratch, "index")
        index = Index(top, {"GIT_INDEX_FILE": str(file)})
        if like_users:
            own = os.fsdecode(git(top, "rev-parse", "--git-path", "index")).rstrip("\n")
            with suppress(FileNotFoundError):
                shutil.copy2(top / own, file)
        index.git("read-tree", *(["--reset", "-i", tree] if tree else ["--empty"]))
        yield index
