"""Writing hunks to disk: every file or none. It blocks, so call it off the event loop."""

import os
import secrets
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from assay.draft.draft import Draft, FileDraft
from assay.draft.lines import split_lines
from assay.errors import AssayError
from assay.workspace.content import Form, decode, read_bytes


def write_to_disk(root: Path, draft: Draft, forms: Mapping[str, Form]) -> None:
    """Make the disk hold `draft`, provided that it still holds the text its hunks were made for."""
    batch = _Batch(root)
    path = ""
    try:
        # Whatever needs room on the disk happens first, while no file of the user's has changed.
        steps = []
        for path, file in draft.files.items():
            steps.append((path, batch.stage(path, file, forms.get(path, Form()))))
        for path, step in steps:  # noqa: B007 (the error names the path)
            step()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise AssayError(f"{path} could not be written: {cause}. {batch.roll_back()}") from error
    except BaseException:
        batch.roll_back()
        raise
    batch.clean_up()


class _Batch:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._reversals: list[Callable[[], object]] = []
        self._spares: list[Path] = []
        self._vacated: list[Path] = []

    def stage(self, path: str, draft: FileDraft, form: Form) -> Callable[[], None]:
        """Check and prepare one file's change, and return the step that makes it."""
        file = self._root / path
        data = self._unchanged(path, draft)
        encoding = form.encoding if data is None else decode(data, path)[1]
        new = None if draft.text is None else encoding.encode("".join(draft.text))
        if data is None:
            return lambda: self._create(file, new or b"", form.mode)
        if not file.stat().st_mode & 0o200 or not os.access(file, os.W_OK):
            raise AssayError(f"{path} is read-only, so no file was changed. Make it writable.")
        staged = self._staged(file, new) if new is not None and new != data else None
        backup = self._backup(file) if staged else None

        def step() -> None:
            self._unchanged(path, draft)
            if staged and backup:
                self._replace(file, staged, backup)
            if new is None:
                self._rename(file, self._spare(file))
            elif draft.destination:
                self._rename(file, self._root / draft.destination)

        return step

    def roll_back(self) -> str:
        intact = True
        for reverse in reversed(self._reversals):
            try:
                reverse()
            except OSError:
                intact = False
        if not intact:
            kept = ", ".join(str(spare) for spare in self._spares if spare.exists())
            return f"Not every file could be put back. The originals are among: {kept}"
        self._vacated.clear()
        self.clean_up()
        return "No file was changed. Put that right and try again."

    def clean_up(self) -> None:
        for spare in self._spares:
            with suppress(OSError):
                spare.unlink()
        for folder in self._vacated:
            with suppress(OSError):
                while folder not in (self._root, Path.cwd()):
                    folder.rmdir()
                    folder = folder.parent

    def _unchanged(self, path: str, draft: FileDraft) -> bytes | None:
        file = self._root / path
        data = read_bytes(file, path)
        text = None if data is None else split_lines(decode(data, path)[0])
        if text != draft.live or file.resolve() != file:
            raise AssayError(f"{path} has changed since Assay read it, so no file was changed.")
        return data

    def _spare(self, beside: Path) -> Path:
        self._spares.append(beside.with_name(f".assay-{secrets.token_hex(6)}.tmp"))
        return self._spares[-1]

    def _staged(self, file: Path, data: bytes) -> Path:
        staged, original = self._spare(file), file.stat()
        _write_new(staged, data, 0o600)
        if hasattr(os, "chown"):
            with suppress(OSError):
                os.chown(staged, original.st_uid, original.st_gid)
        shutil.copystat(file, staged)
        # Bytecode caches overlook a change of the same size within the same second.
        os.utime(staged, (time.time(), max(time.time(), int(original.st_mtime) + 1)))
        return staged

    def _backup(self, file: Path) -> Path:
        return Path(shutil.copy2(file, self._spare(file)))

    def _replace(self, file: Path, staged: Path, backup: Path) -> None:
        if file.stat().st_nlink == 1:
            staged.replace(file)
            self._reversals.append(lambda: backup.replace(file))
        else:
            # Replacing the file would cut it off from its other hard links.
            self._reversals.append(lambda: _overwrite(file, backup))
            _overwrite(file, staged)

    def _create(self, file: Path, data: bytes, mode: int) -> None:
        self._make_folders(file.parent)
        _write_new(file, data, 0o666 if mode == Form.mode else mode)
        self._reversals.append(file.unlink)

    def _rename(self, file: Path, to: Path) -> None:
        self._make_folders(to.parent)
        if os.path.lexists(to):
            raise FileExistsError(0, f"{to.name} already exists")
        file.rename(to)
        self._reversals.append(lambda: to.rename(file))
        self._vacated.append(file.parent)

    def _make_folders(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make_folders(folder.parent)
            folder.mkdir()
            self._reversals.append(folder.rmdir)


def _write_new(file: Path, data: bytes, mode: int) -> None:
    stream = open(file, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    try:
        with stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
    except OSError:
        file.unlink()
        raise


def _overwrite(file: Path, source: Path) -> None:
    with file.open("r+b") as stream:
        stream.write(source.read_bytes())
        stream.truncate()
    shutil.copystat(source, file)
