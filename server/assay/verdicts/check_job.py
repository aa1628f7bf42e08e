"""Running one configured check on one snapshot."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from assay.config.settings import Check
from assay.core.ids import TestId
from assay.core.text import count
from assay.ecosystems.base.frames import own_frames
from assay.ecosystems.base.results import Failure, Results, TestStatus
from assay.ecosystems.linting import Linting, linting_of
from assay.ecosystems.reader import ResultReader
from assay.ecosystems.selection import Selection
from assay.sandbox.command import CommandNotFoundError, Steps
from assay.sandbox.denials import Denial
from assay.sandbox.isolation import Isolation
from assay.sandbox.policy.policy import Gap, Policy
from assay.sandbox.process import to_the_end
from assay.sandbox.result import Execution
from assay.system.temporary import temporary_folder
from assay.verdicts.migrations import held_back, needed_network, unsafe_migrations
from assay.verdicts.runs import Job, Run, RunArtifacts, Started
from assay.verdicts.scheduler import Scheduler
from assay.verdicts.verdict import CheckResult, CheckStatus
from assay.workspace.snapshot import Snapshot

_DETAIL_CHARS = 4000
_LOG_CHARS = 2000
_SIGNALS = range(129, 160)


def check_job(
    isolation: Isolation,
    check: Check,
    scheduler: Scheduler,
    only: Selection | None = None,
    traced: tuple[str, ...] | None = None,
) -> Job:
    """With `only`, it runs just those tests. With `traced`, it sees who runs those files."""
    execute = partial(_execute, isolation, check, only or {}, traced, scheduler)
    sharing = partial(isolation.sharing, Policy.of(check))
    return Job(check.name, execute, (isolation, repr(check), repr(only), traced), check, sharing)


async def _execute(
    isolation: Isolation,
    check: Check,
    only: Selection,
    traced: tuple[str, ...] | None,
    scheduler: Scheduler,
    snapshot: Snapshot,
    started: Started,
) -> Run:
    migrations = await asyncio.to_thread(unsafe_migrations, check, snapshot)
    if migrations and Gap.NETWORK in (await isolation.enforcement()).gaps:
        return held_back(check, migrations)
    check = replace(check, network=False) if migrations else check
    async with scratch_folder() as folder:
        # After a cancel, its thread would go on writing to a folder that had been removed.
        reader = await to_the_end(
            asyncio.to_thread(ResultReader, check, snapshot.root, folder, only, traced, snapshot)
        )
        linting = await asyncio.to_thread(linting_of, check, snapshot.root)
        command = reader.command()
        if linting is Linting.BESIDE_TESTS:
            command = replace(command, runner_reports=folder / "reports")

        def heard(line: str) -> None:
            scheduler.printed(snapshot, line)
            if command.on_line:
                command.on_line(line)

        try:
            watched = replace(command, on_line=heard, on_start=started, steps=Steps.of(check))
            execution = await isolation.run(reader.with_probes(snapshot), watched)
        except CommandNotFoundError as error:
            failures = (Failure(TestId(check.name), str(error)),)
            result = CheckResult(
                check.name, CheckStatus.FAILED, failures=failures, summary="command not found"
            )
            return Run(result, opaque=True, missing=error)
        results, coverage = Results(), None
        if not execution.setup_failure:
            results = await asyncio.to_thread(reader.read, execution)
            coverage = await asyncio.to_thread(reader.coverage, execution, results.tests)
    spool = (
        await asyncio.to_thread(RunArtifacts, execution.artifacts) if execution.artifacts else None
    )
    run = await asyncio.to_thread(concluded, check.name, execution, results)
    if migrations and needed_network(execution, run):
        return held_back(check, migrations)
    return run._replace(
        is_test_runner=reader.is_test_runner,
        only_lints=linting is Linting.ONLY,
        artifacts=spool,
        coverage=coverage,
    )


@contextlib.asynccontextmanager
async def scratch_folder() -> AsyncIterator[Path]:
    held = contextlib.ExitStack()
    try:
        yield held.enter_context(temporary_folder())
    finally:
        await to_the_end(asyncio.to_thread(held.close))


def concluded(name: str, execution: Execution, results: Results) -> Run:
    """A check passes only if its exit status and its report agree that it did."""
    failures = results.failures
    told = {failure.test for failure in failures}
    failures += tuple(
        Failure(test, "failed")
        for test, status in results.tests.items()
        if status is TestStatus.FAILED and test not in told
    )
    trouble = _trouble(execution, results.unfinished, bool(failures))
    summary = trouble or _summary(results, len(failures))
    if trouble:
        failures += (Failure(TestId(name), trouble, detail=execution.output[-_DETAIL_CHARS:]),)
    if (server_log := _server_log(execution)) and failures and not trouble:
        failures = (replace(failures[0], detail=failures[0].detail + server_log), *failures[1:])
    if execution.exit_code is None:
        status = CheckStatus.TIMEOUT
    else:
        status = CheckStatus.FAILED if failures else CheckStatus.PASSED
    result = CheckResult(
        name,
        status,
        execution.exit_code,
        failures,
        results.tests,
        execution.output + (server_log if failures else ""),
        execution.seconds,
        summary,
        denial=_denial(execution, results, failures),
    )
    teardown = execution.teardown_failure
    return Run(
        result,
        execution.method,
        results.unnamed_passes,
        results.unfinished,
        opaque=trouble is not None,
        doubt=execution.doubt or results.doubt,
        complaints=results.complaints,
        protection=execution.protection,
        warnings=tuple(filter(None, [execution.warning, teardown and f"{name}: its {teardown}"])),
        setup_failed=execution.setup_failure is not None,
        left_unrun=results.left_unrun,
        reads=execution.reads.after_indexing() if results.indexed_sources else execution.reads,
        hit_limit=bool(execution.observed and execution.observed.ending.limit),
    )


def _server_log(execution: Execution) -> str:
    """Why a request to a setup's server failed is often told only there."""
    log = execution.steps.server_output.strip() if execution.steps else ""
    lines = own_frames(log)[-_LOG_CHARS - 1 :]
    # A cut line could hold half a secret, which would not be recognised.
    lines = lines.partition("\n")[2] if len(lines) > _LOG_CHARS else lines
    return f"\n\nThe setup's processes printed this during the run:\n{lines}" if lines else ""


