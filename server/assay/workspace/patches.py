"""A task's whole change as a diff: the hunks that are pending and those already accepted."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from assay.draft.draft import Draft
from assay.draft.lines import Lines, unified
from assay.draft.patch import file_patch
from assay.workspace.content import Form, UnreadableError
from assay.workspace.git import repository_prefix
from assay.workspace.view import as_saved


@dataclass(frozen=True)
class FileChange:
    path: str
    to: str
    old: Lines | None
    new: Lines | None


def file_changes(draft: Draft, undo: Draft) -> Iterator[FileChange]:
    for path in sorted(draft.files.keys() | undo.files.keys()):
        file = draft.files.get(path)
        old = undo.texts[path] if file is None or path in undo.files else file.live
        new = undo.files[path].live if file is None else file.text
        to = (file and file.destination) or path
        if old != new or (old is not None and to != path):
            yield FileChange(to if old is None else path, to, old, new)


def readable_patch(draft: Draft, undo: Draft) -> str:
    return "".join(
        file_patch(
            each.path, each.to, each.old and unified(each.old), each.new and unified(each.new), 0
        )
        for each in file_changes(draft, undo)
    )


def exact_patch(root: Path, draft: Draft, undo: Draft, forms: Mapping[str, Form]) -> str:
    """A patch of the files' bytes, for `git apply`. It blocks.

    Bytes that are not UTF-8 are given as lone surrogates, as Python's `surrogateescape` gives them.
    """
    prefix, patches = repository_prefix(root), []
    for each in file_changes(draft, undo):
        form = forms.get(each.path, Form())
        old, new = (_as_git_sees(root, each.path, side, form) for side in (each.old, each.new))
        patches.append(file_patch(prefix + each.path, prefix + each.to, old, new, form.mode))
    return "".join(patches)


def _as_git_sees(root: Path, path: str, lines: Lines | None, form: Form) -> Lines | None:
    if lines is None:
        return None
    try:
        data = as_saved(root, path, lines, form).data
    except UnreadableError:
        return lines
    return tuple(line.decode("utf-8", "surrogateescape") for line in io.BytesIO(data))
