"""A plain server on this machine that sends its callers on to a secure one."""

import ipaddress
import socket
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from assay.models.conversation import ModelError
from assay.models.transport import _ssl_context
from tests.integration.models.talk import ask
from tests.support.endpoint import Endpoint, say


@pytest.fixture(autouse=True)
def fresh_certificates():
    """A process reads the trusted certificates once, and these tests change them."""
    _ssl_context.cache_clear()
    yield
    _ssl_context.cache_clear()


@pytest.fixture
def certificate(tmp_path):
    """A file with a key, and a certificate for loopback that is signed by it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=loopback")
    day, address = timedelta(days=1), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "loopback.pem"
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(secret + signed.public_bytes(pem))
    return file


@pytest.fixture
def gateway(certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    listener = tls.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True)

    class Redirecting(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(307)
            self.send_header("Location", secure.url.replace("http:", "https:") + self.path)
            self.end_headers()

    with (
        Endpoint(key=None, listener=listener) as secure,
        ThreadingHTTPServer(("127.0.0.1", 0), Redirecting) as server,
    ):
        secure.script(say("Hello."))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}/v1"
        server.shutdown()


async def test_a_trusted_one_is_reached(gateway, certificate, model_for, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    reply = await ask(await model_for("openai", base_url=gateway))
    assert reply.text == "Hello."


async def test_any_other_is_refused(gateway, model_for):
    with pytest.raises(ModelError, match="CERTIFICATE_VERIFY_FAILED"):
        await ask(await model_for("openai", base_url=gateway))
