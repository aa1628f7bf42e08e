"""Ignored source files that a staged change seems to use. A commit would lack them."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from assay.verdicts.guards.disarming import is_source
from assay.workspace.git import fields, git
from assay.workspace.two_trees import TwoTrees

_WORD = re.compile(r"[\w-]+")
_MAX_FILES_IN_FOLDER = 2000


def ignored_sources(view: TwoTrees) -> list[str]:
    """Those whose name, or whose ignored folder's name, is in the added source. It blocks."""
    added = (line for hunk in view.hunks if is_source(hunk.path) for line in hunk.new)
    words = {word for line in added for word in _WORD.findall(line)}
    listing = git(view.root, "ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory")
    found = {
        file.relative_to(view.root).as_posix()
        for entry in fields(listing)
        if Path(entry).stem in words
        for file in islice(_files(view.root / entry), _MAX_FILES_IN_FOLDER)
    }
    return sorted(path for path in found if is_source(path) and path not in view.head)


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for folder, _, names in os.walk(path):
        yield from (Path(folder, name) for name in names)
