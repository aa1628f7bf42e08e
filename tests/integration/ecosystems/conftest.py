import pytest


@pytest.fixture(autouse=True)
def quick_pytest(monkeypatch):
    slow = ("asyncio", "hypothesispytest", "anyio", "pytest-lsp", "timeout")
    monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(f"-p no:{name}" for name in slow))
