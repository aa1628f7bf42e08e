"""Searching the draft with ripgrep, or else git. It blocks, so call it off the event loop."""

import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from assay.context.confined import Confined
from assay.core.errors import AssayError
from assay.system.parsing import as_source
from assay.system.programs import find_program
from assay.system.temporary import temporary_folder

MAX_MATCH_CHARS = 300
_SECONDS = 30
_BATCH_CHARS = 24_000 if sys.platform == "win32" else 100_000
_OPTIONS = (
    "--no-config --no-messages --threads=1 --no-mmap --crlf --color=never --null --with-filename "
    "--line-number --no-heading --max-columns=2000 --max-columns-preview"
)
_GIT_OPTIONS = (
    "--literal-pathspecs grep --no-index --no-exclude-standard --no-full-name --no-color "
    "--no-column --threads=1 -I -P -n -z"
)
_NAME_START, _GIT_NAME_START = r"(?:^|[^\w$])", r"(?<![\w$])"
"""They match the same lines. ripgrep has no look-behind, and git is five times faster with one."""
_RECORD = re.compile(rb"(?:\./)?([^\0]+)\0(\d+)[:\0](.*)\n")
_BINARY = re.compile(rb"(?m)^[^\0\n]*: binary file matches .*\n")


class Match(NamedTuple):
    path: str
    line: int
    """Counted from 1."""
    text: str


def name_pattern(*names: str) -> str:
    """A pattern for the lines that have any of `names`, other than as part of a longer name."""
    return rf"{_NAME_START}({'|'.join(map(re.escape, names))})($|[^\w$])"


def matches_in(
    root: Path, files: Sequence[str], overlay: Mapping[str, str], pattern: str, limit: int
) -> list[Match]:
    """The first `limit` lines of `files` that match, by path and line. Symlinks are left out."""
    if not pattern or "\n" in pattern or "\0" in pattern:
        raise AssayError("The pattern must be a regular expression for text within one line.")
    paths = sorted(set(files))
    on_disk = _matches(root, [path for path in paths if path not in overlay], pattern, limit)
    found = list(islice(on_disk, limit))
    # Drafts go through the same program as files, so that a pattern means one thing.
    drafts = {f"{number:07}": path for number, path in enumerate(paths) if path in overlay}
    with temporary_folder() as folder:
        for name, path in drafts.items():
            Path(folder, name).write_bytes(as_source(overlay[path]))
        for match in _matches(Path(folder), drafts, pattern, limit):
            found.append(Match(drafts[match.path], match.line, match.text))
    return sorted(found)[:limit]


def _matches(folder: Path, paths: Iterable[str], pattern: str, limit: int) -> Iterator[Match]:
    """A command line holds only so many paths, and the first batches may be enough."""
    batch, size = [], 0
    for path in filter(Confined(folder).status, paths):
        batch.append(path)
        size += len(path) + 6
        if size > _BATCH_CHARS:
            yield from _run(folder, batch, pattern, limit)
            batch, size = [], 0
    if batch:
        yield from _run(folder, batch, pattern, limit)


def _run(folder: Path, paths: Sequence[str], pattern: str, limit: int) -> Iterator[Match]:
    """With one thread, ripgrep answers in the order of `paths`."""
    if program := find_program(
        "rg", sysconfig.get_path("scripts"), str(Path(sys.executable).parent)
    ):
        options = [*_OPTIONS.split(), f"--max-count={limit}", f"--regexp={pattern}"]
    elif program := find_program("git"):
        if pattern.startswith(f"{_NAME_START}("):
            pattern = _GIT_NAME_START + pattern.removeprefix(_NAME_START)
        options = [*_GIT_OPTIONS.split(), "-e", f"(*ANYCRLF){pattern}"]
    else:
        raise AssayError("Searching needs ripgrep. Install it and put `rg` on PATH.")
    command = [program, *options, "--", *(f"./{path}" for path in paths)]
    try:
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise AssayError("The search took too long. Narrow the pattern or the glob.") from error
    if done.stderr and not done.stdout:
        raise AssayError(
            f"The search failed: {done.stderr[:2000].decode('utf-8', 'replace').strip()}\n"
            "The pattern is a regular expression: put a backslash before a literal ( [ { or *."
        )
    for record in islice(_RECORD.finditer(_BINARY.sub(b"", done.stdout)), limit):
        text = record[3].decode("utf-8", "replace").rstrip("\r").removeprefix("\ufeff")
        cut = " [line cut]" if len(text) > MAX_MATCH_CHARS else ""
        yield Match(os.fsdecode(record[1]), int(record[2]), text[:MAX_MATCH_CHARS] + cut)
