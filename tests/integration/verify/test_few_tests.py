"""A few tests of a slow check spare its whole runs, and raise no alarm that those would not."""

import asyncio
from collections import Counter
from textwrap import dedent

import pytest

from assay.config.settings import Check
from assay.sandbox.policy.policy import Enforcement, Sharing
from assay.verdicts import likely_tests, runs
from assay.verdicts.coverage import function_map
from assay.verdicts.coverage.function_map import FunctionMap
from assay.verdicts.coverage.quickest import quickest
from assay.verdicts.coverage.tracing import Tracing
from assay.verdicts.evidence import few_traced
from assay.verdicts.flaky.memory import FlakyMemory
from assay.workspace.secrets import Secrets
from tests.integration.verify.test_flaky import FLAKY, NAME, TURNS
from tests.support import calc

pytestmark = pytest.mark.slow

ADD = "test_calc.Calc.test_add"


@pytest.fixture
def saving(task, tmp_path, monkeypatch):
    """The map knows two tests of the saved function. Runs take turns, so their order is fixed."""
    monkeypatch.setattr(Enforcement, "sharing", lambda *_: Sharing.SCRATCH)
    monkeypatch.setattr(FunctionMap, "tests_of_changed", lambda *_: ([{ADD: 0, NAME: 0}], 600))

    async def save(source, **more):
        (folder := tmp_path / "turns").mkdir()
        files = {"calc.py": source, "test_calc.py": calc.TESTS, "turns.py": TURNS}
        check = Check("tests", calc.CHECK, env={"TURNS": str(folder)}, writable=(str(folder),))
        task.start(files | {"test_net.py": FLAKY.format(".")} | more, check)
        view = task.view
        # A draft stands for the last commit.
        task.write("calc.py", calc.FIXED)
        commit = task.view.snapshot
        early = await task.verifier.after_save.first_failures(view, ["calc.py"], (), commit)
        return early, await task.verifier.check(view, fresh=True)

    return save


@pytest.mark.parametrize("turns", ["x..." + "." * 9, "xxx." + "x" + "." * 9])
async def test_a_flaky_test_is_not_shown_after_a_save_but_named(task, saving, turns):
    early, whole = await saving(f"{calc.FIXED}TURNS = {turns!r}\n")

    assert early is None
    assert (whole.status, whole.flaky) == ("passed", (NAME,))
    # The save may have made it flaky, and a verdict on the change must still be able to say so.
    assert not FlakyMemory(task.root).among(whole.checks[0].tests)


async def test_a_real_failure_is_shown_after_a_save_without_the_flaky_one(saving):
    early, _ = await saving(f"{calc.FIXED.replace(calc.RIGHT, calc.WRONG)}TURNS = 'x.'\n")

    assert early.partial
    assert [each.id for each in early.failures] == [ADD]


async def test_a_test_that_fails_whenever_it_is_alone_is_not_shown_after_a_save(saving):
    first = "import sys, unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n"
    files = {
        "test_a.py": f"{first}        sys.three = 3\n",
        "test_calc.py": "import sys\n" + calc.TESTS.replace("add(2, 3)", "add(2, sys.three)"),
    }

    early, whole = await saving(calc.FIXED.replace(calc.RIGHT, "return b + a"), **files)

    assert early is None
    assert (whole.status, whole.flaky) == ("passed", ())


@pytest.fixture
def slow(task, monkeypatch):
    """One large file holds every test."""
    monkeypatch.setattr(Enforcement, "sharing", lambda *_: Sharing.NOTHING)
    monkeypatch.setattr(runs, "SLOW_SECONDS", 0)
    monkeypatch.setattr(likely_tests, "_SPEED_UP", 0.001)
    monkeypatch.setattr(few_traced, "_SHARE_OF_SUITE", 1000)
    more = "".join(f"\n    def test_{n}(self):\n        pass\n" for n in range(60))
    namesake = "class Other(unittest.TestCase):\n    def test_none(self):\n        pass\n\n\nclass"
    tests = calc.TESTS.replace("class", namesake) + more
    task.start({"calc.py": calc.FIXED, "test_calc.py": tests}, calc.CHECK)
    task.append("test_calc.py", "\n    def test_none(self):\n        assert add(None, 1) == 1\n")
    return task


async def test_a_new_test_is_run_alone_to_show_that_it_needs_the_change(slow):
    slow.edit("calc.py", calc.RIGHT, "return (a or 0) + b")
    sizes, run = Counter(), slow.isolation.run

    async def counted(snapshot, command):
        execution = await run(snapshot, command)
        sizes["alone" if "Ran 1 test " in execution.output else "more"] += 1
        return execution

    slow.isolation.run = counted
    verdict = await slow.verify()

    assert (verdict.status, verdict.evidence) == ("passed", "red_to_green")
    # The draft, the baseline, and the draft without its new test.
    assert sizes["more"] == 3


