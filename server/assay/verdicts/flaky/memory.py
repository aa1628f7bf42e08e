"""The tests of a workspace that have been seen to be flaky. It blocks, briefly.

Each is an empty file, named by a hash because a test's id can hold a secret. Its time is when the
test last both failed and passed.
"""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from assay.core.ids import TestId
from assay.system.folders import cache_folder, make_private, workspace_key

DAYS = 30


class FlakyMemory:
    def __init__(self, root: Path) -> None:
        self._key = workspace_key(root)

    def among(self, tests: Iterable[TestId]) -> frozenset[TestId]:
        return frozenset(filter(self._has, tests))

    def add(self, tests: Iterable[TestId]) -> None:
        for file in map(self._file, tests):
            with suppress(OSError):
                make_private(file.parent)
                file.touch()

    def _has(self, test: TestId) -> bool:
        try:
            return time.time() - self._file(test).stat().st_mtime < DAYS * 24 * 3600
        except OSError:
            return False

    def _file(self, test: TestId) -> Path:
        digest = hashlib.sha256(ascii(test.text).encode()).hexdigest()[:24]
        return cache_folder() / "flaky" / f"{self._key}-{digest}"
