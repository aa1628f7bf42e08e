"""Installs of a Python project that do not lead to its code in the workspace.

`pip install .` leaves a copy, and a virtualenv shared between checkouts leads to just one of them.
Neither method shows the draft through those by itself.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from assay.config.settings import format_command
from assay.sandbox.command import Launch
from assay.sandbox.environment import VIRTUALENV_NAMES, site_folders, upward
from assay.sandbox.files import file_text, setting
from assay.workspace.snapshot import Content, Snapshot
from assay.workspace.two_trees import on_disk

_INSTALLS_FIRST = re.compile(r"\b(uv run|(poetry|hatch|pdm|pipenv) run|tox|nox|pip3? install)\b")
_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_NAME = re.compile(r"""^\s*name\s*=\s*["']?([\w.-]+)""", re.MULTILINE)


class _Install(NamedTuple):
    metadata: Path
    source: Path
    editable: bool


def installed_changes(snapshot: Snapshot) -> dict[str, Content | None]:
    """The draft's changes again, in the copies that the project's own virtualenv holds."""
    root = snapshot.root
    changes = {
        root / path: content for path, content in {**snapshot.renewed, **snapshot.changes}.items()
    }
    virtualenvs = [root / name for name in VIRTUALENV_NAMES] if changes else []
    return _in_layers_copies(snapshot) | {
        (copy / path.relative_to(package)).relative_to(root).as_posix(): content
        for virtualenv in virtualenvs
        for install in _installs(virtualenv)
        if _is_correctable(install, root)
        for package, copy in _packages(install)
        for path, content in changes.items()
        if path.is_relative_to(package)
    }


def _in_layers_copies(snapshot: Snapshot) -> dict[str, Content | None]:
    """A copy that was installed for the draft is of the code as it was then, so all is renewed."""
    root, layer = snapshot.root, snapshot.installed
    files: dict[str, Content | None] = {}
    for name in VIRTUALENV_NAMES if layer else ():
        top = layer.parts[root] if layer else root
        copied = (e for e in _installs(top / name) if e.source.is_relative_to(root))
        for package, copy in (pair for e in copied if not e.editable for pair in _packages(e)):
            modules = [path.relative_to(top).as_posix() for path in copy.rglob("*.py")]
            for path in {*snapshot.files, *snapshot.changes}:
                if (root / path).is_relative_to(package):
                    place = copy / (root / path).relative_to(package)
                    content = snapshot.changes.get(path, on_disk(root, path))
                    files[place.relative_to(top).as_posix()] = content
            files = dict.fromkeys(modules) | files
    return files


def doubt(snapshot: Snapshot, launch: Launch) -> str | None:
    """Why Python might import another copy of code that the draft changes."""
    root = snapshot.root
    changed = [
        PurePosixPath(path)
        for path in (*snapshot.changes, *snapshot.watched)
        if path.endswith(".py")
    ]
    python = shutil.which("python", path=launch.env["PATH"]) if changed else None
    if python is None or _INSTALLS_FIRST.search(format_command(launch.run)):
        return None
    for install in _installs(Path(python).parent.parent):
        if install.source.is_relative_to(root) and (
            install.editable or _is_correctable(install, root)
        ):
            continue
        for project in {folder for path in changed for folder in upward(root / path.parent, root)}:
            if _is_install_of(install, project) and not _imports_in_place(project, launch):
                where = install.source if install.editable else install.metadata.parent
                return (
                    f"{python} imports this project from {where}, not from the workspace. "
                    f"Install it again with `pip install -e {project}`, or give it its own .venv."
                )
    return None


def _installs(virtualenv: Path) -> Iterator[_Install]:
    """What was installed from a local folder."""
    for site in site_folders(virtualenv):
        for origin in site.glob("*.dist-info/direct_url.json"):
            with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
                record = setting(origin)
                path = unquote(urlsplit(record["url"]).path)
                source = Path(path[1:] if path[2:3] == ":" else path).resolve()
                yield _Install(origin.parent.resolve(), source, record["dir_info"].get("editable"))


def _is_correctable(install: _Install, root: Path) -> bool:
    inside = install.source.is_relative_to(root) and install.metadata.is_relative_to(root)
    return inside and not install.editable


def _packages(install: _Install) -> Iterator[tuple[Path, Path]]:
    """Each top-level package or module in the project, with its installed copy."""
    lines = file_text(install.metadata / "RECORD").splitlines()
    for name in {line.partition(",")[0].partition("/")[0] for line in lines} - {"", ".."}:
        places = (install.source / folder / name for folder in ("src", "lib", "python", ""))
        if package := next(filter(Path.exists, places), None):
            yield package, install.metadata.with_name(name)


def _is_install_of(install: _Install, project: Path) -> bool:
    def normal(name: str) -> str:
        return re.sub(r"[-_.]+", "_", name).lower()

    names = (_NAME.search(file_text(project / file)) for file in _PROJECT_FILES)
    installed = normal(install.metadata.name.partition("-")[0])
    return any(name and normal(name[1]) == installed for name in names)


def _imports_in_place(project: Path, launch: Launch) -> bool:
    """Whether the project's own folder comes first on `sys.path`, as far as can be seen."""
    line = format_command(launch.run)
    entries = filter(None, launch.env.get("PYTHONPATH", "").split(os.pathsep))
    settings = (file_text(project / name) for name in ("pyproject.toml", "pytest.ini", "tox.ini"))
    if (
        "PYTHONPATH=" in line
        or any((launch.cwd / entry).resolve().is_relative_to(project) for entry in entries)
        or any(re.search(r"^pythonpath\s*=", text, re.MULTILINE) for text in settings)
    ):
        return True
    rooted = (project / "conftest.py").exists() or (project / "tests" / "__init__.py").exists()
    from_cwd = launch.cwd == project and re.search(r"python\S* (-[mc] |[\w-]+\.py)", line)
    return not (project / "src").is_dir() and bool(rooted or from_cwd)
