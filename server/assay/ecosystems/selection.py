"""Narrowing a check to some of its tests."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from assay.config.settings import Check
from assay.ecosystems.base.runner import WantedTests
from assay.ecosystems.commands import CheckCommands, sole_program
from assay.ecosystems.registry import RUNNERS, SUFFIXES
from assay.sandbox.shell import Invocation

Selection = Mapping[str, list[str]]
"""By a runner's name, what it needs in order to run only some tests."""


def select(check: Check, tests: Sequence[str], root: Path) -> Selection:
    """Empty if `check` can run none of `tests` alone. This reads files.

    A test is an id as Assay reports it, a part of one, or a file or folder. A runner with coarse
    filters runs some others too. The command stays as it is, so it needs no further trust.
    """
    reach = CheckCommands(root, [check])
    names = tuple(test for test in tests if test.strip() and "\0" not in test)
    chosen: dict[str, list[str]] = {}
    # No probe reaches an isolated Python.
    for call in () if any(map(_is_isolated_python, reach.calls)) else reach.calls:
        for runner in RUNNERS:
            within_reach = runner.selects_when_wrapped or sole_program(check.run)
            if runner.is_started_by(call) and within_reach:
                found = runner.select(WantedTests(root, call, names, SUFFIXES))
                chosen |= {runner.name: found} if found else {}
    return chosen


def _is_isolated_python(call: Invocation) -> bool:
    return call.program.startswith("py") and call.words[1:2] in (("-I",), ("-E",), ("-Im",))
