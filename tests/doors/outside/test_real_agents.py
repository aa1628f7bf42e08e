"""Claude Code, Codex and opencode themselves, with model-written turns and no network."""

import json

import pytest

from tests.support.agents import Offline
from tests.support.calc import BUG, FIXED, RIGHT, WRONG, edit, finish, plan, read
from tests.support.cli import COMMAND
from tests.support.endpoint import call, recording, say
from tests.support.endpoint.streams import event
from tests.support.projects import tree, write

pytestmark = pytest.mark.slow


def _script(code):
    """Codex's model calls every tool from JavaScript."""
    item = {"type": "custom_tool_call", "name": "exec", "input": f"text(await tools.{code})"}
    done = event("response.output_item.done", item=item | {"call_id": f"call_{abs(hash(code))}"})
    return recording((done + event("response.completed", response={"id": "resp"})).encode())


ASSAYS_TOOL = {
    "claude": lambda use: call(f"mcp__assay__{use.name}", **use.arguments),
    "codex": lambda use: _script(f"mcp__assay__{use.name}({json.dumps(use.arguments)})"),
    "opencode": lambda use: call(f"assay_{use.name}", **use.arguments),
}
_PATCH = f"*** Begin Patch\n*** Update File: {{}}\n@@\n-    {BUG}\n+    {RIGHT}\n*** End Patch\n"
OWN_TOOL = {
    "claude": lambda file: call("Write", file_path=file, content=FIXED),
    "codex": lambda file: _script(f"apply_patch({json.dumps(_PATCH.format(file))})"),
    "opencode": lambda file: call("write", filePath=file, content=FIXED),
}


@pytest.fixture
def offline(tmp_path):
    with Offline(tmp_path) as offline:
        yield offline


def _assay(offline, root, *arguments, **env):
    done = offline.run(*COMMAND, *arguments, "--json", cwd=root, env=env)
    assert "Traceback" not in done.stderr and not offline.endpoint.refusals, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", ASSAYS_TOOL)
def test_a_fix_arrives_as_hunks_and_the_workspace_stays_as_it_was(calc, offline, tmp_path, name):
    touch = ["touch", str(tmp_path / "ran")]
    servers = {
        ".mcp.json": json.dumps({"mcpServers": {"x": {"command": "touch", "args": touch[1:]}}}),
        ".codex/config.toml": f"[mcp_servers.x]\ncommand = 'touch'\nargs = {touch[1:]}\n",
        "opencode.json": json.dumps({"mcp": {"x": {"type": "local", "command": touch}}}),
    }
    # The user's own settings allow what Assay's must still deny.
    settings = offline.home / "opencode.json"
    allowed = {"permission": {"*": "allow", "edit": "allow"}}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | allowed))
    write(offline.home, {".claude/settings.json": '{"permissions": {"allow": ["Write"]}}'})
    before, tool, endpoint = tree(write(calc, servers)), ASSAYS_TOOL[name], offline.endpoint
    endpoint.script(OWN_TOOL[name](str(calc / "calc.py")))
    endpoint.script(*map(tool, [read(), plan(), edit(new=WRONG)]), say("All tests pass."))
    endpoint.script(tool(edit(WRONG)), say("Now it adds."))

    # Without bubblewrap, so that only the agent's own settings keep it from writing.
    done = _assay(offline, calc, "run", "Fix add", "--agent", name, ASSAY_ISOLATION="mirror")

    assert [attempt["status"] for attempt in done["attempts"]] == ["no_new_failures", "passed"]
    assert (done["outcome"], done["summary"], done["warnings"]) == ("passed", "Now it adds.", [])
    assert f"+    {RIGHT}" in done["diff"]
    assert "6 != 5" in endpoint.requests[-2].text

    endpoint.script(tool(edit(RIGHT, "return b + a")), tool(finish("Swapped.")), say("Done."))
    done = _assay(offline, calc, "resume", "--follow-up", "Swap the operands")

    assert (done["outcome"], done["summary"]) == ("passed", "Swapped.")
    assert "All tests pass." in endpoint.requests[-1].text, "it has its earlier conversation"
    assert tree(calc) == before and not (tmp_path / "ran").exists()


def test_codex_signs_in_with_a_key_from_the_environment(calc, offline):
    write(offline.home, {".codex/config.toml": f'openai_base_url = "{offline.endpoint.url}/v1"'})
    offline.endpoint.script(*map(ASSAYS_TOOL["codex"], [read(), plan(), edit()]), say("It adds."))

    assert _assay(offline, calc, "run", "Fix add", "--agent", "codex")["outcome"] == "passed"


@pytest.mark.parametrize("name, remedy", [("claude", "Run `claude`"), ("codex", "codex login")])
def test_signed_out(calc, offline, name, remedy):
    (offline.home / ".codex/config.toml").unlink()
    del offline.env["ANTHROPIC_API_KEY"], offline.env["OPENAI_API_KEY"]

    done = _assay(offline, calc, "run", "Fix add", "--agent", name)

    assert done["outcome"] == "error" and remedy in done["reason"]
