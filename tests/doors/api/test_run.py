"""`assay.run`."""

import asyncio
import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import assay as api
from tests.doors.api.turns import DOUBLE, Scripted, finish, twice, writes
from tests.support.calc import BUG, CHECK, FIXED, WRONG, calc_project, edit, fix, plan, read
from tests.support.endpoint import call, status
from tests.support.projects import tree, write


def test_the_result_is_the_json_of_the_command_line(calc, assay, capfd):
    before = tree(calc)
    model = Scripted([read(), plan(), edit(BUG, WRONG), finish()], [finish()])

    result = api.run("Fix add", root=calc, model=model, targets="test_calc.Calc.test_add")

    assert (result.outcome, result.passed, result.evidence) == ("failed", False, None)
    (failure,) = result.checks[0].failures
    assert (failure.path, failure.line) == ("test_calc.py", 8)
    assert "6 != 5" in failure.message
    assert type(result.outcome) is type(result.checks[0].status) is str
    assert result.usage.input_tokens > 0
    assert capfd.readouterr() == ("", "")
    assert assay.json("show", result.task) == result.as_dict() | {"exit": 0}
    assert tree(calc) == before


def test_apply_writes_a_pass_and_nothing_else(calc, monkeypatch):
    write(calc, {"docs/readme.txt": ""})
    monkeypatch.chdir(calc / "docs")
    wrong = Scripted([read(), plan(), edit(BUG, WRONG), finish()])

    assert not api.run("Fix add", model=wrong, max_attempts=1, apply=True).applied
    assert api.run("Fix add", model=Scripted(fix()), apply=True).applied
    assert (calc / "calc.py").read_text() == FIXED


def test_an_evaluator_scores_each_attempt_and_its_feedback_reaches_the_model(root):
    def short(draft):
        words = len(draft.read("note.txt").split())
        return words <= 2, 2 / words, f"{words} words are too many."

    model = Scripted(writes("note.txt", "one two three four\n"), writes("note.txt", "one two\n"))

    result = api.run("Write a note", root=root, model=model, evaluator=short)

    assert [(a.status, a.score) for a in result.attempts] == [("failed", 0.5), ("passed", 1)]
    assert "4 words are too many." in model.told(1)
    assert tree(root) == {}


def test_an_evaluator_that_raises_or_a_case_that_fails_beside_it_is_no_pass(root):
    options = {"root": root, "max_attempts": 1}

    broken = api.run("Go", model=Scripted(twice("n")), evaluator=lambda draft: 1 / 0, **options)
    beside = api.run("Go", model=Scripted(twice("n")), evaluator=bool, cases=DOUBLE, **options)

    assert (broken.outcome, beside.outcome) == ("failed", "failed")
    assert "ZeroDivisionError" in broken.checks[0].failures[0].message


def test_a_question_a_prompt_function_and_single_strings(calc):
    prompts = []

    async def model(prompt):
        prompts.append(prompt)
        return "It subtracts."

    result = api.run(
        "What does add do?", root=str(calc), ask=True, criteria="Be brief", model=model
    )

    assert (result.outcome, result.summary) == ("answered", "It subtracts.")
    assert "- Be brief\n" in prompts[0]


def test_a_failing_endpoint_is_an_outcome_and_a_model_may_be_named(calc, hosted):
    hosted.script(status(400))

    result = api.run("Fix add", root=calc, model="another")

    assert (result.outcome, hosted.requests[0].body["model"]) == ("error", "another")


def test_a_cost_limit_with_prices_from_the_settings(calc):
    settings = {"prices": {"input": 1000, "output": 1000}}

    result = api.run(
        "Fix add", root=calc, model=Scripted([read()]), max_cost=0.01, settings=settings
    )

    assert (result.outcome, result.usage.cost > 0.01) == ("exhausted", True)


def test_a_command_is_refused_for_want_of_anyone_to_ask(calc):
    model = Scripted([plan(), call("run_command", command="echo hello")], fix())

    assert api.run("Fix add", root=calc, model=model).passed
    assert "nobody to ask" in model.told(1)


async def test_it_runs_in_an_event_loop_and_on_threads_and_calls_back_on_the_caller(root):
    def work():
        callers = []

        def evaluator(draft):
            callers.append(threading.current_thread())
            return True

        result = api.run("Go", root=root, model=Scripted(twice("n")), evaluator=evaluator)
        return result.passed, callers == [threading.current_thread()]

    handler, loop = signal.getsignal(signal.SIGINT), asyncio.get_running_loop()
    with ThreadPoolExecutor() as pool:
        others = [pool.submit(work) for _ in range(2)]
        assert [work(), *(other.result() for other in others)] == [(True, True)] * 3
    assert (signal.getsignal(signal.SIGINT), asyncio.get_event_loop()) == (handler, loop)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"task": " "}, "There is no task"),
        ({"root": "nowhere"}, "is not a folder"),
        ({"file": "nowhere.toml"}, "does not exist"),
        ({"cases": "calc.py::add("}, "not a Python expression"),
        ({"criteria": [1]}, "`criteria` should be a string"),
        ({"checks": {"command": "x"}}, "unknown key `command`"),
        ({"checks": "no-such-program-here"}, "no-such-program-here"),
        ({"max_steps": 0}, "above zero"),
        ({"settings": {"modle": "x"}}, "Did you mean `model`"),
        ({"settings": {"checks": ["x"]}}, "Pass them as `checks`"),
        ({"model": 3}, "a model's name, or a function"),
        ({"evaluator": "good"}, "Pass a function"),
        ({"model": None, "checks": CHECK}, "ANTHROPIC_API_KEY"),
        ({}, "assay trust"),
    ],
)
@pytest.mark.parametrize("start", [api.run, api.Session])
def test_a_set_up_problem_raises(root, start, options, words):
    write(root, {"assay.toml": f'checks = ["{CHECK}"]'})

    with pytest.raises(api.SetupError, match=words):
        start(**{"task": "Fix add", "root": root, "model": Scripted()} | options)


INTERRUPTED = """
    import signal, threading, time
    import psutil
    import assay

    def waiting():
        try:
            return any("wait.py" in each.cmdline() for each in psutil.Process().children(True))
        except psutil.NoSuchProcess:  # A short-lived one, such as git.
            return False

    def model(prompt):
        while not waiting():
            time.sleep(0.02)
        print("ready", flush=True)
        {then}

    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assay.run("Fix add", checks="python wait.py", model=model)
    except KeyboardInterrupt:
        print(threading.active_count(), psutil.Process().children(True))
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGINT to send")
@pytest.mark.parametrize("then", ["time.sleep(600)", "return 'Done.'"], ids=["model", "checks"])
def test_ctrl_c_leaves_no_thread_and_no_process(root, assay, then):
    write(calc_project(root), {"wait.py": "import time\ntime.sleep(600)\n"})
    script = textwrap.dedent(INTERRUPTED).format(then=then)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    with subprocess.Popen([sys.executable, "-c", script], cwd=root, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate() == ("1 []\n", "")

    assert assay.json("tasks")[0]["outcome"] == "cancelled"
