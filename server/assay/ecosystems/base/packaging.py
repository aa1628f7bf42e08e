"""How a language splits a repository into packages."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from assay.config.settings import Check


class Package(NamedTuple):
    folder: str
    """Relative to the root, with forward slashes."""
    name: str = ""
    """What other packages call it."""
    needs: frozenset[str] = frozenset()
    """The names of all that its manifest depends on."""
    is_member: bool = False
    """Whether the root's workspace lists it."""


class Layout(NamedTuple):
    """One language's packages, and the checks that each would get as a project of its own."""

    root: Path
    packages: Sequence[Package]
    checks: Mapping[str, Sequence[Check]]
    """By folder. The root's are under `.`."""
    dependencies: Callable[[str], list[str]]
    """The folders of the packages that a manifest depends on, each after those that it needs."""


@dataclass(frozen=True)
class Packaging:
    manifests: tuple[str, ...]
    """The names of the files that make a folder a package."""
    members: Callable[[Path], Iterable[str]]
    """The globs of a workspace's packages. One that starts with `!` leaves some out."""
    read: Callable[[Path], tuple[str, Iterable[str]]]
    """The name of the package in a folder, and the names that it depends on."""
    arrange: Callable[[Layout], Mapping[str, Sequence[Check]]]
    """The layout's checks, changed so that each test runs once and where it is meant to."""
    install: Callable[[Path, Path], str]
    """From the root and a package's folder, the command to suggest if packages are missing."""
    imports: str = "(?!)"
    """Finds what source code imports, as its only group, where a manifest need not list that."""
    imported_as: Callable[[Path, str], Iterable[str]] = lambda _, name: [name]
    """From a package's folder and name, the names that import it or begin a path into it."""
    own_build: Callable[[Path, str], str | None] = lambda *_: None
    """From the root and a package's folder, the command that makes its ignored entry points."""
    is_run_from_root: bool = True
    """A check that is detected at the root is sure to be meant for the root."""

    def member_folders(self, root: Path) -> list[str]:
        found: set[Path] = set()
        for glob in sorted(self.members(root), key=lambda glob: glob.startswith("!")):
            folders = set(_folders(root, posixpath.normpath(glob.removeprefix("!"))))
            found = found - folders if glob.startswith("!") else found | folders
        return sorted(each.relative_to(root).as_posix() for each in found if self.is_in(each))

    def is_in(self, folder: Path) -> bool:
        return any((folder / name).is_file() for name in self.manifests)


def is_inside(path: str, folder: str) -> bool:
    return folder == "." or f"{path}/".startswith(f"{folder}/")


def strings(value: object) -> list[str]:
    """The strings in a manifest's list, or the keys of its table."""
    items = value if isinstance(value, list | dict) else ()
    return [item for item in items if isinstance(item, str)]


def _folders(root: Path, glob: str) -> Iterable[Path]:
    """Like `Path.glob`, but it never enters installed packages or hidden folders."""
    if re.match(r"\.$|\.\.|/|\w:", glob):
        return
    first, _, rest = glob.partition("/")
    with suppress(OSError, ValueError):
        for folder in root.glob("*" if first == "**" else first):
            is_hidden = folder.name.startswith(".") and not first.startswith(".")
            if folder.is_dir() and folder.name != "node_modules" and not is_hidden:
                if first == "**" and not folder.is_symlink():
                    yield from _folders(folder, glob)
                if first != "**" or not rest:
                    yield from _folders(folder, rest) if rest else [folder]
        if first == "**":
            yield from _folders(root, rest) if rest else [root]
