"""The order in which runs start, on jobs that are made up."""

import asyncio
from dataclasses import replace
from pathlib import Path

import pytest

from assay.sandbox.policy.policy import Sharing
from assay.verdicts import runs
from assay.verdicts.runs import Job, Run
from assay.verdicts.scheduler import Priority, Scheduler
from assay.verdicts.verdict import CheckResult, CheckStatus
from assay.workspace.snapshot import Snapshot


class Check:
    """Each of its runs lasts until the story ends it."""

    def __init__(self, sharing):
        self.scheduler, self.begun, self._ends = Scheduler(), asyncio.Queue(), {}

        async def shares():
            return sharing

        self.job = Job("tests", self._execute, "key", sharing=shares)

    async def _execute(self, tree, started):
        started()
        self._ends[tree.fingerprint] = ends = asyncio.Event()
        self.begun.put_nowait(tree.fingerprint)
        await ends.wait()
        return Run(CheckResult(tree.fingerprint, CheckStatus.PASSED))

    def want(self, name, priority, job=None):
        tree = Snapshot(Path(), name, {}, ())
        return asyncio.create_task(self.scheduler.run(job or self.job, tree, priority))

    async def end_next(self):
        self._ends[name := await self.begun.get()].set()
        return name

    def end(self, name):
        self._ends[name].set()


async def test_runs_that_take_turns_go_by_priority():
    check = Check(Sharing.SCRATCH)
    wanted = [check.want("first", Priority.VERDICT)]
    await check.begun.get()
    wanted += [check.want(priority.name, priority) for priority in reversed(Priority)]
    await asyncio.wait(wanted, timeout=0.01)
    check.end("first")

    assert [await check.end_next() for _ in Priority] == [priority.name for priority in Priority]
    await asyncio.gather(*wanted)


async def test_two_callers_share_a_run_but_a_later_task_makes_its_own():
    check = Check(Sharing.NOTHING)
    wanted = [check.want("tree", Priority.EARLY), check.want("tree", Priority.VERDICT)]
    await check.end_next()
    first, second = await asyncio.gather(*wanted)
    assert first is second is await check.want("tree", Priority.VERDICT)

    later = replace(check.job, since=asyncio.get_running_loop().time())
    own = check.want("tree", Priority.VERDICT, later)
    await check.end_next()
    assert await own is not first


@pytest.mark.parametrize("sharing", [Sharing.SCRATCH, Sharing.SERVICES])
async def test_a_hanging_baseline_gives_way_unless_it_reaches_a_service(monkeypatch, sharing):
    monkeypatch.setattr(runs, "PATIENCE_SECONDS", 0)
    check = Check(sharing)
    baseline = check.want("base", Priority.BASELINE)
    await check.begun.get()
    draft = check.want("draft", Priority.VERDICT)
    if sharing is Sharing.SERVICES:
        await asyncio.wait([draft], timeout=0.01)
        assert check.begun.empty()
        check.end("base")

    assert await check.end_next() == "draft"
    if sharing is Sharing.SCRATCH:
        assert await check.end_next() == "base"
    await asyncio.gather(baseline, draft)
