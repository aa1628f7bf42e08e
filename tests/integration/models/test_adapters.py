import asyncio
import json
from dataclasses import replace
from pathlib import Path

import pytest

from assay.models.conversation import ContextFullError, ModelError, Stop, ToolMessage, UserText
from tests.integration.models.talk import ask, calls
from tests.support import endpoint as fake
from tests.support.endpoint import Endpoint, call, say, status
from tests.support.endpoint.turns import Heartbeats

READ = call("read_file", path="a.py")
WAS_READ = [("read_file", {"path": "a.py"})]


async def test_a_conversation_grows_through_a_journal_and_is_cached(endpoint, model_for, provider):
    endpoint.script([say("Looking."), READ, call("write_file")], say("Done."))
    model = await model_for(provider, temperature=0.2, effort="low")
    first = await ask(model)
    assert (first.text, calls(first)) == ("Looking.", [*WAS_READ, ("write_file", {})])
    stored = replace(first, wire=json.loads(json.dumps(first.wire)))
    results = ToolMessage(first.calls[0].id, "caf\udce9"), ToolMessage(first.calls[1].id, "", True)
    second = await ask(model, stored, *results, UserText("Hurry."), UserText("Please."))
    assert second.usage.cached_tokens == first.usage.input_tokens > 0
    assert all(word in endpoint.requests[1].last for word in ("caf", "Hurry.", "Please."))
    assert endpoint.requests[0].port != endpoint.requests[1].port


async def test_a_task_moves_between_providers(endpoint, model_for, provider):
    endpoint.script(READ, say("Done."))
    first = await ask(await model_for("openai" if provider == "anthropic" else "anthropic"))
    first = replace(first, calls=(replace(first.calls[0], id="functions.read:0"),))
    second = await ask(await model_for(provider), first, ToolMessage("functions.read:0", "x"))
    assert second.text == "Done."


@pytest.mark.parametrize(
    ("turn", "stop"),
    [
        (fake.max_tokens([READ, READ]), Stop.CUT_OFF),
        (
            fake.max_tokens(say('{"name": "write_file", "arguments": {}}' + " so" * 20)),
            Stop.CUT_OFF,
        ),
        (fake.malformed_call([READ, READ]), Stop.UNREADABLE),
        (fake.refusal(), Stop.REFUSED),
        (say(" "), Stop.DONE),
        ([], Stop.DONE),
    ],
)
async def test_a_bad_reply_has_no_calls_and_is_valid_history(
    endpoint, model_for, provider, turn, stop
):
    endpoint.script(turn, READ)
    model = await model_for(provider)
    reply = await ask(model)
    assert (reply.stop, reply.calls) == (stop, ())
    assert calls(await ask(model, reply, UserText("Again."))) == WAS_READ


@pytest.mark.parametrize(
    "fault",
    [
        status(429, retry_after=0),
        status(529),
        status(500, retry_after="soon"),
        fake.overload(),
        fake.cut_connection(),
        fake.early_end(),
        fake.empty_stream(),
        fake.recording(b"event: message_start\ndata: {broken\n\n"),
        fake.recording(b"event: message_start\ndata: [1]\n\n"),
    ],
)
async def test_a_passing_fault_is_retried_aloud(endpoint, model_for, provider, fault):
    endpoint.script(fault, READ)
    told = []
    assert calls(await ask(await model_for(provider), told=told)) == WAS_READ
    assert len(told) == 1


async def test_a_stall_is_retried_and_names_its_setting(endpoint, model_for, provider):
    """Every reply stalls, so that a busy machine cannot make a good one miss the short limit."""
    endpoint.script(*[fake.stall()] * 3)
    told = []
    with pytest.raises(ModelError, match=r"silent for 0\.1 s.*model_timeout"):
        await ask(await model_for(provider, model_timeout=0.1), told=told)
    assert len(told) == 2


@pytest.mark.parametrize(
    "beat",
    [
        b'event: ping\ndata: {"type": "ping"}\n\n',
        b": keep-alive\n\n",
        b'data: {"choices": [{"delta": {"role": "assistant", "content": ""}}]}\n\n',
    ],
)
async def test_a_stream_of_nothing_but_pings_times_out(endpoint, model_for, provider, beat):
    endpoint.script(*[Heartbeats(beat)] * 3)
    with pytest.raises(ModelError, match=r"silent for 0\.1 s"):
        await ask(await model_for(provider, model_timeout=0.1))


