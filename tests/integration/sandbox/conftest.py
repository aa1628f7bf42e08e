import pytest

from tests.integration.sandbox.bench import Bench, need_overlay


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
