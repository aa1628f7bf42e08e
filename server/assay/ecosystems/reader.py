"""From a check to the command that runs it, and from that run to its results."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from assay.config.settings import Check, format_command
from assay.core.ids import TestId
from assay.ecosystems.base.coverage import Coverage
from assay.ecosystems.base.project_paths import Places
from assay.ecosystems.base.results import Results, TestStatus
from assay.ecosystems.base.runner import RunnerLaunch
from assay.ecosystems.base.tally import Tally
from assay.ecosystems.commands import CheckCommands, sole_program
from assay.ecosystems.coverage_reports.written import WrittenReports
from assay.ecosystems.output import OutputLog, read_output
from assay.ecosystems.registry import RUNNERS
from assay.ecosystems.selection import Selection
from assay.ecosystems.steps import left_out, left_unrun
from assay.sandbox.command import Command
from assay.sandbox.policy.policy import Policy
from assay.sandbox.result import Execution
from assay.workspace.snapshot import Content, Snapshot

_DAMAGED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OSError)


class ResultReader:
    """Reads one run of one check. Making one and `read` block; `command` does not."""

    def __init__(
        self,
        check: Check,
        root: Path,
        scratch: Path,
        only: Selection,
        traced: Sequence[str] | None = None,
        draft: Snapshot | None = None,
    ) -> None:
        self._check = check
        self._root = root
        self._scratch = scratch
        call = sole_program(check.run)
        alone = [each for each in RUNNERS if each.exclusive and call and each.is_started_by(call)]
        self._runner = alone[0] if alone else None
        calls = CheckCommands(root, [check]).calls
        self._launch = RunnerLaunch(
            check, root, calls, scratch, check.run, bool(alone), only, traced, draft
        )
        (scratch / "selection.json").write_text(json.dumps(only))
        (scratch / "reports").mkdir()
        if traced is not None:
            (scratch / "traced.json").write_text(json.dumps(list(traced)))
            (scratch / "coverage").mkdir()
        for runner in alone or RUNNERS:
            runner.attach(self._launch)
        self._commands = CheckCommands(root, [replace(check, run=self._launch.run)])
        if self._commands.branches:
            order = "any order" if self._commands.packages_only_test else "in order"
            (scratch / "fans-out").write_text(order)
        # A run of some tests says nothing of what the others cover.
        is_whole = traced is None and not only
        self._written = WrittenReports(check, calls, draft) if draft and is_whole else None
        self._transcript = OutputLog(scratch / "transcript")
        self.is_test_runner = bool(alone)
        """Whether the command plainly is one, and nothing else."""

    def command(self) -> Command:
        check = self._check
        return Command(
            run=self._launch.run,
            timeout=check.timeout,
            cwd=check.cwd,
            env={**check.env, **self._launch.env},
            env_additions=self._launch.env_additions,
            policy=Policy.of(check),
            scratch=self._scratch,
            collect=check.junit or self._launch.collects,
            # A folder stands for all that is in it.
            artifacts=tuple(glob + below for glob in check.artifacts for below in ("", "/**")),
            inspection=self._written.inspection() if self._written else None,
            on_line=self._transcript.add,
        )

    def with_probes(self, draft: Snapshot) -> Snapshot:
        """`draft` with the files that a tracer needs among the project's own."""
        added = {path: Content(data) for path, data in self._launch.added_files.items()}
        return replace(draft, changes={**draft.changes, **added}) if added else draft

    def read(self, execution: Execution) -> Results:
        places = Places(self._root, execution.folder, self._check.cwd)
        tally = Tally(places, format_command(self._check.run))
        _read_reports(self._scratch / "reports", tally)
        _read_collected(self._launch, execution, tally)
        if not (self._runner and self._runner.name in tally.reported):
            self._read_printed(execution, tally)
        tally.reconcile()
        if any(each.skips_the_rest and each.name in self._launch.selection for each in RUNNERS):
            ran = {n: s for n, s in tally.tests.items() if s != TestStatus.SKIPPED}
            tally.tests = dict(ran) if ran else tally.tests
        adjusted = {file.name.partition("-")[2] for file in self._scratch.glob("adjusted-*")}
        if execution.exit_code and not tally.left_unrun:
            tally.left_unrun = left_unrun(self._commands, adjusted, tally, execution.output)
        timed_out = execution.exit_code is None
        doubt = left_out(self._commands, adjusted, execution.output, timed_out=timed_out)
        indexed = any(each.indexes_sources and tally.runs[each.name] for each in RUNNERS)
        if not self._check.junit:
            return replace(tally.results(), doubt=doubt, indexed_sources=indexed)
        from assay.ecosystems.junit import with_junit

        return replace(with_junit(tally, execution.collected), doubt=doubt, indexed_sources=indexed)

    def coverage(self, execution: Execution, tests: Collection[TestId] = ()) -> Coverage | None:
        """What the tracers wrote, or else the check's own reports. None unless all can be read."""
        if self._launch.traced is None:
            return self._written.coverage(tests) if self._written else None
        places, found = Places(self._root, execution.folder, self._check.cwd), Coverage()
        try:
            for read in filter(None, dict.fromkeys(each.read_coverage for each in RUNNERS)):
                read(self._scratch / "coverage", places, found)
        except _DAMAGED:
            return None
        return found

    def _read_printed(self, execution: Execution, tally: Tally) -> None:
        runner, passed = self._runner, execution.exit_code == 0
        read_output(self._transcript, tally, runner, failed=not passed)
        tally.unfinished |= tally.dots_stopped and passed
        # A runner that no probe reached can be ended before it prints its first line.
        if runner and passed and runner.name not in tally.closed:
            excused = re.search(runner.may_say_nothing, tally.command)
            tally.unfinished |= not (excused or "[100%]" in execution.output)


def _read_collected(launch: RunnerLaunch, execution: Execution, tally: Tally) -> None:
    """Add to `tally` the reports that a runner left in the project."""
    runner = next((each for each in RUNNERS if each.name == launch.collects_for), None)
    if runner and runner.read_collected and execution.collected:
        tally.runs[runner.name] += 1
        try:
            with runner.reading(tally):
                runner.read_collected(execution.collected, tally)
        except _DAMAGED:
            tally.unfinished = True


def _read_reports(folder: Path, tally: Tally) -> None:
    """Add to `tally` every report that a probe wrote in `folder`."""
    for file in sorted(folder.glob("*-*")):
        name, known = file.name.partition("-")[0], len(tally.tests)
        runner = next((each for each in RUNNERS if each.name == name), None)
        finished = False
        if runner and runner.read_report:
            with suppress(*_DAMAGED), runner.reading(tally):
                finished = runner.read_report(file, tally)
        tally.unfinished |= not finished
        tally.runs[name] += 1
        if len(tally.tests) > known:
            tally.reported.add(name)
