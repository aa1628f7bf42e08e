"""A task that outgrows its context window, or its model."""

import asyncio

import pytest

import assay as api
from tests.support.calc import edit, finish, fix, plan, read
from tests.support.endpoint import Endpoint, Gate, call, say, too_long
from tests.support.projects import write

pytestmark = pytest.mark.slow

LEARNED = "big.txt is only filler, so do not read it again."


def test_the_models_summary_opens_the_next_conversation(calc, assay, monkeypatch):
    write(calc, {"big.txt": "".join(f"line number {n} of a long file\n" for n in range(5000))})
    starts = iter(range(1, 5000, 300))

    def turn(request):
        if "replaced by a summary" in request.last:
            return say(LEARNED)
        return fix() if LEARNED in request.text else read("big.txt", start_line=next(starts))

    with Endpoint(context_limit=12_000) as small:
        for name, value in small.env().items():
            monkeypatch.setenv(name, value)
        small.script(*[turn] * 12)
        result = api.run("Fix add", root=calc, settings={"context_window": 12_000})

    asked, fresh = small.requests[-2:]
    assert (result.outcome, small.refusals) == ("passed", [])
    assert asked.extends_previous and len(fresh.messages) == 1
    assert "Files that you have seen: " in fresh.last and "big.txt" in fresh.last
    assert result.usage.input_tokens == sum(request.tokens for request in small.requests)


def test_the_reads_of_one_turn_share_what_is_left_of_the_window(calc, endpoint, assay):
    write(calc, {"big.txt": "".join(f"line number {n} of a long file\n" for n in range(5000))})
    write(calc, {"assay.toml": "context_window = 16000\n" + (calc / "assay.toml").read_text()})
    endpoint.script([read("big.txt", start_line=n) for n in range(1, 5000, 900)], fix())

    assert assay.json("run", "Fix add")["outcome"] == "passed"

    results = endpoint.requests[1]
    assert results.extends_previous and results.tokens < 12_000
    assert results.last.count("to read on") == 6 and "summary" not in results.last


def test_dead_ends_outlive_a_sudden_overflow_and_a_restart(calc, endpoint, assay):
    wrong_turn = [say("The sign is not set in a helper."), call("search", pattern="helper")]
    endpoint.script(wrong_turn, too_long(), [read("nowhere.py"), plan()])
    assert assay.json("run", "Fix add", "--max-steps", "2")["outcome"] == "exhausted"

    endpoint.script(too_long(), fix())
    assert assay.json("resume", "--max-steps", "9")["outcome"] == "passed"

    for fact in ("not set in a helper", '"pattern": "helper"', "no file at nowhere.py"):
        assert fact in endpoint.requests[-1].last


def test_a_model_named_for_a_task_lasts_until_the_settings_name_another(calc, endpoint, assay):
    endpoint.script(read(), plan(), edit(), finish())

    assay("run", "Fix add", "--max-steps", "1", "--model", "small")
    assay("resume")
    assay("resume", "--model", "large")
    assay("resume", env={"ASSAY_MODEL": "newest"})

    assert [r.body["model"] for r in endpoint.requests] == ["small", "small", "large", "newest"]
    assert all(request.extends_previous for request in endpoint.requests[1:])


async def test_the_model_changes_while_the_task_runs(calc, endpoint, launch):
    endpoint.script(gate := Gate([read(), plan()]), [edit(), finish()])
    editor = await launch(env=endpoint.env("anthropic"))
    await editor.do("start", "Fix add")
    await asyncio.to_thread(gate.reached.wait)

    await editor.do("setModel", model="large")
    gate.open()

    assert (await editor.ended())["outcome"] == "passed"
    assert [request.body["model"] for request in endpoint.requests] == ["scripted", "large"]
    assert endpoint.requests[1].extends_previous


def test_a_session_hands_its_task_to_a_function(calc, endpoint, monkeypatch):
    for name, value in endpoint.env().items():
        monkeypatch.setenv(name, value)
    endpoint.script(gate := Gate([read(), plan()]))

    def other(messages, tools):
        assert "def add" in str(messages[2:]), "it has the first model's turns"
        return [{"name": each.name, "arguments": each.arguments} for each in (edit(), finish())]

    with api.Session("Fix add", root=calc) as session:
        gate.reached.wait()
        session.set_model(other)
        gate.open()
        assert session.result().outcome == "passed"
