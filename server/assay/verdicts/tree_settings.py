"""The settings and checks of a tree that is not the one on disk. It blocks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from assay.config.load import EditorSettings, LoadedSettings, load_settings
from assay.config.settings import Check
from assay.core.errors import SetupError
from assay.ecosystems.detect import detect
from assay.system.temporary import temporary_folder
from assay.workspace.content import UnreadableError, read_bytes
from assay.workspace.two_trees import Files


def settings_of(
    root: Path,
    files: Files,
    editor: EditorSettings | None = None,
    flags: Mapping[str, Any] | None = None,
) -> LoadedSettings:
    """Those of the disk overlaid with `files`, with detected checks if none are configured."""
    files = {path: content for path, content in files.items() if "/" not in path}
    with _top_folder(root, files) if files else nullcontext(root) as folder:
        try:
            loaded = load_settings(folder, editor, flags)
        except SetupError as error:
            raise SetupError(str(error).replace(str(folder), str(root))) from error
        warnings = tuple(each.replace(str(folder), str(root)) for each in loaded.warnings)
        checks = loaded.settings.checks
        if not loaded.checks_configured:
            checks = _detected(root, folder)
    return loaded._replace(settings=replace(loaded.settings, checks=checks), warnings=warnings)


def missing_from(checks: Sequence[Check], wanted: Sequence[Check]) -> tuple[Check, ...]:
    """Those of `wanted` that none of `checks` is the same as, whatever its name or limits."""
    present = [_definition(check) for check in checks]
    return tuple(check for check in wanted if _definition(check) not in present)


def _detected(root: Path, folder: Path) -> tuple[Check, ...]:
    """Detection reads subfolders too, so the copy adds only what its own files account for."""
    found = detect(root)
    if folder == root:
        return found
    with _top_folder(root, {}) as unchanged:
        known = {check.name for check in (*found, *detect(unchanged))}
    return (*found, *(check for check in detect(folder) if check.name not in known))


@contextmanager
def _top_folder(root: Path, files: Files) -> Iterator[Path]:
    """A temporary copy of the files at the top of `root`, overlaid with `files`."""
    with temporary_folder() as folder:
        for name in {entry.name for entry in root.iterdir()} - files.keys():
            with suppress(UnreadableError):
                if (data := read_bytes(root / name, name)) is not None:
                    (folder / name).write_bytes(data)
        for name, content in files.items():
            if content is not None:
                (folder / name).write_bytes(content.data)
        yield folder


def _definition(check: Check) -> object:
    return check.run, check.setup, check.cwd, check.env, check.paths, check.junit
