"""Globs in gitignore syntax."""

import re
from collections.abc import Callable, Sequence


def matcher(globs: Sequence[str]) -> Callable[[str], bool]:
    """Whether a path matches. Raises ValueError for a glob that is not valid."""
    if not globs:
        return lambda _: False
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(globs).match_file


def names(globs: str) -> re.Pattern[str]:
    """Compile space-separated names, where `*` is a wildcard and a trailing `/` means a folder.

    A cheaper `matcher` for Assay's built-in lists, which every task compiles.
    """
    each = "|".join(map(re.escape, globs.split())).replace(r"\*", "[^/]*")
    return re.compile(f"(?<![^/])(?:{each})(?:(?<=/)|(?![^/]))")
