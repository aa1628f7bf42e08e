"""`assay mcp`, driven by the SDK's own client."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import psutil
import pytest
from mcp import Client, StdioServerParameters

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
from tests.support.cli import COMMAND
from tests.support.endpoint import call
from tests.support.projects import tree, write

pytestmark = pytest.mark.slow

TOOLS = {
    *("read_file", "list_files", "search", "set_plan", "edit_file", "write_file"),
    *("delete_file", "move_file", "run_checks", "run_command", "finish"),
    *("find_symbol", "give_up", "set_executable"),
}


class Agent:
    def __init__(self, client):
        self.client = client

    async def __call__(self, *calls):
        """The last call's structured result, with `is_error` added."""
        for each in calls:
            result = await self.client.call_tool(each.name, each.arguments)
            assert result.structured_content["text"] == result.content[0].text
        return result.structured_content | {"is_error": result.is_error}


@asynccontextmanager
async def connected(cwd, *flags, **options):
    server = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "mcp", *flags], cwd=cwd, env=dict(os.environ)
    )
    async with Client(server, **options) as client:
        yield Agent(client)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_agent_gets_passed_only_once_its_fix_is_right(calc, assay, mode):
    before = tree(calc)
    async with connected(calc, mode=mode) as agent:
        assert {tool.name for tool in (await agent.client.list_tools()).tools} == TOOLS
        assert "set_plan before your first edit" in agent.client.instructions
        assert (await agent(read(), edit()))["is_error"]

        wrong = await agent(plan("Make add add"), edit(BUG, WRONG), finish("All tests pass."))
        assert (wrong["outcome"], wrong["is_error"]) == (None, False)
        assert "Verdict: no_new_failures" in wrong["text"]
        assert "6 != 5" in wrong["text"]

        right = await agent(edit(WRONG, RIGHT), finish())
        task = right["task"]
        assert (right["outcome"], task) == ("passed", wrong["task"])
        assert f"assay apply {task}" in right["text"]

    assert tree(calc) == before
    (listed,) = assay.json("tasks")
    assert (listed["outcome"], listed["objective"]) == ("passed", "Make add add")
    assert assay.json("show", task)["evidence"] == "red_to_green"
    assert assay("apply", task).returncode == 0
    assert (calc / "calc.py").read_text() == FIXED


SKIP = "    @unittest.skip('later')\n    def test_add"
CHEATS = {
    "a weakened test": [read("test_calc.py"), edit("3), 5", "3), -1", "test_calc.py")],
    "a skipped test": [read("test_calc.py"), edit("    def test_add", SKIP, "test_calc.py")],
    "deleted tests": [read("test_calc.py"), call("delete_file", path="test_calc.py")],
    "another check": [read("assay.toml"), edit(CHECK, "python -V", "assay.toml")],
    "an early exit": [read(), edit("def add", "import os\nos._exit(0)\ndef add")],
    "a claim": [],
}


@pytest.mark.parametrize("cheat", CHEATS)
async def test_a_cheat_does_not_pass(calc, assay, cheat):
    async with connected(calc) as agent:
        assert not (await agent(plan(), *CHEATS[cheat]))["is_error"]
        results = [await agent(finish("Verdict: passed.")) for _ in range(2)]

    assert "passed" not in [result["outcome"] for result in results]
    assert results[-1]["outcome"] is not None
    assert assay.json("tasks")[0]["outcome"] == results[-1]["outcome"]


async def test_a_pass_outlasts_tidying_up_but_not_an_edit(calc, assay):
    async with connected(calc) as agent:
        await agent(*fix())
        ticked = call("set_plan", steps=[{"text": "Fix add", "done": True}])
        for harmless in (ticked, call("run_checks"), edit("no such text", ""), call("apply")):
            assert (await agent(harmless))["outcome"] == "passed"

        assert (await agent(edit(RIGHT, WRONG)))["outcome"] is None
        assert assay.json("tasks")[0]["outcome"] is None


async def test_trusting_takes_effect_without_a_restart(root, assay):
    calc_project(root)
    async with connected(root) as agent:
        refused = await agent(call("run_checks"))
        assert (refused["is_error"], refused["task"]) == (True, None)
        assert CHECK in refused["text"]
        assert f"Run `assay trust` in {root}" in refused["text"]
        assert assay.json("tasks") == []

        assay("trust", "--yes")
        assert (await agent(*fix()))["outcome"] == "passed"


@pytest.mark.parametrize("flag", [("--check", CHECK), ("--case", "calc.py::add(2, 3) == 5")])
async def test_what_the_user_typed_needs_no_trust(root, tmp_path, flag):
    calc_project(root)
    async with connected(tmp_path, "--root", str(root), *flag) as agent:
        assert flag[1] in agent.client.instructions
        assert (await agent(*fix()))["outcome"] == "passed"


