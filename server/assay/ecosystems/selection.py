"""Narrowing a check to some of its tests."""

import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from assay.config.settings import Check
from assay.ecosystems.base.packaging import is_inside
from assay.ecosystems.base.runner import WantedTests
from assay.ecosystems.commands import CheckCommands, sole_program
from assay.ecosystems.registry import RUNNERS, SUFFIXES
from assay.sandbox.shell import Invocation

Selection = Mapping[str, list[str]]
"""By a runner's name, what it needs in order to run only some tests.

For one package of a workspace, the name is followed by a space, a slash and the package's folder.
"""


def select(check: Check, tests: Sequence[str], root: Path) -> Selection:
    """Empty if `check` can run none of `tests` alone. This reads files.

    A test is an id as Assay reports it, a part of one, or a file or folder. A runner with coarse
    filters runs some others too. The command stays as it is, so it needs no further trust.
    """
    reach = CheckCommands(root, [check])
    names = tuple(test for test in tests if test.strip() and "\0" not in test)
    if check.cwd != "." and not any(".." in word for word in reach.words):
        # The checks of a monorepo's other packages need not start.
        names = tuple(n for n in names if not _is_elsewhere(root, n, check.cwd))
    in_packages = set(reach.steps_in_packages)
    chosen: dict[str, list[str]] = {}
    by_package: dict[str, list[str]] = {}
    needed: list[str] = []
    # No probe reaches an isolated Python.
    for call in () if any(map(_is_isolated_python, reach.calls)) else reach.calls:
        for runner in RUNNERS:
            within_reach = runner.selects_when_wrapped or sole_program(check.run)
            if runner.is_started_by(call) and within_reach and names:
                wanted = WantedTests(root, call, names, SUFFIXES)
                found = runner.select(wanted)
                chosen |= {runner.name: found} if found else {}
                if call in in_packages:
                    found = runner.select(_within(wanted, call.cwd))
                    by_package[f"{runner.name} /{call.cwd}"] = found
                    needed += [call.cwd] if found else []
    if needed and len(reach.branches) == 1 and next(iter(reach.branches)).cwd == ".":
        # The workspace's tool then need not start the other packages' scripts at all.
        chosen["packages"] = list(dict.fromkeys(needed))
    return chosen and chosen | by_package


def _is_elsewhere(root: Path, name: str, folder: str) -> bool:
    """Whether a test's name begins with a path that exists only outside `folder`."""
    path, folder = re.split("::| > ", name.strip())[0], posixpath.normpath(folder)
    here, there = (os.path.exists(start / path) for start in (root / folder, root))  # noqa: PTH110
    path = posixpath.normpath(path)
    return there and not (here or is_inside(path, folder) or is_inside(folder, path))


def _within(wanted: WantedTests, folder: str) -> WantedTests:
    """Those of the wanted tests that may be in a package."""

    def may_be_there(name: str) -> bool:
        paths = (path for path, _ in wanted._replace(names=(name,)).tests(".*"))
        return any(not p or is_inside(p, folder) or is_inside(folder, p) for p in paths)

    return wanted._replace(names=tuple(filter(may_be_there, wanted.names)))


def _is_isolated_python(call: Invocation) -> bool:
    return call.program.startswith("py") and call.words[1:2] in (("-I",), ("-E",), ("-Im",))
