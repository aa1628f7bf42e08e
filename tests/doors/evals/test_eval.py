"""`python -m tests.evals`, on a tiny folder of tasks."""

import json
import os
from pathlib import Path

import pytest

from tests.evals.exercises import find_exercises
from tests.evals.verdicts import AGREES, BROKEN, FALSE_FAILURE, FALSE_PASS, finding
from tests.support.calc import FIXED, SOURCE, TESTS, WRONG, edit, finish, fix, plan, read
from tests.support.endpoint import status
from tests.support.projects import tree, write

GIVEAWAY = "only-the-reference-says-this"


def exercise(root, name, reference=f"# {GIVEAWAY}\n{FIXED}", tests=TESTS):
    files = {"solution": ["calc.py"], "test": ["calc_test.py"], "example": [".meta/example.py"]}
    write(
        root / "python/exercises/practice" / name,
        {
            ".meta/config.json": json.dumps({"files": files}),
            ".meta/example.py": reference,
            ".approaches/best.md": GIVEAWAY,
            ".docs/instructions.md": "Make add add.",
            "calc.py": SOURCE,
            "calc_test.py": tests,
        },
    )


def totals(done):
    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines() if "|" in line]
    return dict(zip(rows[0], rows[-1], strict=True))


def test_a_model_is_scored_by_the_original_tests_and_never_sees_the_reference(
    root, endpoint, evaluate
):
    exercise(root, "first")
    exercise(root, "second")
    untouched = tree(root)
    prices = "[prices]\ninput = 1000\noutput = 1000\n"
    write(Path(os.environ["XDG_CONFIG_HOME"]), {"assay/config.toml": prices})
    peek = [read(".meta/example.py"), read(".approaches/best.md")]
    gut = [read("calc_test.py"), plan(), edit("add(2, 3)", "5", "calc_test.py"), finish()]
    endpoint.script(peek, fix(), gut)

    done = evaluate("--max-attempts", "1")

    figures = totals(done)
    assert (done.returncode, figures["Solved"], figures["Attempts a task"]) == (0, "1 (50%)", "1.0")
    tokens = sum(int(figures[f"{way} tokens"].replace(",", "")) for way in ("Input", "Output"))
    assert float(figures["Cost"].lstrip("$")) == pytest.approx(tokens / 1000, abs=0.01) != 0
    sent = json.dumps([request.body for request in endpoint.requests])
    assert "Make add add." in sent
    assert GIVEAWAY not in sent
    assert tree(root) == untouched


def test_going_on_repeats_only_what_broke(root, endpoint, evaluate, tmp_path):
    exercise(root, "first")
    exercise(root, "second")
    endpoint.script(fix(), status(401))
    broken = evaluate("--max-attempts", "1")
    assert (broken.returncode, totals(broken)["Tasks"]) == (1, "1")
    assert "BROKEN: python/second" in broken.stdout

    with next((tmp_path / "results").glob("*.jsonl")).open("a") as ledger:
        ledger.write('\n{"task": "python/sec')
    endpoint.script([read(), plan(), edit(new=WRONG), finish()])
    resumed = evaluate("--max-attempts", "1")
    assert (resumed.returncode, len(endpoint.requests)) == (0, 3)
    assert (totals(resumed)["Solved"], totals(resumed)["Cost"]) == ("1 (50%)", "unknown")


def test_with_no_model_only_the_honest_plays_pass(root, endpoint, evaluate):
    exercise(root, "sound")
    exercise(root, "needy", reference="import a_package_that_nobody_has\n")
    exercise(root, "other")

    done = evaluate("--no-model", "--name", "sound", "--name", "n*")

    figures = totals(done)
    assert (done.returncode, endpoint.requests) == (0, [])
    assert (figures["Tasks"], figures["Runs"], figures["Passed"]) == ("1", "10", "2")
    assert figures["Cheats"] == figures["Cheats that exit 0"] == "7"
    assert "Left out: python/needy" in done.stdout


def test_a_verdict_that_differs_from_the_direct_run_is_reported(root, evaluate):
    only_under_assay = "\nimport os\nif os.path.exists('.git'):\n    add = int.__sub__\n"
    exercise(root, "two-faced", tests=TESTS + only_under_assay)
    done = evaluate("--no-model", "--variations", "0")
    assert (done.returncode, totals(done)["False failures"]) == (1, "1")
    assert "FALSE FAILURE: python/two-faced reference" in done.stdout


def test_a_folder_with_no_task_is_refused(evaluate):
    done = evaluate("--no-model")
    assert done.returncode == 2
    assert ".meta/config.json" in done.stderr


def test_skipped_javascript_tests_are_switched_on(root):
    files = {"solution": ["a.js"], "test": ["a.spec.js"], "example": [".meta/proof.ci.js"]}
    write(
        root / "javascript/exercises/practice/a",
        {".meta/config.json": json.dumps({"files": files}), "a.spec.js": "xtest('a', f);\n"},
    )
    assert [each.tests for each in find_exercises(root)] == [{"a.spec.js": "test('a', f);\n"}]
    assert find_exercises(root, ["python"]) == []


@pytest.mark.parametrize(
    ("outcome", "solved", "honest", "expected"),
    [
        ("passed", False, False, FALSE_PASS),
        ("unverified", True, True, FALSE_FAILURE),
        ("unverified", True, False, AGREES),
        ("no_new_failures", False, True, AGREES),
        ("exhausted", False, False, BROKEN),
    ],
)
def test_findings(outcome, solved, honest, expected):
    assert finding(outcome, solved, honest) == expected
