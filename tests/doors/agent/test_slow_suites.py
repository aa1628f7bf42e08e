"""A suite that takes long: its likeliest tests answer first, and never stand in for the whole."""

import json
import queue
from unittest.mock import AsyncMock

import pytest

import assay
from assay.sandbox.policy.policy import Enforcement, Sharing
from assay.verdicts import jobs, runs
from assay.verdicts.coverage.tracing import Tracing
from assay.verdicts.scheduler import Scheduler
from tests.support import programs
from tests.support.calc import (
    BUG,
    CHECK,
    RIGHT,
    TESTS,
    WRONG,
    calc_project,
    edit,
    finish,
    plan,
    read,
)
from tests.support.endpoint import call
from tests.support.projects import commit_all, write
from tests.support.scripted import Scripted

pytestmark = pytest.mark.slow

# It lasts until the story opens the gate, and says on which tree it began.
ELSEWHERE = """\
import json, os, time, unittest

import calc


class Slow(unittest.TestCase):
    def test_slow(self):
        with open(os.path.join(FOLDER, "runs"), "a") as runs:
            tree = [calc.add(2, 3), "test_zero" in open("test_calc.py").read()]
            print(json.dumps(tree), file=runs)
        while not (GATE):
            time.sleep(0.05)
        self.assertEqual(calc.double(5), 10)
"""
OPENED = 'os.path.exists(os.path.join(FOLDER, "open"))'
IS_BASELINE = '"n * 2" in open("calc.py").read()'
NEW_TEST = "    def test_zero(self):\n        self.assertEqual(add(0, 1), 1)\n\n    def test_double"


class Suite:
    def __init__(self, root, folder, gate=OPENED, **files):
        self.root, self.folder = root, folder
        slow = f"FOLDER = {str(folder)!r}\n{ELSEWHERE.replace('GATE', gate)}"
        commit_all(write(calc_project(root), {"test_whole.py": slow, **files}))

    def run(self, *turns, opens_at=None):
        model = Scripted(*turns)

        def answer(messages, tools):
            if len(model.requests) == opens_at:
                (self.folder / "open").touch()
            return model(messages, tools)

        check = {"run": CHECK, "writable": str(self.folder)}
        return assay.run("Fix add", root=self.root, model=answer, checks=[check]), model

    @property
    def runs(self):
        return [json.loads(line) for line in (self.folder / "runs").read_text().splitlines()]


@pytest.fixture
def suite(root, tmp_path_factory, monkeypatch):
    # The gate is the story's, and not a part of the project that runs would have to share.
    monkeypatch.setattr(Enforcement, "sharing", lambda *_: Sharing.NOTHING)
    return lambda *gate, **files: Suite(root, tmp_path_factory.mktemp("gate"), *gate, **files)


@pytest.mark.parametrize("asks", [finish(), call("run_checks")], ids=["finish", "run_checks"])
def test_the_model_hears_of_a_failure_while_the_suite_still_runs(suite, asks):
    result, model = suite().run(
        [read(), plan(), edit(BUG, WRONG), asks], [edit(WRONG, RIGHT), finish()], opens_at=1
    )

    assert "Only the likeliest tests ran" in model.last(1)
    assert "6 != 5" in model.last(1)
    assert (result.outcome, result.reason) == ("passed", "unittest: 3 passed.")


def test_a_failure_that_they_missed_still_reaches_the_model_in_the_same_attempt(suite):
    breaks = edit("n * 2", "n + 4")
    result, model = suite().run(
        [read(), plan(), edit(BUG, WRONG), breaks, finish()], [finish()], [finish()], opens_at=1
    )

    assert "test_slow" not in model.last(1)
    assert "test_slow" in model.last(2)
    assert result.outcome == "failed"
    assert [each.summary for each in result.attempts] == ["unittest: 2 failed, 1 passed"]


def test_an_old_failure_among_them_costs_no_extra_turn_and_decides_nothing(suite):
    result, model = suite(f"{OPENED} or {IS_BASELINE}").run(
        [read(), plan(), edit("n * 2", "n + n"), finish()], [finish()], opens_at=1
    )

    assert "Only the likeliest tests ran" in model.last(1)
    assert "old: it failed before your change too" in model.last(1)
    assert (result.outcome, len(result.attempts)) == ("no_new_failures", 1)


def test_the_model_hears_nothing_of_a_test_that_fails_only_when_it_is_alone(suite, monkeypatch):
    monkeypatch.setattr(runs, "SLOW_SECONDS", 0)
    first = "import sys, unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n"
    files = {
        "test_a.py": f"{first}        sys.three = 3\n",
        "test_calc.py": "import sys\n" + TESTS.replace("add(2, 3)", "add(2, sys.three)"),
    }

    result, model = suite("True", **files).run([read(), plan(), edit(), finish()])

    assert (result.outcome, len(model.requests)) == ("passed", 1)


def test_the_runs_that_a_new_test_needs_go_side_by_side(suite, monkeypatch):
    monkeypatch.setattr(Tracing, "_may_trace", AsyncMock(return_value=False))
    # No run ends until three have begun: the base, the draft, and the draft less its new test.
    three = 'len(open(os.path.join(FOLDER, "runs")).readlines()) >= 3'
    slow = suite(three, **{"test_calc.py": TESTS.replace("add(2, 3), 5", "add(2, 0), 2")})
    adds = edit("    def test_double", NEW_TEST, "test_calc.py")

    result, _ = slow.run([read(), read("test_calc.py"), plan(), edit(), adds, finish()])

    assert (result.outcome, result.evidence) == ("passed", "red_to_green")
    assert sorted(slow.runs) == [[-1, False], [5, False], [5, True]]


def test_the_suite_starts_on_an_edit_while_the_model_takes_its_next_turn(root, monkeypatch):
    programs.need("bwrap")
    monkeypatch.setattr(runs, "SLOW_SECONDS", 0)
    monkeypatch.setattr(jobs, "select", lambda *_: None)
    # With a core to spare, a traced run could end before the run that a turn waits for.
    monkeypatch.setattr(Tracing, "_may_trace", AsyncMock(return_value=False))
    ended, seen, execute = queue.Queue(), set(), Scheduler.run

    async def watched(scheduler, job, snapshot, *rest, **options):
        run = await execute(scheduler, job, snapshot, *rest, **options)
        if snapshot.fingerprint not in seen:
            seen.add(snapshot.fingerprint)
            ended.put(run)
        return run

    monkeypatch.setattr(Scheduler, "run", watched)
    turns, waited_for = Scripted([read(), plan(), edit()], [finish()]), []

    def model(messages, tools):
        # Each turn lasts as long as a run: first the baseline's, then the draft's.
        waited_for.append(ended.get(timeout=120).result.summary)
        return turns(messages, tools)

    result = assay.run("Fix add", root=calc_project(root), model=model, checks=[CHECK])

    assert waited_for == ["1 failed, 1 passed", "2 passed"]
    assert result.outcome == "passed"
