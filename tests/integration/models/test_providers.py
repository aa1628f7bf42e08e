"""Reaching each provider, and learning its model's window and price."""

import json
import os
import socket
import socketserver
import threading
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from assay.config.settings import PROVIDERS, Prices, Settings
from assay.core.errors import AssayError, SetupError
from assay.models.connect import check_credentials, ping
from assay.models.conversation import ModelError, Reply, ToolMessage, Usage
from assay.models.prices import cost, listing
from assay.models.providers import provider_for
from assay.models.providers.bedrock import Bedrock
from tests.integration.models.talk import ask, calls
from tests.support.endpoint import KEY, Endpoint, call, overload, recording, say, status

READ = call("read_file", path="a.py")


@pytest.mark.parametrize(
    ("url", "api", "chosen"),
    [
        (None, "auto", "responses"),
        ("https://eu.api.openai.com/v1", "auto", "responses"),
        ("http://localhost:11434/v1", "auto", "chat"),
        (None, "chat", "chat"),
        ("http://localhost:11434/v1", "responses", "responses"),
    ],
)
def test_the_choice_of_openais_api(url, api, chosen):
    assert provider_for(Settings("openai", base_url=url, api=api)).api == chosen


@pytest.mark.parametrize("path", ["", "/", "/chat/completions"])
async def test_azures_address_keeps_its_query(endpoint, model_for, path):
    endpoint.script(READ)
    await ask(await model_for("openai", base_url=f"{endpoint.url}/v1{path}?api-version=2025-04-01"))
    assert endpoint.requests[0].path == "/v1/chat/completions?api-version=2025-04-01"
    assert endpoint.requests[0].headers["api-key"] == KEY


async def test_an_unverified_account_does_without_summaries_only(endpoint, model_for):
    words = "Your organization must be verified to generate reasoning summaries."
    endpoint.script(status(400, message=words), READ)
    await ask(await model_for("responses", effort="high"))
    assert endpoint.requests[-1].body["reasoning"] == {"effort": "high"}


async def test_a_spend_limit_is_not_retried(endpoint, model_for):
    details = {"error_code": "enforced_spend_limit_reached"}
    error = {"type": "rate_limit_error", "message": "Paused.", "details": details}
    endpoint.script(status(429, body={"type": "error", "error": error}))
    with pytest.raises(ModelError, match="raise the limit"):
        await ask(await model_for("anthropic"))


async def test_claude_tells_its_window_and_its_longest_reply(endpoint, model_for):
    endpoint.pages["/v1/models/claude-x"] = {"max_input_tokens": 1_000_000, "max_tokens": 128_000}
    endpoint.script(READ)
    model = await model_for("anthropic", model="claude-x")
    assert await model.context_window() == 872_000
    await ask(model)
    assert endpoint.requests[0].body["max_tokens"] == 128_000


async def test_without_automatic_caching_the_last_block_is_marked(endpoint, model_for):
    endpoint.script(
        *[status(400, message="cache_control: Extra inputs are not permitted")] * 2, READ
    )
    await ask(await model_for("anthropic"))
    _, marked, bare = (request.body for request in endpoint.requests)
    assert "cache_control" not in marked
    assert "cache_control" in marked["messages"][-1]["content"][-1]
    assert "cache_control" not in json.dumps(bare)


async def test_a_cold_ollama_is_loaded_and_asked_once(endpoint, model_for):
    loaded = []

    def load():
        loaded.append({"name": "Scripted:latest", "context_length": 16_000})
        return {"done": True, "done_reason": "load"}

    endpoint.pages = {"/api/ps": {"models": loaded}, "/api/generate": load}
    endpoint.script(READ)
    model = await model_for("openai")
    assert await model.context_window() == 12_000
    await ask(model)
    assert (await model.context_window(), len(loaded)) == (12_000, 1)


async def test_a_server_that_told_nothing_is_asked_once_more(endpoint, model_for):
    endpoint.script(READ, READ)
    model = await model_for("openai")
    assert await model.context_window() == 112_000
    await ask(model)
    endpoint.pages["/api/v0/models"] = {"data": [{"id": "scripted", "loaded_context_length": 80}]}
    assert await model.context_window() == 60


@pytest.mark.parametrize(("url", "seconds"), [("http://127.0.0.1:1", 3600), ("http://a.test", 120)])
async def test_a_model_on_this_machine_may_be_silent_for_long(model_for, url, seconds):
    model = await model_for("openai", base_url=url)
    assert model._transport._client.timeout.read == seconds


@pytest.fixture
def socks(endpoint):
    """The address of a SOCKS5 proxy that leads every name to the endpoint."""

    def relay(source, target):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)

    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
                self.request.recv(512)
                self.request.sendall(answer)
            with socket.create_connection(("127.0.0.1", int(endpoint.url.split(":")[2]))) as far:
                back = threading.Thread(target=relay, args=(far, self.request), daemon=True)
                back.start()
                relay(self.request, far)
                back.join()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


@pytest.mark.parametrize(("provider", "path"), [("anthropic", ""), ("openai", "/v1")])
async def test_a_socks_proxy_is_used_or_named(
    endpoint, socks, model_for, monkeypatch, provider, path
):
    endpoint.script(READ)
    monkeypatch.setenv("ASSAY_API_KEY", KEY)
    monkeypatch.setenv("ALL_PROXY", f"socks5://{socks}")
    assert calls(await ask(await model_for(provider, base_url=f"http://models.test{path}")))
    monkeypatch.setenv("ALL_PROXY", f"socks4://me:password@{socks}")
    with pytest.raises(SetupError, match="ALL_PROXY") as raised:
        await model_for(provider, base_url=f"http://models.test{path}")
    assert "password" not in str(raised.value)


