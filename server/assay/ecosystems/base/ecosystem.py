"""What Assay knows of one language: its runners, its linters, and how to recognise its tests.

Every field but the name is optional. Globs are separated by spaces, match a name at any depth, and
end in `/` for a folder. Patterns are regular expressions, and are tried on files of any language.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from assay.config.settings import Check
from assay.draft.lines import Lines
from assay.ecosystems.base.packaging import Packaging
from assay.ecosystems.base.project_paths import NOWHERE, Cause, Places
from assay.ecosystems.base.runner import Runner

FindLines = Callable[[Lines], set[int]]
"""Finds some of a file's lines, which count from 0."""
AreExamplesRun = Callable[[Iterable[str], Callable[[str], str | None]], bool]
"""It is given the words of the checks' commands, and a way to read the project's files."""
ReadSettings = Callable[[str, Collection[str]], object]
"""From a file's text, and the package scripts that the checks run, to the settings in it that
affect a check. Two results differ if the settings do. It may raise ValueError."""


def _none(_: Lines) -> set[int]:
    return set()


class Linter(NamedTuple):
    """A linter, formatter or type checker that `assay init` offers if the project uses it."""

    name: str
    run: str
    fix: str | None
    install: str
    """What to do if it is missing."""
    files: str = ""
    """Globs, one of which shows that the project uses it."""
    words: str = "(?!)"
    """A pattern that also shows its use, if found in shared configuration or scripts."""
    program: str = ""
    """By default, the first word of `run`."""


class Offer(NamedTuple):
    """A linter as a check that the user may add."""

    check: Check
    lacks: str | None = None
    """What to install before it can run."""
    run_by: str | None = None
    """The check that runs it already."""


class Shortcut(NamedTuple):
    """How a tool shows that it left tests out, or replayed their result, where no probe reached."""

    command: str
    output: str
    account: str
    """What it did and the remedy, to follow the command's name."""
    after_failure: bool = False
    """It left them out because others failed, so it matters only if those failures are old."""


@dataclass(frozen=True)
class Guard:
    """How a change could weaken the checks. Assay runs them again without the hunks that do this.

    A test that is removed or skipped needs no entry here. It is noticed because its runner named it
    on the baseline, and no longer does.
    """

    test_files: str = ""
    """Globs of tests and their data. Names such as `tests/`, `test_*.*` and `*.spec.*` are known
    already. A weakened assertion in a file that no glob matches goes unnoticed."""
    configuration: str = ""
    """Globs of files that decide which tests run, and how."""
    configures: Mapping[str, str] = field(default_factory=dict)
    """By a program, globs of further files that are configuration if a check runs that program."""
    sections: Mapping[str, ReadSettings] = field(default_factory=dict)
    """By name, the files of which only a part is such configuration."""
    shadows: str = ""
    """Matches the path of a new file that would be loaded in the place of a runner."""
    inline_tests: FindLines = _none
    """The tests inside a source file."""
    examples: FindLines = _none
    """The examples in its documentation that the usual runner runs as tests."""
    examples_anywhere: tuple[FindLines, AreExamplesRun] | None = None
    """Examples that can stand in any kind of file, and are tests only if the checks ask for it."""
    test_modules: FindLines | None = None
    """Those of its inline tests that could be moved whole onto another version of the file."""
    tests_begin: str = ""
    """The text after which the rest of a source file is usually tests."""
    declares_test: str = ""
    """Finds a test's name, as its only group that matches."""
    imports_framework: str = ""
    """Shows that a file is there for the tests."""
    calls_runner: str = ""
    """Source code that could skip a test."""
    skip_condition: str = ""
    """Finds the condition under which a test is skipped, as its only group."""
    framework: str = ""
    """An expression that is the test framework, which source code has no reason to assign to."""
    framework_names: tuple[str, ...] = ()
    """Each finds names that a file imports from the framework. It starts with a plain word, which
    makes the search of a long file quick."""
    disarms: str = ""
    """A line of source code that turns off assertions, or a linter for the whole file."""
    detects_tests: str = ""
    """Source code that finds out whether it is under test, and so may behave only then."""
    silences: str = ""
    """A comment that silences one finding."""


@dataclass(frozen=True)
class Ecosystem:
    name: str
    suffixes: tuple[str, ...] = ()
    """The suffixes of its source files, including the dot."""
    runners: tuple[Runner, ...] = ()
    guard: Guard = Guard()
    stops_early: Mapping[str, str] = field(default_factory=dict)
    """By the pattern of a command that stops at its first failure, how to make it go on. This is
    for where no runner's `attach` can do that."""
    shortcuts: tuple[Shortcut, ...] = ()
    packaging: Packaging | None = None
    """Without it, only the plain subfolders of a project are searched for its checks."""
    build: Callable[[Path], str | None] = lambda _: None
    """The command that compiles the native extension of the package in a folder, if it has one."""
    index_names: tuple[str, ...] = ()
    """The stems of files that are imported by their folder's name."""
    shares_packages: bool = False
    """The files of a folder use each other's names without importing them."""
    cause: Callable[[str, Places], Cause] = lambda *_: ("", NOWHERE)
    """Reads one of its tracebacks, as found in a JUnit report."""
    linters: tuple[Linter, ...] = ()
    linter_files: str = ""
    """The files in the root in which a linter's `words` are looked for."""
    fit_linter: Callable[[Path, Offer], Offer] = lambda _, offer: offer
    """Adapts one of its linters' commands to the project in that folder."""
    linter_scripts: Callable[[Path], Iterator[Offer]] = lambda _: iter(())
    """The project's own scripts that run linters."""
    order: int = 100
    """The checks of a lower number are listed first."""


def picked(table: object, paths: Iterable[str]) -> dict[str, Any]:
    """The values that a table of settings has at these dotted paths."""
    found = {}
    for path in paths:
        value = table
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            found[path] = value
    return found
