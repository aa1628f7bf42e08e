import pytest

from assay.sandbox import probe
from tests.integration.sandbox.bench import Bench, need_overlay
from tests.support.programs import missing


@pytest.fixture
def without_namespaces(monkeypatch):
    """As on Ubuntu 24.04 and in most containers, where Landlock and seccomp do all the work."""
    if probe.landlock_version() < 2:
        missing("Landlock")
    runs = probe._runs

    async def unless_in_namespaces(launch):
        return not launch.namespaces and await runs(launch)

    monkeypatch.setattr(probe, "_runs", unless_in_namespaces)


@pytest.fixture(params=["overlay", "mirror", "mirror without namespaces"])
async def bench(request, root):
    """The empty project, under each method in turn."""
    bench = Bench(root, request.param.split()[0])
    if request.param == "overlay":
        await need_overlay(root)
    elif request.param != "mirror":
        request.getfixturevalue("without_namespaces")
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
