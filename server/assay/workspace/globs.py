"""The files that a glob means. It blocks, so call it off the event loop."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from assay.core.errors import AssayError
from assay.workspace.paths import resolve
from assay.workspace.patterns import matcher

_MAX_ALTERNATIVES = 256


def matching(root: Path, files: Sequence[str], glob: str) -> list[str]:
    """Those of `files` that match, and the matches in any ignored place that the glob names."""
    pattern = glob.removeprefix("./")
    if pattern in ("", "."):
        return list(files)
    try:
        # Brackets are also part of real names, such as `app/[id]/`.
        patterns = [each for p in _unbraced(pattern) for each in (p, p.replace("[", "[[]"))]
        fits = matcher(patterns)
    except ValueError as error:
        raise AssayError(f"The glob {glob!r} is not valid gitignore syntax.") from error
    found = {path for path in files if path == pattern or fits(path)}
    for each in _unbraced(pattern):
        found.update(real for name, real in _ignored(root, files, each) if fits(name))
    return sorted(found)


def _unbraced(pattern: str) -> list[str]:
    """Expand braces, as in `*.{ts,js}`. gitignore lacks them, but shell users expect them."""
    parts = re.fullmatch(r"(.*?)\{([^{}]*,[^{}]*)\}(.*)", pattern)
    if not parts:
        return [pattern]
    found: list[str] = []
    for each in parts[2].split(","):
        found += _unbraced(parts[1] + each + parts[3])
        if len(found) > _MAX_ALTERNATIVES:
            raise AssayError(f"The glob's braces make over {_MAX_ALTERNATIVES} patterns. Use `*`.")
    return found


def _ignored(root: Path, files: Sequence[str], pattern: str) -> Iterator[tuple[str, str]]:
    """Unlisted files under the pattern's wildcard-free prefix, as (path as named, real path)."""
    parts = pattern.strip("/").removeprefix("**/").split("/")
    named = "/".join(takewhile(lambda part: not re.search(r"[*?]", part), parts))
    if not named:
        return
    folders = {""}
    for folder in map(posixpath.dirname, files):
        while folder not in folders:
            folders.add(folder)
            folder = posixpath.dirname(folder)
    anywhere = pattern.startswith("**/") or (len(parts) == 1 and not pattern.startswith("/"))
    for start in (posixpath.join(folder, named) for folder in (folders if anywhere else [""])):
        if start not in folders and os.path.lexists(root / start):
            # A package manager may have made the folder a link to another.
            with suppress(AssayError):
                real = resolve(root, start)
                if (root / real).is_file():
                    yield start, real
                for folder, inner, names in os.walk(root / real):
                    inner[:] = [name for name in inner if name not in (".git", "__pycache__")]
                    for name in names:
                        below = Path(folder, name).relative_to(root / real).as_posix()
                        yield f"{start}/{below}", f"{real}/{below}"
