"""A cache of whole check runs, for use as a later task's baseline. Everything here blocks.

Whatever is in doubt or cannot be read is simply run again. A cached run is never a verdict, and
never excuses a failure.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from assay.config.settings import Check
from assay.core.ids import TestId
from assay.ecosystems.base.results import TestStatus
from assay.sandbox.environment import environment, installed
from assay.system.folders import cache_folder, make_private, workspace_key
from assay.verdicts import runs
from assay.verdicts.comparison import may_have_missed_tests
from assay.verdicts.runs import Run
from assay.verdicts.verdict import CheckResult
from assay.version import __version__
from assay.workspace.listing import walk
from assay.workspace.secrets import Secrets
from assay.workspace.snapshot import Snapshot

LIFETIME_SECONDS = 1800
_MAX_IN_MEMORY = 16
_MAX_ENTRIES = 200_000
_CLOCK_TICK = 0.02
"""A file's time may lag the clock by this many seconds."""


class _Record(NamedTuple):
    began: float
    result: CheckResult
    """Without its tests, whose ids cannot be the keys of a JSON object."""
    tests: list[tuple[TestId, TestStatus]]
    method: str | None
    unnamed_passes: int
    complaints: tuple[str, ...]
    is_test_runner: bool


class BaselineCache:
    """The cached runs of one workspace.

    Runs of slow checks are also written to disk, for other processes.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._recent: dict[Path, Run] = {}

    def find(self, check: Check, tree: Snapshot, method: str) -> Run | None:
        """A cached run that is still valid for `tree`, if there is one."""
        if not (self._recent or any(self._files())):
            return None
        file = self._file(check, tree, method)
        with suppress(OSError, ValueError):
            if not (run := self._recent.get(file)):
                stored = TypeAdapter(_Record).validate_python(json.loads(file.read_bytes()))
                fields = stored._asdict()
                fields["result"] = replace(stored.result, tests=dict(fields.pop("tests")))
                run = Run(**fields)
            is_recent = 0 <= time.time() - run.began < LIFETIME_SECONDS
            if is_recent and _is_untouched(check, tree, run.began - _CLOCK_TICK):
                return run
        return None

    def add(self, check: Check, tree: Snapshot, run: Run, secrets: Secrets | None) -> None:
        """Without `secrets` to look for in its output, a run is kept only in memory."""
        # Such a run may reflect the environment more than the files, so it is not cached.
        if run.doubt or may_have_missed_tests(run) or run.result.denial or not run.method:
            return
        file = self._file(check, tree, run.method)
        self._recent = dict([*self._recent.items(), (file, run)][-_MAX_IN_MEMORY:])
        if secrets and run.result.seconds >= runs.SLOW_SECONDS:
            secrets.learn(tree.files, {})
            _write(file, run, secrets)

    def clear(self) -> None:
        self._recent = {}
        for file in self._files():
            with suppress(OSError):
                file.unlink()

    def _file(self, check: Check, tree: Snapshot, method: str) -> Path:
        variables = sorted(environment(self._root, self._root / check.cwd).items())
        key = ascii((__version__, tree.fingerprint, check, method, variables))
        digest = hashlib.sha256(key.encode()).hexdigest()[:32]
        return _folder() / f"{workspace_key(self._root)}-{digest}"

    def _files(self) -> Iterator[Path]:
        return _folder().glob(f"{workspace_key(self._root)}-*")


def _write(file: Path, run: Run, secrets: Secrets) -> None:
    result = run.result
    said = (text for each in result.failures for text in (each.id, each.message, each.detail))
    text = "\n".join([result.output, *map(str, result.tests), *run.complaints, *said])
    if secrets.redact(text) != text:
        return
    record = _Record(
        run.began,
        replace(result, tests={}),
        list(result.tests.items()),
        run.method,
        run.unnamed_passes,
        run.complaints,
        run.is_test_runner,
    )
    with suppress(OSError):
        for old in make_private(_folder()).iterdir():
            if time.time() - old.stat().st_mtime > LIFETIME_SECONDS:
                old.unlink()
        file.write_text(json.dumps(record, default=asdict))


def _is_untouched(check: Check, tree: Snapshot, since: float) -> bool:
    """Whether nothing that the fingerprint leaves out has changed since that time.

    That means installed packages, and files that git ignores, such as `.env`.
    """

    def is_newer(found: os.stat_result) -> bool:
        return max(found.st_mtime, found.st_ctime) >= since

    entries = list(islice(walk(tree.root), _MAX_ENTRIES))
    newer = {path for path, entry in entries if is_newer(entry.stat(follow_symlinks=False))}
    newer |= {""} if is_newer(tree.root.stat()) else set()
    # Accepting and saving a hunk changes the times of its file and folders, and nothing else.
    saved = newer.intersection(tree.files)
    folders = {path[:at] for path in saved for at, c in enumerate(path) if c == "/"}
    newer -= saved | folders | ({""} if saved else set())
    packages = (folder.stat() for folder, _ in installed(tree.root, [check]))
    return len(entries) < _MAX_ENTRIES and not newer and not any(map(is_newer, packages))


def _folder() -> Path:
    return cache_folder() / "baselines"
