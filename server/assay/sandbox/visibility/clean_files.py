"""Remembering which of the tools' files hold no credentials, so that no run reads them again.

A home folder's caches have hundreds of small files, and reading them all takes longer than starting
the sandbox. Only a clean result is kept, so a lost or damaged record costs time and hides no less.
"""

import hashlib
import os
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from assay.redaction import shapes, sources
from assay.sandbox.files import file_text, modified, read_regular, stamp
from assay.system.folders import cache_folder, make_private

_MAX_REMEMBERED = 20_000
_SETTLED_NS = 2 * 10**9
"""A file that was written this recently can be written again with no change to its times."""


class CleanFiles:
    """Each file is known by a digest of its path, size, times and inode."""

    def __init__(self, record: Path) -> None:
        self._record = record
        self._known = set((read_regular(record) or b"").split())
        self._is_saved = True
        self._lock = threading.Lock()
        # A file is read again once the rules that cleared it have changed.
        self._rules = [modified(module.__file__ or "") for module in (sources, shapes)]

    def holds_credentials(self, file: str, found: os.stat_result) -> bool:
        identity = ascii((file, stamp(found), found.st_ino, self._rules))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:32].encode()
        if digest in self._known:
            return False
        text = file_text(Path(file))
        # A cache is full of files that hold one bare hash.
        if len(text.split()) > 1 and any(sources.credentials_in(file, text)):
            return True
        if text and time.time_ns() - max(found.st_mtime_ns, found.st_ctime_ns) > _SETTLED_NS:
            with self._lock:
                if len(self._known) >= _MAX_REMEMBERED:
                    self._known.clear()
                self._known.add(digest)
                self._is_saved = False
        return False

    def save(self) -> None:
        """A write that is cut short, or overlaps another, can only lose entries."""
        with self._lock, suppress(OSError):
            if not self._is_saved:
                self._is_saved = True
                make_private(self._record.parent)
                self._record.write_bytes(b"\n".join(self._known))


def clean_files() -> CleanFiles:
    return _kept_in(cache_folder() / "clean-files")


_kept_in = cache(CleanFiles)
