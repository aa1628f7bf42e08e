"""Each example task, in an empty folder, with a first attempt that fails."""

from pathlib import Path

import pytest

import assay as api
from tests.doors.api.solutions import SOLUTIONS
from tests.doors.api.turns import finish, writes
from tests.support.calc import edit, read
from tests.support.projects import tree

EXAMPLES = Path(__file__).parents[3] / "docs" / "examples"


@pytest.fixture(params=sorted(file.stem for file in EXAMPLES.glob("*.toml")))
def example(request, endpoint):
    name, solution = request.param, SOLUTIONS[request.param]
    right, wrong = solution.mistake
    endpoint.script(
        writes(f"{name}.py", solution.wrong),
        [read(f"{name}.py"), edit(wrong, right, f"{name}.py"), finish()],
    )
    return name


def assert_mended(example, result, endpoint):
    solution = SOLUTIONS[example]
    total = solution.score.split()[-1]
    assert [(each["status"], each["summary"]) for each in result["attempts"]] == [
        ("failed", f"cases: {solution.score} cases hold"),
        ("passed", f"cases: {total} of {total} cases hold"),
    ]
    assert (result["outcome"], result["evidence"]) == ("passed", "red_to_green")
    assert "Acceptance criteria" in endpoint.requests[0].last
    assert "attempts 4" in endpoint.requests[0].last
    for words in solution.feedback:
        assert words in endpoint.requests[1].last


def test_through_the_command_line(example, assay, endpoint, root):
    result = assay.json("run", "--file", str(EXAMPLES / f"{example}.toml"), "--apply")

    assert_mended(example, result, endpoint)
    assert result["exit"] == 0
    assert list(tree(root)) == [f"{example}.py"]
    assert (root / f"{example}.py").read_text() == SOLUTIONS[example].right


def test_through_the_api(example, hosted, root):
    result = api.run(file=EXAMPLES / f"{example}.toml", root=root)

    assert_mended(example, result.as_dict(), hosted)
    assert f"+++ b/{example}.py" in result.diff
    assert tree(root) == {}
