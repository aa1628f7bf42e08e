"""Narrowing a check to some of its tests."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from assay.config.settings import Check
from assay.runners.manifests import file_text
from assay.runners.reach import Reach

SELECTION = "ASSAY_TESTS"
"""Carries the names in a check's `env` as far as its `Reader`, which hands them to the runner."""


def narrowed(check: Check, tests: Sequence[str], root: Path) -> Check | None:
    """A check that runs only `tests`, or None if `check` cannot be narrowed. This reads files.

    A test is an id as Assay reports it, or a file or folder relative to `root`. The command stays
    as it is, so the trust given to `check` covers the result. Its run is never a verdict.
    """
    words = Reach(root, [check], lambda path: file_text(root / path)).words
    if not tests or "pytest" not in words or "-I" in words:
        return None
    return replace(check, env={**check.env, SELECTION: json.dumps(list(tests))})
