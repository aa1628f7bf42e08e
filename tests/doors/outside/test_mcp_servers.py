"""The user's MCP servers as tools for Assay's own loop."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from assay.config.load import load_settings, user_file
from assay.core.errors import SetupError
from tests.support.calc import finish, fix
from tests.support.endpoint import call
from tests.support.projects import write

pytestmark = pytest.mark.slow

SERVER = [sys.executable, str(Path(__file__).with_name("notes_server.py"))]
SECRET = "hunter2-Zx81-Qp07-secret"


def test_results_are_data_and_a_failing_server_costs_a_warning(
    calc, endpoint, assay, sleepers, tmp_path
):
    write(calc, {".env": f"API_TOKEN={SECRET}\n"})
    settings = f"""
        [mcp_servers.notes]
        command = {json.dumps(SERVER)}
        env = {{ NOTE = "{SECRET}" }}
        allow = ["look_up", "crash"]
        [mcp_servers.absent]
        command = ["no-such-program"]
        [mcp_servers.broken]
        command = {json.dumps([sys.executable, "-c", "exit('No token is set')"])}
        [mcp_servers.mute]
        command = {json.dumps(sleepers.command.split())}
        timeout = 0.5
    """
    write(user_file().parent, {"config.toml": settings})
    look, save = call("notes__look_up", topic="add"), call("notes__save", path=f"{tmp_path}/x")
    endpoint.script(look, save, call("notes__crash"), look, fix())

    done = assay.json("run", "Fix add")

    first, found, unasked, crashed, gone = endpoint.requests
    assert "notes__look_up\nFind a note." in first.text
    assert found.last.startswith("<untrusted_data>\nadd: ") and SECRET not in found.text
    assert found.last.count("</untrusted_data>") == 1 and "characters left out" in found.last
    assert "nobody to ask" in unasked.last and not (tmp_path / "x").exists()
    assert "The call failed" in crashed.last and "The call failed" in gone.last
    warned = "\n".join(done["warnings"])
    for words in ("absent failed", "No token is set", "in time", "mcp_servers.notes.allow"):
        assert words in warned
    assert (done["outcome"], sleepers.alive()) == ("passed", [])

    user_file().unlink()
    endpoint.script(finish())
    assert assay.json("resume", "--follow-up", "Anything else?")["outcome"] == "passed"
    assert "notes__" not in endpoint.requests[-1].text


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_odd_tools_are_adapted_and_a_changed_list_is_followed(calc, endpoint, assay, provider):
    command = [sys.executable, str(Path(__file__).with_name("odd_server.py"))]
    settings = f"command = {json.dumps(command)}\nallow = ['a.b', 'a_b', 'chart', 'unlock']"
    write(user_file().parent, {"config.toml": f"[mcp_servers.odd]\n{settings}"})

    def offered(request):
        tools = (each.get("function", each) for each in request.body["tools"])
        return {t["name"]: t.get("parameters") or t["input_schema"] for t in tools}

    def call_both(request):
        return [call(name) for name in offered(request) if name.startswith("odd__a_b")]

    endpoint.script(call_both, call("odd__chart"), call("odd__unlock"), fix())

    done = assay.json("run", "Fix add", env=endpoint.env(provider))

    first, both, chart, unlocked = endpoint.requests
    schemas = offered(first)
    assert {*schemas["odd__either"]["properties"]} == {"id", "name", "kind"}
    assert schemas["odd__either"]["required"] == ["kind"]
    assert schemas["odd__untyped"]["properties"] == {"ids": {"type": "array", "items": {}}}
    assert [*schemas["odd__refs"]["properties"].values()] == [{"enum": ["red"]}] * 2
    assert "called a.b" in both.last and "called a_b" in both.last
    assert '{"rows": 3}' in chart.last and chart.last.count("iVBORw0KGg") == 2
    assert "odd__late" in offered(unlocked) and "called unlock" in unlocked.last
    assert done["outcome"] == "passed"
    assert [name in " ".join(done["warnings"]) for name in ("brackets", "scalar")] == [True, True]


def test_a_server_of_the_newest_protocol_gains_a_tool(calc, endpoint, assay):
    settings = f"[mcp_servers.notes]\ncommand = {json.dumps(SERVER)}\nallow = ['log_in', 'share']"
    write(user_file().parent, {"config.toml": settings})
    endpoint.script(call("notes__log_in"), call("notes__share"), fix())

    assert assay.json("run", "Fix add")["warnings"] == []

    assert ["notes__share" in str(r.body["tools"]) for r in endpoint.requests] == [
        False,
        True,
        True,
    ]
    assert "Shared." in endpoint.requests[2].last and endpoint.requests[2].extends_previous


async def test_a_call_over_http_asks_first(calc, endpoint, launch, tmp_path):
    endpoint.script(*(call("web__save", path=str(tmp_path / name)) for name in "ab"), fix())
    with subprocess.Popen([*SERVER, "http"], stdout=subprocess.PIPE) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}/mcp"
            editor = await launch(options={"mcp_servers": {"web": {"url": url}}})
            await editor.do("start", "Fix add")
            for name, approve in (("a", False), ("b", True)):
                await editor.until(lambda: f'/{name}"' in str(editor.state["questions"]))  # noqa: B023
                question = editor.state["questions"][0]["id"]
                await editor.do("answer", question=question, approve=approve)
            task = await editor.ended()
        finally:
            server.kill()

    assert task["outcome"] == "passed"
    assert [(tmp_path / name).exists() for name in "ab"] == [False, True]


@pytest.mark.parametrize(
    "text, words",
    [
        ("[mcp_servers.a]", "give either `command` or `url`"),
        ("[mcp_servers.a]\ncommand = 'npx server'", "`command` should be a list"),
        ("[mcp_servers.a]\nurl = 'localhost'", "begins with http://"),
        ("[mcp_servers]\ncommand = ['x']", "expected a table"),
        ("agent = true", "`agent` should be a command"),
    ],
)
def test_wrong_settings_name_their_remedy(root, text, words):
    write(user_file().parent, {"config.toml": text})
    with pytest.raises(SetupError, match=words):
        load_settings(root)
