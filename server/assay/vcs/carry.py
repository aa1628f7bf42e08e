"""Staging a task's change in a git index without the user's other edits. These calls block."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from assay.core.errors import AssayError
from assay.draft.draft import Draft, FileDraft
from assay.draft.lines import Lines
from assay.vcs.index import EXECUTABLE, FILE, Entry, Index
from assay.workspace.content import Form, load, read_bytes
from assay.workspace.git import records, repository_prefix
from assay.workspace.snapshot import Content
from assay.workspace.view import as_saved


@dataclass(frozen=True)
class CarriedFile:
    """One file before and after the task. Both sides may hold other work of the user's."""

    path: str
    """Relative to the repository's top folder."""
    undo: FileDraft
    form: Form
    before: Content | None
    after: Content | None

    @staticmethod
    def of(root: Path, path: str, undo: FileDraft, form: Form) -> "CarriedFile":
        def saved(lines: Lines | None) -> Content | None:
            return None if lines is None else as_saved(root, path, lines, form)

        name = repository_prefix(root) + path
        return CarriedFile(name, undo, form, saved(undo.text), saved(undo.live))


class InTheWayError(AssayError):
    """The task's change to a file cannot be told apart from the user's."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"The task's change to {path} builds on work of yours that is not committed. "
            "Commit that first, or commit both together with git."
        )


def carry(index: Index, changes: Mapping[str, CarriedFile]) -> dict[str, Entry | None]:
    """Put the changes into a private `index`, and return their entries."""
    old = index.entries()
    wanted = {path: _changed(index, change, old.get(path)) for path, change in changes.items()}
    # Only for a file on disk can git be asked to do exactly what `git add` does.
    on_disk = {
        path
        for path, data in wanted.items()
        if data is not None and data == read_bytes(index.top / path, path)
    }
    index.git("update-index", "--add", "--replace", "-z", "--stdin", stdin=records(on_disk))
    added, entries = index.entries(), dict[str, Entry | None].fromkeys(wanted)
    for path, data in wanted.items():
        if data is not None:
            entry, after = old.get(path), changes[path].after
            blob = added[path].blob if path in on_disk else _stored(index, path, data, entry)
            mode = EXECUTABLE if after and after.executable else FILE
            kept = entry and changes[path].undo.executable is None and entry.mode
            entries[path] = Entry(kept or mode, blob)
    index.put(entries)
    return entries


def _changed(index: Index, change: CarriedFile, entry: Entry | None) -> bytes | None:
    """The contents of `entry` with the task's change applied, or None if it is deleted."""
    path, before, after = change.path, change.before, change.after
    if entry and before and _hashed(index, before.data, f"--path={path}") == entry.blob:
        return after.data if after else None
    data = _checked_out(index, path, entry) if entry else None
    # `git add --intent-to-add` leaves an empty file in the index.
    if before is None and not data:
        return after.data if after else None
    try:
        base, encoding = (None, change.form.encoding) if data is None else load(data, change.form)
        draft = Draft().write(path, change.undo.text, change.undo.live)
        draft = draft.follow(path, {path: base})[0] if draft.hunks else draft
        if draft.stale:
            raise InTheWayError(path)
        lines = draft.texts.get(path, base)
        return None if lines is None else encoding.encode("".join(lines))
    except UnicodeEncodeError as error:
        raise InTheWayError(path) from error


def _stored(index: Index, path: str, data: bytes, entry: Entry | None) -> str:
    """Store `data` as a blob, after git's attributes and filters, and return its hash."""
    filters = f"--path={path}"
    # Unlike `git add`, `hash-object` does not see that a file was committed with CRLF.
    if entry and b"\r\n" in (old := _checked_out(index, path, entry)):
        filters = "--no-filters" if _hashed(index, old, "--no-filters") == entry.blob else filters
    return _hashed(index, data, filters, "-w")


def _checked_out(index: Index, path: str, entry: Entry) -> bytes:
    return index.git("cat-file", "--filters", f"--path={path}", entry.blob)


def _hashed(index: Index, data: bytes, *options: str) -> str:
    return index.git("hash-object", "--stdin", *options, stdin=data).decode().strip()
