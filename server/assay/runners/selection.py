"""Narrowing a check to some of its tests."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from assay.config.settings import Check
from assay.runners.adapter import WantedTests
from assay.runners.adapters import RUNNERS
from assay.runners.reach import CheckCommands, sole_program
from assay.sandbox.shell import Invocation

SELECTION = "ASSAY_TESTS"
"""Carries the choice in a check's `env` as far as its `Reader`. No command sees it."""


def narrowed(check: Check, tests: Sequence[str], root: Path) -> Check | None:
    """A check that runs only `tests`, or None if `check` cannot be narrowed to any of them.

    A test is an id as Assay reports it, a part of one, or a file or folder. A runner with coarse
    filters runs some others too. The command stays as it is, so the trust given to `check` covers
    the result. Its run is never a verdict. This reads files.
    """
    reach = CheckCommands(root, [check])
    names = tuple(test for test in tests if test.strip() and "\0" not in test)
    chosen: dict[str, list[str]] = {}
    # No probe reaches an isolated Python.
    for call in () if any(map(_is_isolated_python, reach.calls)) else reach.calls:
        for runner in RUNNERS:
            within_reach = runner.selects_when_wrapped or sole_program(check.run)
            if runner.is_started_by(call) and within_reach:
                found = runner.select(WantedTests(root, call, names))
                chosen |= {runner.name: found} if found else {}
    return replace(check, env={**check.env, SELECTION: json.dumps(chosen)}) if chosen else None


def _is_isolated_python(call: Invocation) -> bool:
    return call.program.startswith("py") and call.words[1:2] in (("-I",), ("-E",), ("-Im",))
