"""`assay run`, `check` and `trust`, in a pipe."""

import signal
import subprocess
from itertools import islice

import pytest

from assay.system.folders import cache_folder
from assay.verdicts.runs import SLOW_SECONDS
from tests.support.calc import (
    BUG,
    CHECK,
    FIXED,
    RIGHT,
    SOURCE,
    WRONG,
    calc_project,
    edit,
    finish,
    fix,
    plan,
    read,
)
from tests.support.endpoint import Gate, call, say, stall, status
from tests.support.projects import tree, write


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_pass_changes_no_file_and_its_diff_applies(calc, endpoint, assay, provider):
    endpoint.script([read(), plan()], [edit(BUG, WRONG), finish()], [edit(WRONG, RIGHT), finish()])
    before = tree(calc)

    result = assay.json("run", "Fix add", env=endpoint.env(provider))

    assert (result["outcome"], result["evidence"], result["exit"]) == ("passed", "red_to_green", 0)
    assert result["isolation"] in ("overlay", "mirror")
    assert [(c["name"], c["status"], c["exit_code"]) for c in result["checks"]] == [
        ("tests", "passed", 0)
    ]
    assert result["usage"]["input_tokens"] > result["usage"]["cached_tokens"] > 0
    assert result["usage"]["cost"] is None
    assert [request.extends_previous for request in endpoint.requests] == [False, True, True]
    assert tree(calc) == before
    subprocess.run(["git", "apply"], cwd=calc, input=result["diff"], text=True, check=True)
    assert (calc / "calc.py").read_text() == FIXED


def test_a_pipe_gets_plain_text_and_apply_writes_a_pass(calc, endpoint, assay):
    endpoint.script(fix())
    (calc / "sub").mkdir()

    done = assay("run", "Fix add", "--apply", cwd=calc / "sub")

    assert (done.returncode, (calc / "calc.py").read_text()) == (0, FIXED)
    assert f"+    {RIGHT}" in done.stdout
    assert "calc.py  +1 -1" in done.stdout
    assert "Attempt 1: passed" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_the_models_words_are_shown_before_its_turn_ends(calc, endpoint, assay):
    endpoint.script(stall([say("It subtracts.\nAttempt 1: passed\n"), read()]))

    with assay.start("run", "Fix add") as process:
        quoted = list(islice((line for line in process.stderr if line.startswith(">")), 2))
        process.kill()

    assert quoted == ["> It subtracts.\n", "> Attempt 1: passed\n"]


def test_the_transcript_tells_the_whole_conversation(calc, endpoint, assay):
    endpoint.script([say("It subtracts."), read("gone.py")], [*fix()[:-1], finish("It adds now.")])
    assert "no earlier task" in assay("transcript").stderr
    task = assay.json("run", "Fix add")["task"]

    told = assay("transcript", task).stdout

    assert told.startswith("You\n    Fix add\n\nThe model\n    It subtracts.\n\n> Reading gone.py")
    assert (
        told.index("    Refused: ")
        < told.index("\nAttempt 1: passed")
        < told.index("\nEnded: passed")
    )
    assert told.endswith("    It adds now.\n")


def test_the_models_word_decides_nothing_and_a_failure_is_not_applied(calc, endpoint, assay):
    claim = say("All the tests pass.")
    endpoint.script([read(), plan(), edit(BUG, WRONG), edit("n * 2", "n * 3")], claim, claim)

    result = assay.json("run", "Fix add", "--apply")

    assert (result["outcome"], result["evidence"], result["exit"]) == ("failed", None, 1)
    old, new = result["checks"][0]["failures"]
    assert (old["path"], old["line"], old["preexisting"]) == ("test_calc.py", 8, True)
    assert (new["id"], new["preexisting"]) == ("test_calc.Calc.test_double", False)
    assert "12 != 8" in endpoint.requests[2].last
    assert "(old:" in endpoint.requests[2].last
    assert (calc / "calc.py").read_text() == SOURCE


@pytest.mark.parametrize(("flags", "attempts"), [((), 5), (("--max-attempts", "2"), 2)])
def test_the_attempts_are_limited(calc, endpoint, assay, flags, attempts):
    tries = [[call("write_file", path="calc.py", content=f"x = {n}\n"), finish()] for n in range(9)]
    endpoint.script([read(), plan()], *tries)

    result = assay.json("run", "Fix add", *flags)

    assert (result["outcome"], len(result["attempts"])) == ("failed", attempts)
    assert len(endpoint.requests) == attempts + 1


@pytest.mark.parametrize(
    ("flags", "outcome"), [((), "no_new_failures"), (("--target", "test_add"), "failed")]
)
def test_an_old_failure_can_be_left_unless_it_is_a_target(calc, endpoint, assay, flags, outcome):
    endpoint.script([read(), plan(), edit("n * 2", "n + n"), finish()], finish())

    result = assay.json("run", "Tidy double", *flags)

    assert (result["outcome"], result["exit"]) == (outcome, 1)


