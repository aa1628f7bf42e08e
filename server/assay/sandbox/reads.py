"""Seeing which of the draft's files a command opens. Everything here blocks.

A watch may see nothing at all: an older kernel's overlay reports no opening, and a disk may keep no
access times. So a file that it names was read, but an empty answer proves nothing.

Some programs open every file, as `git describe --dirty` and a copy of the project do. So one file
that no test needs is watched as a control, and if that is opened too, the watch says nothing.
"""

import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from assay.sandbox.layer import draft_layer
from assay.workspace.snapshot import Snapshot


class Reads(NamedTuple):
    opened: frozenset[str] = frozenset()
    by_tests: frozenset[str] = frozenset()
    """The same, less what a linter opened before or after the test runner in the same command."""
    reopened: frozenset[str] = frozenset()
    """Those of `by_tests` that were seen to be opened more than once."""
    is_unsure: bool = False
    """Whether files were opened, but perhaps by something that does not use them."""

    def after_indexing(self) -> "Reads":
        """For a runner that opens every source file once to index it, used or not."""
        if not (once := self.by_tests - self.reopened):
            return self
        return Reads(self.opened - once, self.reopened, self.reopened, not self.reopened)


def watch_reads(
    snapshot: Snapshot, layer: Path, reports: Path | None, held: ExitStack
) -> Callable[[], Reads]:
    """Watch the snapshot's `watched` files, which are laid out in `layer`.

    If `reports` is given, the test runner is at work from its first write there to its last.
    """
    contents = {**snapshot.renewed, **snapshot.changes}
    paths = (*snapshot.watched, *filter(None, [snapshot.control]))
    sources = {id(contents[path]): path for path in paths if contents.get(path)}
    # A package that was installed as a copy has the same content under a second path.
    laid_out = draft_layer(snapshot).items() if sources else ()
    files = {layer / path: sources[id(each)] for path, each in laid_out if id(each) in sources}
    try:
        is_linux = files and sys.platform == "linux"
        watch = by_inotify(files, reports, held) if is_linux else by_access_time(files)
    except OSError:
        return Reads

    def reads() -> Reads:
        found = watch()
        if snapshot.control in found.by_tests:
            return Reads(is_unsure=True)
        return found._replace(opened=found.opened - {snapshot.control})

    return reads


def by_inotify(
    files: Mapping[Path, str], reports: Path | None, held: ExitStack
) -> Callable[[], Reads]:
    from inotify_simple import INotify, flags

    queue = held.enter_context(INotify())
    # The kernel merges like events that follow each other, so closings keep the openings apart.
    mask = flags.OPEN | flags.CLOSE_NOWRITE
    paths = {queue.add_watch(file, mask): path for file, path in files.items()}
    runner = reports and queue.add_watch(reports, flags.CREATE | flags.MODIFY)

    def reads() -> Reads:
        events = queue.read(timeout=0)
        if any(event.mask & flags.Q_OVERFLOW for event in events):
            return Reads(is_unsure=True)
        opened = [paths.get(event.wd) if event.mask & flags.OPEN else None for event in events]
        marks = [at for at, event in enumerate(events) if event.wd == runner]
        times = Counter(filter(None, opened[marks[0] : marks[-1]] if marks else opened))
        reopened = frozenset(path for path in times if times[path] > 1)
        return Reads(frozenset(filter(None, opened)), frozenset(times), reopened)

    return reads


def by_access_time(files: Mapping[Path, str]) -> Callable[[], Reads]:
    for file in files:
        os.utime(file, ns=(0, file.stat().st_mtime_ns))

    def reads() -> Reads:
        opened = set()
        for file, path in files.items():
            with suppress(OSError):
                opened |= {path} if file.stat().st_atime_ns else set()
        return Reads(frozenset(opened), frozenset(opened))

    return reads
