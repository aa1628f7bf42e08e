"""From a check to the command that runs it, and from that run to its results."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from assay.config.settings import Check, spell
from assay.runners.adapter import Launch
from assay.runners.adapters import RUNNERS
from assay.runners.junit import read_junit
from assay.runners.merging import merge
from assay.runners.output import read_output
from assay.runners.project_paths import Places
from assay.runners.reach import sole_program
from assay.runners.reports import read_reports
from assay.runners.results import Results, TestStatus
from assay.runners.selection import SELECTION
from assay.runners.tally import Tally
from assay.runners.transcript import LINE_CHARACTERS, Transcript
from assay.sandbox.command import Command, Execution

_PYTHON_RUNNERS = ("pytest", "unittest")
_GO_UNLISTED = re.compile(r"GOFLAGS=|[ .-](?:v=|list\b|json\b)")
_NO_SUMMARY = re.compile(
    r" (?:-qq|-q -q|--co\b|--collect-?only|--version|--help|-h\b|-V\b|-p no:terminal)"
)


class Reader:
    """Reads one run of one check. Making one and `read` block; `command` does not."""

    def __init__(self, check: Check, root: Path, scratch: Path) -> None:
        self._check = check
        self._root = root
        self._scratch = scratch
        call = sole_program(check.run)
        alone = [each for each in RUNNERS if each.exclusive and call and each.is_started_by(call)]
        self._runner = alone[0].name if alone else None
        selection = check.env.get(SELECTION, "{}")
        self._launch = Launch(check, scratch, check.run, bool(alone), json.loads(selection))
        (scratch / "selection.json").write_text(selection)
        (scratch / "reports").mkdir()
        for runner in alone or RUNNERS:
            runner.attach(self._launch)
        self._transcript = Transcript(scratch / "transcript")

    @property
    def is_test_runner(self) -> bool:
        """Whether the command plainly is one, and nothing else."""
        return self._runner is not None

    def command(self) -> Command:
        check = self._check
        return Command(
            run=self._launch.run,
            timeout=check.timeout,
            cwd=check.cwd,
            env={name: value for name, value in check.env.items() if name != SELECTION},
            env_additions=self._launch.env_additions,
            network=check.network,
            scratch=self._scratch,
            collect=check.junit,
            on_line=self._transcript.add,
        )

    def read(self, execution: Execution) -> Results:
        tally = Tally(Places.of(self._root, execution.folder, self._check.cwd))
        runner = self._runner
        read_reports(self._scratch / "reports", tally)
        if runner not in tally.reported:
            self._read_printed(execution, tally)
        if any(each.skips_the_rest and each.name in self._launch.selection for each in RUNNERS):
            ran = {n: s for n, s in tally.tests.items() if s != TestStatus.SKIPPED}
            tally.tests = dict(ran) if ran else tally.tests
        if not self._check.junit:
            return tally.results()
        junit = Tally(tally.places)
        junit.unfinished = not execution.collected
        for name, report in sorted(execution.collected.items()):
            read_junit(name, report, junit)
        return merge(tally.results(), junit.results(), probed=bool(tally.reported))

    def _read_printed(self, execution: Execution, tally: Tally) -> None:
        runner, command = self._runner, spell(self._check.run)
        tally.verbose_go = "go test" in command and not _GO_UNLISTED.search(command)
        output: Iterable[str] = self._transcript or (
            line[:LINE_CHARACTERS] for line in execution.output.split("\n")
        )
        read_output(output, tally, runner, failed=execution.exit_code != 0)
        tally.unfinished |= self._transcript.cut and bool(tally.tests or tally.failures)
        tally.unfinished |= tally.dots_stopped and execution.exit_code == 0
        # A runner that no probe reached can be ended before it prints its first line.
        if runner in _PYTHON_RUNNERS and execution.exit_code == 0 and runner not in tally.closed:
            tally.unfinished |= not (_NO_SUMMARY.search(command) or "[100%]" in execution.output)
