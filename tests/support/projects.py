"""Small projects on disk, and proof that they did not change."""

import os
import re
import subprocess
import textwrap
from pathlib import Path


def write(root, files):
    """Write a mapping of names to text or bytes, or one string with `--- name` headers."""
    if isinstance(files, str):
        parts = re.split(r"^--- (.+)\n", textwrap.dedent(files).lstrip("\n"), flags=re.M)
        files = dict(zip(parts[1::2], parts[2::2], strict=True))
    for name, content in files.items():
        file = Path(root, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def git(root, *arguments):
    done = subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)
    return done.stdout.decode()


def commit_all(root):
    git(root, "init", "-q", "-b", "main")
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", "Start")
    return root


def tree(root):
    """Every byte, mode and link under `root`, `.git` included."""
    found = {}
    for folder, folders, files in os.walk(root):
        for name in folders + files:
            path = Path(folder, name)
            if path.is_symlink():
                content = path.readlink()
            else:
                content = path.read_bytes() if path.is_file() else None
            found[path.relative_to(root).as_posix()] = (path.lstat().st_mode, content)
    return found
