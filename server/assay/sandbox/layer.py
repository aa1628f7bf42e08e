"""The files that turn the workspace into the draft, and the times that they must carry."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from assay.sandbox.installs import installed_changes
from assay.workspace.snapshot import Content, Snapshot


def draft_layer(snapshot: Snapshot) -> dict[str, Content | None]:
    """The draft's changes, with the deletions that follow from them. A deletion may be a folder."""
    changes = {**snapshot.renewed, **installed_changes(snapshot), **snapshot.changes}
    layer = dict.fromkeys(_bytecode(snapshot.root, changes)) | changes
    return _without_emptied_folders(snapshot.root, layer)


def _bytecode(root: Path, changed: Iterable[str]) -> Iterator[str]:
    """Bytecode with an unchecked hash would be used whatever the time of its source."""
    sources = [PurePosixPath(path) for path in changed if path.endswith(".py")]
    for folder in {source.parent for source in sources}:
        stems = {source.stem for source in sources if source.parent == folder}
        cache = folder / "__pycache__"
        if not (root / cache).is_symlink():
            with suppress(OSError):
                for file in (root / cache).iterdir():
                    if file.name.partition(".")[0] in stems:
                        yield str(cache / file.name)


def _without_emptied_folders(
    root: Path, layer: dict[str, Content | None]
) -> dict[str, Content | None]:
    """Python would still import a deleted package from its empty folder."""
    deleted = {PurePosixPath(path) for path, content in layer.items() if content is None}
    written = (PurePosixPath(path) for path, content in layer.items() if content)
    occupied = {PurePosixPath(), *(folder for path in written for folder in (path, *path.parents))}
    folders = {folder for path in deleted for folder in path.parents} - occupied
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            names = {file.name for file in (root / folder).iterdir()} - {"__pycache__"}
            if all(folder / name in deleted for name in names):
                deleted.add(folder)
    outermost = (path for path in deleted if deleted.isdisjoint(path.parents))
    return dict.fromkeys(map(str, outermost)) | {path: new for path, new in layer.items() if new}
