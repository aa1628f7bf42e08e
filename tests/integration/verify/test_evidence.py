"""How the evidence spends its runs."""

import asyncio
from unittest.mock import AsyncMock

from assay.verdicts.coverage.tracing import Tracing
from assay.verdicts.evidence import gathering
from assay.verdicts.runs import Job, Run
from assay.verdicts.scheduler import Priority, Scheduler
from assay.verdicts.verdict import CheckResult, CheckStatus
from assay.workspace.snapshot import Snapshot
from tests.support.projects import write

FILES = """
    --- cart.py
    def total():
        return "old"
    --- tests/__init__.py
    --- tests/test_cart.py
    import unittest, cart

    class T(unittest.TestCase):
        def test_total(self):
            self.assertEqual(cart.total(), "new")
    --- tests/test_all.py
    import unittest, cart

    class T(unittest.TestCase):
        def test_all(self):
            cart.prepared = True
            self.assertEqual(cart.total(), "new")
"""


async def weighed(task, files=FILES):
    task.start(files, "python -m unittest")
    task.edit("cart.py", "old", "new")
    verdict = await task.verify()
    # Otherwise the baseline answers for the only hunk, with no run at all.
    task.verifier.forget()
    (found,) = (await task.verifier.evidence(task.view, verdict, 600)).hunks
    return found.support, found.tests


async def test_under_a_slow_check_the_likeliest_tests_are_enough(task, monkeypatch):
    monkeypatch.setattr(gathering, "SLOW_SECONDS", 0)
    # A trace that ended before the guess would name both tests.
    monkeypatch.setattr(Tracing, "_may_trace", AsyncMock(return_value=False))
    assert await weighed(task) == ("needed", ("tests.test_cart.T.test_total",))


async def test_a_test_that_fails_whenever_it_runs_alone_shows_nothing(task, monkeypatch):
    monkeypatch.setattr(gathering, "SLOW_SECONDS", 0)
    files = FILES.replace('self.assertEqual(cart.total(), "new")', "cart.prepared")
    assert await weighed(task, files) == ("untested", ())


async def test_there_is_none_if_another_file_was_written_meanwhile(task):
    task.start(FILES, "python -m unittest")
    task.edit("cart.py", "old", "new")
    view = task.view
    verdict = await task.verifier.verify(view)

    write(task.root, {"tests/__init__.py": "import os"})
    assert await task.verifier.evidence(view, verdict, 600) is None


async def test_its_runs_give_way_to_any_other(root):
    scheduler, log, begun, go_on = Scheduler(), [], asyncio.Event(), asyncio.Event()
    snapshot, passed = Snapshot(root, "f", {}, ()), Run(CheckResult("c", CheckStatus.PASSED))

    async def spare(_, started):
        started()
        log.append("begun")
        begun.set()
        try:
            await go_on.wait()
        finally:
            log.append("ended")
        return passed

    async def wanted(*_):
        await asyncio.sleep(0)
        log.append("wanted")
        go_on.set()
        return passed

    waiting = asyncio.create_task(
        scheduler.run(Job("spare", spare, 1), snapshot, Priority.EVIDENCE)
    )
    await begun.wait()
    await scheduler.run(Job("wanted", wanted, 2), snapshot)

    assert (await waiting).result is passed.result
    assert log == ["begun", "ended", "wanted", "begun", "ended"]
