"""Writing hunks to disk: every file or none. It blocks, so call it off the event loop."""

import os
import secrets
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from assay.core.errors import AssayError
from assay.draft.draft import Draft, FileDraft
from assay.system.storage import StorageError
from assay.workspace.content import Form, load, mode_of, read_bytes
from assay.workspace.rollback import RollbackRecord, overwrite, recording


def write_to_disk(root: Path, draft: Draft, forms: Mapping[str, Form]) -> dict[str, Form]:
    """Make the disk hold `draft`, provided that it still holds the text its hunks were made for.

    Returns what an undo needs added to `forms`. A folder's path there ends with a slash.
    """
    path, left = "The record of the change", ""
    try:
        with recording(root) as record:
            batch = _Batch(root, forms, record)
            try:
                # Files are checked and their new bytes written aside first, while none has changed.
                steps = []
                for path, file in draft.files.items():
                    steps.append((path, batch.stage(path, file)))
                for path, step in steps:  # noqa: B007 (the error names the path)
                    step()
                record.note("done", root)
            except BaseException:
                left = record.take_back()
                raise
            record.remove_spares()
    except StorageError as error:
        raise AssayError(f"{left or 'No file was changed.'} {error}") from error
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        advice = left or "No file was changed. Put that right and try again."
        raise AssayError(f"{path} could not be written: {cause}. {advice}") from error
    batch.remove_emptied_folders()
    return batch.found


class _Batch:
    def __init__(self, root: Path, forms: Mapping[str, Form], record: RollbackRecord) -> None:
        self._root, self._forms, self._record = root, forms, record
        self.found: dict[str, Form] = {}
        self._vacated: list[Path] = []

    def stage(self, path: str, draft: FileDraft) -> Callable[[], None]:
        """Check and prepare one file's change, and return the step that makes it."""
        file, form = self._root / path, self._forms.get(path)
        data = self._unchanged(path, draft)
        if data is None:
            created = (form or Form()).encoding.encode("".join(draft.text or ()))
            self._note_if_empty(file.parent)
            return lambda: self._create(file, created, form, draft.executable)
        if not file.stat().st_mode & 0o200 or not os.access(file, os.W_OK):
            raise AssayError(f"{path} is read-only, so no file was changed. Make it writable.")
        encoding = load(data, form)[1]
        self.found[path] = Form(encoding, mode_of(file))
        if draft.destination:
            self._note_if_empty((self._root / draft.destination).parent)
        new = None if draft.text is None else encoding.encode("".join(draft.text))
        replace = self._replacement(file, new) if new is not None and new != data else None

        def step() -> None:
            self._unchanged(path, draft)
            if replace:
                replace()
            if draft.executable is not None:
                self._chmod(file, draft.executable)
            if new is None:
                self._rename(file, self._spare(file))
            elif draft.destination:
                self._rename(file, self._root / draft.destination)

        return step

    def remove_emptied_folders(self) -> None:
        for folder in self._vacated:
            with suppress(OSError):
                while folder not in (self._root, Path.cwd()) and not self._was_there(folder):
                    form = Form(mode=mode_of(folder))
                    folder.rmdir()
                    self.found[self._name(folder)] = form
                    folder = folder.parent

    def _name(self, folder: Path) -> str:
        return f"{folder.relative_to(self._root).as_posix()}/"

    def _was_there(self, folder: Path) -> bool:
        return self._name(folder) in self._forms

    def _note_if_empty(self, folder: Path) -> None:
        """Record a folder that was already empty, so that an undo does not remove it."""
        folder = next(each for each in (folder, *folder.parents) if each.is_dir())
        if not any(folder.iterdir()):
            self.found[self._name(folder)] = Form(mode=mode_of(folder))

    def _unchanged(self, path: str, draft: FileDraft) -> bytes | None:
        file = self._root / path
        data = read_bytes(file, path)
        text = None if data is None else load(data)[0]
        # A link that has appeared since could lead out of the workspace.
        ends = (file, self._root / (draft.destination or path))
        if text != draft.live or any(Path(os.path.realpath(end)) != end for end in ends):
            raise AssayError(f"{path} has changed since Assay read it, so no file was changed.")
        return data

    def _spare(self, beside: Path) -> Path:
        self._record.note("spare", spare := beside.with_name(f".assay-{secrets.token_hex(6)}.tmp"))
        return spare

    def _replacement(self, file: Path, data: bytes) -> Callable[[], None]:
        """Put `data` and the original beside `file`, and return the step that swaps them."""
        staged, backup, original = self._spare(file), self._spare(file), file.stat()
        _write_new(staged, data, 0o600)
        # Replacing it would cut the file off from its other hard links, or change its owner.
        in_place = original.st_nlink > 1 or not _set_owner(staged, original)
        shutil.copystat(file, staged)
        # Bytecode caches overlook a change of the same size within the same second.
        os.utime(staged, (time.time(), max(time.time(), int(original.st_mtime) + 1)))
        if in_place or not _link(file, backup):
            shutil.copy2(file, backup)

        def step() -> None:
            self._record.note("overwrite" if in_place else "swap", file, backup, data)
            overwrite(file, staged) if in_place else staged.replace(file)

        return step

    def _create(self, file: Path, data: bytes, form: Form | None, executable: bool | None) -> None:
        self._make_folders(file.parent)
        self._record.note("create", file, data=data)
        try:
            _write_new(file, data, 0o600 if form else 0o777 if executable else 0o666)
        except FileExistsError:
            self._record.forget_last()
            raise
        if form:
            _set_mode(file, form.made(executable))

    def _chmod(self, file: Path, executable: bool) -> None:
        form = Form(mode=mode_of(file))
        self._record.note("chmod", file, form.mode)
        file.chmod(form.made(executable).mode)
        if Form(mode=mode_of(file)).executable != executable:
            raise OSError(0, "its file system has no modes")

    def _rename(self, file: Path, to: Path) -> None:
        self._make_folders(to.parent)
        if os.path.lexists(to):
            raise FileExistsError(0, f"{to.name} already exists")
        self._record.note("rename", file, to)
        file.rename(to)
        self._vacated.append(file.parent)

    def _make_folders(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make_folders(folder.parent)
            self._record.note("mkdir", folder)
            folder.mkdir()
            if self._was_there(folder):
                _set_mode(folder, self._forms[self._name(folder)])


def _set_mode(path: Path, form: Form) -> None:
    # Some file systems have no modes.
    with suppress(PermissionError):
        path.chmod(form.mode)


def _set_owner(file: Path, owner: os.stat_result) -> bool:
    """Whether `file` could be given this owner and group."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(file, owner.st_uid, owner.st_gid)
    now = file.stat()
    return (now.st_uid, now.st_gid) == (owner.st_uid, owner.st_gid)


def _link(file: Path, second_name: Path) -> bool:
    """Try to back up `file` as a hard link, which keeps its owner and times and takes no space."""
    with suppress(OSError):
        second_name.hardlink_to(file)
        return True
    return False


def _write_new(file: Path, data: bytes, mode: int) -> None:
    with open(file, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