def _denial(execution: Execution, results: Results, failures: tuple[Failure, ...]) -> Denial | None:
    said = [*(f"{each.message}\n{each.detail}" for each in failures), execution.output]
    skipped = TestStatus.SKIPPED in results.tests.values()
    if execution.observed is None:
        return None
    return execution.observed.denial("\n".join(said), failed=bool(failures), skipped=skipped)


def _trouble(execution: Execution, unfinished: bool, explained: bool) -> str | None:
    code = execution.exit_code
    if execution.setup_failure:
        return f"its {execution.setup_failure}, so no test ran"
    if execution.observed and (limit := execution.observed.ending.limit):
        return f"stopped at its limit on {'memory' if limit == 'machine' else limit}"
    if code is None:
        return f"timed out after {execution.seconds:.0f} s"
    if unfinished:
        return f"the test runner stopped before its closing report, with exit status {code}"
    if code < 0 or code in _SIGNALS:
        return f"crashed, with exit status {code}"
    return f"exited with status {code}" if code and not explained else None


def _summary(results: Results, failures: int) -> str:
    counts = Counter(results.tests.values())
    counts[TestStatus.PASSED] += results.unnamed_passes
    if not counts.total():
        return count(failures, "problem") if failures else "passed"
    counts[TestStatus.FAILED] = failures
    order = (TestStatus.FAILED, TestStatus.PASSED, TestStatus.SKIPPED)
    return ", ".join(f"{counts[status]} {status}" for status in order if counts[status])
