"""What Assay needs to know about one test runner.

Beyond naming the tests, all is optional. For a failure's message and line, give the `Style` its
`failure`, `ends` and `cause`, as nextest.py does. cargo.py reads a report that no `Style` fits,
go.py has `detect` and `attach`, and mocha.py has `select`. Code that runs inside the runner goes
in probes/. An id holds no line number, and an expected failure or a todo counts as skipped.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from assay.config.settings import Check, CommandLine
from assay.runners.printed.lines import Lines
from assay.runners.tally import Tally
from assay.sandbox.files import file_text
from assay.sandbox.shell import Invocation


@dataclass
class RunnerLaunch:
    """How a check is about to run. Adapters change it so that their runner names its tests."""

    check: Check
    scratch: Path
    run: CommandLine
    alone: bool
    """Whether the command is this runner and nothing else."""
    selection: Mapping[str, list[str]]
    """What each runner's `select` gave, if the check is narrowed."""
    env_additions: dict[str, str] = field(default_factory=dict)


class WantedTests(NamedTuple):
    """The tests that someone asked for, and the files that their names point to."""

    root: Path
    call: Invocation
    """What starts the runner."""
    names: tuple[str, ...]

    def tests(self, files: str) -> Iterator[tuple[str, str]]:
        """For each name, the file or folder that it starts with, from the root, and the rest.

        Either may be empty. A name is left out if its file does not end as the pattern `files`.
        """
        for name in self.names:
            head, rest = [*re.split("::| > ", name.strip(), maxsplit=1), ""][:2]
            path = self._path(head)
            if path is None:
                yield "", name.strip()
            elif os.path.isdir(self.root / path) or re.search(rf"\.(?:{files})$", path):  # noqa: PTH112
                yield path, rest

    def from_cwd(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", posixpath.normpath(f"/{self.call.cwd}"))

    def declared(self, path: str, glob: str, pattern: str) -> Iterable[str]:
        """What `pattern` finds in a file, or in those files of a folder that `glob` matches."""
        files = (self.root / path, *(self.root / path).rglob(glob))
        return (name for file in files for name in re.findall(pattern, file_text(file)))

    def _path(self, text: str) -> str | None:
        text = text.replace("\\", "/").removeprefix(f"{self.root.as_posix()}/")
        paths = [posixpath.normpath(posixpath.join(base, text)) for base in (".", self.call.cwd)]
        inside = [path for path in paths if text and not re.match(r"/|\.\.(/|$)|\w:", path)]
        # A file that only the draft has is known by its ending alone.
        new = inside[:1] if re.search(r"\.(py|[cm]?[jt]sx?|go|rs)$", text) else []
        return next(iter([p for p in inside if os.path.exists(self.root / p)] or new), None)  # noqa: PTH110


@dataclass(frozen=True)
class Runner:
    """All that Assay knows of one test runner."""

    name: str
    starts: str
    """Matches a command that starts it, once `uv run`, `python -m` and their like are taken off."""
    printed: Mapping[str, Callable[[Lines, Tally], None]]
    """By the pattern of a report's first line, what reads the report from that line on."""
    detect: Callable[[Path], Check | None] = lambda root: None
    """The check for a project with no settings. It runs no command."""
    attach: Callable[[RunnerLaunch], None] = lambda launch: None
    select: Callable[[WantedTests], list[str]] = lambda wanted: []
    """What its probe or `attach` needs to run only those tests. Nothing, if it cannot."""
    selects_when_wrapped: bool = True
    skips_the_rest: bool = False
    """Whether it reports the tests that a selection leaves out as skipped."""
    exclusive: bool = False
    """When it is the whole command, what looks like another runner's report is a test's output."""
    may_say_nothing: str = ""
    """Matches the commands under which it prints no summary. When it is the whole of any other
    command, a pass with no summary is unfinished. By default that is never asked."""

    def is_started_by(self, call: Invocation) -> bool:
        line = " ".join([call.program, *call.words[1:]])
        return re.match(rf"(?:{self.starts})(?: |$)", line) is not None
