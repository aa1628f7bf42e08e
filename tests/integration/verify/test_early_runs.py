"""A slow check begins on a draft before its verdict is asked for."""

import asyncio
from collections import Counter

import pytest

from assay.config.settings import Check
from assay.verdicts import jobs, runs
from assay.verdicts.flaky.repeats import Purpose
from tests.integration.verify.samples import PYTEST, PYTHON
from tests.support.projects import write

overlay = pytest.mark.parametrize("each_method", ["overlay"], indirect=True)
NEW_TEST = "\n\ndef test_zero():\n    assert add(0, 1) == 1\n"


class Gate:
    """Holds each run of a task until it is opened."""

    def __init__(self, task):
        self.begun, self.ended, self.opened = asyncio.Queue(), asyncio.Queue(), asyncio.Event()
        run = task.isolation.run

        async def held(snapshot, command):
            self.begun.put_nowait(snapshot.fingerprint)
            try:
                await self.opened.wait()
                return await run(snapshot, command)
            finally:
                self.ended.put_nowait(snapshot.fingerprint)

        task.isolation.run = held


@pytest.fixture(autouse=True)
def every_check_is_slow(monkeypatch):
    monkeypatch.setattr(runs, "SLOW_SECONDS", 0)
    # Runs of the likeliest tests would blur the counts.
    monkeypatch.setattr(jobs, "select", lambda *_: None)


async def with_baseline(task, check=PYTEST):
    await task.start(PYTHON, check).verify()
    task.edit("calc.py", "a - b", "a + b")
    return task


async def early_runs(task):
    task.verifier.start_early(task.view)
    await asyncio.gather(*task.verifier._early.drafts.running)


@overlay
async def test_the_verdict_takes_over_the_runs_that_have_begun(each_method):
    task = await with_baseline(each_method)
    task.append("tests/test_calc.py", NEW_TEST)
    gate = Gate(task)
    task.verifier.start_early(task.view)
    early = {await gate.begun.get(), await gate.begun.get()}

    gate.opened.set()
    verdict = await task.verify()

    assert verdict.status == "passed"
    assert verdict.fingerprint in early
    assert [task.isolation.fingerprints.count(each) for each in early] == [1, 1]


@overlay
@pytest.mark.parametrize("then", ["another edit", "another verdict", "the end"])
async def test_a_run_that_is_no_longer_wanted_ends(each_method, then):
    task = await with_baseline(each_method)
    gate = Gate(task)
    task.verifier.start_early(task.view)
    first = await gate.begun.get()
    task.edit("calc.py", "a + b", "a * b")

    if then == "another edit":
        task.verifier.start_early(task.view)
    verdict = asyncio.create_task(task.verify()) if then == "another verdict" else None
    if then == "the end":
        await task.verifier.close()

    assert await gate.ended.get() == first
    gate.opened.set()
    assert (await (verdict or task.verify())).status == "no_new_failures"
    assert first not in task.isolation.fingerprints


@overlay
async def test_a_run_that_saw_a_file_which_was_then_put_back_is_not_believed(each_method):
    task = await with_baseline(each_method)
    # A file that has had a hunk is known by its content, so putting it back hides the write.
    tests = task.view.text("tests/test_calc.py")
    task.append("tests/test_calc.py", NEW_TEST)
    task.view.snapshot()
    task.write("tests/test_calc.py", tests)
    task.edit("calc.py", "a + b", "a * b")
    run = task.isolation.run

    async def disturbed(snapshot, command):
        task.isolation.run = run
        write(task.root, {"tests/test_calc.py": tests.replace("== 5", "== 6")})
        try:
            return await run(snapshot, command)
        finally:
            write(task.root, {"tests/test_calc.py": tests})

    task.isolation.run = disturbed
    await early_runs(task)
    verdict = await task.verify()

    assert verdict.status == "no_new_failures"
    assert Counter(task.isolation.fingerprints)[verdict.fingerprint] == 2 + Purpose.BLAME


@pytest.mark.parametrize("network", [False, True])
async def test_only_a_check_that_can_reach_no_service_begins_early(each_method, network):
    task = await with_baseline(each_method, Check("tests", PYTEST, network=network))
    task.isolation.fingerprints.clear()

    await early_runs(task)

    assert len(task.isolation.fingerprints) == (not network)


@overlay
async def test_a_quick_check_waits_to_be_asked_for(each_method, monkeypatch):
    monkeypatch.setattr(runs, "SLOW_SECONDS", 600)
    task = await with_baseline(each_method)
    task.isolation.fingerprints.clear()

    await early_runs(task)

    assert not task.isolation.fingerprints
