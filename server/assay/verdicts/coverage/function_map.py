"""Which tests run each function of a project, kept from one run to the next. It blocks.

A function is known by a hash of its text, so it is found again after lines have moved. The map only
chooses what runs first, so an outdated one costs nothing but time.
"""

import hashlib
import json
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from assay.draft.lines import split_lines
from assay.ecosystems.base.coverage import OUTSIDE, Coverage
from assay.system.folders import cache_folder, make_private, workspace_key
from assay.verdicts.namesakes import named_after
from assay.verdicts.runs import Run
from assay.workspace.secrets import Secrets
from assay.workspace.snapshot import Snapshot

_RECENT_SECONDS = 24 * 3600
_MOST_TESTS = 100
"""For one function, of those that are named after its file, and of the others."""

Text = Callable[[str], str | None]
Timed = dict[str, float]
"""Tests, and the seconds that each takes."""


class FunctionMap:
    def __init__(self, root: Path, secrets: Secrets) -> None:
        self._key, self._secrets = workspace_key(root), secrets

    def is_recent(self, check: str) -> bool:
        try:
            return time.time() - self._file(check).stat().st_mtime < _RECENT_SECONDS
        except OSError:
            return False

    def keep(self, run: Run, tree: Snapshot, text: Text) -> None:
        """`text` gives a file as the traced run saw it."""
        check, coverage = run.result.name, run.coverage or Coverage()
        if not (coverage.functions and coverage.has_all_functions):
            return
        self._secrets.learn(tree.files, {})
        every = {t for some in coverage.functions.values() for ts in some.values() for t in ts}
        names = sorted(every - {OUTSIDE})
        said = self._secrets.redact("\n".join(names))
        names = sorted(set(names).intersection(said.split("\n")))
        numbers, files = {name: number for number, name in enumerate(names)}, {}
        for path, functions in coverage.functions.items():
            lines, own = _hashes(text(path)), _named_after(path, set().union(*functions.values()))
            files[path] = [
                [*_identity(lines[first - 1 : last]), [numbers[t] for t in _sample(ts, own)]]
                for (first, last), tests in functions.items()
                if (ts := tests & numbers.keys()) and 0 < first <= min(last, len(lines))
            ]
        tests = [[name, round(coverage.seconds.get(name, 0), 4)] for name in names]
        kept = {"seconds": run.result.seconds, "tests": tests, "files": files}
        with suppress(OSError):
            make_private(self._file(check).parent)
            self._file(check).write_text(json.dumps(kept))

    def tests_of_changed(
        self, check: str, paths: Iterable[str], text: Text
    ) -> tuple[list[Timed], float]:
        """For each function in `paths` that is no longer as it was, the tests that ran it.

        Also returns the seconds that the whole check took.
        """
        found, seconds = [], 0.0
        with suppress(OSError, ValueError, LookupError, TypeError):
            kept = json.loads(self._file(check).read_bytes())
            seconds = float(kept["seconds"])
            for path in paths:
                lines = _hashes(text(path)) if path in kept["files"] else []
                for *identity, tests in kept["files"].get(path, ()):
                    if not _is_in(lines, identity):
                        found.append(dict(kept["tests"][number] for number in tests))
        return found, seconds

    def _file(self, check: str) -> Path:
        digest = hashlib.sha256(ascii(check).encode()).hexdigest()[:16]
        return cache_folder() / "functions" / f"{self._key}-{digest}"


def _hashes(text: str | None) -> list[int]:
    lines = split_lines(text or "")
    return [zlib.crc32(line.rstrip().encode(errors="replace")) for line in lines]


def _identity(lines: Sequence[int]) -> list[int]:
    return [lines[0], len(lines), zlib.crc32(repr(lines).encode())]


def _is_in(lines: list[int], identity: list[int]) -> bool:
    first, length, _ = identity
    starts = (at for at, line in enumerate(lines) if line == first)
    return any(_identity(lines[at : at + length]) == identity for at in starts)


def _named_after(path: str, tests: set[str]) -> set[str]:
    return set(filter(named_after([path]), tests))


def _sample(tests: set[str], own: set[str]) -> list[str]:
    """A file's `own` tests are sampled apart, or a much used function would lose its unit test."""
    parts = sorted(tests & own), sorted(tests - own)
    return [test for part in parts for test in part[:: len(part) // _MOST_TESTS + 1]]
