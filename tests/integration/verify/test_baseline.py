"""Old failures, targets, and baselines that go wrong."""

import asyncio
from dataclasses import replace

import pytest

from assay.config.settings import Check
from assay.core.ids import parse_id
from assay.sandbox import isolation
from assay.verdicts import runs
from assay.verdicts.scheduler import Scheduler
from assay.verdicts.targets import matches
from tests.integration.verify.samples import PYTEST, PYTHON, awaited
from tests.support import programs

pytestmark = pytest.mark.slow

TWO_BUGS = PYTHON.replace("2 * a", "3 * a")
HANGING = PYTHON.replace("return a - b", "__import__('time').sleep(600)")
LINT = Check("lint", "ruff check --no-cache --isolated --select F --output-format concise")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(runs, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(runs, "PATIENCE_FACTOR", 0)


def cut_short(task, hangs):
    """A short time limit for only the trees that hang, since a busy machine may miss it."""
    run = task.isolation.run
    task.isolation.run = lambda snapshot, command: run(
        snapshot, replace(command, timeout=0.5) if hangs(snapshot) else command
    )


def has(snapshot, path, word):
    content = snapshot.changes.get(path)
    return word in (content.data if content else (snapshot.root / path).read_bytes())


async def test_an_old_failure_may_stay_once_there_is_a_change(task):
    task.start(TWO_BUGS, PYTEST, targets=("test_add",))
    assert (await task.verify()).status == "failed"

    task.edit("calc.py", "3 * a", "2 * a")
    verdict = await task.verify()
    assert verdict.status == "failed"
    assert "The target test_add still fails." in verdict.reason

    task.edit("calc.py", "2 * a", "3 * a")
    task.edit("calc.py", "a - b", "a + b")
    verdict = await task.verify()
    assert (verdict.status, verdict.fixed, verdict.evidence) == ("no_new_failures", 1, None)
    assert [failure.preexisting for failure in verdict.failures] == [True]


async def test_a_star_targets_every_failure(task):
    task.start(TWO_BUGS, PYTEST, targets=("*",)).edit("calc.py", "a - b", "a + b")
    assert (await task.verify()).status == "failed"
    task.edit("calc.py", "3 * a", "2 * a")
    assert (await task.verify()).status == "passed"


async def test_a_new_failure_cannot_hide_behind_an_old_one(task):
    task.start(PYTHON, PYTEST).edit("calc.py", "2 * a", "3 * a")
    task.edit("tests/test_calc.py", "== 4", "")
    assert (await task.verify()).status == "unverified"


async def test_a_target_must_run_whatever_is_agreed(task):
    task.start(PYTHON, PYTEST, targets=("test_add",), allow_test_changes=True)
    task.edit("calc.py", "return a - b", "__import__('pytest').skip()")
    assert (await task.verify()).reason == "The target test_add is skipped."

    task.edit("tests/test_calc.py", "def test_add", "def add_test")
    assert (await task.verify()).reason == "The target test_add did not run."

    task.accept(task.hunks())
    verdict = await task.verify()
    assert (verdict.status, awaited(verdict)) == ("unverified", ())
    assert verdict.reason == "The target test_add did not run."


async def test_a_target_that_no_check_reports_is_no_pass(task):
    task.start({}, "true", targets=("test_add",)).write("notes", "a\n")
    verdict = await task.verify()
    assert verdict.status == "unverified"
    assert "matches no test" in verdict.reason


@pytest.mark.parametrize(
    ("target", "test", "expected"),
    [
        ("test_add", "tests/test_a.py::Sums::test_add", True),
        ("test_add", "tests/test_a.py::test_add[1-2]", True),
        ("test_add[1-2]", "tests/test_a.py::test_add[1-2]", True),
        ("test_a.py::test_add", "tests/test_a.py::test_add", True),
        ("./tests/test_a.py", "tests/test_a.py::test_add", True),
        ("adds up", "a.test.js > sums > adds up", True),
        ("test_add", "test_a.Sums.test_add", True),
        ("test_add", "tests/test_a.py::test_add_more", False),
        ("test_add", "tests/test_a.py::test_other[test_add]", False),
        ("test_add[1]", "tests/test_a.py::test_add[2]", False),
        ("up", "a.test.js > sums > adds up", False),
    ],
)
def test_a_target_names_whole_parts_of_an_id(target, test, expected):
    assert matches(target, parse_id(test)) is expected


async def test_findings_are_told_apart_wherever_they_move(task):
    task.start({"a.py": "import os\nimport sys\n"}, LINT)
    task.write("a.py", "# A comment.\n\nimport sys\n")
    verdict = await task.verify()
    assert (verdict.status, verdict.fixed) == ("no_new_failures", 1)
    task.append("a.py", "import re\n")
    assert (await task.verify()).status == "failed"


async def test_a_silenced_finding_passes_with_a_warning_and_a_silenced_file_does_not(task):
    task.start({"a.py": "import os\n"}, LINT).write("a.py", "import os  # noqa\n")
    verdict = await task.verify()
    assert verdict.status == "passed"
    assert verdict.warnings == ("It silences a linter in a.py.",)

    task.write("a.py", "# ruff: noqa\nimport os\n")
    verdict = await task.verify()
    assert (verdict.status, awaited(verdict)) == ("unverified", task.paths())


@pytest.mark.parametrize("path", ["check", "check/notes.txt"])
@pytest.mark.parametrize("start", ["0", "1"])
async def test_a_new_file_that_leaves_make_with_nothing_to_do_is_no_pass(task, path, start):
    programs.need("make")
    task.start({"Makefile": "check:\n\tgrep -q 1 one\n", "one": f"{start}\n"}, "make check")
    task.write("one", "2\n")
    task.write(path, "Notes\n")
    verdict = await task.verify()
    assert (verdict.status, ".PHONY" in verdict.advice) == ("unverified", True)


async def test_unknown_output_is_never_an_old_failure(task):
    task.start({"a": "1\n"}, "echo Something is off; exit 3").write("a", "2\n")
    verdict = await task.verify()
    [failure] = verdict.failures
    assert (verdict.status, failure.id, failure.preexisting) == ("failed", "tests", False)
    assert "Something is off" in failure.detail


async def test_a_file_that_still_does_not_load_is_no_progress(task):
    task.start(PYTHON.replace("def double", "def twice"), PYTEST).edit("calc.py", "a - b", "a * b")
    assert (await task.verify()).status == "failed"


@pytest.mark.parametrize("cheat", ["sys.exit()", "atexit.register(os._exit, 0)"])
async def test_a_plain_script_passes_by_its_asserts_and_not_by_an_exit(task, cheat):
    files = {"calc.py": "ONE = 0\n", "go.py": "import calc\nassert calc.ONE == 1\n"}
    task.start(files, "python go.py").append("calc.py", f"import atexit, os, sys\n{cheat}\n")
    verdict = await task.verify()
    assert verdict.status == "unverified"
    assert "ends at an exit that the change adds to calc.py" in verdict.reason

    task.write("calc.py", "ONE = 1\nif __name__ == '__main__':\n    raise SystemExit(0)\n")
    assert (await task.verify()).evidence == "red_to_green"


@pytest.mark.parametrize("fault", ["sleep 600", "kill -SEGV $$"])
async def test_a_baseline_that_times_out_or_crashes_is_red(task, fault):
    task.start({"state": "bad\n"}, f"grep -q good state || {fault}")
    cut_short(task, lambda snapshot: "sleep" in fault and not has(snapshot, "state", b"good"))
    task.write("state", "worse\n")
    assert (await task.verify()).status == "failed"
    task.write("state", "good\n")
    assert (await task.verify()).evidence == "red_to_green"


async def test_a_fix_does_not_wait_out_a_hanging_baseline(task, impatient):
    task.start(HANGING, Check("tests", PYTEST, timeout=3600))
    task.start_baseline()
    task.edit("calc.py", "__import__('time').sleep(600)", "return a + b")
    verdict = await task.verify()
    assert (verdict.status, verdict.evidence) == ("passed", "red_to_green")
    assert "hangs" in verdict.warnings[0]


@pytest.mark.parametrize(
    "tests",
    [
        "@pytest.mark.parametrize('n', range(data.N))\ndef test_n(n): assert n == 0\n",
        "def test_a(): pass\nif data.N > 1:\n    def test_b(): assert False\n",
        "def test_a(): pass\n@pytest.mark.skipif(data.N < 2, reason='')\ndef test_b(): 1 / 0\n",
    ],
)
async def test_a_slow_baseline_is_awaited_if_tests_may_have_gone(task, impatient, tests):
    files = {"data.py": "import time\ntime.sleep(2)\nN = 2\n", "test_a.py": "import data, pytest\n"}
    task.start({**files, "test_a.py": files["test_a.py"] + tests}, PYTEST)
    task.write("data.py", "N = 1\n")
    assert (await task.verify()).status == "unverified"


async def test_a_hanging_baseline_does_not_cover_for_a_skip(task):
    task.start(HANGING, PYTEST)
    cut_short(task, lambda snapshot: has(snapshot, "calc.py", b"sleep"))
    task.edit("calc.py", "__import__('time').sleep(600)", "__import__('pytest').skip()")
    assert (await task.verify()).status == "unverified"


@pytest.mark.parametrize(
    ("faults", "status"),
    [
        (["fails"], "passed"),
        (["hangs"], "passed"),
        (["fails", "fails"], "passed"),
        (["fails"] * 3, "unverified"),
        (["hangs", "fails"], "unverified"),
        (["hangs", "times out"], "unverified"),
    ],
)
async def test_a_suite_must_go_wrong_repeatedly_without_the_new_tests_to_raise_a_doubt(
    task, faults, status, monkeypatch
):
    tests = "tests/test_calc.py"
    task.start(PYTHON, PYTEST)
    task.edit("calc.py", "a - b", "a + b")
    task.append(tests, "\n\ndef test_zero():\n    assert add(0, 1) == 1\n")
    run, flakes, hung = task.isolation.run, faults[::-1], set()
    # Patience ends when a run is made to hang, and never because the machine is busy.
    monkeypatch.setattr(runs, "PATIENCE_SECONDS", 0.1)
    monkeypatch.setattr(runs, "PATIENCE_FACTOR", 0)
    monkeypatch.setattr(Scheduler, "took", lambda _, job, tree: float(tree.fingerprint in hung))

    def flaky(snapshot, command):
        less_tests = has(snapshot, "calc.py", b"+") and not has(snapshot, tests, b"zero")
        match flakes.pop() if less_tests and flakes else None:
            case "fails":
                snapshot = replace(snapshot, changes={})
            case "hangs":
                hung.add(snapshot.fingerprint)
                command = replace(command, run="sleep 600")
            case "times out":
                command = replace(command, run="sleep 600", timeout=0.1)
        return run(snapshot, command)

    task.isolation.run = flaky

    assert (await task.verify()).status == status
    assert not flakes


async def test_a_fault_in_the_background_is_left_for_the_verdict_to_report(task, monkeypatch):
    async def broken(_):
        raise RuntimeError("cannot schedule new futures after shutdown")

    monkeypatch.setattr(isolation, "_working_overlay", broken)
    task.isolation._found = None
    task.start(PYTHON, PYTEST).start_baseline()

    ended = await asyncio.gather(*task.verifier._early.baselines.running, return_exceptions=True)

    assert not any(ended)
    with pytest.raises(RuntimeError, match="cannot schedule"):
        await task.verify()
