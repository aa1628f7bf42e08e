import socket
from contextlib import closing

import pytest

from tests.editors.neovim import Neovim
from tests.support.endpoint import Endpoint


@pytest.fixture
def model(private_environment, monkeypatch):
    """The fake endpoint, which editors started from now on pass to the server."""
    with Endpoint() as endpoint:
        for name, value in endpoint.env().items():
            monkeypatch.setenv(name, value)
        yield endpoint
    assert not endpoint.refusals


@pytest.fixture
def neovim(model):
    with closing(Neovim()) as editor:
        yield editor


def pytest_itemcollected(item):
    """Every test in this folder is slow."""
    item.add_marker(pytest.mark.slow)


@pytest.fixture
def database():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server
