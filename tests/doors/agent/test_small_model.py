"""A model that is too small for tools, and writes its edits as blocks of code."""

import pytest

from tests.support.calc import BUG, RIGHT, WRONG, fix
from tests.support.endpoint import say
from tests.support.projects import write

pytestmark = pytest.mark.slow


def rewritten(line):
    return say(f"It subtracts.\n\n```python\ndef add(a, b):\n    {line}\n```\nThat is all.")


def serve(endpoint, size):
    loaded = {"name": "scripted", "context_length": 8192, "details": {"parameter_size": size}}
    endpoint.pages["/api/ps"] = {"models": [loaded]}


def test_it_is_shown_the_failures_and_its_code_is_checked(calc, endpoint, assay):
    serve(endpoint, "3.1B")
    endpoint.script(say("All is well."), rewritten(WRONG), rewritten(RIGHT))

    result = assay.json("run", "Fix add", "--apply")

    assert [attempt["status"] for attempt in result["attempts"]] == ["no_new_failures", "passed"]
    assert RIGHT in (calc / "calc.py").read_text()
    first, corrected, again = endpoint.requests
    assert not first.body.get("tools")
    assert (first.body["temperature"], first.body["max_tokens"]) == (0, 1000)
    assert BUG in first.last
    assert "AssertionError" in first.last
    assert "Nothing was changed" in corrected.last
    assert "All is well.\n\n    It subtracts." in assay("transcript").stdout
    assert (WRONG in again.last, len(again.body["messages"])) == (True, 2)


def test_words_alone_never_pass(calc, endpoint, assay):
    write(calc, {"calc.py": (calc / "calc.py").read_text().replace(BUG, RIGHT)})
    serve(endpoint, "494.03M")
    endpoint.script(*[rewritten(RIGHT)] * 4)
    assert assay.json("run", "Make add faster")["outcome"] == "exhausted"


@pytest.mark.parametrize(("size", "setting"), [("7.6B", "auto"), ("3.1B", "native")])
def test_a_larger_model_or_the_setting_keeps_the_tools(calc, endpoint, assay, size, setting):
    serve(endpoint, size)
    write(calc, {"assay.toml": f'tool_calls = "{setting}"\n' + (calc / "assay.toml").read_text()})
    endpoint.script(fix())
    assert assay.json("run", "Fix add")["outcome"] == "passed"
    assert endpoint.requests[0].body["tools"]


def test_a_failure_shows_the_parameters_that_its_id_hides(calc, endpoint, assay):
    test = "@pytest.mark.parametrize('pair', [[20, 22]])\ndef test_it(pair):\n    assert not pair\n"
    write(calc, {"test_pairs.py": f"import pytest\n{test}"})
    serve(endpoint, "1B")
    endpoint.script(rewritten(RIGHT))
    assay("run", "Fix add", "--check", "pytest test_pairs.py", "--max-attempts", "1")
    assert "pair = [20, 22]" in endpoint.requests[0].last
