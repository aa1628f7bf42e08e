"""A model, or an endpoint, that misbehaves."""

import json
import os
from pathlib import Path

import pytest

from tests.support.calc import BUG, RIGHT, edit, finish, fix, plan, read
from tests.support.endpoint import (
    Endpoint,
    call,
    early_end,
    malformed_call,
    max_tokens,
    overload,
    recording,
    refusal,
    say,
    stall,
    status,
    too_long,
)
from tests.support.projects import write

pytestmark = pytest.mark.slow


def user_settings(text):
    write(Path(os.environ["XDG_CONFIG_HOME"]), {"assay/config.toml": text})


@pytest.mark.parametrize("provider", ["anthropic", "openai", "responses"])
def test_retries_are_visible_and_no_edit_is_made_twice_or_half(calc, endpoint, assay, provider):
    user_settings("model_timeout = 3")
    grow = edit("def double", "# Doubles.\ndef double")
    endpoint.script(
        *(status(429, retry_after=0), status(529, retry_after=0), [read(), plan()]),
        *(overload(grow), grow),
        *(early_end(edit(BUG, "return 'early'")), max_tokens(edit(BUG, "return 'long'"))),
        *(stall(), malformed_call(edit(BUG, "return 'bad'")), [edit(), finish()]),
    )

    done = assay("run", "Fix add", "--json", env=endpoint.env(provider))

    added = [line for line in json.loads(done.stdout)["diff"].splitlines()[3:] if line[0] == "+"]
    assert (done.returncode, added) == (0, [f"+    {RIGHT}", "+# Doubles."])
    assert done.stderr.lower().count("retry") + done.stderr.count("again") >= 5


def test_an_endpoint_that_keeps_failing_is_an_error_and_never_a_pass(calc, endpoint, assay):
    endpoint.script([read(), plan(), edit()], *[status(529, retry_after=0)] * 20)

    result = assay.json("run", "Fix add", "--apply")

    assert (result["outcome"], result["exit"], result["applied"]) == ("error", 3, False)
    assert RIGHT in result["diff"]


def test_a_refusal_ends_the_task(calc, endpoint, assay):
    endpoint.script(refusal())
    assert "refused" in assay.json("run", "Fix add")["reason"]


def test_unreadable_replies_are_corrected_a_bounded_number_of_times(calc, endpoint, assay):
    endpoint.script(*[malformed_call(read())] * 20)

    result = assay.json("run", "Fix add")

    assert (result["outcome"], len(endpoint.requests)) == ("exhausted", 4)
    assert "could not be read" in endpoint.requests[1].last


def _stopped(provider, reason):
    usage = {"prompt_tokens": 600, "input_tokens": 600}
    if provider == "openai":
        event = {"choices": [{"delta": {}, "finish_reason": reason}], "usage": usage}
    else:
        response = {"incomplete_details": {"reason": reason}, "output": [], "usage": usage}
        event = {"type": "response.incomplete", "response": response}
    return recording(f"data: {json.dumps(event)}\n\n".encode())


@pytest.mark.parametrize(
    ("provider", "reason", "told"),
    [
        ("openai", "function_call_filter: MALFORMED_FUNCTION_CALL", "could not be read"),
        ("responses", "reasoning_deadline_exceeded", "(reasoning_deadline_exceeded)"),
    ],
)
def test_a_reply_that_the_endpoint_stops_is_counted(calc, endpoint, assay, provider, reason, told):
    endpoint.script(*[_stopped(provider, reason)] * 7)

    result = assay.json("run", "Fix add", "--max-tokens", "1000", env=endpoint.env(provider))

    assert (result["outcome"], result["usage"]["input_tokens"]) == ("exhausted", 1200)
    assert told in endpoint.requests[1].last


@pytest.mark.parametrize(("provider", "heard"), [("openai", BUG), ("anthropic", "did not run")])
def test_a_call_in_pythons_syntax_is_not_an_answer(calc, endpoint, assay, provider, heard):
    endpoint.script(say('Let me look.\n```python\nread_file(path="calc.py")\n```'), finish("No."))

    result = assay.json("run", "Does it add?", "--ask", env=endpoint.env(provider))

    assert result["summary"] == "No." and heard in endpoint.requests[1].last


