"""The settings and checks of a tree that is not the one on disk. It blocks."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from assay.config.load import EditorSettings, LoadedSettings, load_settings
from assay.config.settings import Check
from assay.core.errors import SetupError
from assay.ecosystems.detect import detect
from assay.ecosystems.monorepo import MANIFESTS, Monorepo
from assay.sandbox.missing import require_programs
from assay.system.temporary import temporary_folder
from assay.workspace.content import UnreadableError, read_bytes
from assay.workspace.two_trees import Files


def settings_of(
    root: Path,
    files: Files,
    editor: EditorSettings | None = None,
    flags: Mapping[str, Any] | None = None,
    *,
    with_tests: bool = False,
) -> LoadedSettings:
    """Those of the disk overlaid with `files`, with detected checks if none are configured.

    `with_tests` also detects a check that only the tests among `files` call for.
    """
    files = {p: content for p, content in files.items() if with_tests or may_define_checks(p)}
    with _outline(root, files) if files else nullcontext(root) as folder:
        try:
            loaded = load_settings(folder, editor, flags)
        except SetupError as error:
            remedies = (
                replace(each, path=each.path and each.path.replace(str(folder), str(root)))
                for each in error.remedies
            )
            raise SetupError(str(error).replace(str(folder), str(root)), *remedies) from error
        warnings = tuple(each.replace(str(folder), str(root)) for each in loaded.warnings)
        checks = loaded.settings.checks
        if not loaded.checks_configured:
            checks, left_out = _with_programs(root, _detected(root, folder))
            warnings += left_out
    return loaded._replace(settings=replace(loaded.settings, checks=checks), warnings=warnings)


def may_define_checks(path: str) -> bool:
    """Whether it lies directly in the root, as the settings do, or is a package's manifest."""
    return "/" not in path or posixpath.basename(path) in MANIFESTS


def missing_from(checks: Sequence[Check], wanted: Sequence[Check]) -> tuple[Check, ...]:
    """Those of `wanted` that none of `checks` is the same as, whatever its name or limits."""
    present = [_definition(check) for check in checks]
    return tuple(check for check in wanted if _definition(check) not in present)


def _detected(root: Path, folder: Path) -> tuple[Check, ...]:
    """Detection reads subfolders too, so the copy adds only what its own files account for."""
    found = detect(root)
    if folder == root:
        return found
    with _outline(root, {}) as unchanged:
        known = {check.name for check in (*found, *detect(unchanged))}
    return (*found, *(check for check in detect(folder) if check.name not in known))


def _with_programs(
    root: Path, checks: tuple[Check, ...]
) -> tuple[tuple[Check, ...], tuple[str, ...]]:
    """Leave out the packages whose tools are not installed, and warn of each.

    Someone who works on one part of a monorepo seldom has the tools of all the others.
    """
    missing = {}
    for check in checks if any(check.cwd != "." for check in checks) else ():
        try:
            require_programs(root, [check])
        except SetupError as error:
            missing[check.name] = f"The detected check {check.name} is left out. {error}"
    kept = tuple(check for check in checks if check.name not in missing)
    return (kept, tuple(missing.values())) if kept else (checks, ())


@contextmanager
def _outline(root: Path, files: Files) -> Iterator[Path]:
    """A temporary copy of the files that may define checks, overlaid with `files`."""
    manifests = (f"{package}/{name}" for package in Monorepo(root).folders for name in MANIFESTS)
    with temporary_folder() as folder:

        def write(path: str, data: bytes) -> None:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)

        for path, content in files.items():
            if content is not None:
                write(path, content.data)
        for path in {*(entry.name for entry in root.iterdir()), *manifests} - files.keys():
            # One tree may have a file where the other has a folder.
            with suppress(UnreadableError, IsADirectoryError, NotADirectoryError, FileExistsError):
                if (data := read_bytes(root / path, path)) is not None:
                    write(path, data)
        yield folder


def _definition(check: Check) -> object:
    return check.run, check.setup, check.cwd, check.env, check.paths, check.junit