async def test_no_whole_trace_is_awaited_if_a_few_tests_run_every_line(slow, monkeypatch):
    monkeypatch.setattr(Tracing, "uncovered", lambda *_: asyncio.Event().wait())
    slow.edit("calc.py", calc.RIGHT, "if a is None:\n        return b\n    return a + b")

    assert await slow.verifier.uncovered(slow.view, await slow.verify()) == {}


async def test_only_the_whole_trace_says_which_lines_are_uncovered(slow, monkeypatch):
    whole, covers, asked = Tracing.uncovered, few_traced.FewTraced._covers, asyncio.Event()
    loop = asyncio.get_running_loop()

    def ask(*arguments):
        loop.call_soon_threadsafe(asked.set)
        return covers(*arguments)

    async def later(*arguments):
        await asked.wait()
        return await whole(*arguments)

    monkeypatch.setattr(few_traced.FewTraced, "_covers", ask)
    monkeypatch.setattr(Tracing, "uncovered", later)
    slow.edit("calc.py", calc.RIGHT, "if b is None:\n        return a\n    return (a or 0) + b")

    assert await slow.verifier.uncovered(slow.view, await slow.verify()) == {"calc.py": [3]}


async def test_a_few_tests_run_without_the_projects_own_coverage(task):
    # pytest-cov starts in this hook, if it finds that option.
    plugin = """
        def pytest_addoption(parser):
            parser.addoption("--cov", action="append", dest="cov_source")

        def pytest_load_initial_conftests(early_config):
            if early_config.known_args_namespace.cov_source:
                print("measured")
    """
    files = {"calc.py": calc.FIXED, "test_calc.py": calc.TESTS, "measuring.py": dedent(plugin)}
    task.start(files, "python -m pytest -s -p measuring --cov=calc")

    (few,) = await task.verifier.try_tests(task.view, ["test_calc.py::Calc::test_add"])
    (whole,) = (await task.verifier.check(task.view)).checks

    assert (few.summary, whole.summary) == ("1 passed", "2 passed")
    assert ("measured" in few.output, "measured" in whole.output) == (False, True)


def test_the_first_tests_come_from_few_files_but_from_every_function():
    wide = {f"test_{n}.py::test_{m}": 0.001 * n for n in range(9) for m in "ab"}

    chosen = quickest([wide, {"test_z.py::test_a": 1}], 600, lambda _: False, most_files=3)

    assert {test.partition(".")[0] for test in chosen} == {"test_z", "test_0", "test_1"}


async def test_a_failure_of_the_maps_tests_does_not_wait_for_the_whole_check(task, monkeypatch):
    monkeypatch.setattr(Enforcement, "sharing", lambda *_: Sharing.NOTHING)
    monkeypatch.setattr(FunctionMap, "tests_of_changed", lambda *_: ([{ADD: 0}], 4))
    # However long the few tests take, that is a large share of the whole check.
    monkeypatch.setattr(runs, "SLOW_SECONDS", 600)
    monkeypatch.setattr(likely_tests, "_SPEED_UP", 10_000)
    endless = "\n    def test_endless(self):\n        __import__('threading').Event().wait()\n"
    task.start({"calc.py": calc.FIXED, "test_calc.py": calc.TESTS + endless}, calc.CHECK)
    task.edit("calc.py", calc.RIGHT, calc.WRONG)

    verdict = await task.verify(fail_fast=True)

    assert verdict.partial
    assert [each.id for each in verdict.failures] == [ADD]


async def test_a_failure_that_is_as_before_waits_only_for_the_baseline(task, monkeypatch):
    monkeypatch.setattr(Enforcement, "sharing", lambda *_: Sharing.NOTHING)
    monkeypatch.setattr(FunctionMap, "tests_of_changed", lambda *_: ([{ADD: 0}], 600))
    task.start({"calc.py": calc.SOURCE, "test_calc.py": calc.TESTS}, calc.CHECK)
    run, would_fail = task.isolation.run, likely_tests._would_fail_in_whole
    under_way, asked = asyncio.Event(), asyncio.Event()

    async def held(snapshot, command):
        """The baseline ends once the few tests have been judged, and no later whole run ends."""
        execution = await run(snapshot, command)
        if "Ran 1 test " not in execution.output:
            gate = asyncio.Event() if under_way.is_set() else asked
            under_way.set()
            await gate.wait()
        return execution

    task.isolation.run = held
    monkeypatch.setattr(Tracing, "start_mapping", lambda *_: None)
    monkeypatch.setattr(
        likely_tests, "_would_fail_in_whole", lambda *runs: asked.set() or would_fail(*runs)
    )
    task.verifier.start_baseline(task.view, Secrets(task.root))
    await under_way.wait()
    task.edit("calc.py", calc.BUG, f"{calc.BUG} + 0")

    verdict = await task.verify(fail_fast=True)

    assert verdict.partial
    assert [each.id for each in verdict.failures] == [ADD]


def test_the_map_keeps_the_unit_test_of_a_function_that_every_test_runs():
    tests = {f"tests/examples/{n}.txt" for n in range(5000)} | {own := "tests/test_util.py::test"}

    sample = function_map._sample(tests, function_map._named_after("lib/util.py", tests))

    assert own in sample and len(sample) <= 101
