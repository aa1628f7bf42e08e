import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def evaluate(root, endpoint, tmp_path):
    def evaluate(*arguments, folder=root):
        command = [sys.executable, "-m", "tests.evals", folder, "--results", tmp_path / "results"]
        done = subprocess.run(
            [*command, *arguments],
            cwd=Path(__file__).parents[3],
            env=os.environ | endpoint.env("openai") | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
            encoding="utf-8",
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return evaluate


def pytest_itemcollected(item):
    """Every test in this folder is slow."""
    item.add_marker(pytest.mark.slow)
