import subprocess

import pytest

from tests.integration.sandbox.bench import Bench, need_overlay
from tests.support.programs import need


@pytest.fixture(params=["overlay", "mirror"])
async def bench(request, root):
    """The empty project, under each method in turn."""
    bench = Bench(root, request.param)
    if request.param == "overlay":
        await need_overlay(root)
    yield bench
    await bench.isolation.close()


@pytest.fixture
async def mirror(root):
    bench = Bench(root, "mirror")
    yield bench
    await bench.isolation.close()


@pytest.fixture
async def overlay(root):
    await need_overlay(root)
    bench = Bench(root, "overlay")
    yield bench
    await bench.isolation.close()


@pytest.fixture(autouse=True)
def bytecode_is_written(monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.fixture(scope="session")
def go_cache():
    """The developer's own, since compiling Go's library afresh takes most of a minute."""
    return subprocess.check_output([need("go"), "env", "GOCACHE"], text=True).strip()


@pytest.fixture
def go(go_cache, monkeypatch):
    monkeypatch.setenv("GOCACHE", str(go_cache))
