"""A table of the files that one command may read and write."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import IntEnum, auto
from pathlib import Path

_MAX_LINKS = 40


class Level(IntEnum):
    HIDDEN = auto()
    READ = auto()
    DISCARD = auto()
    """Writes are thrown away where the system can do that, and are refused where it cannot."""
    CACHE = auto()
    """Writes are thrown away where the system can do that, and are real where it cannot."""
    WRITE = auto()


class Access:
    """A path has the level of the nearest rule above it, or `READ`. No rule's path holds a link."""

    def __init__(self) -> None:
        self.rules: dict[Path, Level] = {}
        self.links: dict[Path, Path] = {}
        """The symbolic links on the way to what is shown, with their targets as written."""
        self.copies: dict[Path, bytes] = {}
        """Hidden settings files, with the text that the command gets in their place."""
        self.project: list[Path] = []
        """The real project's folders, which no exception opens."""
        self._sealed: list[Path] = []

    def level(self, path: Path) -> Level:
        rules = self.rules
        return next((rules[each] for each in (path, *path.parents) if each in rules), Level.READ)

    def hide(self, path: Path, *, for_good: bool = False) -> None:
        """Nothing in a folder that is hidden `for_good` can be shown again."""
        real = Path(os.path.realpath(path))
        self.rules[real] = Level.HIDDEN
        if for_good:
            self._sealed.append(real)

    def show(self, path: Path, level: Level = Level.DISCARD) -> Path | None:
        """Raise an existing `path` to `level`, unless that would expose a whole hidden folder.

        Returns its real path, if it is shown.
        """
        if not os.path.exists(path):  # noqa: PTH110
            return None
        real = self.follow(path)
        if self.is_sealed(real) or (self.rules.get(real) is Level.HIDDEN and real.is_dir()):
            return None
        self.rules[real] = max(level, self.rules.get(real, level))
        return real

    def open(self, path: Path, level: Level) -> None:
        """Show all of `path`, credentials included, because the user has said so."""
        if not self.is_sealed(real := self.follow(path)):
            for inner in self.inside(real):
                if self.rules[inner] < level and not self.is_sealed(inner):
                    del self.rules[inner]
            self.rules[real] = max(level, self.level(real))
            self.copies = {p: c for p, c in self.copies.items() if not p.is_relative_to(real)}

    def is_sealed(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._sealed))

    def follow(self, path: Path) -> Path:
        """The real path, with a note of each link on the way."""
        for _ in range(_MAX_LINKS):
            if os.path.realpath(path) == str(path):
                break
            link = next(filter(Path.is_symlink, [*reversed(path.parents), path]), None)
            if link is None:
                break
            folder = Path(os.path.realpath(link.parent))
            self.links[folder / link.name] = target = link.readlink()
            path = folder / target / path.relative_to(link)
        return Path(os.path.realpath(path))

    def inside(self, folder: Path) -> list[Path]:
        """The paths of the rules below `folder`."""
        return below(folder, self.rules)

    def trees(self, least: Level) -> list[str]:
        """Whole trees that together are all that has at least this level."""
        tops = {Path("/"): Level.READ, **self.rules}
        closed = [path for path, level in tops.items() if level < least]
        ways = {str(folder) for path in closed for folder in path.parents}
        left_out = set(map(str, closed))

        def split(path: str) -> Iterator[str]:
            if path not in ways:
                yield path
                return
            with suppress(OSError), os.scandir(path) as entries:
                for entry in entries:
                    if entry.path not in left_out and not entry.is_symlink():
                        yield from split(entry.path)

        return [tree for top, level in tops.items() if level >= least for tree in split(str(top))]


def below(folder: Path, paths: Iterable[Path]) -> list[Path]:
    """Those of `paths` that are inside `folder`. Comparing their text is much the quickest way."""
    prefix = os.path.join(folder, "")  # noqa: PTH118
    return [path for path in paths if str(path).startswith(prefix) and path != folder]
