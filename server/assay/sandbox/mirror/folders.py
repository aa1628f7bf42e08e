"""Which folders the mirror must copy for a command to behave as it would in the workspace."""

import os
from contextlib import suppress
from pathlib import Path

from assay.sandbox.command import Launch
from assay.sandbox.environment import VIRTUALENV_NAMES, site_folders, upward
from assay.sandbox.linked_projects import editable_sources, path_dependencies
from assay.sandbox.repository import Repository, is_too_wide
from assay.sandbox.shell import tokens


def outside_folders(
    top: Path, launch: Launch, repository: Repository | None, layered: list[Path]
) -> list[Path]:
    """Folders elsewhere that lead back to the project, or that a command would write to."""
    found = [repository.common] if repository and repository.top == top else []
    for folder in upward(launch.cwd, top):
        found += [folder / name for name in (*VIRTUALENV_NAMES, "node_modules")]
    if chosen := launch.env.get("UV_PROJECT_ENVIRONMENT"):
        found += [each for each in [launch.cwd / chosen] if (each / "pyvenv.cfg").exists()]
    found += [each for each in _virtualenvs(launch) if _leads_to(each, top)]
    found += [*layered, *path_dependencies(top, launch.cwd)]
    chosen_folders: list[Path] = []
    for folder in sorted({each.resolve() for each in found if each.is_dir()}):
        covered = any(folder.is_relative_to(each) for each in (top, *chosen_folders))
        if not (covered or top.is_relative_to(folder) or is_too_wide(folder)):
            chosen_folders.append(folder)
    return chosen_folders


def _virtualenvs(launch: Launch) -> set[Path]:
    """Those that are active, on PATH or named by the command."""
    folders = [Path(entry).parent for entry in launch.env["PATH"].split(os.pathsep)]
    folders += [Path(launch.env.get("VIRTUAL_ENV", ""))]
    for word in (word for run in launch.commands for word in tokens(run)):
        with suppress(RuntimeError):
            folders.append(Path(word).expanduser().parent.parent)
    marks = (launch.cwd / folder / "pyvenv.cfg" for folder in set(folders))
    return {mark.parent for mark in marks if os.access(mark, os.R_OK)}


def _leads_to(virtualenv: Path, top: Path) -> bool:
    if virtualenv.resolve().is_relative_to(top):
        return False
    return any(has_editable_install(site, top) for site in site_folders(virtualenv))


def has_editable_install(site: Path, top: Path) -> bool:
    return any(each.resolve().is_relative_to(top) for each in editable_sources(site))
