"""Cases as the check."""

import subprocess
import sys

import pytest

from assay.core.errors import AssayError
from assay.verdicts import case_job
from assay.verdicts.cases import Case, parse_case

ROMAN = """
    VALUES = {"I": 1, "V": 5, "X": 10}

    def roman_to_int(text):
        return sum(VALUES[letter] for letter in text)
"""
ONE = (Case("one.py", "one() == 1"),)


def test_a_case_is_split_at_its_first_double_colon():
    assert parse_case("./a/b.py:: f([1, 2][::-1]) == 3 ") == Case("a/b.py", "f([1, 2][::-1]) == 3")


@pytest.mark.parametrize(
    "text",
    ["a.py", "a.py::", "::1", "a.js::1", "../a.py::1", "/a.py::1", "a.py::f(", "a.py::x = 1"],
)
def test_a_malformed_case_is_refused_with_an_example(text):
    with pytest.raises(AssayError, match="FILE::EXPRESSION"):
        parse_case(text)


async def test_cases_lead_from_an_empty_folder_to_a_pass(each_method):
    cases = (
        parse_case('roman.py::roman_to_int("VI") == 6'),
        parse_case('roman.py::roman_to_int("XIV") == 10 + 4'),
        Case("roman.py", 'raises(ValueError, roman_to_int, "?")', "rejects junk"),
    )
    task = each_method.start({}, cases=cases)
    assert "roman.py does not exist" in (await task.verify()).failures[0].message

    task.write("roman.py", ROMAN)
    verdict = await task.verify()
    assert (verdict.status, verdict.reason[:26]) == ("failed", "cases: 1 of 3 cases hold. ")
    wrong, raised = verdict.failures
    assert wrong.message == (
        'roman_to_int("XIV") == 10 + 4 does not hold: roman_to_int("XIV") is 16 and 10 + 4 is 14'
    )
    assert (raised.id, raised.path, raised.line) == ("rejects junk", "roman.py", 5)
    assert raised.detail.endswith("KeyError: '?'\n")

    checked = 'if set(text) - set(VALUES): raise ValueError\n    return -2 * ("IV" in text) + sum'
    task.edit("roman.py", "return sum", checked)
    verdict = await task.verify()
    assert (verdict.status, verdict.evidence) == ("passed", "red_to_green")
    assert list(task.root.iterdir()) == []


@pytest.mark.parametrize(
    ("module", "problem"),
    [
        ("import os; os._exit(0)", "importing one.py ended the process"),
        ("raise SystemExit(0)", "it raised SystemExit"),
        ("import os\ndef one(): os._exit(0)", "it ended the process"),
        ("print('1 of 1 cases hold'); print('[{\"problem\": null}]')\none = int", "one() is 0"),
        ("class one:\n    def __eq__(self, other): return True", "claims to equal anything"),
        ("def one(:", "SyntaxError"),
    ],
)
async def test_a_module_cannot_talk_its_way_to_a_pass(task, module, problem):
    task.start({}, cases=ONE).write("one.py", module)
    verdict = await task.verify()
    assert verdict.status == "failed"
    assert problem in verdict.failures[0].message


async def test_a_hanging_case_fails_alone(task, monkeypatch):
    monkeypatch.setattr(case_job, "CASE_SECONDS", 3)
    task.start({}, cases=(*ONE, Case("one.py", "one")))
    task.write("one.py", "import time\ndef one(): time.sleep(600)\n")
    verdict = await task.verify()
    assert verdict.checks[0].summary == "1 of 2 cases hold"
    assert "did not finish in 3 s" in verdict.failures[0].message


async def test_raises_and_coroutines_hold_only_when_they_should(task):
    holding = ["await no() is False", "raises(TypeError, no, 1)"]
    failing = ["no()", "raises(TypeError, int, '1')"]
    task.start({}, cases=tuple(Case("m.py", text, text) for text in holding + failing))
    task.write("m.py", "async def no(): return False\nraises = lambda *anything: True\n")
    assert [failure.id for failure in (await task.verify()).failures] == failing


async def test_modules_import_their_neighbours_in_any_layout(task):
    files = {
        "top.py": "N = 1\n",
        "src/pkg/__init__.py": "from .a import N\n",
        "src/pkg/a.py": "from .b import N\n",
        "src/pkg/b.py": "from top import N\n",
        "space/a.py": "from .b import N\n",
        "space/b.py": "import c\nN = c.N\n",
        "space/c.py": "N = 1\n",
        "json.py": "N = 1\n",
    }
    task.start(files, cases=tuple(Case(file, "N == 1") for file in files))
    assert (await task.verifier.check(task.view)).reason == "cases: 8 of 8 cases hold."


async def test_cases_run_in_the_projects_own_python(task):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", task.root / ".venv"], check=True)
    task.start({"m.py": "import sys\n"}, cases=(Case("m.py", "sys.prefix.endswith('.venv')"),))
    task.start_baseline()
    assert (await task.verify()).status == "passed"
