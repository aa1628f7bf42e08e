"""A copy of the project as it was before a change, which holds no trace of that change."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from assay.sandbox.files import modified
from assay.sandbox.repository import find_repository, project_top
from assay.system.folders import cache_folder, state_folder
from assay.verdicts.change import Change
from assay.workspace.two_trees import UNREAD, TwoTrees, on_disk

_DISTINCTIVE_CHARS = 10


def copy_base(
    change: Change, folder: Path, is_secret: Callable[[str], bool], began: float | None
) -> None:
    """Write the base's files to `folder`. It blocks.

    It leaves out git's data, ignored files such as builds, links, which could lead to the real
    files, and whatever differs from the base and could not be read from it. It also leaves out
    a log, a backup or a patch that was written since the task `began`, and quotes the change.
    """
    base, view = change.base, change.view
    unknown = (*view.unknown, *view.unread) if isinstance(view, TwoTrees) else ()
    inside = tuple(f"{path}/" for path in unknown)
    quotes = _quotes(change)

    def is_echo(path: str, data: bytes) -> bool:
        is_new = began is not None and modified(base.root / path) > began * 1e9
        return is_new and any(all(line in data for line in lines) for lines in quotes)

    for path in {*base.files, *base.changes}.difference(unknown):
        if path.startswith(inside) or is_secret(path):
            continue
        if path in base.changes:
            content = base.changes[path]
        elif (base.root / path).resolve() == base.root / path:
            content = on_disk(base.root, path)
        else:
            continue
        if content is None or content is UNREAD:
            continue
        if path in change.paths or not is_echo(path, content.data):
            # A change can put a folder where a file was.
            with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content.data)
                (folder / path).chmod(0o755 if content.executable else 0o644)


def _quotes(change: Change) -> list[list[bytes]]:
    """For each changed file, the longest line that each of its hunks adds."""
    found: dict[str, list[bytes]] = {}
    for hunk in change.hunks:
        added = {line.strip() for line in hunk.new} - {line.strip() for line in hunk.old}
        if len(longest := max(added, key=len, default="")) >= _DISTINCTIVE_CHARS:
            found.setdefault(hunk.path, []).append(longest.encode(errors="replace"))
    return list(found.values())


def places_of_change(root: Path) -> list[Path]:
    """The folders in which a program could find the change, or its conversation. It blocks."""
    repository = find_repository(root)
    folders = [project_top(root, repository), state_folder(), cache_folder()]
    folders += [repository.common] if repository else []
    return [folder.resolve() for folder in folders if folder.is_dir()]
