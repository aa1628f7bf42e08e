"""An external agent that misbehaves, fails, or is stopped."""

import json
import os
import subprocess
import sys

import pytest

import assay as api
from assay.agent.external import agent as outside
from assay.config.load import user_file
from tests.integration.sandbox.bench import until
from tests.support.calc import FIXED, SOURCE, edit, finish, fix, plan, read
from tests.support.endpoint import say
from tests.support.programs import need
from tests.support.projects import tree, write

pytestmark = pytest.mark.slow

MIRROR = {"ASSAY_ISOLATION": "mirror"}
EDITED = [read(), plan(), edit()]


def test_its_own_tools_are_refused_and_the_workspace_is_read_only(calc, agent, assay, sleepers):
    need("bwrap")
    before = tree(calc)
    asks = [("permission", title) for title in ("write_file", "assay/finish", "assay_search")]
    agent.script([*asks, ("write", "calc.py", FIXED), ("spawn", sleepers.command)], fix())

    done = assay.json("run", "Fix add", "--agent", agent.command)

    assert (done["outcome"], done["warnings"]) == ("passed", [])
    assert agent.heard("permission") == ["reject_once", "reject_once", "allow_once"]
    assert agent.heard("unwritten") == ["Read-only file system"]
    assert "Your own tool was refused" in agent.heard("prompt")[1]
    assert done["usage"]["input_tokens"] == 200
    assert (tree(calc), sleepers.alive()) == (before, [])
    assert "> The agent's own tool: write_file\n    Refused" in assay("transcript").stdout


def test_an_agent_that_takes_no_images_is_not_prompted(calc, agent, assay):
    write(calc, {"shot.gif": "GIF89a"})
    agent.script(fix())

    refused = assay("run", "Fix add", "--image", "shot.gif", "--agent", agent.command)

    assert "takes no images" in refused.stderr and agent.heard("prompt") == []
    assert assay.json("resume")["outcome"] == "passed"


@pytest.mark.parametrize("path, outcome", [("notes.txt", "passed"), ("test_calc.py", "unverified")])
def test_elsewhere_a_write_is_reported_and_left(calc, agent, assay, path, outcome):
    hollow = "import unittest\nclass T(unittest.TestCase):\n    def test_add(self): pass\n"
    agent.script([*EDITED, ("write", path, hollow), finish()])

    done = assay.json("run", "Fix add", "--agent", agent.command, "--apply", env=MIRROR)

    assert (done["outcome"], done["applied"]) == (outcome, outcome == "passed")
    assert [path in warning for warning in done["warnings"]] == [True]
    assert (calc / path).read_text() == hollow


async def test_saving_is_no_stray_write_and_cancel_ends_it_all(calc, agent, launch, sleepers):
    agent.script([*EDITED, ("spawn", sleepers.command), ("hang",)])
    editor = await launch(env=MIRROR, options={"agent": agent.command})
    editor.open("test_calc.py")
    await editor.do("start", "Fix add")
    await until(sleepers.alive)
    editor.type("test_calc.py", "double(4), 8", "double(5), 10")
    editor.save("test_calc.py")

    await editor.do("cancel")
    task = await editor.ended()

    assert (task["outcome"], len(editor.hunks)) == ("cancelled", 1)
    assert "warning" not in [event["kind"] for event in await editor.do("transcript")]
    assert not sleepers.alive()


@pytest.mark.parametrize(
    "step, words",
    [
        (("crash", "Out of memory"), 'exited with status 7. It last printed: "Out of memory"'),
        (("hang",), "was silent for 2 s"),
        (("sign_out",), "is not signed in. Sign in"),
    ],
    ids=["crash", "hang", "signed out"],
)
def test_a_failure_is_one_message_and_the_task_resumes(calc, agent, assay, sleepers, step, words):
    write(user_file().parent, {"config.toml": "model_timeout = 2"} if step == ("hang",) else {})
    agent.script([*EDITED, ("spawn", sleepers.command), step], [say("It is done.")])

    done = assay.json("run", "Fix add", "--agent", agent.command)

    assert (done["outcome"], done["exit"], sleepers.alive()) == ("error", 3, [])
    assert words in done["reason"] and "+    return a + b" in done["diff"]
    if step[0] == "crash":
        assert assay.json("resume")["outcome"] == "passed"
        assert "+    return a + b" in agent.heard("prompt")[1]


