"""Which test files are named after a file of source."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from assay.ecosystems.registry import INDEX_NAMES


def stem_of(source: str) -> str:
    """The name by which tests know the file. For an index file, that is its folder's."""
    path = PurePosixPath(source)
    return (path.parent.name if path.stem in INDEX_NAMES else path.stem).strip("_")


def mention(stem: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z]){re.escape(stem)}s?(?![a-z])", re.IGNORECASE)


def named_after(sources: Iterable[str]) -> Callable[[str], bool]:
    """Says whether the name of a test, or of its file, mentions any of these files."""
    names = [mention(stem) for stem in map(stem_of, sources) if stem]
    return lambda test: any(name.search(test) for name in names)
