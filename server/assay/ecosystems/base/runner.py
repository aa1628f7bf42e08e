"""What Assay needs to know about one test runner.

Beyond naming the tests, all is optional. To find a failure's message and line, give the `Style` its
`failure`, `ends` and `cause`, as rust/nextest.py does. rust/cargo.py reads a report that no `Style`
fits, go/go_test.py has `detect` and `attach`, and javascript/mocha.py has `select`. An id holds no
line number, and an expected failure or a todo counts as skipped.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from assay.config.settings import Check, CommandLine
from assay.core.ids import TestId, parse_id
from assay.ecosystems.base.coverage import Coverage
from assay.ecosystems.base.lines import Lines
from assay.ecosystems.base.project_paths import Places
from assay.ecosystems.base.tally import Tally
from assay.sandbox.files import file_text
from assay.sandbox.shell import Invocation
from assay.workspace.listing import list_files
from assay.workspace.snapshot import Snapshot


@dataclass
class RunnerLaunch:
    """How a check is about to run. Adapters change it so that their runner names its tests."""

    check: Check
    root: Path
    calls: Sequence[Invocation]
    """The programs that the command is known to reach."""
    scratch: Path
    run: CommandLine
    alone: bool
    """Whether the command is this runner and nothing else."""
    selection: Mapping[str, list[str]]
    """What each runner's `select` gave, if the check is narrowed."""
    traced: Sequence[str] | None = None
    """In a traced run, the files whose lines are wanted. No verdict rests on such a run."""
    draft: Snapshot | None = None
    """What the check runs on, if that is not just the files in `root`."""
    added_files: dict[str, bytes] = field(default_factory=dict)
    """Files that only this run sees, by their paths from the root."""
    env_additions: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    """Set on top of the check's own."""
    collects: str | None = None
    """A glob of the reports that a runner writes into the project."""
    collects_for: str | None = None
    """The runner whose `read_collected` is given those that this run wrote."""

    def may_start(self, programs: str, *files: str) -> bool:
        """Whether one of these programs is reached, or could be behind a wrapper that is not read.

        That is assumed where the command runs beside one of `files`.
        """
        folders = {self.check.cwd, *(call.cwd for call in self.calls)}
        return any(re.fullmatch(programs, call.program) for call in self.calls) or any(
            os.path.exists(self.root / folder / name)  # noqa: PTH110
            for folder in folders
            for name in files
        )

    def draft_files(self) -> list[str]:
        changes = self.draft.changes if self.draft else {}
        listed = self.draft.files if self.draft else list_files(self.root)
        return [*(p for p in listed if p not in changes), *(p for p in changes if changes[p])]

    def draft_text(self, path: str) -> str:
        """Empty if the draft has no such file."""
        if not self.draft or path not in self.draft.changes:
            return file_text(self.root / path)
        content = self.draft.changes[path]
        return content.data.decode("utf-8-sig", "replace").replace("\r\n", "\n") if content else ""

    def variable(self, name: str) -> str:
        """Its value before any adapter has changed it."""
        return self.check.env.get(name, os.environ.get(name, ""))

    def remove_option(self, pattern: str) -> None:
        """`pattern` matches the option with the space before it. Quoted text is left alone."""
        if isinstance(self.run, str):
            self.run = re.sub(rf"""('[^']*'|"[^"]*")|{pattern}""", lambda m: m[1] or "", self.run)
        else:
            self.run = tuple(word for word in self.run if not re.fullmatch(pattern, f" {word}"))

    def add_option(self, option: str, *, after: str) -> None:
        """Put `option` behind the first word of the command that is `after`."""
        if isinstance(self.run, str):
            self.run = re.sub(rf"(?<= ){after}(?=\s|$)", f"{after} {option}", self.run, count=1)
        else:
            at = self.run.index(after) + 1
            self.run = (*self.run[:at], option, *self.run[at:])


class WantedTests(NamedTuple):
    """The tests that someone asked for, and the files that their names point to."""

    root: Path
    call: Invocation
    """What starts the runner."""
    names: tuple[str, ...]
    suffixes: tuple[str, ...]
    """Those of source files in any language."""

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
        new = inside[:1] if text.endswith(self.suffixes) else []
        return next(iter([p for p in inside if os.path.exists(self.root / p)] or new), None)  # noqa: PTH110


@dataclass(frozen=True)
class Runner:
    """All that Assay knows of one test runner."""

    name: str
    starts: str
    """Matches a command that starts it, once `uv run`, `python -m` and their like are taken off."""
    printed: Mapping[str, Callable[[Lines, Tally], None]]
    """By the pattern of a report's first line, what reads the report from that line on."""
    parse_id: Callable[[str], TestId] = parse_id
    """Reads the ids that it gives its tests."""
    failed_to_load: str = "(?!)"
    """Matches near the start of a failure's account if that is of a file which did not load."""
    read_report: Callable[[Path, Tally], bool] | None = None
    """Reads a file that its probe wrote, and says whether the run got to its end. The file is in
    the launch's `scratch/reports`, and its name begins with the runner's and a dash."""
    read_collected: Callable[[Mapping[str, bytes], Tally], None] | None = None
    """Reads the files that its `attach` asked for in `collects`, by their paths from the root."""
    read_coverage: Callable[[Path, Places, Coverage], None] | None = None
    """After a traced run, reads its own files in the launch's `scratch/coverage`, if it has any.
    Runners that share this function have it called once."""
    in_makefile: str = ""
    """Matches a Makefile's recipe that runs the same tests as its detected check. By default that
    is a recipe that has the check's name."""
    takes_test_files: bool = False
    """Whether the files that its command names are tests, whatever they are called."""
    detect: Callable[[Path], Check | None] = lambda root: None
    """The check for a project with no settings. It runs no command."""
    attach: Callable[[RunnerLaunch], None] = lambda launch: None
    select: Callable[[WantedTests], list[str]] = lambda wanted: []
    """What its probe or `attach` needs to run only those tests. Nothing, if it cannot."""
    selects_when_wrapped: bool = True
    skips_the_rest: bool = False
    """Whether it reports the tests that a selection leaves out as skipped."""
    indexes_sources: bool = False
    """Whether it opens every source file once as it starts, even one that no test uses."""
    exclusive: bool = False
    """When it is the whole command, what looks like another runner's report is a test's output."""
    may_say_nothing: str = ""
    """Matches the commands under which it prints no summary. When it is the whole of any other
    command, a pass with no summary is unfinished. By default that is never asked."""

    def is_started_by(self, call: Invocation) -> bool:
        return re.match(rf"(?:{self.starts})(?: |$)", call.line) is not None

    @contextmanager
    def reading(self, tally: Tally) -> Iterator[None]:
        """Within this context, `tally` parses test ids in this runner's format."""
        before = tally.parse_id, tally.failed_to_load
        tally.parse_id, tally.failed_to_load = self.parse_id, self.failed_to_load
        try:
            yield
        finally:
            tally.parse_id, tally.failed_to_load = before