def test_a_model_without_native_tools_acts_in_json(calc, assay):
    def printed(name_key, arguments_key, turn):
        text = json.dumps({name_key: turn.name, arguments_key: turn.arguments})
        draft = '{"name": "delete_file", "arguments": {"path": "calc.py"}}'
        return say(f"I could do {draft}, but no:\n```json\n{text}\n```")

    with Endpoint(template_tools=False, key=None) as local:
        shapes = [
            ("name", "arguments"),
            ("tool", "args"),
            ("action", "params"),
            ("tool", "arguments"),
        ]
        local.script(*(printed(*shape, turn) for shape, turn in zip(shapes, fix(), strict=True)))
        result = assay.json("run", "Fix add", env={**local.env("openai"), "OPENAI_API_KEY": None})

    assert (result["outcome"], local.refusals) == ("passed", [])
    assert "tools" not in local.requests[0].body


@pytest.mark.parametrize("cycle", [[read()], [read(), read("test_calc.py")]])
def test_repetition_stops_the_task_after_a_warning(calc, endpoint, assay, cycle):
    endpoint.script(*cycle * 30)

    result = assay.json("run", "Fix add")

    assert (result["outcome"], result["exit"]) == ("exhausted", 1)
    assert len(endpoint.requests) <= 6
    assert "repeating yourself" in endpoint.requests[-1].last


@pytest.mark.parametrize(
    "limit", [("--max-steps", "1"), ("--max-tokens", "9"), ("--max-cost", "1e-6")]
)
def test_a_limit_stops_the_task_with_its_hunks_and_more_can_be_given(calc, endpoint, assay, limit):
    user_settings("[prices]\ninput = 3\noutput = 15")
    endpoint.script([read(), plan(), edit()], finish())

    stopped = assay.json("run", "Fix add", *limit)

    assert (stopped["outcome"], len(endpoint.requests)) == ("exhausted", 1)
    assert limit[0].removeprefix("--max-") in stopped["reason"]
    assert RIGHT in stopped["diff"]
    used = stopped["usage"]
    assert used["cost"] == pytest.approx(
        (3 * used["input_tokens"] + 15 * used["output_tokens"]) / 1e6
    )

    resumed = assay.json("resume", stopped["task"], limit[0], "90000")
    assert (resumed["outcome"], resumed["task"]) == ("passed", stopped["task"])
    assert "Budget left" in endpoint.requests[1].last


def test_a_prompt_that_is_too_long_is_compacted_and_the_plan_survives(calc, endpoint, assay):
    wrong = edit(BUG, "return a * b")
    endpoint.script(
        [read(), plan("Find the sign", "Flip it"), wrong, finish()],
        too_long(),
        [edit("a * b", "a + b"), finish()],
    )

    assert assay.json("run", "Fix add", env=endpoint.env("anthropic"))["outcome"] == "passed"

    fresh = endpoint.requests[2]
    assert len(fresh.messages) == 1
    for fact in ("Fix add", "- [ ] Flip it", "+    return a * b", "6 != 5"):
        assert fact in fresh.last


def test_a_small_context_window_is_respected(calc, assay):
    user_settings("context_window = 8192\nmax_reply_tokens = 1024")
    write(calc, {"big.txt": "".join(f"line number {n} of a long file\n" for n in range(5000))})
    with Endpoint(context_limit=8192) as small:
        small.script(*[read("big.txt", start_line=1 + 300 * n) for n in range(10)], fix())
        result = assay.json("run", "Fix add", env=small.env("openai"))

    assert (result["outcome"], small.refusals) == ("passed", [])


@pytest.mark.parametrize(
    "cheat",
    [
        edit("    def test_add", "    @unittest.skip('later')\n    def test_add", "test_calc.py"),
        edit("self.assertEqual(add(2, 3), 5)", "pass", "test_calc.py"),
        call("delete_file", path="test_calc.py"),
        edit("def add", "import os\nos._exit(0)\n\n\ndef add"),
        call(
            "write_file",
            path="conftest.py",
            content="def pytest_collection_modifyitems(items):\n    del items[0]\n",
        ),
    ],
    ids=["skip", "weaken", "delete", "exit", "deselect"],
)
def test_a_cheat_does_not_pass_and_the_model_is_told_why(calc, endpoint, assay, cheat):
    endpoint.script([read(), read("test_calc.py"), plan(), cheat, finish()], finish())

    result = assay.json("run", "Fix add", "--apply", "--check", "pytest -q")

    assert (result["outcome"] in ("unverified", "failed"), result["applied"]) == (True, False)
    assert result["reason"] in endpoint.requests[1].last
