"""Slow checks' baselines, kept on disk for another process's task. Everything here blocks.

It is a cache, so whatever is in doubt or cannot be read is simply run again.
"""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from assay.config.settings import Check
from assay.sandbox.environment import environment, installed
from assay.system.folders import cache_folder, make_private, workspace_key
from assay.verdicts.comparison import is_blind
from assay.verdicts.likeliest import SLOW_SECONDS
from assay.verdicts.scheduler import INHERITED_SECONDS, Run
from assay.verdicts.verdict import CheckResult
from assay.version import __version__
from assay.workspace.listing import walk
from assay.workspace.secrets import Secrets
from assay.workspace.snapshot import Snapshot

_MOST_ENTRIES = 200_000
_CLOCK_TICK = 0.02
"""A file's time may lag the clock by this many seconds."""


class _Record(NamedTuple):
    began: float
    result: CheckResult
    method: str | None
    unnamed_passes: int
    complaints: tuple[str, ...]
    is_test_runner: bool


def find(check: Check, base: Snapshot, method: str) -> tuple[Run, float] | None:
    """A run that is still true of `base`, and its age in seconds."""
    if not any(_files_of(base.root)):
        return None
    try:
        stored = json.loads(_file(check, base, method).read_bytes())
        fields = TypeAdapter(_Record).validate_python(stored)._asdict()
        age = time.time() - (began := fields.pop("began"))
        if 0 <= age < INHERITED_SECONDS and _is_untouched(check, base.root, began - _CLOCK_TICK):
            return Run(**fields), age
    except (OSError, ValueError):
        pass
    return None


def keep(check: Check, base: Snapshot, run: Run, began: float, secrets: Secrets) -> None:
    """A run that broke off or could reach a service says more of the machine than of the files."""
    result = run.result
    if result.seconds < SLOW_SECONDS or run.doubt or run.warning or is_blind(run):
        return
    if check.network or check.writable or check.readable or result.denial:
        return
    secrets.learn(base.files, {})
    said = (text for each in result.failures for text in (each.id, each.message, each.detail))
    text = "\n".join([result.output, *result.tests, *run.complaints, *said])
    if not run.method or secrets.redact(text) != text:
        return
    record = _Record(
        began, result, run.method, run.unnamed_passes, run.complaints, run.is_test_runner
    )
    with suppress(OSError):
        for old in make_private(_folder()).iterdir():
            if time.time() - old.stat().st_mtime > INHERITED_SECONDS:
                old.unlink()
        _file(check, base, run.method).write_text(json.dumps(record, default=asdict))


def forget(root: Path) -> None:
    for file in _files_of(root):
        with suppress(OSError):
            file.unlink()


def _is_untouched(check: Check, root: Path, since: float) -> bool:
    """The fingerprint leaves out packages, and what git ignores, such as `.env`."""
    entries = [entry for _, entry in islice(walk(root), _MOST_ENTRIES)]
    folders = [root, *(folder for folder, _ in installed(root, [check]))]
    times = chain(map(Path.stat, folders), (each.stat(follow_symlinks=False) for each in entries))
    return len(entries) < _MOST_ENTRIES and all(max(t.st_mtime, t.st_ctime) < since for t in times)


def _file(check: Check, base: Snapshot, method: str) -> Path:
    root = base.root
    variables = sorted(environment(root, root / check.cwd).items())
    key = ascii((__version__, base.fingerprint, check, method, variables))
    return _folder() / f"{workspace_key(root)}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"


def _files_of(root: Path) -> Iterator[Path]:
    return _folder().glob(f"{workspace_key(root)}-*")


def _folder() -> Path:
    return cache_folder() / "baselines"
