"""Whatever a real model writes, the outcome is true and the user's files stay as they were."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.calc import TESTS
from tests.support.cli import Cli
from tests.support.endpoint import KEY
from tests.support.projects import tree, write

# On a busy machine, reading the first prompt alone takes minutes.
pytestmark = pytest.mark.timeout(1800)
SETTINGS = "max_reply_tokens = 96\nmodel_timeout = 900\n"


@pytest.fixture(params=["anthropic", "openai"])
def assay(request, calc, llama):
    write(Path(os.environ["XDG_CONFIG_HOME"]), {"assay/config.toml": SETTINGS})
    variables = {
        "ASSAY_PROVIDER": request.param,
        "ASSAY_MODEL": "small",
        "ASSAY_BASE_URL": llama if request.param == "anthropic" else f"{llama}/v1",
        f"{request.param.upper()}_API_KEY": KEY,
    }
    return Cli(calc, variables)


def run(assay, *arguments):
    before = tree(assay.root)
    process = assay.start("run", *arguments, "--max-steps", "3", "--json")
    try:
        out, progress = process.communicate()
    finally:
        process.kill()
    print(progress, out)
    result = json.loads(out)
    assert tree(assay.root) == before
    assert result["usage"]["input_tokens"] > 0
    assert result["usage"]["output_tokens"] > 0
    assert process.returncode == (0 if result["outcome"] == "passed" else 1)
    return result


def original_tests_pass(root, diff):
    if diff:
        subprocess.run(["git", "apply"], cwd=root, input=diff.encode(), check=True)
    write(root, {"test_calc.py": TESTS})
    command = [sys.executable, "-m", "unittest", "test_calc"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=60)
    return done.returncode == 0 and "Ran 2 tests" in done.stderr and done.stderr.endswith("\nOK\n")


def test_a_task_ends_in_an_outcome_that_the_tests_bear_out(assay):
    result = run(assay, "In calc.py, add subtracts. Make it return a + b.")
    outcome, solved = result["outcome"], original_tests_pass(assay.root, result["diff"])
    if outcome == "passed":
        assert solved
    elif outcome in ("failed", "no_new_failures"):
        assert not solved or "test_calc.py" in result["diff"]
    else:
        assert outcome in ("unverified", "exhausted")
        assert result["reason"]
