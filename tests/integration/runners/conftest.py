import subprocess

import pytest

from tests.support.programs import need


@pytest.fixture(autouse=True)
def quick_pytest(monkeypatch):
    slow = ("asyncio", "hypothesispytest", "anyio", "pytest-lsp", "timeout")
    monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(f"-p no:{name}" for name in slow))


@pytest.fixture(scope="session")
def go_cache():
    """The developer's own, since compiling Go's library afresh takes most of a minute."""
    return subprocess.check_output([need("go"), "env", "GOCACHE"], text=True).strip()


@pytest.fixture
def go(go_cache, monkeypatch):
    monkeypatch.setenv("GOCACHE", str(go_cache))
