"""Which key goes to which endpoint. A proxy on loopback stands in for every other host."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from assay.config.settings import PROVIDERS, Settings
from assay.core.errors import AssayError
from assay.models.connect import ping
from assay.models.providers import provider_for
from tests.support.cli import Cli

OWN, GATEWAYS = "own-key-7c1f93ab", "gateway-key-52e0d6"
GATEWAY = "http://gateway.test/v1"
OWN_VARIABLES = (
    "OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN "
    "AWS_BEARER_TOKEN_BEDROCK AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN"
)


@pytest.fixture
def heard(monkeypatch, tmp_path):
    """The URL and headers of each request. `moved.test` redirects, and all others refuse."""
    requests = []

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append((self.path, str(self.headers)))
            self.send_response(307 if "moved.test" in self.path else 401)
            self.send_header("Location", GATEWAY)
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_POST = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    for name in OWN_VARIABLES.split():
        monkeypatch.setenv(name, OWN)
    for name in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{name}_CUSTOM_HEADERS", f"X-Team: {OWN}")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "demo")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "missing"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{server.server_port}")
        yield requests
        server.shutdown()


@pytest.mark.parametrize("name", PROVIDERS)
async def test_a_gateway_gets_its_own_key_and_no_other(heard, monkeypatch, name):
    monkeypatch.setenv("ASSAY_API_KEY", GATEWAYS)

    with pytest.raises(AssayError, match=r"refused the key.*Set ASSAY_API_KEY"):
        await ping(Settings(name, base_url=GATEWAY))

    assert {(GATEWAYS in headers, OWN in headers) for _, headers in heard} == {(True, False)}


@pytest.mark.parametrize("name", PROVIDERS)
async def test_a_providers_key_is_withheld_and_the_remedy_named(heard, name):
    with pytest.raises(AssayError, match="Set ASSAY_API_KEY"):
        await ping(Settings(name, base_url=GATEWAY))

    # Only OpenAI's API is commonly served without a key, and so worth a try.
    assert bool(heard) == (name == "openai")
    assert OWN not in str(heard)


@pytest.mark.parametrize("name", PROVIDERS)
async def test_no_key_follows_a_redirect_to_another_server(heard, monkeypatch, name):
    monkeypatch.setenv("ASSAY_API_KEY", GATEWAYS)
    query = "?api-version=1" if name == "openai" else ""  # Azure's key has a header of its own.

    with pytest.raises(AssayError, match="HTTP 401"):
        await ping(Settings(name, base_url=f"http://moved.test/v1{query}"))

    sent = {("moved.test" in url, GATEWAYS in headers) for url, headers in heard}
    assert sent == {(True, True), (False, False)}


@pytest.mark.parametrize("name", ["openai", "anthropic"])
@pytest.mark.parametrize("base_url", [None, GATEWAY])
async def test_the_sdks_own_address_gets_the_providers_key(heard, monkeypatch, name, base_url):
    monkeypatch.setenv(f"{name.upper()}_BASE_URL", GATEWAY)

    with pytest.raises(AssayError, match=f"Set {name.upper()}_API_KEY"):
        await ping(Settings(name, base_url=base_url))

    assert {f"Bearer {OWN}" in headers for _, headers in heard} == {True}


@pytest.mark.parametrize(
    ("name", "url", "is_sent"),
    [
        ("openai", None, True),
        ("openai", "https://eu.api.openai.com/v1", True),
        ("openai", "http://localhost:11434/v1", True),
        ("openai", "http://[::1]:8080/v1", True),
        ("openai", "http://api.openai.com/v1", False),
        ("openai", "https://api.openai.com.gateway.test/v1", False),
        ("openai", "https://api.openai.com@gateway.test/v1", False),
        ("openai", "https://api.anthropic.com/v1", False),
        ("openai", "https://name.openai.azure.com/openai/v1", False),
        ("anthropic", "https://API.anthropic.com:443/", True),
        ("anthropic", "http://localhost.gateway.test", False),
        ("bedrock", "https://bedrock-runtime.us-gov-west-1.amazonaws.com", True),
        ("bedrock", "https://vpce-1a.bedrock-runtime.eu-west-1.vpce.amazonaws.com", True),
        ("bedrock", "https://abc.execute-api.eu-west-1.amazonaws.com", False),
        ("bedrock", "https://bedrock-runtime.s3-eu-west-1.amazonaws.com", False),
    ],
)
def test_which_addresses_are_the_providers(heard, name, url, is_sent):
    assert provider_for(Settings(name, base_url=url)).key == (OWN if is_sent else "")


def test_the_endpoints_key_is_only_for_base_url(heard, monkeypatch):
    monkeypatch.setenv("ASSAY_API_KEY", GATEWAYS)
    assert provider_for(Settings("openai", base_url="http://localhost:4000")).key == GATEWAYS
    assert provider_for(Settings("openai")).key == OWN
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(AssayError, match="ASSAY_API_KEY is used only with ASSAY_BASE_URL"):
        provider_for(Settings("openai")).check()


def test_a_task_and_doctor_say_why_the_key_was_not_sent(heard, calc):
    assay = Cli(calc, {"ASSAY_PROVIDER": "openai", "ASSAY_BASE_URL": GATEWAY})
    why = "OPENAI_API_KEY goes only to its provider, not to gateway.test. Set ASSAY_API_KEY"

    assert why in " ".join(assay("doctor").stdout.split())
    assert why in assay.json("run", "Fix add")["reason"]
    assert heard and OWN not in str(heard)