async def test_a_long_wait_is_named_and_not_cut_short(endpoint, model_for, provider):
    endpoint.script(status(429, retry_after=3600))
    with pytest.raises(ModelError, match=r"a wait of 1 hour \(3600 s\)"):
        await ask(await model_for(provider))


async def test_retries_are_bounded(endpoint, model_for, provider):
    endpoint.script(*[status(529)] * 3)
    with pytest.raises(ModelError, match=r"overloaded.*2 retries"):
        await ask(await model_for(provider))


async def test_a_wait_can_be_cancelled(endpoint, model_for, provider):
    endpoint.script(status(429, retry_after=50))
    model, waiting = await model_for(provider), asyncio.Event()

    class Told:
        append = staticmethod(lambda _: waiting.set())

    task = asyncio.create_task(ask(model, told=Told))
    await waiting.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


@pytest.mark.parametrize(
    ("code", "remedy"),
    [(401, "_API_KEY"), (402, "credit"), (403, "_API_KEY"), (404, "ASSAY_MODEL")],
)
async def test_a_lasting_fault_names_the_remedy_and_not_the_key(
    endpoint, model_for, provider, code, remedy
):
    endpoint.script(status(code, message=f"No, {fake.KEY}"))
    with pytest.raises(ModelError, match=remedy) as raised:
        await ask(await model_for(provider))
    assert fake.KEY not in str(raised.value)


async def test_a_stopped_server_is_reported_at_once(model_for, provider):
    with Endpoint() as stopped:
        url = stopped.base_url(provider)
    told = []
    with pytest.raises(ModelError, match=r"cannot be reached.*ASSAY_BASE_URL"):
        await ask(await model_for(provider, base_url=url), told=told)
    assert not told


@pytest.mark.parametrize(
    "turn",
    [
        fake.too_long(),
        status(400, body={"error": {"type": "exceed_context_size_error", "message": "Too big"}}),
        status(400, body={"object": "error", "message": "longer than the maximum model length"}),
        status(400, body={"error": "The model is loaded with context length of only 4096 tokens"}),
        status(
            400, body={"error": "The number of tokens to keep is greater than the context length"}
        ),
        status(400, body={"error": "Cannot truncate prompt with n_keep (9000) >= n_ctx (4096)"}),
        fake.recording(b'event: error\ndata: {"error": "Reached context length of 4096"}\n\n'),
        status(
            400,
            body={
                "error": {
                    "message": "Provider returned error",
                    "metadata": {"raw": "prompt is too long"},
                }
            },
        ),
    ],
)
async def test_a_long_prompt_is_told_apart(endpoint, model_for, provider, turn):
    endpoint.script(turn)
    with pytest.raises(ContextFullError):
        await ask(await model_for(provider))


async def test_a_server_without_a_key_is_sent_none(endpoint, model_for):
    endpoint.key = None
    endpoint.script(READ)
    await ask(await model_for("openai"))
    assert "authorization" not in endpoint.requests[0].headers


async def test_rejected_parameters_are_renamed_or_dropped(endpoint, model_for):
    endpoint.script(
        status(400, message="'max_tokens' is not supported. Use 'max_completion_tokens'."),
        status(400, message="Unsupported value: 'temperature'"),
        READ,
    )
    await ask(await model_for("openai", max_reply_tokens=99, temperature=0))
    body = endpoint.requests[-1].body
    assert body["max_completion_tokens"] == 99
    assert not {"max_tokens", "temperature"} & body.keys()


async def test_an_older_claude_is_sent_what_it_takes(endpoint, model_for):
    endpoint.script(
        status(400, message="adaptive thinking is not supported on this model"),
        status(400, message="max_tokens: 32000 > 8192, which is the maximum"),
        READ,
    )
    await ask(await model_for("anthropic"))
    assert "thinking" not in endpoint.requests[-1].body
    assert endpoint.requests[-1].body["max_tokens"] == 8192


async def test_a_template_without_tools_gets_json_actions(endpoint, model_for, provider):
    endpoint.template_tools = False
    endpoint.script(READ, say("Done."))
    model = await model_for(provider)
    first = await ask(model)
    assert calls(first) == WAS_READ
    await ask(model, first, ToolMessage(first.calls[0].id, "x = 1"))
    sent = endpoint.requests[-1]
    assert sent.extends_previous
    assert "Answer in JSON." in sent.system and "Read a file." in sent.system
    assert ("response_format" in sent.body) == (provider == "openai")


