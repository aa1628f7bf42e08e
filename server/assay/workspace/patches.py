"""A task's whole change as a diff: the hunks that are pending and those already accepted."""

import io
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from assay.draft.draft import Draft
from assay.draft.lines import Lines, unified
from assay.draft.patch import binary_patch, file_patch
from assay.vcs.git import git, repository_prefix
from assay.workspace.content import Form, UnreadableError
from assay.workspace.view import as_saved

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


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


def readable_patch(draft: Draft, undo: Draft, only: Collection[str] | None = None) -> str:
    return "".join(
        file_patch(
            each.path, each.to, each.old and unified(each.old), each.new and unified(each.new), 0
        )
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
        old, new = (_bytes(root, each.path, side, form) for side in (each.old, each.new))
        patch = file_patch(*names, _as_git_splits(old), _as_git_splits(new), form.mode)
        if _NOT_TEXT.search(patch):
            # git compares the old side after its filters, such as `autocrlf`, and the new as it is.
            blobs = _blob(root, old, f"--path={each.path}"), _blob(root, new, "--no-filters")
            patch = binary_patch(*names, old, new, form.mode, blobs)
        patches.append(patch)
    return "".join(patches)


def _bytes(root: Path, path: str, lines: Lines | None, form: Form) -> bytes | None:
    if lines is None:
        return None
    try:
        return as_saved(root, path, lines, form).data
    except UnreadableError:
        return "".join(lines).encode("utf-8", "replace")


def _as_git_splits(data: bytes | None) -> Lines | None:
    if data is None:
        return None
    return tuple(line.decode("utf-8", "surrogateescape") for line in io.BytesIO(data))


def _blob(root: Path, data: bytes | None, filters: str) -> str:
    name = git(root, "hash-object", "--stdin", filters, stdin=data or b"").decode().strip()
    return "0" * len(name) if data is None else name
