import os
import socket

import pytest

from assay.config.settings import Settings
from assay.models import remote
from assay.models.connect import connect
from tests.support.endpoint import Endpoint


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """No SDK can look up or reach another host, such as a cloud's metadata service."""
    strays = []

    def guarded(real, host_of):
        def call(*arguments, **options):
            if (host := host_of(arguments)) not in ("127.0.0.1", b"127.0.0.1"):
                strays.append(host)
                raise OSError(f"{host} is not on loopback")
            return real(*arguments, **options)

        return call

    monkeypatch.setattr(socket, "getaddrinfo", guarded(socket.getaddrinfo, lambda a: a[0]))
    monkeypatch.setattr(socket.socket, "connect", guarded(socket.socket.connect, lambda a: a[1][0]))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    yield
    assert not strays


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint
    assert not endpoint.refusals


@pytest.fixture(params=["anthropic", "openai", "responses"])
def provider(request):
    return request.param


@pytest.fixture
async def model_for(endpoint, monkeypatch):
    """Connects to the endpoint, with no waiting between retries."""
    monkeypatch.setattr(remote, "WAITS", (0, 0))
    models = []

    async def model_for(provider, **settings):
        for name, value in endpoint.env(provider).items():
            monkeypatch.setenv(name, value)
        chosen = {"model": "scripted", "base_url": endpoint.base_url(provider), **settings}
        chosen |= {"provider": "openai", "api": provider} if provider == "responses" else {}
        models.append(await connect(Settings(**{"provider": provider, **chosen})))
        return models[-1]

    yield model_for
    for model in models:
        await model.close()
