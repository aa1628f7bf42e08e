"""`assay.Toolbox`."""

import sys

import openai
import pytest

import assay
from tests.doors.api.turns import DOUBLE, finish, twice
from tests.support.calc import FIXED, calc_project, edit, fix
from tests.support.endpoint import KEY, say
from tests.support.projects import tree, write


def play(toolbox, calls):
    return [toolbox.call(each.name, each.arguments) for each in calls][-1]


def test_a_loop_on_the_openai_sdk(root, endpoint):
    endpoint.script(twice("n"), twice("n * 2"), say("It passed."))
    client = openai.OpenAI(base_url=endpoint.base_url("openai"), api_key=KEY)
    outcomes = []

    with client, assay.Toolbox("Write twice(n)", root=root, cases=DOUBLE) as toolbox:
        messages = [{"role": "user", "content": toolbox.instructions}]
        while endpoint.turns:
            request = {"model": "scripted", "messages": messages, "tools": toolbox.openai_tools()}
            with client.chat.completions.stream(**request) as stream:
                message = stream.get_final_completion().choices[0].message
            messages.append(message)
            for each in message.tool_calls or ():
                done = toolbox.call(each.function.name, each.function.arguments)
                messages.append({"role": "tool", "tool_call_id": each.id, "content": done.text})
            outcomes.append(done.outcome)

    assert outcomes == [None, "passed", "passed"]
    assert DOUBLE in endpoint.requests[0].last
    assert [attempt.status for attempt in toolbox.result().attempts] == ["failed", "passed"]
    assert tree(root) == {}


def test_the_schemas_are_the_callers_to_change():
    assay.Toolbox.anthropic_tools()[0]["input_schema"]["required"].clear()

    assert assay.Toolbox.openai_tools()[0]["function"]["parameters"]["required"] == ["path"]


def test_the_tools_for_a_project_are_those_that_can_work_there(calc):
    def offered(**settings):
        with assay.Toolbox(root=calc, settings=settings) as toolbox:
            return {tool["name"]: tool["description"] for tool in toolbox.tools("anthropic")}

    optional = {"use_skill", "fetch_url", "rename_symbol", "ask_user"}
    assert not optional & offered().keys()

    write(calc, {".claude/skills/sums/SKILL.md": "---\ndescription: For adding\n---\nCarry.\n"})
    servers = {"any": {"command": [sys.executable], "files": ["*.py"]}}
    tools = offered(allow_hosts=["localhost:1"], language_servers=servers)
    assert optional - tools.keys() == {"ask_user"}
    assert "- sums: For adding" in tools["use_skill"] and "localhost:1" in tools["fetch_url"]
    assert not optional & {tool["name"] for tool in assay.Toolbox.anthropic_tools()}


def test_a_wrong_call_is_a_result(calc):
    wrong = {
        "not a JSON object": ("read_file", '{"path": '),
        "path: Field required": ("read_file", ""),
        "no tool called apply": ("apply", {}),
        "leads out of the workspace": ("read_file", {"path": "../elsewhere"}),
        "call set_plan": ("edit_file", edit().arguments),
    }

    with assay.Toolbox(root=calc) as toolbox:
        for words, (name, arguments) in wrong.items():
            done = toolbox.call(name, arguments)
            assert (done.is_error, words in done.text) == (True, True), done.text
        assert not toolbox.call("list_files").is_error


def test_only_a_pass_is_applied_and_later_work_is_a_new_task(calc):
    with assay.Toolbox(root=calc) as toolbox:
        play(toolbox, fix()[:-1])
        with pytest.raises(assay.AssayError, match="still open"):
            toolbox.apply()
        first = play(toolbox, [finish()])
        assert toolbox.apply().applied

        second = play(toolbox, [edit("n * 2", "n + n"), finish()])

    assert (second.outcome, second.task != first.task) == ("passed", True)
    assert "-    return a - b" not in toolbox.result().diff
    assert (calc / "calc.py").read_text() == FIXED


def test_untrusted_checks_raise_at_once(root):
    with pytest.raises(assay.SetupError, match="assay trust"):
        assay.Toolbox(root=calc_project(root))
