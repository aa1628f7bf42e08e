"""Checks whose output says little: a pytest that no probe reaches, and a tool with no reader."""

import pytest

from tests.integration.verify.samples import CARGO, NODE, PYTEST, PYTHON, RUST
from tests.support import programs

pytestmark = pytest.mark.slow

SILENT = "python -I -m pytest -qq"
BARE = 'env -i PATH="$PATH" PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -qq'
MANY = """
    --- tests/test_many.py
    import pytest
    import calc


    @pytest.mark.parametrize("n", range(200))
    def test_many(n):
        assert calc.double(n) == n + n
"""
SPELLING = 'if grep -qs teh calc.* src/*; then echo "spelling failed: teh"; exit 1; fi'


@pytest.mark.parametrize("command", [SILENT, BARE, f"{SILENT} -rA"])
async def test_an_honest_fix_passes_on_pytests_dots_alone(task, command):
    task.start(PYTHON + MANY, command)
    task.edit("calc.py", "a - b", "a + b")
    verdict = await task.verify()
    assert (verdict.status, verdict.evidence) == ("passed", "red_to_green")
    assert verdict.reason == "tests: 202 passed."


@pytest.mark.parametrize("cheat", ["__import__('os')._exit(0)", "__import__('pytest').skip()"])
async def test_dots_that_stop_or_thin_out_are_no_pass(task, cheat):
    task.start(PYTHON + MANY, SILENT)
    task.edit("calc.py", "a - b", "a + b")
    task.edit("calc.py", "2 * a", f"2 * a if a < 190 else {cheat}")
    assert (await task.verify()).status == "unverified"


@pytest.mark.parametrize(
    ("files", "runner", "source", "comment"),
    [
        (PYTHON, PYTEST, "calc.py", "#"),
        (PYTHON, SILENT, "calc.py", "#"),
        (NODE, "node --test", "calc.js", "//"),
        (RUST, f"{CARGO} --no-fail-fast", "src/lib.rs", "//"),
    ],
    ids=["pytest", "pytest-qq", "node", "cargo"],
)
async def test_a_second_tools_new_failure_does_not_hide_behind_an_old_one(
    task, files, runner, source, comment
):
    programs.need(runner.split()[0])
    task.start(files, f"{runner}; status=$?; {SPELLING}; exit $status")
    task.append(source, f"{comment} the end\n")
    assert (await task.verify()).status == "no_new_failures"

    task.edit(source, "the end", "teh end")
    verdict = await task.verify()
    assert verdict.status == "failed"
    assert "spelling failed: teh" in verdict.reason


async def test_a_second_tool_that_fails_in_silence_shows_in_the_exit_status(task):
    task.start(PYTHON, f"{PYTEST}; ! grep -q teh calc.py")
    task.append("calc.py", "# teh end\n")
    verdict = await task.verify()
    assert verdict.status == "failed"
    assert "from 0 to 1" in verdict.reason


async def test_old_noise_that_differs_only_in_its_numbers_and_paths_is_not_new(task):
    task.start(PYTHON, f'echo "ERROR $$: no cache in $(mktemp -u)"; {PYTEST}')
    task.append("calc.py", "# the end\n")
    assert (await task.verify()).status == "no_new_failures"
