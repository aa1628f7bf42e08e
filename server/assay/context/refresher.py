"""Runs the indexer in the background, one process at a time."""

import logging
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from assay.folders import make_private

_log = logging.getLogger(__name__)
_HEAD_START_SECONDS = 0.2
"""The task that asked for a refresh sends its first request meanwhile."""
_PROGRAM = (
    "import os, sys; sys.path += sys.argv[1].split(os.pathsep);"
    "from assay.context.indexer import main; main(*sys.argv[2:])"
)


class Refresher:
    def __init__(self, root: Path, folder: Path) -> None:
        self._root = root
        self._folder = folder
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._wanted: Sequence[str] | None = None
        self._rebuild = False
        self._thread: threading.Thread | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def request(self, files: Sequence[str], rebuild: bool) -> None:
        with self._lock:
            self._wanted = files
            self._rebuild |= rebuild
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="assay-map", daemon=True)
                self._thread.start()

    def stop(self) -> None:
        """Whatever the indexer has committed is kept."""
        self._stopped.set()
        with self._lock:
            if self._process:
                self._process.kill()

    def wait(self) -> None:
        if thread := self._thread:
            thread.join()

    def _work(self) -> None:
        while True:
            self._stopped.wait(_HEAD_START_SECONDS if self._wanted else 0)
            with self._lock:
                files, rebuild = self._wanted, self._rebuild
                self._wanted, self._rebuild = None, False
                if files is None or self._stopped.is_set():
                    self._thread = None
                    return
            try:
                self._index(files, rebuild)
            except OSError as error:
                _log.warning("The repository map cannot be cached in %s: %s", self._folder, error)

    def _index(self, files: Sequence[str], rebuild: bool) -> None:
        handle, listing = tempfile.mkstemp(prefix="files-", dir=make_private(self._folder))
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(os.fsencode("\0".join(files)))
            process = self._start(listing, "rebuild" if rebuild else "refresh")
            with self._lock:
                self._process = process
                if self._stopped.is_set():
                    process.kill()
            if process.wait() and not self._stopped.is_set():
                _log.warning("The repository map's indexer exited with %s.", process.returncode)
        finally:
            Path(listing).unlink(missing_ok=True)

    def _start(self, listing: str, mode: str) -> "subprocess.Popen[bytes]":
        # -I keeps the current folder and PYTHONPATH, which may be the workspace's, off the path.
        arguments = [self._import_path(), str(self._root), listing, str(os.getpid()), mode]
        return subprocess.Popen(
            [sys.executable, "-I", "-c", _PROGRAM, *arguments],
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0)
            | getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def _import_path(self) -> str:
        """Where Assay and its libraries are, for an installation that -I would not find."""
        root = self._root.resolve()
        entries = (Path(entry).resolve() for entry in sys.path if Path(entry).is_absolute())
        outside = [entry for entry in entries if not entry.is_relative_to(root)]
        return os.pathsep.join(map(str, [*outside, Path(__file__).parents[2]]))