async def test_a_refusal_of_tools_switches_to_json_actions(endpoint, model_for):
    endpoint.script(status(400, message="gemma does not support tools"), READ)
    assert calls(await ask(await model_for("openai"))) == WAS_READ
    assert "tools" not in endpoint.requests[-1].body


@pytest.mark.parametrize(
    ("pages", "settings", "room"),
    [
        ({"/props": {"default_generation_settings": {"n_ctx": 8000}}}, {}, 6000),
        ({"/v1/models": {"data": [{"id": "scripted", "max_model_len": 4000}]}}, {}, 3000),
        ({"/api/ps": {"models": [{"name": "scripted:latest", "context_length": 400}]}}, {}, 300),
        ({"/api/v0/models": {"data": [{"id": "scripted", "loaded_context_length": 80}]}}, {}, 60),
        ({"/api/ps": {"models": []}}, {}, 3072),
        ({"/props": ["nonsense"]}, {}, 112_000),
        ({}, {"context_window": 1000, "max_reply_tokens": 100}, 900),
    ],
)
async def test_the_window_leaves_room_for_a_reply(endpoint, model_for, pages, settings, room):
    endpoint.pages = pages
    assert await (await model_for("openai", **settings)).context_window() == room


@pytest.mark.parametrize(
    ("provider", "name", "expected", "input_tokens"),
    [
        ("openai", "chat-tool-call", ["read_file"], 316),
        ("anthropic", "messages-tool-call", ["read_file"], 316),
        ("openai", "chat-json-schema", [], 33),
    ],
)
async def test_llama_cpp_recordings(endpoint, model_for, provider, name, expected, input_tokens):
    data = (Path(__file__).parent / "data" / f"llama-cpp-{name}.sse").read_bytes()
    endpoint.script(fake.recording(data))
    reply = await ask(await model_for(provider))
    assert [call.name for call in reply.calls] == expected
    assert (reply.stop, reply.usage.input_tokens) == (Stop.DONE, input_tokens)


async def test_a_server_that_was_still_loading_is_asked_again(endpoint, model_for):
    def loading(_):
        endpoint.template_tools = False
        return status(503, message="Loading model")

    endpoint.script(loading, READ)
    assert calls(await ask(await model_for("openai"))) == WAS_READ


async def test_words_are_passed_on_as_they_arrive(endpoint, model_for, provider):
    endpoint.script(fake.stall([say("Looking at it."), READ]))
    model, words, arrived = await model_for(provider), {"text": "", "thinking": ""}, asyncio.Event()

    def on_delta(kind, text):
        words[kind] += text
        if words["text"] == "Looking at it.":
            arrived.set()

    task = asyncio.create_task(ask(model, on_delta=on_delta))
    await arrived.wait()
    assert not task.done()
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
    assert words["thinking"] == ("" if provider == "openai" else "Thinking about message 1.")


@pytest.mark.parametrize("reason", ["error", "pause_turn", "never_seen_before"])
async def test_an_odd_reason_for_stopping_is_never_an_answer(endpoint, model_for, provider, reason):
    ending = {
        "type": "message_delta",
        "delta": {"stop_reason": reason},
        "choices": [{"delta": {"content": "All done."}, "finish_reason": reason}],
        "response": {"status": "incomplete", "incomplete_details": {"reason": reason}},
    }
    endpoint.script(*[fake.recording(f"event: x\ndata: {json.dumps(ending)}\n\n".encode())] * 3)
    if reason == "error":
        with pytest.raises(ModelError, match=r"ended its reply early \(error\)"):
            await ask(await model_for(provider))
    else:
        reply = await ask(await model_for(provider))
        assert (reply.stop, reply.stop_reason, len(endpoint.requests)) == (Stop.STOPPED, reason, 1)


@pytest.mark.parametrize("provider", ["anthropic", "responses"])
async def test_thinking_from_another_account_is_left_out(endpoint, model_for, provider):
    endpoint.script(READ, say("Done."))
    model = await model_for(provider)
    first = await ask(model)
    [thought, *_] = first.wire[provider]
    thought["signature" if provider == "anthropic" else "encrypted_content"] = "another's"
    endpoint.thoughts.clear()
    assert (await ask(model, first, ToolMessage(first.calls[0].id, "x"))).text == "Done."
    assert len(endpoint.refusals) == 1
    endpoint.refusals.clear()
