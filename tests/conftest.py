import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_environment(tmp_path_factory, monkeypatch):
    """No test sees the developer's keys, settings, trust, tasks or git configuration."""
    for name in list(os.environ):
        if name.startswith(("ASSAY_", "ANTHROPIC_", "OPENAI_")) and "_TEST_" not in name:
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("user")
    for kind in ("CONFIG", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    (home / "gitconfig").write_text("[user]\nname = Assay tests\nemail = tests@assay.invalid\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # Small projects borrow this environment's pytest, as if the user had activated it.
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def root(tmp_path):
    """An empty folder for a project."""
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder
