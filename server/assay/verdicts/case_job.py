"""Running a task's cases as one check."""

import asyncio
import contextlib
import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from assay.core.ids import TestId
from assay.ecosystems.base.results import Failure, Results, TestStatus
from assay.sandbox.command import Command, CommandNotFoundError
from assay.sandbox.isolation import Isolation
from assay.sandbox.policy.policy import Policy
from assay.sandbox.process import to_the_end
from assay.sandbox.result import Execution
from assay.verdicts.cases import Case
from assay.verdicts.check_job import concluded, scratch_folder
from assay.verdicts.runs import Job, Run, Started
from assay.workspace.snapshot import Snapshot

NAME = "cases"
CASE_SECONDS = 10
_START_SECONDS = 30
_RUNNER = "case_runner.py"


def case_job(isolation: Isolation, cases: Sequence[Case]) -> Job:
    async def execute(snapshot: Snapshot, started: Started) -> Run:
        async with scratch_folder() as folder:
            await to_the_end(asyncio.to_thread(_prepare, folder, cases))
            execution = await _run(isolation, snapshot, folder, len(cases), started)
            results = await asyncio.to_thread(_read, folder, cases)
        run = concluded(NAME, execution, results)
        summary = f"{len(results.tests) - len(results.failures)} of {len(cases)} cases hold"
        return run._replace(result=replace(run.result, summary=summary))

    return Job(NAME, execute, (isolation, tuple(cases)), None, partial(isolation.sharing, Policy()))


def _prepare(folder: Path, cases: Sequence[Case]) -> None:
    shutil.copyfile(Path(__file__).with_name(_RUNNER), folder / _RUNNER)
    listing = [{"file": case.file, "expression": case.expression} for case in cases]
    (folder / "cases.json").write_text(json.dumps({"cases": listing, "timeout": CASE_SECONDS}))


async def _run(
    isolation: Isolation, snapshot: Snapshot, folder: Path, count: int, started: Started
) -> Execution:
    def command(python: str) -> Command:
        timeout = _START_SECONDS + count * CASE_SECONDS
        return Command((python, str(folder / _RUNNER)), timeout, scratch=folder, on_start=started)

    # The project's environment comes first on the command's PATH.
    with contextlib.suppress(CommandNotFoundError):
        execution = await isolation.run(
            snapshot, command("python" if os.name == "nt" else "python3")
        )
        # macOS and Windows come with a stub of that name, which only says how to install Python.
        if execution.exit_code in (0, None):
            return execution
    return await isolation.run(snapshot, command(sys.executable))


def _read(folder: Path, cases: Sequence[Case]) -> Results:
    try:
        answers = json.loads((folder / "answers.json").read_text())
        answered = list(zip(cases, answers, strict=True))
    except (OSError, ValueError):
        return Results(unfinished=True)
    tests: dict[TestId, TestStatus] = {}
    failures = []
    for number, (case, answer) in enumerate(answered, 1):
        name = TestId(case.name or str(case))
        if name in tests:
            name = TestId(f"{name} ({number})")
        problem = answer["problem"]
        tests[name] = TestStatus.PASSED if problem is None else TestStatus.FAILED
        if problem is not None:
            message = f"{case.expression} does not hold: {problem}"
            path = answer.get("path", case.file)
            failures.append(
                Failure(name, message, path, answer.get("line"), answer.get("detail", ""))
            )
    return Results(tests, tuple(failures))