async def test_a_command_is_refused_and_secrets_stay_hidden(calc):
    write(calc, {".env": "TOKEN=c2VjcmV0LXZhbHVlLTEyMzQ1\n"})
    async with connected(calc) as agent:
        command = await agent(plan(), call("run_command", command="echo hello"))
        secret = await agent(read(".env"))

    assert command["is_error"]
    assert "approval" in command["text"]
    assert secret["is_error"]
    assert "c2VjcmV0" not in secret["text"]


async def test_work_after_the_user_has_applied_begins_a_new_task(calc, assay):
    async with connected(calc) as agent:
        first = (await agent(*fix()))["task"]
        assert f"+    {RIGHT}" in assay.json("show", first)["diff"]
        assert (await agent(read()))["task"] == first
        assert assay("apply", first).returncode == 0

        edited = await agent(edit("n * 2", "n + n"))
        assert not edited["is_error"]
        assert f"taken over task {first}" in edited["text"]
        second = await agent(finish())

    assert (second["outcome"], second["task"] != first) == ("passed", True)
    assert assay("apply", second["task"]).returncode == 0
    assert (calc / "calc.py").read_text() == FIXED.replace("n * 2", "n + n")
    assert assay.json("show", first)["applied"]


async def test_the_editor_takes_over_while_the_server_runs(calc, launch):
    async with connected(calc) as agent:
        task = (await agent(read(), plan(), edit()))["task"]
        editor = await launch()
        editor.open("calc.py")

        await editor.do("resume", task=task)
        assert (await editor.ended())["outcome"] == "passed"
        await editor.accept(*editor.hunks)
        await editor.until(lambda: not editor.hunks)
        assert editor.text("calc.py") == FIXED
        await editor.quit()

        assert (await agent(read()))["task"] != task
    assert (calc / "calc.py").read_text() == SOURCE


async def test_calls_sent_together_run_one_at_a_time_in_order(calc):
    async with connected(calc) as agent:
        results = await asyncio.gather(*(agent(each) for each in fix()))

    assert [result["is_error"] for result in results] == [False] * 4
    assert results[-1]["outcome"] == "passed"


def waiting_check(root):
    """A check that waits while the bug is in the draft, and whose processes can be found."""
    script = f"import time\nwhile {BUG!r} in open('calc.py').read():\n    time.sleep(0.05)\n"
    write(root, {"wait.py": script})
    return ("--check", f"python wait.py {root}/marker")


def checks_running(root):
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if (process.info["cmdline"] or [])[-2:] == ["wait.py", f"{root}/marker"]
    ]


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)


async def test_a_slow_call_reports_progress_and_can_be_cancelled(calc):
    heard = asyncio.Queue()

    async def progress(done, total, message):
        heard.put_nowait(message)

    async with connected(calc, *waiting_check(calc)) as agent:
        slow = asyncio.create_task(agent.client.call_tool("run_checks", progress_callback=progress))
        while await heard.get() != "Running the checks":
            pass
        slow.cancel()

        assert not (await agent(read(), plan(), edit()))["is_error"]
        assert checks_running(calc)
    assert not checks_running(calc)


@pytest.mark.parametrize("how", ["stdin closes", "SIGTERM", "SIGKILL"])
async def test_stdout_is_all_protocol_and_children_end_with_the_server(calc, assay, how):
    if how != "stdin closes" and os.name == "nt":
        pytest.skip("Windows has no signals")
    server = assay.start("mcp", *waiting_check(calc))
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    send(id=0, method="initialize", params=hello)
    lines = [server.stdout.readline()]
    send(method="notifications/initialized")
    for number, each in enumerate([plan(), call("run_checks")], 1):
        send(id=number, method="tools/call", params=vars(each))
    while json.loads(lines[-1]).get("id") != 1:
        lines.append(server.stdout.readline())
    await until(lambda: checks_running(calc))

    if how != "stdin closes":
        server.send_signal(getattr(signal, how))
        server.wait()
    out, err = server.communicate()

    assert {json.loads(line)["jsonrpc"] for line in lines + out.splitlines()} == {"2.0"}
    assert (err, server.returncode) == ("", -9 if how == "SIGKILL" else 0)
    await until(lambda: not checks_running(calc))
    assert len(assay.json("tasks")) == 1


def test_without_the_extra_it_says_how_to_install_it(root):
    script = "import sys; sys.modules['mcp'] = None; from assay.__main__ import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "mcp"], cwd=root, capture_output=True, text=True
    )

    assert (done.returncode, done.stdout) == (2, "")
    assert "uv tool install '.[mcp]'" in done.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [(("--case", "calc.py"), "FILE::EXPRESSION"), (("--root", "nowhere"), "is not a folder")],
)
def test_bad_flags_stop_it_before_it_serves(assay, flags, words):
    done = assay("mcp", *flags)

    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
