"""Running one configured check on one snapshot."""

import asyncio
import contextlib
import shutil
import tempfile
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from assay.config.settings import Check
from assay.lazy_regex import regex
from assay.plain import count
from assay.runners.reader import Reader
from assay.runners.results import Failure, Results, TestStatus
from assay.sandbox.command import CommandNotFoundError, Execution
from assay.sandbox.isolation import Isolation
from assay.sandbox.process import to_the_end
from assay.verdicts.artifacts import Spool
from assay.verdicts.pool import Job, Pool, Run, alone_on_the_network
from assay.verdicts.verdict import CheckResult, CheckStatus
from assay.workspace.snapshot import Snapshot

_DETAIL_CHARS = 4000
_PORT_TAKEN = regex(r"[Aa]ddress already in use|EADDRINUSE|AddrInUse|WinError 10048")
_SIGNALS = range(129, 160)


def check_job(isolation: Isolation, check: Check, pool: Pool) -> Job:
    """Checks that use the host's network take turns, or one could answer another."""
    in_flight: set[asyncio.Event] = set()

    async def execute(snapshot: Snapshot) -> Run:
        if not check.network:
            others, done = set(in_flight), asyncio.Event()
            in_flight.add(done)
            try:
                run = await _execute(isolation, check, snapshot, pool)
            finally:
                in_flight.remove(done)
                done.set()
            # A mirror has no network of its own, so two runs of one check can want the same port.
            others |= in_flight
            if run.passed or not others or not _PORT_TAKEN.search(run.result.output):
                return run
            for other in others:
                await other.wait()
        async with alone_on_the_network():
            return await _execute(isolation, check, snapshot, pool)

    return Job(check.name, execute, (isolation, repr(check)), check)


async def _execute(isolation: Isolation, check: Check, snapshot: Snapshot, pool: Pool) -> Run:
    async with scratch_folder() as folder:
        # After a cancel, its thread would go on writing to a folder that had been removed.
        reader = await to_the_end(asyncio.to_thread(Reader, check, snapshot.root, folder))
        command = reader.command()

        def heard(line: str) -> None:
            pool.printed(snapshot, line)
            if command.on_line:
                command.on_line(line)

        try:
            execution = await isolation.run(snapshot, replace(command, on_line=heard))
        except CommandNotFoundError as error:
            failures = (Failure(check.name, str(error)),)
            result = CheckResult(
                check.name, CheckStatus.FAILED, failures=failures, summary="command not found"
            )
            return Run(result, opaque=True, missing=error)
        results = await asyncio.to_thread(reader.read, execution)
    spool = await asyncio.to_thread(Spool, execution.artifacts) if execution.artifacts else None
    run = concluded(check.name, execution, results)
    return run._replace(is_test_runner=reader.is_test_runner, artifacts=spool)


@contextlib.asynccontextmanager
async def scratch_folder() -> AsyncIterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="assay-")).resolve()  # noqa: ASYNC240
    try:
        yield folder
    finally:
        await to_the_end(asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True))


def concluded(name: str, execution: Execution, results: Results) -> Run:
    """A check passes only if its exit status and its report agree that it did."""
    failures = results.failures
    told = {failure.id for failure in failures}
    failures += tuple(
        Failure(test, "failed")
        for test, status in results.tests.items()
        if status is TestStatus.FAILED and test not in told
    )
    trouble = _trouble(execution, results.unfinished, bool(failures))
    summary = trouble or _summary(results, len(failures))
    if trouble:
        failures += (Failure(name, trouble, detail=execution.output[-_DETAIL_CHARS:]),)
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
        execution.output,
        execution.seconds,
        summary,
    )
    return Run(
        result,
        execution.method,
        results.unnamed_passes,
        results.unfinished,
        opaque=trouble is not None,
        doubt=execution.doubt,
        complaints=results.complaints,
        protection=execution.protection,
    )


def _trouble(execution: Execution, unfinished: bool, explained: bool) -> str | None:
    code = execution.exit_code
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
