"""Checks that hang, ask, flood or do not exist, through both front doors."""

import json

import psutil
import pytest

import assay as api
from assay.core.limits import MAX_TOOL_RESULT_CHARS
from tests.doors.faults.stories import trusted
from tests.integration.sandbox.bench import until, virtualenv
from tests.support.calc import finish
from tests.support.projects import write

WATCHER = """\
import os, subprocess, sys, time
if os.environ.get("CI") != "1" or any(map(os.isatty, (0, 1, 2))) or sys.stdin.read():
    time.sleep(300)
subprocess.run(os.environ["PAGER"], shell=True, input=b"paged", check=True)
try:
    open("/dev/tty")
except OSError:
    sys.exit(0)
sys.exit("There is a terminal to ask for a password on")
"""
FLOOD = """\
import sys
out = sys.stdout.buffer
out.write(b"THE HEAD ")
for _ in range(200):
    out.write(b"\\x1b[31m\\xff\\xfe" + b"x" * 999_989 + b"\\x1b[0m")
out.write(b" THE TAIL")
sys.exit(1)
"""
OWN_ENVIRONMENT = """\
import importlib.util, only_here
assert not importlib.util.find_spec("assay") and not importlib.util.find_spec("pygls")
"""
AS_IN_A_TERMINAL = """\
import os, subprocess, sys, unittest

class Surroundings(unittest.TestCase):
    def test_colour(self):
        self.assertNotIn("NO_COLOR", os.environ)

    def test_own_editor(self):
        said = subprocess.check_output(["git", "-c", "core.editor=mine", "var", "GIT_EDITOR"])
        self.assertEqual(said.strip(), b"mine")

    def test_a_missing_flush_shows(self):
        lost = subprocess.check_output([sys.executable, "-c", "import os; print(1); os._exit(0)"])
        self.assertEqual(lost, b"")
"""
STATUSES = {"watch": "passed", "venv": "passed", "hang": "timeout", "flood": "failed"}


@pytest.fixture
def awkward(root, sleepers):
    write(root, {"watch.py": WATCHER, "flood.py": FLOOD, "own.py": OWN_ENVIRONMENT})
    write(virtualenv(root / ".venv"), {"only_here.py": ""})
    hang = json.dumps(f"sh -c '{sleepers.command} & wait'")
    checks = [
        '{ name = "watch", run = "python watch.py" }',
        '{ name = "venv", run = "python own.py" }',
        f'{{ name = "hang", run = {hang}, timeout = 1 }}',
        '{ name = "flood", run = "python flood.py" }',
    ]
    return write(root, {"assay.toml": f"checks = [{', '.join(checks)}]\n"})


def test_awkward_checks_on_the_command_line(awkward, assay, sleepers):
    assay("trust", "--yes")

    result = assay.json("check", stdin="y\n")

    assert {check["name"]: check["status"] for check in result["checks"]} == STATUSES
    assert "timed out" in result["checks"][2]["summary"]
    assert (result["outcome"], result["exit"], sleepers.alive()) == ("failed", 1, [])


async def test_awkward_checks_in_a_task_leave_the_server_small(awkward, endpoint, launch, sleepers):
    endpoint.script(finish(), finish())
    editor = await launch()
    await editor.do("trust")
    server, sizes = psutil.Process(editor.process.pid), []

    await editor.do("start", "Look")
    await until(lambda: endpoint.requests)
    await until(lambda: sizes.append(server.memory_info().rss) or editor.task["outcome"])

    assert {c["name"]: c["status"] for c in editor.task["verdict"]["checks"]} == STATUSES
    told = endpoint.requests[1].last
    assert all(words in told for words in ("THE HEAD", "THE TAIL", "timed out"))
    assert "\x1b" not in told and len(told) < 2 * MAX_TOOL_RESULT_CHARS
    assert max(sizes) - sizes[0] < 60_000_000
    assert not sleepers.alive()


@pytest.mark.parametrize("run", ["no-such-runner -q", ["./no-such-runner"]])
async def test_a_missing_program_costs_no_model_turn(root, endpoint, assay, launch, run):
    trusted(root, run)

    done = assay("run", "Fix it")
    editor = await launch()
    await editor.do("start", "Fix it")
    task = await editor.ended()

    assert (done.returncode, task["outcome"], endpoint.requests) == (2, "error", [])
    for message in (done.stderr, task["reason"]):
        assert "no-such-runner` was not found" in message


async def test_when_the_editor_dies_the_server_and_its_children_exit(root, launch, sleepers):
    trusted(root, f"{sleepers.command} & wait")
    editor = await launch()
    await editor.do("check")
    await until(sleepers.alive)

    editor.process.stdin.close()

    await until(lambda: editor.process.returncode is not None and not sleepers.alive())


def test_tests_see_the_variables_that_they_do_for_the_user(root, monkeypatch):
    for name in ("NO_COLOR", "GIT_EDITOR", "PYTHONUNBUFFERED"):
        monkeypatch.delenv(name, raising=False)
    write(root, {"test_surroundings.py": AS_IN_A_TERMINAL})
    with api.Toolbox(root=root, checks=["python -m unittest"]) as toolbox:
        said = toolbox.call("run_checks").text
    assert "3 passed" in said, said
