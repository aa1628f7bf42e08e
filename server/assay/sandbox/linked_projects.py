"""Source folders that a project uses in place: editable installs and path dependencies."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from assay.sandbox.environment import upward
from assay.sandbox.files import file_text

_MANIFESTS = ("Cargo.toml", "go.mod", "go.work", "package.json", "pyproject.toml")
_EDITABLE = re.compile(r".*\.(pth|egg-link)|_.*editable.*\.py")


def editable_sources(site: Path) -> Iterator[Path]:
    """The folders and modules that the editable installs in `site` import from."""
    try:
        names = [each.name for each in os.scandir(site) if _EDITABLE.fullmatch(each.name)]
    except OSError:
        return
    for name in names:
        text = file_text(site / name).replace("\\\\", "\\")
        for path in (*text.splitlines(), *re.findall(r"""['"]((?:/|\w:)[^'"\n]+)""", text)):
            with suppress(OSError, ValueError):
                if path.strip() and (site / path).exists():
                    yield site / path


def path_dependencies(top: Path, cwd: Path) -> Iterator[Path]:
    """Projects that manifests name by a path such as `../library`."""
    for folder in upward(cwd, top):
        for name in _MANIFESTS:
            for path in re.findall(r"(?<![\w./])\.\./[\w./@-]+", file_text(folder / name)):
                if any((folder / path / manifest).exists() for manifest in _MANIFESTS):
                    yield folder / path
