import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from assay.config.load import load_settings
from assay.store.trust import Trust
from tests.integration.sandbox.bench import Sleepers
from tests.support.calc import calc_project
from tests.support.cli import Cli
from tests.support.editor import Editor
from tests.support.endpoint import Endpoint
from tests.support.home import home  # noqa: F401 (a fixture)
from tests.support.programs import need

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Small projects borrow this environment's pytest and uv, as if the user had activated it.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(autouse=True)
def private_environment(tmp_path_factory, monkeypatch):
    """No test sees the developer's keys, settings, trust, tasks or git configuration."""
    for name in list(os.environ):
        if name.startswith(("ASSAY_", "ANTHROPIC_", "OPENAI_", "GITHUB_")) and "_TEST_" not in name:
            monkeypatch.delenv(name)
    user = tmp_path_factory.mktemp("user")
    for kind in ("CONFIG", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(user / kind.lower()))
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(user / "anthropic"))
    (user / "gitconfig").write_text("[user]\nname = Assay tests\nemail = tests@assay.invalid\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(user / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def root(tmp_path):
    """An empty folder for a project."""
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def calc(root):
    """The project of `tests/support/calc.py`, with its check trusted."""
    calc_project(root)
    Trust(root).trust(load_settings(root).settings.checks)
    return root


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint
    assert not endpoint.refusals


@pytest.fixture
def assay(root, endpoint):
    """Runs the command line in `root`, against the fake endpoint."""
    return Cli(root, endpoint.env("openai"))


@pytest.fixture
async def launch(root, endpoint):
    """Starts a fake editor and its server in `root`, against the fake endpoint."""
    editors = []

    async def launch(client="vscode", *, env=None, at=root, **options):
        editors.append(editor := Editor(at, client))
        return await editor.start({**endpoint.env("openai"), **(env or {})}, **options)

    yield launch
    for editor in editors:
        await editor.quit()


@pytest.fixture
def sleepers():
    sleepers = Sleepers()
    yield sleepers
    for process in sleepers.alive():
        process.kill()


@pytest.fixture(scope="session")
def go_cache():
    """The developer's own, with the test library built: a sandbox would build it for each run."""
    subprocess.run([need("go"), "test", "-run", "^$", "unicode/utf16"], check=True)
    return subprocess.check_output(["go", "env", "GOCACHE"], text=True).strip()


@pytest.fixture
def go(go_cache, monkeypatch):
    monkeypatch.setenv("GOCACHE", go_cache)
