import threading

import psutil
import pytest


@pytest.fixture
def hosted(endpoint, monkeypatch):
    """The fake endpoint, as this process's configured model."""
    for name, value in endpoint.env("anthropic").items():
        monkeypatch.setenv(name, value)
    return endpoint


@pytest.fixture(autouse=True)
def leaves_nothing_behind():
    def alive():
        threads = {t for t in threading.enumerate() if t.name.startswith(("assay", "asyncio_"))}
        return threads | set(psutil.Process().children(recursive=True))

    before = alive()
    yield
    assert alive() <= before