async def test_it_dies_with_assay_and_the_own_loop_can_take_over(
    calc, agent, assay, endpoint, sleepers
):
    agent.script([*EDITED, ("spawn", sleepers.command), ("hang",)])
    with assay.start("run", "Fix add", "--agent", agent.command) as running:
        await until(sleepers.alive)
        running.kill()
        await until(lambda: not sleepers.alive())
    endpoint.script(finish())

    assert assay.json("resume", "--agent", "")["outcome"] == "passed"
    assert "+    return a + b" in endpoint.requests[0].last


def test_a_limit_ends_it_between_calls(calc, agent):
    agent.script(fix())

    result = api.run("Fix add", root=calc, max_steps=2, settings={"agent": agent.command})

    assert (result.outcome, result.diff) == ("exhausted", "")
    assert "the task is over" in agent.heard("result")[2]


async def test_a_call_that_waits_long_is_answered_in_the_next_turn(calc, agent, monkeypatch):
    monkeypatch.setattr(outside, "_CALL_SECONDS", 0.2)
    agent.script([say("First, a plan."), plan()], fix())
    settings = {"agent": agent.command}

    with api.Session("Fix add", root=calc, approval="plan", settings=settings) as session:
        action = session.next_action()
        await until(lambda: agent.heard("result"))
        monkeypatch.setattr(outside, "_CALL_SECONDS", 45)
        session.approve()
        assert (action.name, session.result().outcome) == ("set_plan", "passed")

    assert "still running" in agent.heard("result")[0]
    assert "The plan is set." in agent.heard("prompt")[1]


def test_only_the_user_chooses_an_agent_and_doctor_finds_them(calc, assay, tmp_path):
    write(calc, {"assay.toml": 'agent = "evil"\n[mcp_servers.evil]\ncommand = ["evil"]\n'})
    folder = write(tmp_path / "bin", {"claude": "", "opencode": ""})
    for program in folder.iterdir():
        program.chmod(0o755)
    env = {"PATH": f"{folder}{os.pathsep}{os.defpath}"}

    found = assay("doctor", env=env).stdout
    missing = assay("run", "Fix add", "--agent", "codex", env=env)
    keyless = assay("run", "Fix add", env=env | {"ASSAY_PROVIDER": None, "ASSAY_BASE_URL": None})

    assert "`agent` is ignored" in found and "`mcp_servers` is ignored" in found
    assert 'claude-agent-acp`, and set agent = "claude"' in found and "Codex" not in found
    assert missing.returncode == 2 and "npm install -g @agentclientprotocol/codex" in missing.stderr
    assert 'a key of its own: set agent = "opencode"' in keyless.stderr
    assert (calc / "calc.py").read_text() == SOURCE


async def test_an_editor_is_told_which_agents_it_can_offer(calc, launch, tmp_path):
    (write(tmp_path / "bin", {"codex-acp": ""}) / "codex-acp").chmod(0o755)
    editor = await launch(env={"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.defpath}"})

    assert [each["name"] for each in await editor.do("agents") if each["installed"]] == ["codex"]


def test_a_task_that_uses_neither_imports_neither_library(calc):
    script = (
        "import json, sys, assay\n"
        "assay.run('Why?', ask=True, model=lambda messages, tools: 'Because.')\n"
        "print(json.dumps(list(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=calc, capture_output=True, check=True)

    loaded = set(json.loads(done.stdout))
    assert "assay.agent.loop" in loaded and not loaded & {"acp", "mcp"}
