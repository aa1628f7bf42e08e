"""Where Assay's own files go: the platform's folders, never the workspace."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import platformdirs


def config_folder() -> Path:
    return _folder("XDG_CONFIG_HOME", platformdirs.user_config_path)


def state_folder() -> Path:
    return _folder("XDG_STATE_HOME", platformdirs.user_state_path)


def cache_folder() -> Path:
    return _folder("XDG_CACHE_HOME", platformdirs.user_cache_path)


def workspace_key(root: Path) -> str:
    """A folder name that stands for one workspace."""
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


def make_private(folder: Path) -> Path:
    """Create `folder` and any missing parents, for their owner alone."""
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _folder(variable: str, default: Callable[..., Path]) -> Path:
    chosen = Path(os.environ.get(variable, ""))
    return chosen / "assay" if chosen.is_absolute() else default("assay", appauthor=False)
