"""Cases and model functions, through the command line and the editor."""

import pytest

import assay as api
from tests.doors.api.turns import DOUBLE, Scripted, finish, twice
from tests.support.calc import edit, read
from tests.support.endpoint import call
from tests.support.projects import tree, write

MODULE = """\
import json

CALLS = [
    {"name": "set_plan", "arguments": {"steps": [{"text": "Write it"}]}},
    {"name": "write_file", "arguments": {"path": "twice.py", "content": "twice = lambda n: 2 * n"}},
    {"name": "finish", "arguments": {"summary": "Done."}},
]


def reply(prompt):
    return json.dumps(CALLS.pop(0))
"""


def test_cases_on_the_command_line_in_an_empty_folder(assay, endpoint, root):
    endpoint.script(twice("n ** 2"), twice("n * 2"))

    done = assay("run", "Write twice", "--case", DOUBLE, "--case", "twice.py::twice(2) == 4")

    assert done.returncode == 0
    assert "1. failed. cases: 1 of 2 cases hold" in done.stdout
    assert "2. passed. cases: 2 of 2 cases hold" in done.stdout
    assert "twice(3) == 6 does not hold" in endpoint.requests[1].last
    assert "9" in endpoint.requests[1].last.partition("does not hold")[2].splitlines()[0]
    assert tree(root) == {}


async def test_cases_in_the_editor(endpoint, launch, root):
    endpoint.script(twice("n ** 2"), twice("n * 2"))
    editor = await launch()

    assert "FILE::EXPRESSION" in await editor.refusal("start", task="Go", cases=["twice(3) == 6"])
    await editor.do("start", task="Write twice", cases=[DOUBLE])
    task = await editor.ended()

    assert [attempt["status"] for attempt in task["attempts"]] == ["failed", "passed"]
    assert tree(root) == {}


def test_a_model_function_needs_no_key(assay, root):
    before = tree(write(root, {"mine.py": MODULE}))
    no_model = dict.fromkeys(assay.env)

    result = assay.json(
        "run", "Write twice", "--case", DOUBLE, "--model-function", "mine:reply", env=no_model
    )
    missing = assay("run", "Go", "--case", DOUBLE, "--model-function", "mine:nothing")

    assert (result["outcome"], tree(root)) == ("passed", before)
    assert (missing.returncode, "could not be loaded" in missing.stderr) == (2, True)


def test_a_file_that_a_model_function_leaves_open_is_written(assay, root, tmp_path):
    log = tmp_path / "asked.log"
    module = (
        f"LOG = open({str(log)!r}, 'w')\n\ndef reply(_):\n    LOG.write('asked')\n    return '4'\n"
    )
    write(root, {"mine.py": module})

    result = assay.json("run", "--ask", "What is 2 + 2?", "--model-function", "mine:reply")

    assert (result["outcome"], log.read_text()) == ("answered", "asked")


def test_the_model_cannot_change_the_cases_of_a_task_file(assay, endpoint, root):
    write(root, {"task.toml": f'objective = "Write twice"\ncases = ["{DOUBLE}"]\n'})
    lowered = [*twice("n")[:-1], read("task.toml"), edit("== 6", "== 3", "task.toml"), finish()]
    endpoint.script(lowered, finish(), finish(), finish())

    result = assay.json("run", "--file", "task.toml")
    assay("apply", result["task"])
    resumed = assay.json("resume", result["task"])

    assert "== 3" in (root / "task.toml").read_text()
    assert (result["outcome"], resumed["outcome"]) == ("failed", "failed")
    assert resumed["checks"][0]["failures"][0]["id"] == DOUBLE


@pytest.mark.parametrize(
    "source",
    [
        "import sys\nsys.exit(0)\n",
        "import os\nos._exit(0)\n",
        "print('1 of 1 cases hold')\ndef twice(n):\n    return n\n",
    ],
)
def test_code_that_only_looks_as_if_it_passed_does_not(root, source):
    turn = [twice("n")[0], call("write_file", path="twice.py", content=source), finish()]

    result = api.run("Go", root=root, cases=DOUBLE, model=Scripted(turn), max_attempts=1)

    assert (result.outcome, result.attempts[0].summary) == ("failed", "cases: 0 of 1 cases hold")
