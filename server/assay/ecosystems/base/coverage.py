"""Which tests ran which lines, as one traced run saw it.

A run is traced when its `RunnerLaunch` has `traced`. The same list is then in the file
`traced.json` of the scratch folder, where probes can read it, and they write to its `coverage`
folder. A line that is wrongly said to be unrun is a false alarm, so a tracer that may have missed
something says so. Leaving out a test that ran a line only costs time.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

OUTSIDE = ""
"""Stands for a test's name where code ran at import, or nobody knows for which test it ran."""
EVERY_FUNCTION = "ASSAY_TRACE_EVERY_FUNCTION"
"""Unless this variable is set, a tracer may leave out other files' functions to save time."""


@dataclass
class Coverage:
    """Paths are relative to the root, and lines count from 1.

    A test is named in any way that its runner's `select` takes: by its id, its file or its folder.
    """

    lines: defaultdict[str, defaultdict[int, set[str]]] = field(
        default_factory=partial(defaultdict, partial(defaultdict, set))
    )
    """For the changed files that were loaded, each line of code and the tests that ran it."""
    functions: defaultdict[str, defaultdict[tuple[int, int], set[str]]] = field(
        default_factory=partial(defaultdict, partial(defaultdict, set))
    )
    """For any file of the project, a function's first and last line and the tests that ran it."""
    has_all_functions: bool = True
    """False if only those near the changed files were traced, to save time."""
    seconds: dict[str, float] = field(default_factory=dict)
    """What each test took, in the order in which each process ran them."""
    builds_each_package: bool = False
    """Whether a run's start-up is mostly a build for each package whose tests it runs."""
    suffixes: set[str] = field(default_factory=set)
    """The endings of the files that would have been seen, had a test loaded them."""
    unsure: dict[str, set[str]] = field(default_factory=dict)
    """The changed files that may also have run unseen, and the tests in which they may have."""

    def doubt(self, paths: Iterable[str], test: str = OUTSIDE) -> None:
        for path in paths:
            self.unsure.setdefault(path, set()).add(test)

    def add_lines(self, path: str, lines: Iterable[int], tests: Iterable[str] = ()) -> None:
        """With no `tests`, this only says that the lines hold code."""
        names = tuple(tests)
        for line in lines:
            self.lines[path][line].update(names)

    def add_function(self, path: str, first: int, last: int, tests: Iterable[str]) -> None:
        self.functions[path][first, last].update(tests)
