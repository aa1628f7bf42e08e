"""Importing GitPython on first use, without letting the import run a program."""

import os
import threading
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from git import Git, Repo

ENVIRONMENT_LOCK = threading.Lock()
"""Held while the import changes `os.environ`."""
# The import runs `git version`. With `.` on PATH that could be a project's own program, and
# without git the import would fail. These documented settings make it try nothing, quietly.
_IMPORT_SETTINGS = {"GIT_PYTHON_GIT_EXECUTABLE": os.devnull, "GIT_PYTHON_REFRESH": "quiet"}


@cache
def classes() -> "tuple[type[Repo], type[Git]]":
    """GitPython's `Repo` and `Git`. The first call blocks for the import."""
    with ENVIRONMENT_LOCK:
        before = {name: os.environ[name] for name in _IMPORT_SETTINGS if name in os.environ}
        os.environ.update(_IMPORT_SETTINGS)
        try:
            from git import Git, Repo
        finally:
            for name in _IMPORT_SETTINGS.keys() - before.keys():
                del os.environ[name]
            os.environ.update(before)
    return Repo, Git