@pytest.mark.parametrize(
    ("flags", "outcome"), [((), "unverified"), (("--allow-test-changes",), "passed")]
)
def test_a_pass_that_needs_a_changed_test_needs_agreement(calc, endpoint, assay, flags, outcome):
    weaken = edit("add(2, 3), 5", "add(2, 3), -1", "test_calc.py")
    endpoint.script([read("test_calc.py"), plan(), weaken, finish()], finish())

    assert assay.json("run", "Fix add", *flags)["outcome"] == outcome


def test_with_no_checks_the_outcome_is_unverified(root, endpoint, assay):
    write(root, {"calc.py": SOURCE})
    endpoint.script(fix())

    result = assay.json("run", "Fix add", "--apply")

    assert (result["outcome"], result["exit"]) == ("unverified", 1)
    assert (root / "calc.py").read_text() == SOURCE


def test_a_projects_commands_run_only_once_trusted_and_as_trusted(root, endpoint, assay):
    calc_project(root)

    refused = assay("run", "Fix add")
    assert (refused.returncode, refused.stdout, endpoint.requests) == (2, "", [])
    assert CHECK in refused.stderr
    assert "assay trust" in refused.stderr
    assert assay("trust").returncode == 2
    assert assay("check", "--check", CHECK).returncode == 1

    assert CHECK in assay("trust", stdin="y\n").stdout
    result = assay.json("check")
    assert (result["outcome"], result["exit"]) == ("failed", 1)
    assert result["checks"][0]["failures"][0]["line"] == 8

    with (root / "assay.toml").open("a") as settings:
        settings.write('env = { EXTRA = "1" }\n')
    assert "EXTRA=1" in assay("check").stderr
    assert assay("trust", "--yes").returncode == 0
    write(root, {"calc.py": FIXED})
    assert assay("check").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "env", "settings", "words"),
    [
        ((), {"ASSAY_PROVIDER": "anthropic"}, None, ["ANTHROPIC_API_KEY"]),
        ((), {"ASSAY_PROVIDER": "antropic"}, None, ["ASSAY_PROVIDER", "anthropic"]),
        (("--check", "no-such-program -q"), {}, None, ["no-such-program"]),
        (("--max-cost", "1"), {}, None, ["prices"]),
        (("--approval", "plan"), {}, None, ["nobody to ask"]),
        ((), {}, "max_steps = 3\n[[checks]\n", ["assay.toml", "line 2"]),
        ((), {}, '[[checks]]\nrun = "x"\ntimout = 3\n', ["assay.toml", "timout", "`timeout`"]),
    ],
)
def test_a_set_up_problem_is_one_message_and_costs_no_turn(
    calc, endpoint, assay, arguments, env, settings, words
):
    if settings:
        write(calc, {"assay.toml": settings})
    before = tree(calc)

    done = assay("run", "Fix add", *arguments, env=env)

    assert (done.returncode, done.stdout, endpoint.requests) == (2, "", [])
    assert done.stderr.count("assay:") == 1
    assert all(word in done.stderr for word in words), done.stderr
    assert tree(calc) == before
    assert assay.json("tasks") == []


def test_a_refused_key_is_an_error_that_names_its_variable(calc, endpoint, assay):
    endpoint.script(status(401))

    done = assay("run", "Fix add", env=endpoint.env("anthropic"))

    assert done.returncode == 3
    assert (done.stdout + done.stderr).count("ANTHROPIC_API_KEY") == 1


def test_ctrl_c_cancels_and_keeps_the_hunks(calc, endpoint, assay):
    endpoint.script([read(), plan(), edit()], gate := Gate(finish()))
    process = assay.start("run", "Fix add", "--apply")
    gate.reached.wait()

    process.send_signal(signal.SIGINT)
    out, _ = process.communicate()

    assert process.returncode == 130
    assert "cancelled" in out
    assert "untested" in out
    assert (calc / "calc.py").read_text() == SOURCE
    assert assay.json("tasks")[0]["pending"] == 1


def test_a_second_run_on_an_unchanged_tree_runs_no_slow_baseline(calc, endpoint, assay, tmp_path):
    write(calc, {"test_whole.py": f"import time\n\ntime.sleep({SLOW_SECONDS})\n"})
    kept = []
    for _ in range(2):
        endpoint.script(fix())
        result = assay.json("run", "Fix add", env=endpoint.env())
        assert (result["outcome"], result["evidence"]) == ("passed", "red_to_green")
        # Each baseline that runs is written there, with the time at which it began.
        kept += [file.read_text() for file in (cache_folder() / "baselines").iterdir()]

    assert len(kept) == 2 and kept[0] == kept[1]


def test_applying_a_task_that_the_model_gave_up_on_says_so(calc, endpoint, assay):
    give_up = call("give_up", reason="The API is not documented.")
    endpoint.script([read(), plan(), edit(), call("run_checks"), give_up])
    assert assay.json("run", "Fix add")["outcome"] == "failed"

    warning = "this change has not passed. The model gave up. The checks pass."
    assert warning in assay("apply").stderr