@pytest.fixture
def no_cloud_login(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("AWS_", "GOOGLE_", "GCE_", "CLOUD")):
            monkeypatch.delenv(name)
    missing = (
        "AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE BOTO_CONFIG GOOGLE_APPLICATION_CREDENTIALS"
    )
    for name in missing.split():
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "demo")


@pytest.fixture
def cloud_login(no_cloud_login, endpoint, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {
        "type": "service_account",
        "client_email": "tests@assay.invalid",
        "private_key": key.decode(),
        "token_uri": f"{endpoint.url}/token",
    }
    (tmp_path / "GOOGLE_APPLICATION_CREDENTIALS").write_text(json.dumps(account))
    endpoint.pages["/token"] = {"access_token": KEY, "expires_in": 3600}


@pytest.mark.parametrize("cloud", ["bedrock", "vertex"])
async def test_a_conversation_in_a_cloud(cloud_login, endpoint, model_for, cloud):
    endpoint.script(overload(), READ, say("Done."))
    model = await model_for(cloud, model=PROVIDERS[cloud])
    first = await ask(model)
    second = await ask(model, first, ToolMessage(first.calls[0].id, "caf\udce9"))
    assert (calls(first), second.text) == ([("read_file", {"path": "a.py"})], "Done.")
    sent = endpoint.requests[-1]
    assert (sent.cloud, sent.body["model"], sent.extends_previous) == (
        cloud,
        PROVIDERS[cloud],
        True,
    )


async def test_bedrock_with_a_key_and_a_broken_stream(
    no_cloud_login, endpoint, model_for, monkeypatch
):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
    endpoint.script(recording(b"These are no frames at all."), READ)
    assert calls(await ask(await model_for("bedrock")))


@pytest.mark.parametrize(
    ("cloud", "unset", "remedy"),
    [
        ("bedrock", "AWS_REGION", "AWS_REGION"),
        ("bedrock", "AWS_PROFILE", "AWS credentials"),
        ("vertex", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT"),
        ("vertex", "CLOUD_ML_REGION", "gcloud auth"),
    ],
)
async def test_a_missing_login_is_named(
    no_cloud_login, model_for, monkeypatch, cloud, unset, remedy
):
    monkeypatch.setenv("AWS_REGION", "us-east-2")  # The SDK remembers each region's login.
    monkeypatch.delenv(unset, raising=False)
    with pytest.raises(AssayError, match=remedy):
        await ask(await model_for(cloud))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(Bedrock, "extra", "not_installed.at_all")
    with pytest.raises(SetupError, match="`bedrock` extra"):
        check_credentials(Settings("bedrock"))


@pytest.mark.parametrize("name", PROVIDERS)
def test_each_default_model_has_a_price_and_a_window(name):
    listed = listing(provider_for(Settings(name)))
    fresh, cached = listed.cost(Usage(1000, 10)), listed.cost(Usage(1000, 10, cached_tokens=900))
    assert 0 < cached < fresh < 0.1
    assert listed.window >= 200_000


@pytest.mark.parametrize(
    ("url", "model", "is_listed"),
    [
        ("https://api.deepseek.com/v1", "deepseek-chat", True),
        ("https://openrouter.ai/api/v1", "openai/gpt-4o", True),
        ("http://localhost:11434/v1", "gpt-4o", False),
        ("https://gateway.test/v1", "gpt-4o", False),
        (None, "no-such-model", False),
        (None, "whisper-1", False),
    ],
)
def test_a_price_goes_by_the_endpoints_address(url, model, is_listed):
    assert (listing(provider_for(Settings("openai", model, url))) is not None) == is_listed


async def test_a_reply_is_priced_by_the_table_or_by_the_user(endpoint, model_for):
    endpoint.script(READ)
    model = await model_for("openai")
    model.listing = listing(provider_for(Settings("openai", "gpt-4o")))
    reply = await ask(model)
    dollars = (2.5 * reply.usage.input_tokens + 10 * reply.usage.output_tokens) / 1e6
    assert cost(reply, Settings()) == pytest.approx(dollars)
    large = replace(reply, usage=Usage(3_000_000, 1_000_000, 1_000_000, 1_000_000))
    assert cost(large, Settings(prices=Prices(2, 10, cache_read=0.5))) == 14.5
    assert cost(Reply(usage=large.usage), Settings()) is None


async def test_a_ping_proves_the_key_and_the_model(monkeypatch):
    with Endpoint() as endpoint:
        settings = Settings("openai", "scripted", endpoint.base_url("openai"))
        endpoint.pages["/props"] = {"default_generation_settings": {"n_ctx": 8000}}
        endpoint.script(say("OK"), status(529))
        with pytest.raises(ModelError, match="OPENAI_API_KEY"):
            await ping(settings)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        said = await ping(settings)
        assert all(part in said for part in ("scripted", "8,000 tokens", "not known"))
        with pytest.raises(ModelError, match="overloaded"):
            await ping(settings)
    assert len(endpoint.requests) == 3
