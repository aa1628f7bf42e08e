"""Finding the programs that Assay itself runs."""

import os
import shutil


def find_program(name: str, *first: str) -> str | None:
    """Find a program in the `first` folders, then on PATH.

    The current folder is never searched: on Windows that would find a project's `git.bat` first.
    """
    file = f"{name}.exe" if os.name == "nt" else name
    folders = filter(os.path.isabs, (*first, *os.get_exec_path()))
    paths = (os.path.join(folder, file) for folder in folders)  # noqa: PTH118
    return next(filter(None, map(shutil.which, paths)), None)
