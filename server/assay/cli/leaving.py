"""Ending the process without freeing an SDK's objects one by one, which can take half a second."""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_statuses: list[int] = []


@contextmanager
def promptly() -> Iterator[None]:
    """Threads and the exit handlers that are registered inside still run to their end."""
    atexit.register(_leave)
    try:
        yield
    except SystemExit as ending:
        if isinstance(ending.code, int):
            _statuses.append(ending.code)
        raise


def in_full() -> None:
    """For when the user's code runs here. A file that it leaves open is written as it is freed."""
    atexit.unregister(_leave)


def _leave() -> None:
    # Output that cannot be written is for Python's own ending to report.
    with suppress(OSError, ValueError):
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        if _statuses:
            os._exit(_statuses[-1])
