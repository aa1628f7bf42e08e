"""Flaky tests. Here they fail by a count of their runs on each tree, and not by chance."""

import shutil

import pytest

from assay.config.settings import Check
from assay.verdicts.flaky import repeats
from tests.support import calc

pytestmark = pytest.mark.slow

TURNS = """\
import hashlib, itertools, os

def is_unlucky(turns):
    tree = hashlib.sha256(open("calc.py", "rb").read()).hexdigest()
    for turn in itertools.count():
        try:
            os.mkdir(os.path.join(os.environ["TURNS"], f"{tree}-{turn}"))
            return turns[turn % len(turns)] == "x"
        except FileExistsError:
            pass
"""
FLAKY = """\
import unittest, calc, turns

class Net(unittest.TestCase):
    def test_network(self):
        self.assertFalse(turns.is_unlucky(getattr(calc, "TURNS", {!r})))
"""
NAME = "test_net.Net.test_network"


@pytest.fixture
def start(task, tmp_path):
    def start(turns, source=calc.FIXED, **more):
        (folder := tmp_path / "turns").mkdir()
        files = {"calc.py": source, "test_calc.py": calc.TESTS, "turns.py": TURNS}
        files |= {"test_net.py": FLAKY.format(turns)} if turns else {}
        env, writable = {"TURNS": str(folder)}, (str(folder),)
        check = Check("tests", "python -m unittest", env=env, writable=writable)
        return task.start(files | more, check)

    return start


@pytest.fixture(params=["whole", "alone"])
def either_way(request, monkeypatch):
    seconds = 0 if request.param == "alone" else 1000
    monkeypatch.setattr(repeats, "_WORTH_NARROWING_SECONDS", seconds)


@pytest.mark.parametrize(("base", "draft"), [("x..", "x.."), (".x.", "xx."), ("xx.", "...")])
async def test_a_flaky_test_is_named_and_blamed_on_nothing(start, either_way, base, draft):
    task = start(base)
    task.append("calc.py", f"TURNS = {draft!r}\n")

    verdict = await task.verify()
    assert (verdict.status, verdict.evidence) == ("passed", "green_to_green")
    assert verdict.flaky == (NAME,)
    assert (verdict.failures, verdict.advice) == ((), "")


@pytest.mark.parametrize(("base", "draft"), [("x..", "x.."), (".", "xxxxx.")])
async def test_a_real_failure_is_told_without_the_flaky_one(start, base, draft):
    task = start(base, calc.FIXED + f"TURNS = {base!r} if add(2, 3) == 5 else {draft!r}\n")
    task.edit("calc.py", calc.RIGHT, calc.WRONG)

    verdict = await task.verify()
    assert [each.id for each in verdict.failures] == ["test_calc.Calc.test_add"]
    assert (verdict.status, verdict.flaky) == ("failed", (NAME,))


async def test_a_chance_failure_of_the_baseline_excuses_nothing(start):
    task = start("x..")
    task.append("calc.py", "TURNS = 'x'\n")

    assert (await task.verify()).status == "failed"


@pytest.mark.parametrize("base", [".", "x"])
async def test_a_change_that_makes_a_test_flaky_is_no_pass(start, either_way, base):
    task = start(base)
    task.append("calc.py", "TURNS = 'x.'\n" if base == "." else "TURNS = 'x..'\n")

    verdict = await task.verify()
    assert (verdict.status, verdict.flaky) == ("unverified", (NAME,))
    assert "it was not flaky without it" in verdict.reason


async def test_a_remembered_test_is_never_evidence(start):
    task = start("x." + "x" * 50)
    task.append("calc.py", "TURNS = '.'\n")
    assert (await task.verify()).flaky == (NAME,)

    task.verifier.forget()
    verdict = await task.verify()
    assert (verdict.status, verdict.evidence) == ("passed", "green_to_green")
    found = await task.verifier.evidence(task.view, verdict, 60, asked=True)
    assert [each.support for each in found.hunks] == ["untested"]


async def test_dead_code_is_not_needed_by_a_test_that_fails_by_chance(start):
    task = start(".xx.")
    task.append("calc.py", "TURNS = '.'\n")
    verdict = await task.verify()
    task.verifier.forget()

    found = await task.verifier.evidence(task.view, verdict, 60, asked=True)
    assert [each.support for each in found.hunks] == ["untested"]


async def test_a_flaky_test_is_not_named_beside_one_that_needs_the_hunk(start, either_way):
    task = start(".", source=calc.FIXED.replace(calc.RIGHT, calc.WRONG))
    task.edit("calc.py", calc.WRONG, calc.RIGHT)
    # Only the tree without the first hunk is unlucky.
    task.append("calc.py", "TURNS = '.' if add(2, 3) == 5 else 'xxxx.'\n")
    verdict = await task.verify()
    task.verifier.forget()

    found = await task.verifier.evidence(task.view, verdict, 60, asked=True)
    assert list(found.hunks[0].tests) == ["test_calc.Calc.test_add"]


async def test_a_flaky_test_is_not_named_beside_a_file_that_does_not_load(start, tmp_path):
    source = calc.FIXED + "TURNS = '.' if 'ONE' in dir() else 'x.'\n"
    task = start(".", source)
    task.edit("calc.py", "def add", "ONE = 1\n\n\ndef add")
    task.write("test_one.py", "from calc import ONE\n")
    verdict = await task.verify()
    task.verifier.forget()
    shutil.rmtree(turns := tmp_path / "turns")
    turns.mkdir()

    found = await task.verifier.evidence(task.view, verdict, 60, asked=True)
    assert found.hunks[0].support == "needed"
    assert NAME not in found.hunks[0].tests


async def test_the_model_hears_of_a_flaky_test_that_it_added(start):
    task = start("")
    task.write("test_net.py", FLAKY.format("x..").replace("class", "open('calc.py')\n\nclass"))
    task.append("calc.py", "ZERO = 0\n")

    verdict = await task.verify()
    assert (verdict.status, verdict.evidence) == ("passed", "green_to_green")
    assert verdict.asks_once
    assert "A test that you added is flaky" in verdict.advice


async def test_a_test_that_fails_only_in_company_is_not_cleared(task, monkeypatch):
    monkeypatch.setattr(repeats, "_WORTH_NARROWING_SECONDS", 0)
    task.start({"calc.py": calc.FIXED, "test_calc.py": calc.TESTS}, "python -m unittest")
    task.edit("calc.py", calc.RIGHT, "STATE.append(1)\n    return a + b")
    task.edit("calc.py", "n * 2", "n * 2 + len(STATE)\n\n\nSTATE = []")

    verdict = await task.verify()
    assert (verdict.status, verdict.flaky) == ("failed", ())


async def test_a_run_in_which_all_passes_is_not_repeated(start):
    task = start(".")
    task.append("calc.py", "ZERO = 0\n")

    assert (await task.verify()).status == "passed"
    assert len(task.isolation.fingerprints) == 2
