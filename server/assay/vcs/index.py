"""A git index: the user's own, or a private one that they never see. It blocks."""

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
    """Its paths are relative to `top`, the repository's."""

    top: Path
    env: Mapping[str, str] = field(default_factory=dict)
    """What points git at it. The user's own needs nothing."""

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

    One that is `like_users` keeps what theirs knows of the files, such as which of them a sparse
    checkout leaves out. Any other has git read every file anew.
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
