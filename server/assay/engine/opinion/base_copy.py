"""A copy of the project as it was before a change, which holds no trace of that change."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from assay.sandbox.repository import find_repository, project_top
from assay.system.folders import cache_folder, state_folder
from assay.verdicts.change import Change
from assay.workspace.two_trees import UNREAD, TwoTrees, on_disk


def copy_base(change: Change, folder: Path, is_secret: Callable[[str], bool]) -> None:
    """Write the base's files to `folder`. It blocks.

    It leaves out git's data, ignored files such as builds, links, which could lead to the real
    files, and whatever differs from the base and could not be read from it.
    """
    base, view = change.base, change.view
    unknown = (*view.unknown, *view.unread) if isinstance(view, TwoTrees) else ()
    inside = tuple(f"{path}/" for path in unknown)
    for path in {*base.files, *base.changes}.difference(unknown):
        if path.startswith(inside) or is_secret(path):
            continue
        if path in base.changes:
            content = base.changes[path]
        elif (base.root / path).resolve() == base.root / path:
            content = on_disk(base.root, path)
        else:
            continue
        if content is not None and content is not UNREAD:
            # A change can put a folder where a file was.
            with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content.data)
                (folder / path).chmod(0o755 if content.executable else 0o644)


def places_of_change(root: Path) -> list[Path]:
    """The folders in which a program could find the change, or its conversation. It blocks."""
    repository = find_repository(root)
    folders = [project_top(root, repository), state_folder(), cache_folder()]
    folders += [repository.common] if repository else []
    return [folder.resolve() for folder in folders if folder.is_dir()]
