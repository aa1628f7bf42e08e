"""What Assay needs to know about one test runner."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from assay.config.settings import Check, CommandLine
from assay.runners.printed.lines import Lines
from assay.runners.tally import Tally
from assay.runners.wanted import Wanted
from assay.sandbox.shell import Invocation


@dataclass
class Launch:
    """How a check is about to run. Adapters change it so that their runner names its tests."""

    check: Check
    scratch: Path
    run: CommandLine
    alone: bool
    """Whether the command is this runner and nothing else."""
    selection: Mapping[str, list[str]]
    """What each runner's `select` gave, if the check is narrowed."""
    env_additions: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Runner:
    name: str
    starts: str
    """Matches a command that starts it, once `uv run`, `python -m` and their like are taken off."""
    printed: Mapping[str, Callable[[Lines, Tally], None]]
    """By the pattern of a report's first line, what reads the report from that line on."""
    detect: Callable[[Path], Check | None] = lambda root: None
    """The check for a project with no settings. It runs no command."""
    attach: Callable[[Launch], None] = lambda launch: None
    select: Callable[[Invocation, Wanted], list[str]] = lambda call, wanted: []
    """What its probe or `attach` needs to run only those tests. Nothing, if it cannot."""
    selects_when_wrapped: bool = True
    skips_the_rest: bool = False
    """Whether it reports the tests that a selection leaves out as skipped."""
    exclusive: bool = False
    """When it is the whole command, what looks like another runner's report is a test's output."""

    def is_started_by(self, call: Invocation) -> bool:
        line = " ".join([call.program, *call.words[1:]])
        return re.match(rf"(?:{self.starts})(?: |$)", line) is not None
