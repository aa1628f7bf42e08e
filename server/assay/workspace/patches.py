"""A task's whole change as a diff: the hunks that are pending and those already accepted."""

import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from assay.draft.draft import Draft, net_mode
from assay.draft.lines import Lines, unified
from assay.draft.patch import binary_patch, header, readable, text_patch
from assay.workspace.content import Form, UnreadableError
from assay.workspace.git import git, repository_prefix
from assay.workspace.snapshot import Content
from assay.workspace.view import as_saved

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


class FileChange(NamedTuple):
    path: str
    to: str
    old: Lines | None
    new: Lines | None
    executable: bool | None
    """Whether the file is executable after the change. None if its mode does not change."""

    @property
    def readable(self) -> tuple[Lines | None, Lines | None]:
        old, new = readable(self.to, self.old, self.new)
        return old and unified(old), new and unified(new)

    def header(self, prefix: str = "", otherwise: bool = False) -> str:
        """`otherwise` is whether the file is executable, if the change leaves that as it is."""
        same = self.executable is None
        was, now = (otherwise, otherwise) if same else (not self.executable, self.executable)
        sides = (None if self.old is None else was, None if self.new is None else now)
        return header(prefix + self.path, prefix + self.to, *sides)


def file_changes(draft: Draft, undo: Draft) -> Iterator[FileChange]:
    for path in sorted(draft.files.keys() | undo.files.keys()):
        file = draft.files.get(path)
        old = undo.texts[path] if file is None or path in undo.files else file.live
        new = undo.files[path].live if file is None else file.text
        to = (file and file.destination) or path
        executable = net_mode(file, undo.files.get(path))
        if old != new or (old is not None and (to != path or executable is not None)):
            yield FileChange(to if old is None else path, to, old, new, executable)


def readable_patch(draft: Draft, undo: Draft, only: Collection[str] | None = None) -> str:
    return "".join(
        each.header() + text_patch(each.path, each.to, *each.readable)
        for each in file_changes(draft, undo)
        if only is None or each.path in only or each.to in only
    )


def exact_patch(root: Path, draft: Draft, undo: Draft, forms: Mapping[str, Form]) -> str:
    """A patch of the files' bytes, for `git apply`. It blocks.

    JSON can carry only Unicode, so a change amid bytes that are not UTF-8 is a binary patch.
    """
    prefix, patches = repository_prefix(root), []
    for each in file_changes(draft, undo):
        form, names = forms.get(each.path, Form()), (prefix + each.path, prefix + each.to)
        sides = [_saved(root, each.path, side, form) for side in (each.old, each.new)]
        patch = _body(root, each.path, names, *sides)
        patches += [each.header(prefix, any(side and side.executable for side in sides)), patch]
    return "".join(patches)


def files_patch(root: Path, files: Iterable[tuple[str, Content | None, Content | None]]) -> str:
    """A patch of files, given before and after. One that only changes its name is a move."""
    changes = {path: (old, new) for path, old, new in files}
    deleted = {old.data: path for path, (old, new) in changes.items() if old and not new}
    prefix, moves = repository_prefix(root), []
    for path, (old, new) in list(changes.items()):
        if new and new.data and not old and (source := deleted.pop(new.data, None)):
            was = changes.pop(source)[0] or new
            del changes[path]
            moves.append(header(prefix + source, prefix + path, was.executable, new.executable))
    return "".join([*(bytes_patch(root, path, *sides) for path, sides in changes.items()), *moves])


def bytes_patch(root: Path, path: str, old: Content | None, new: Content | None) -> str:
    """Like `exact_patch`, for one file whose old and new contents are given."""
    name = repository_prefix(root) + path
    head = header(name, name, *(side.executable if side else None for side in (old, new)))
    return head + _body(root, path, (name, name), old, new)


def _body(root: Path, path: str, names: tuple[str, str], *sides: Content | None) -> str:
    old, new = (side.data if side else None for side in sides)
    patch = text_patch(*names, _as_git_splits(old), _as_git_splits(new))
    if not _NOT_TEXT.search(patch):
        return patch
    # git compares the old side after its filters, such as `autocrlf`, and the new as it is.
    blobs = _blob(root, old, f"--path={path}"), _blob(root, new, "--no-filters")
    return binary_patch(old, new, blobs)


def _saved(root: Path, path: str, lines: Lines | None, form: Form) -> Content | None:
    if lines is None:
        return None
    try:
        return as_saved(root, path, lines, form)
    except UnreadableError:
        return Content("".join(lines).encode("utf-8", "replace"), form.mode)


def _as_git_splits(data: bytes | None) -> Lines | None:
    if data is None:
        return None
    return tuple(line.decode("utf-8", "surrogateescape") for line in io.BytesIO(data))


def _blob(root: Path, data: bytes | None, filters: str) -> str:
    name = git(root, "hash-object", "--stdin", filters, stdin=data or b"").decode().strip()
    return "0" * len(name) if data is None else name
