"""How servers of Chat Completions differ. The streams are model-written imitations."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.models.chat_api import write_messages
from assay.models.conversation import ModelError, Reply, ToolCall, ToolMessage, UserText
from assay.models.think_tags import ThinkTags, split_thinking
from tests.integration.models.talk import ask, calls, chat_stream, request
from tests.support.endpoint import call, say, status

A, B = '{"path": "a"}', '{"path": "b"}'
READ_A, READ_B = ("read_file", {"path": "a"}), ("read_file", {"path": "b"})


def piece(index, call_id=None, arguments="", name=None, **others):
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{"index": index, "id": call_id, "function": function, **others}]}


def named(index, call_id=None, arguments="", **others):
    return piece(index, call_id, arguments, "read_file", **others)


def last_turn(endpoint):
    return [m for m in endpoint.requests[-1].messages if m["role"] == "assistant"][-1]


@pytest.mark.parametrize(
    "deltas",
    [
        [named(0, "x"), piece(1, None, A), named(1, "y"), piece(2, None, B)],
        [named(0, "x"), piece(1, None, A[:4]), piece(2, None, A[4:]), named(3, "y", B)],
        [named(0, "x"), named(1, "y"), piece(0, None, A), piece(1, None, B)],
        [named(0, "x"), named(0, "y"), piece(0, "x", A), piece(0, "y", B)],
        [named(0, "x", A[:4]), piece(0, "new", A[4:]), named(0, "y", B)],
        [named(0, "x", A[:4]), named(1, "x", A[4:]), named(2, "y", B), named(2, "y")],
        [named(0, "same", A), named(1, "same"), piece(1, None, B)],
        [named(None, None, A), named(None, None, B)],
    ],
)
async def test_calls_are_put_together_whatever_the_index(endpoint, model_for, deltas):
    endpoint.script(chat_stream(*deltas, finish="tool_calls"))
    assert calls(await ask(await model_for("openai"))) == [READ_A, READ_B]


async def test_content_may_be_a_list_of_parts(endpoint, model_for):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    parts = [thinking, {"type": "text", "text": "It\u2028"}]
    endpoint.script(chat_stream({"content": parts}, {"content": "adds."}))
    reply = await ask(await model_for("openai"))
    assert (reply.text, reply.reasoning) == ("It\u2028adds.", "Hm.")


@pytest.mark.parametrize(
    ("deltas", "done", "is_taken"),
    [
        ([{"content": "It adds."}], True, True),
        ([named(0, "x", A)], True, True),
        ([{"content": "It ad"}], False, False),
        ([named(0, "x", A)], False, False),
        ([named(0, "x", A), named(1, "y", B[:-1])], True, False),
        ([named(0, "x")], True, False),
        ([], True, False),
    ],
)
async def test_a_reply_with_no_finish_reason(endpoint, model_for, deltas, done, is_taken):
    endpoint.script(chat_stream(*deltas, finish=None, done=done), say("Retried."))
    assert ((await ask(await model_for("openai"))).text != "Retried.") == is_taken


def detail(kind, **fields):
    return {"type": f"reasoning.{kind}", "format": "claude-v1", "index": 0, **fields}


@pytest.mark.parametrize(
    ("deltas", "returned"),
    [
        (
            [{"reasoning_content": "So"}, {"reasoning_content": " yes"}],
            {"reasoning_content": "So yes"},
        ),
        ([{"reasoning_content": ""}, {"reasoning_content": None}], {"reasoning_content": ""}),
        (
            [
                {"reasoning_details": [detail("text", text="So", signature="")]},
                {"reasoning_details": [detail("text", text=" yes")]},
                {"reasoning_details": [detail("text", signature="sig")]},
                {"reasoning_details": [detail("encrypted", data="one")]},
                {"reasoning_details": [detail("encrypted", data="two")]},
                {"reasoning_details": [], "annotations": []},
            ],
            {
                "reasoning_details": [
                    detail("text", text="So yes", signature="sig"),
                    detail("encrypted", data="one"),
                    detail("encrypted", data="two"),
                ]
            },
        ),
        ([{"novel": {"a": "x", "n": 1}}, {"novel": {"a": "y"}}], {"novel": {"a": "xy", "n": 1}}),
    ],
)
async def test_unknown_fields_go_back_on_their_turn(endpoint, model_for, deltas, returned):
    endpoint.script(chat_stream(*deltas, {"content": "Yes."}), say("Done."))
    model = await model_for("openai")
    first = await ask(model)
    await ask(model, replace(first, wire=json.loads(json.dumps(first.wire))), UserText("Go on."))
    assert last_turn(endpoint) == {"role": "assistant", "content": "Yes.", **returned}


async def test_unknown_fields_go_back_on_their_call_until_refused(endpoint, model_for):
    signed = {"google": {"thought_signature": "sig"}}
    endpoint.script(
        chat_stream({"reasoning": "Hm."}, named(0, "x", A, extra_content=signed)),
        status(400, message="'messages.2.reasoning' : property 'reasoning' is unsupported"),
        say("Done."),
    )
    model = await model_for("openai")
    await ask(model, await ask(model), ToolMessage("x", "text"))
    assert endpoint.requests[1].messages[1]["reasoning"] == "Hm."
    assert "reasoning" not in last_turn(endpoint)
    assert last_turn(endpoint)["tool_calls"][0]["extra_content"] == signed


async def test_deepseek_gets_reasoning_on_a_turn_that_had_none(endpoint, model_for):
    words = "The `reasoning_content` in the thinking mode must be passed back to the API."
    endpoint.script(status(400, message=words), say("Done."))
    await ask(await model_for("openai"), Reply("Hello."), UserText("Go on."))
    assert last_turn(endpoint)["reasoning_content"] == ""


def test_what_version_1_stored_still_goes_back():
    wire = {"openai": {"returns_reasoning": True, "extras": {"x": {"extra_content": {"a": 1}}}}}
    reply = Reply(calls=(ToolCall("x", *READ_A),), reasoning="Hm.", wire=wire)
    turn = write_messages(request(reply))[-1]
    assert (turn["reasoning_content"], turn["tool_calls"][0]["extra_content"]) == ("Hm.", {"a": 1})


@pytest.mark.parametrize(("name", "asks"), [("anthropic/claude-opus-5.5", True), ("qwen", False)])
async def test_claude_is_asked_to_cache_behind_a_router(endpoint, model_for, name, asks):
    endpoint.script(say("Done."))
    await ask(await model_for("openai", model=name))
    assert ("cache_control" in endpoint.requests[0].body) == asks


async def test_a_routers_error_gives_its_cause(endpoint, model_for):
    error = {"message": "Provider returned error", "metadata": {"raw": "tools.0 is invalid"}}
    endpoint.script(status(400, body={"error": error}))
    with pytest.raises(ModelError, match=r"tools\.0 is invalid"):
        await ask(await model_for("openai"))


async def test_a_model_that_wants_the_responses_api_names_the_setting(endpoint, model_for):
    words = "Function tools with reasoning_effort are not supported. Please use /v1/responses."
    endpoint.script(status(400, message=words), call("read_file"))
    with pytest.raises(ModelError, match="ASSAY_API=responses"):
        await ask(await model_for("openai", effort="high"))


@given(st.lists(st.sampled_from([*"<think>/ a", "<think>", "</think>", "</th", "ink>"])))
def test_think_tags_are_read_alike_in_pieces_and_whole(pieces):
    words = {"thinking": "", "text": ""}
    tell = ThinkTags(lambda kind, text: words.update({kind: words[kind] + text}))
    for each in [*pieces, "."]:
        tell("text", each)
    whole = split_thinking("".join(pieces) + ".")
    assert [text.strip() for text in words.values()] == [text.strip() for text in whole]
