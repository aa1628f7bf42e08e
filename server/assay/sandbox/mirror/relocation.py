"""Turning the paths of original folders into those of their copies, and back."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import quote

from assay.sandbox.files import on_text

_START = r"(?:(?<![\w.~-])|(?<=-[A-Za-z]))"
"""Where a path starts: `/project` and `-I/project`, but not `/x/project`."""
_END = r"(?![\w-]|\.\w)"
"""Where a folder's name ends: not in `/project-2`."""
_DEPENDENCIES = re.compile(r"[\\/](site-packages|node_modules)[\\/]")
_KNOWN_TO_HOLD_PATHS = re.compile(
    r"""[\\/](
        [^\\/]*\.(pth|egg-link|cmake|make|ninja|sh|ini|cfg) | _[^\\/]*editable[^\\/]*\.py
        | direct_url\.json | (bin|Scripts|\.bin)[\\/][^\\/]+ | \.env[^\\/]*
        | CMakeCache\.txt | Makefile | config\.status | gitdir | config(\.worktree)?
    )$""",
    re.VERBOSE,
)


class Relocation:
    def __init__(self, copies: Mapping[Path, Path]) -> None:
        self.copies = copies
        self.to_copy = _replacer(copies, _START)
        self.to_original = _replacer({copy: original for original, copy in copies.items()}, "")
        self._needles = {os.fsencode(form) for each in copies for form in _path_forms(each)}
        # A path as short as /app is as likely to be a route or a fragment of something else.
        self._distinctive = all(len(original.parts) > 2 for original in copies)

    def place(self, path: Path) -> Path | None:
        """The copy of `path`, if it has one."""
        for original, copy in self.copies.items():
            if path.is_relative_to(original):
                return copy / path.relative_to(original)
        return None

    def __getitem__(self, path: Path) -> Path:
        copy = self.place(path)
        assert copy, f"{path} is in no folder that is copied"
        return copy

    def concerns(self, file: str) -> bool:
        """Whether paths in this file are rewritten."""
        if self._distinctive and not _DEPENDENCIES.search(file):
            return True
        return _KNOWN_TO_HOLD_PATHS.search(file) is not None

    def content(self, file: str, data: bytes) -> bytes:
        named = any(map(data.__contains__, self._needles)) and self.concerns(file)
        return on_text(self.to_copy, data) if named else data

    def original_content(self, data: bytes) -> bytes:
        return on_text(self.to_original, data)


def _path_forms(path: Path) -> tuple[str, ...]:
    """The ways to write a path: as is, with forward slashes, in a string literal, in a URL."""
    url = quote(os.fsencode(path.as_posix()), safe="/:")
    return str(path), path.as_posix(), str(path).replace("\\", "\\\\"), url


def _replacer(moves: Mapping[Path, Path], start: str) -> Callable[[str], str]:
    table: dict[str, str] = {}
    for old, new in moves.items():
        table.update(reversed(list(zip(_path_forms(old), _path_forms(new), strict=True))))
    # A copy can lie under its original, and must not be moved a second time.
    table |= {new: new for old, new in table.items() if new.startswith(old + os.sep)}
    names = "|".join(map(re.escape, sorted(table, key=len, reverse=True)))
    pattern = re.compile(f"{start}(?:{names}){_END}")

    def replace(text: str) -> str:
        if not any(name in text for name in table):
            return text
        return pattern.sub(lambda match: table[match[0]], text)

    return replace
